//! Stages a skill beside its place and renames it there, so that a failure leaves the old copy whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempDir;

use super::Error;
use super::contents::{Contents, Entry};

/// Makes `contents` the skill `name` in `folder`, and says whether that replaced anything.
pub(super) fn install(
    contents: &Contents,
    folder: &Path,
    name: &str,
    replace: bool,
) -> Result<bool, Error> {
    let target = folder.join(name);
    let exists = target.symlink_metadata().is_ok();
    if exists && !replace {
        return Err(Error::Exists(target));
    }
    let stage = fs::create_dir_all(folder)
        .and_then(|()| tempfile::Builder::new().prefix(".staging-").tempdir_in(folder))
        .map_err(Error::io("write in", folder))?;
    let new = stage.path().join("new");
    fs::create_dir(&new).map_err(Error::io("write in", folder))?;
    for (name, entry) in contents.entries() {
        write(&new.join(&name), entry).map_err(Error::io("write", &target.join(&name)))?;
    }
    if exists {
        swap(stage, &new, &target)?;
    } else {
        fs::rename(&new, &target).map_err(Error::io("make", &target))?;
    }
    Ok(exists)
}

/// Nothing is overwritten, so two names that this file system takes for one are an error.
fn write(path: &Path, entry: &Entry) -> io::Result<()> {
    let Entry::File { bytes, executable } = entry else { return fs::create_dir(path) };
    let mut options = File::options();
    set_mode(&mut options, if *executable { 0o755 } else { 0o644 });
    options.write(true).create_new(true).open(path)?.write_all(bytes)
}

#[cfg(unix)]
fn set_mode(options: &mut fs::OpenOptions, mode: u32) {
    std::os::unix::fs::OpenOptionsExt::mode(options, mode);
}

#[cfg(not(unix))]
fn set_mode(_: &mut fs::OpenOptions, _: u32) {}

/// The old copy ends up in `stage`, and goes with it.
fn swap(stage: TempDir, new: &Path, target: &Path) -> Result<(), Error> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let old = stage.path().join("old");
    fs::rename(target, &old).map_err(Error::io("replace", target))?;
    let Err(error) = fs::rename(new, target) else { return Ok(()) };
    fs::rename(&old, target)
        .map_err(|error| Error::io("move back the old copy,", &stage.keep().join("old"))(error))?;
    Err(Error::io("replace", target)(error))
}
