//! Files for the owner only, which appear whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

pub(super) fn folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens `path` for writing, creating it if need be.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

/// Writes `path` unless it exists. Of several processes that race, one wins and all succeed.
pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |staged| match fs::hard_link(staged, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        // Some shared and removable volumes have no hard links.
        Err(_) if !path.exists() => fs::rename(staged, path),
        linked => linked,
    })
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(path, bytes, |staged| fs::rename(staged, path))
}

fn publish(
    path: &Path,
    bytes: &[u8],
    place: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let parent = path.parent().unwrap_or(Path::new("."));
    folder(parent)?;
    let unique = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let staged = parent.join(format!(".staged-{unique:x}"));
    let placed = open(&staged).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        place(&staged)
    });
    // After a rename there is nothing left to remove.
    drop(fs::remove_file(&staged));
    placed?;
    #[cfg(unix)]
    File::open(parent)?.sync_all()?;
    Ok(())
}
