//! Files and folders that only their owner may use, and names that nobody else has.

use std::fs::{DirBuilder, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub(crate) fn file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true);
    options
}

pub(crate) fn folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Creates the folders that lead to `path`.
pub(crate) fn parents(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| folder().recursive(true).create(parent))
}

/// Sixteen hex digits. They must be unique and need not be secret, so the hasher's keys, which
/// the system seeds, are random enough and cannot fail.
pub(crate) fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), SystemTime::now())))
}
