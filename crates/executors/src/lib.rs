#![doc = include_str!("../README.md")]

#[cfg(any(feature = "file", feature = "http", feature = "postgres", feature = "sqlite"))]
mod blocking;
#[cfg(feature = "browser")]
mod browser;
#[cfg(feature = "shell")]
mod check;
#[cfg(feature = "http")]
mod error;
#[cfg(feature = "file")]
mod file;
#[cfg(feature = "http")]
mod http;
#[cfg(any(
    feature = "file",
    feature = "http",
    feature = "memory",
    feature = "postgres",
    feature = "sqlite",
    feature = "browser"
))]
mod offer;
#[cfg(any(feature = "http", feature = "browser"))]
mod site;

#[cfg(feature = "browser")]
pub use browser::BrowserFacts;
#[cfg(feature = "shell")]
pub use check::SandboxedChecker;
#[cfg(feature = "http")]
pub use error::Error;
#[cfg(feature = "file")]
pub use file::{FileDriver, places};
#[cfg(feature = "http")]
pub use http::{Binding, HttpDriver, Placement, Proxy, Resolver, Secret};

#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub mod database;
#[cfg(feature = "memory")]
pub mod memory;
#[cfg(feature = "retrieval")]
pub mod retrieval;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "skill")]
pub mod skill;
