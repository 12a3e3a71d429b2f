use std::io;
use std::net::SocketAddr;

/// Why the sidecar cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A credential is unfit. The message never quotes it.
    #[error("{0}")]
    Credential(String),
    /// A setting cannot be used.
    #[error("{0}")]
    Setting(String),
    /// Routes without authentication were asked for on an address that others can reach.
    #[error(
        "{0} is not a loopback address, so every route needs authentication there; listen on \
         127.0.0.1, or leave authentication on"
    )]
    OpenBeyondLoopback(SocketAddr),
    /// The address cannot be listened on.
    #[error("cannot listen on port {port} of {host}: {source}; choose another --host or --port")]
    #[non_exhaustive]
    Listen {
        /// The name or address that was given.
        host: String,
        /// The port that was given.
        port: u16,
        /// What the system said.
        source: io::Error,
    },
    /// The kernel failed.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
}
