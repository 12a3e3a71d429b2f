#![doc = include_str!("../README.md")]

#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "sql")]
pub mod sql;
