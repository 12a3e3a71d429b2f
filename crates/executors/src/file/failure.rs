use std::io;

use rustix::fs::FileType;
use rustix::io::Errno;
use writgate_core::{Code, Denial, Fault, FaultKind};

use super::FileDriver;

/// Why a file was not read or written.
pub(crate) enum Failure {
    System(io::Error),
    /// It is a folder, a device or the like.
    NotRegular(FileType),
    TooLarge,
    NotText,
    /// What was judged is no longer in its place.
    Changed,
    /// It can only be overwritten, and that would change it under its other names.
    HardLinked,
    /// The policy does not allow something that the call came upon.
    Forbidden(String),
    /// Another cause, in words.
    Other(FaultKind, String),
}

impl Failure {
    pub(crate) fn because(cause: impl Into<String>) -> Self {
        Self::Other(FaultKind::Failed, cause.into())
    }

    /// Fails unless `kind` is a regular file.
    pub(super) fn unless_regular(kind: FileType) -> Result<(), Self> {
        if kind == FileType::RegularFile { Ok(()) } else { Err(Self::NotRegular(kind)) }
    }

    /// The fault of a call that tried to `verb` the file that the caller named `path`.
    pub(crate) fn fault(self, verb: &str, path: &str) -> Fault {
        let failed = |cause: &str| (FaultKind::Failed, cause.to_owned());
        let (kind, cause) = match self {
            Self::Forbidden(cause) => {
                let reason = format!("cannot {verb} {path}: {cause}");
                return Denial::new(Code::PathNotAllowed, reason).into();
            }
            Self::Other(kind, cause) => (kind, cause),
            Self::System(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT) => (FaultKind::NotFound, "there is no such file".into()),
                Some(Errno::NOTDIR) => {
                    (FaultKind::NotFound, "a part of the path is not a folder".into())
                }
                Some(Errno::LOOP) => failed("its links form a loop"),
                Some(Errno::ACCESS | Errno::PERM) => failed("permission denied"),
                Some(Errno::NAMETOOLONG) => failed("a name in the path is too long"),
                Some(Errno::XDEV) => failed("the destination is on another file system"),
                _ => failed(&error.to_string()),
            },
            Self::NotRegular(FileType::Directory) => failed("it is a folder"),
            Self::NotRegular(FileType::Symlink) | Self::Changed => {
                failed("it was moved or replaced after the call was judged; try again")
            }
            Self::NotRegular(_) => failed("it is a device, pipe or socket, not a regular file"),
            Self::TooLarge => {
                let limit = FileDriver::MAX_BYTES >> 20;
                let cause = format!(
                    "it is larger than the limit of {limit} MiB; such a file can only be read in \
                     ranges (`offset` and `length`, or `startLine` and `endLine`), as UTF-8 or base64"
                );
                (FaultKind::TooLarge, cause)
            }
            Self::NotText => failed(
                "it is not UTF-8 text; name its `encoding`, such as \"latin1\", or read its bytes \
                 with \"encoding\": \"base64\"",
            ),
            Self::HardLinked => failed(
                "it has other hard links, which a write must not change, and its folder does not \
                 allow replacing it",
            ),
        };
        Fault::new(kind, format!("cannot {verb} {path}: {cause}"))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        if error == Errno::STALE { Self::Changed } else { Self::System(error.into()) }
    }
}
