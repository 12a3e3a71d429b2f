//! Tests of the public interface.
#![cfg_attr(all(feature = "shell", unix), expect(clippy::unwrap_used, reason = "tests may unwrap"))]

#[cfg(all(feature = "shell", unix))]
mod bash;
#[cfg(feature = "shell")]
mod classes;
#[cfg(feature = "shell")]
mod limits;
#[cfg(feature = "shell")]
mod shell;
#[cfg(feature = "sql")]
mod sql;
