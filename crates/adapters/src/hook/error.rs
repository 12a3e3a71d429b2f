use std::io;
use std::path::{Path, PathBuf};

use writgate_runtime::core::{self, Invalid, LedgerError};

/// Why a hook could not answer, or could not be installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host's event is not what its contract says.
    #[error("the host's event cannot be read: {0}")]
    Event(String),
    /// A host's settings cannot be changed without losing something.
    #[error("{} was left as it is: {why}", path.display())]
    Settings {
        /// The file.
        path: PathBuf,
        /// What is wrong with it, and the fix.
        why: String,
    },
    /// A file could not be used.
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// On what.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The kernel could not start, decide or record.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
}

impl Error {
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |source| Self::Io { action, path, source }
    }
}

impl From<Invalid> for Error {
    fn from(error: Invalid) -> Self {
        Self::Kernel(error.into())
    }
}

impl From<LedgerError> for Error {
    fn from(error: LedgerError) -> Self {
        Self::Kernel(error.into())
    }
}

impl From<core::Error> for Error {
    fn from(error: core::Error) -> Self {
        Self::Kernel(error.into())
    }
}
