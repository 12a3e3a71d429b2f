#![doc = include_str!("../README.md")]

pub mod functions;
pub mod hook;
pub mod mcp;
