//! The transports on which clients reach the proxy.

pub(super) mod http;
mod intake;
pub(super) mod stdio;
