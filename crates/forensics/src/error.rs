use std::io;

use serde_json::Value;
use writgate_runtime::core::{Error as GateError, Invalid, LedgerError};

/// Why an investigation could not go on. Damage that can be placed is reported as data instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ledger could not be read, or a policy could not be loaded.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
    /// What was given cannot be used. The text says why, and what would do.
    #[error("{0}")]
    Unusable(String),
    /// A later release wrote the file.
    #[error("it has format version {0}, which a newer Writgate wrote; upgrade this one")]
    Newer(u64),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Whether the ledger holds no such run.
    #[doc(hidden)]
    pub fn is_unknown_run(&self) -> bool {
        matches!(self, Self::Kernel(writgate_runtime::Error::Gate(GateError::UnknownRun(_))))
    }

    /// Fails if a file's `version` is later than the one that is `known`.
    pub(crate) fn if_newer(version: Option<&Value>, known: u64) -> Result<(), Self> {
        let newer = version.and_then(Value::as_u64).filter(|version| *version > known);
        newer.map_or(Ok(()), |version| Err(Self::Newer(version)))
    }

    pub(crate) fn unusable(why: impl Into<String>) -> Self {
        Self::Unusable(why.into())
    }
}

impl From<GateError> for Error {
    fn from(error: GateError) -> Self {
        Self::Kernel(error.into())
    }
}

impl From<LedgerError> for Error {
    fn from(error: LedgerError) -> Self {
        Self::Kernel(error.into())
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Unusable(invalid.to_string())
    }
}
