use std::error::Error;
use std::io;
use std::path::PathBuf;

/// Why a ledger could not be opened, written or examined. What the verifier finds wrong with one
/// is a [`Finding`](crate::Finding) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuditError {
    /// The text is no public key.
    #[error("a public key is the 64 hex digits of an Ed25519 key")]
    InvalidKey,
    /// There is no file to read.
    #[error("there is no ledger at {}; check the path, or make a call first", .0.display())]
    Missing(PathBuf),
    /// The file belongs to something else.
    #[error("{} is not a Writgate ledger and was left untouched; choose another path", .0.display())]
    Foreign(PathBuf),
    /// A later release wrote the file.
    #[error(
        "{} has format version {found}, and this program knows up to {known}; \
         it was left untouched, so upgrade Writgate to use it",
        path.display()
    )]
    #[non_exhaustive]
    Newer {
        /// The ledger or checkpoint log.
        path: PathBuf,
        /// Its version.
        found: u64,
        /// The latest that this program reads.
        known: u64,
    },
    /// The path no longer leads to the file that was opened.
    #[error(
        "{} was deleted or replaced while in use; put it back, or restart to use what is there now",
        .0.display()
    )]
    Replaced(PathBuf),
    /// Another program kept its lock.
    #[error(
        "{} stayed locked by another program; end that program or its transaction",
        .0.display()
    )]
    Locked(PathBuf),
    /// The ledger was opened for reading, or may not be written.
    #[error("{} is read-only here; open it for writing, as a user who may write it", .0.display())]
    ReadOnly(PathBuf),
    /// A record or an entry is past the limit.
    #[error("a record or entry of {size} bytes is more than the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size in bytes.
        size: usize,
        /// The most that is stored.
        limit: usize,
    },
    /// The database is not as a ledger leaves it.
    #[error(
        "{} is damaged ({detail}); keep it for `writgate audit verify`, and restore a backup or \
         use another path",
        path.display()
    )]
    #[non_exhaustive]
    Damaged {
        /// The ledger.
        path: PathBuf,
        /// What is wrong.
        detail: String,
    },
    /// Checkpoints did not reach their sink.
    #[error("cannot send checkpoints to {sink}: {source}; they are kept, and sent once it answers")]
    #[non_exhaustive]
    Undelivered {
        /// The sink's name.
        sink: String,
        /// What went wrong.
        source: io::Error,
    },
    /// A ledger that is not a file could not be read.
    #[error(transparent)]
    Ledger(Box<dyn Error + Send + Sync>),
    /// The file system or the database refused.
    #[error("cannot use {}: {source}; {fix}", path.display())]
    #[non_exhaustive]
    Storage {
        /// The file or folder.
        path: PathBuf,
        /// What would help.
        fix: &'static str,
        /// The system's own error.
        source: Box<dyn Error + Send + Sync>,
    },
}

impl AuditError {
    /// Wraps an I/O error on `path`, with the fix for its kind.
    #[doc(hidden)]
    pub fn io(path: impl Into<PathBuf>, source: io::Error) -> Self {
        use io::ErrorKind as Kind;
        let fix = match source.kind() {
            Kind::StorageFull | Kind::QuotaExceeded | Kind::FileTooLarge => "free some disk space",
            Kind::PermissionDenied | Kind::ReadOnlyFilesystem => {
                "check its owner and permissions, and that the disk is not read-only"
            }
            _ => "check the path and the disk",
        };
        Self::Storage { path: path.into(), fix, source: source.into() }
    }
}
