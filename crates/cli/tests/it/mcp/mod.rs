//! The MCP proxy. Each test plays both the client and the servers; `cargo xtask ci mcp` has real ones.

mod approvals;
mod bad_input;
mod builtin;
mod ends;
mod files;
mod http;
mod install;
mod lenient;
mod pins;
mod relay;
mod shared;
