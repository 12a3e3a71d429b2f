//! The drivers behind a real gate. Only temporary folders and servers started here are touched.
#![cfg(all(feature = "file", feature = "http", feature = "browser"))]
#![expect(clippy::unwrap_used, clippy::panic, reason = "tests may unwrap")]

mod addresses;
mod browser;
mod files;
mod http;
mod parts;
mod paths;
mod rig;
mod server;
#[cfg(all(feature = "shell", feature = "sqlite"))]
mod settings;
