#![doc = include_str!("../README.md")]

#[cfg(feature = "browser")]
pub mod browser;
#[cfg(feature = "shell")]
#[doc(hidden)]
pub mod check;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub mod database;
#[cfg(feature = "file")]
pub mod file;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "memory")]
pub mod memory;
#[cfg(feature = "retrieval")]
pub mod retrieval;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "skill")]
pub mod skill;

#[cfg(any(feature = "file", feature = "http", feature = "postgres"))]
mod blocking;
#[cfg(any(
    feature = "browser",
    feature = "file",
    feature = "http",
    feature = "memory",
    feature = "postgres",
    feature = "sqlite"
))]
mod offer;
#[cfg(any(feature = "http", feature = "browser"))]
mod site;
#[cfg(any(feature = "http", feature = "memory", feature = "postgres", feature = "sqlite"))]
mod unheeded;
