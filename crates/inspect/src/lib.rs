#![doc = include_str!("../README.md")]

pub mod patch;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "sql")]
pub mod sql;
