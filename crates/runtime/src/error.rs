use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use writgate_core::{CapabilityId, Invalid, LedgerError};
use writgate_policy_engine::Diagnostics;

/// Why the kernel could not start or could not decide. A denial is never one of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The gate could not decide or could not record.
    #[error(transparent)]
    Gate(#[from] writgate_core::Error),
    /// The policy has mistakes.
    #[error(transparent)]
    Policy(#[from] Diagnostics),
    /// What was given as the policy is neither a preset nor a file.
    #[error("{} is no file, and {preset}", path.display())]
    #[non_exhaustive]
    NoSuchPolicy {
        /// What was given.
        path: PathBuf,
        /// Why it is no preset either.
        preset: String,
    },
    /// A policy that was found, and not named, has not been trusted in its present form.
    #[error(
        "{0} is not trusted, or has changed since it was; read it, then run `writgate policy trust {0}`",
        .path.display()
    )]
    Untrusted {
        /// The policy.
        path: PathBuf,
    },
    /// A built-in driver could not be set up as the policy or the builder asks.
    #[error(transparent)]
    Driver(Box<dyn std::error::Error + Send + Sync>),
    /// Two drivers offer one capability.
    #[error("two drivers offer {0}; register only one of them")]
    DuplicateCapability(CapabilityId),
    /// A file or folder could not be used.
    #[error("cannot {action} {}: {source}{}", path.display(), advice(.source))]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: String,
        /// On what.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// No state folder was named and the platform's is unknown.
    #[error("there is no home folder to keep the ledger and keys in; set WRITGATE_HOME")]
    NoHome,
    /// The system gave no random bytes.
    #[doc(hidden)]
    #[error("the system gave no random bytes: {0}; allow this process the call `getrandom`")]
    Random(getrandom::Error),
    /// The ledger could not be opened or verified.
    #[cfg(feature = "sqlite")]
    #[error(transparent)]
    Audit(#[from] writgate_audit::AuditError),
    /// The task that ran the call was cancelled or panicked.
    #[error("the call was interrupted: {0}; see in `writgate trace` whether it had its effect")]
    Interrupted(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn interrupted(error: tokio::task::JoinError) -> Self {
        Self::Interrupted(error.into())
    }

    /// For `map_err`, where `action` on `path` has failed.
    #[doc(hidden)]
    pub fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let (action, path) = (action.to_owned(), path.to_owned());
        move |source| Self::Io { action, path, source }
    }
}

/// What to do next. Our own errors say that themselves.
fn advice(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::Other | ErrorKind::FileTooLarge if error.raw_os_error().is_none() => "",
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            "; check the name, which starts at the working directory unless it is absolute"
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "; check its owner and permissions, or choose another path (for Writgate's own files, \
             with WRITGATE_HOME)"
        }
        ErrorKind::IsADirectory => "; name a file",
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "; make room on that disk",
        _ => "; check that path, or choose another",
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Gate(invalid.into())
    }
}

impl From<LedgerError> for Error {
    fn from(error: LedgerError) -> Self {
        Self::Gate(error.into())
    }
}
