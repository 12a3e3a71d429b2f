use std::io;

use writgate_runtime::core::{Invalid, LedgerError};

/// Why the proxy could not start, or a client's configuration could not be changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the operator gave cannot be used.
    #[error("{0}")]
    Usage(String),
    /// The system refused.
    #[error("cannot {action}: {source}")]
    Io {
        /// What was tried.
        action: String,
        /// What the system said.
        source: io::Error,
    },
    /// The kernel failed.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A name is not acceptable.
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl Error {
    pub(super) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.into(), source }
    }
}
