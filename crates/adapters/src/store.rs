//! What the adapters keep: JSON that states its version, entries, and files that appear whole.

use std::fs::Permissions;
use std::io::{self, Write as _};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;
use writgate_runtime::Kernel;
use writgate_runtime::core::{Commit, Durability, Write};

use crate::Error;

/// A stored format. Its JSON has a `version` at the top.
pub(crate) trait Stored: DeserializeOwned {
    const VERSION: u64;
    /// What to do about one that is damaged.
    const FIX: &str;

    /// The version is read first, as nothing else is known of a later format.
    fn parse(bytes: &[u8], what: impl Fn() -> String) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }

        let damaged = || Error::Damaged { what: what(), fix: Self::FIX };
        match serde_json::from_slice::<Header>(bytes).map_err(|_| damaged())?.version {
            version if version > Self::VERSION => Err(Error::Newer { what: what(), version }),
            version if version < Self::VERSION => Err(damaged()),
            _ => serde_json::from_slice(bytes).map_err(|_| damaged()),
        }
    }
}

/// Changes the ledger's entries, with no record.
pub(crate) async fn write(kernel: &Kernel, writes: Vec<Write>) -> Result<(), Error> {
    if !writes.is_empty() {
        let mut commit = Commit::of_writes(writes, kernel.now());
        commit.durability = Durability::Power;
        kernel.ledger().commit(commit).await?;
    }
    Ok(())
}

/// Replaces the file in one step, as another program may be reading it.
pub(crate) fn replace(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    draft(path, bytes, mode)?.persist(path).map(drop).map_err(|failed| failed.error)
}

/// `bytes` on disk beside `path`. Without a `mode` it is for its owner only.
pub(crate) fn draft(
    path: &Path,
    bytes: &[u8],
    mode: Option<Permissions>,
) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    mode.into_iter().try_for_each(|mode| file.as_file().set_permissions(mode))?;
    file.as_file().sync_all().map(|()| file)
}
