//! The hooks' own files in the state folder.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Serialize;

use crate::Error;
use crate::store::{self, Stored};

/// What the file holds, if there is one.
pub(super) fn read<T: Stored>(path: &Path) -> Result<Option<T>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::file("read", path)(error)),
        Ok(bytes) => T::parse(&bytes, || path.display().to_string()).map(Some),
    }
}

/// Makes the file whole and for its owner only, unless it is there.
pub(super) fn create(path: &Path, content: &impl Serialize) -> Result<(), Error> {
    let create = || -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path.parent().unwrap_or(path))?;
        match store::draft(path, &serde_json::to_vec(content)?, None)?.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            Ok(_) | Err(_) => Ok(()),
        }
    };
    create().map_err(Error::file("write", path))
}
