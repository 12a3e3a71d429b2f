#![doc = include_str!("../README.md")]

#[cfg(any(feature = "hook", feature = "mcp"))]
mod diff;
#[cfg(any(feature = "hook", feature = "mcp"))]
mod error;
pub mod functions;
#[cfg(feature = "hook")]
pub mod hook;
#[cfg(all(feature = "hook", feature = "mcp"))]
#[doc(hidden)]
pub mod internal;
#[cfg(any(feature = "hook", feature = "mcp"))]
mod json;
#[cfg(any(feature = "hook", feature = "mcp"))]
mod masks;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(any(feature = "hook", feature = "mcp"))]
mod principal;
#[cfg(any(feature = "hook", feature = "mcp"))]
mod store;

#[cfg(any(feature = "hook", feature = "mcp"))]
pub use self::error::Error;
