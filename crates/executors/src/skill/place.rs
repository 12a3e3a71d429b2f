//! Stages a skill beside its place and renames it there, so that a failure leaves the old copy whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempDir;

use super::Error;
use super::contents::{Contents, Entry};
use super::manifest::FILE_NAME;

/// Fails if replacing `target` would remove more than an older copy of a skill from `source`.
pub(super) fn check_way(target: &Path, source: Option<&Path>) -> Result<(), Error> {
    // Of a link, only the link goes.
    if !target.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
        return Ok(());
    }
    let real = |path: &Path| fs::canonicalize(path).ok();
    let shown = target.display();
    if source.and_then(real).zip(real(target)).is_some_and(|(from, to)| from.starts_with(to)) {
        return Err(Error::Unusable(format!(
            "the source is in {shown}, which the skill would replace; choose another folder or name"
        )));
    }
    // The skill's author chose the name, which may be that of anything in the folder.
    let is_empty = fs::read_dir(target).is_ok_and(|mut entries| entries.next().is_none());
    if is_empty || target.join(FILE_NAME).exists() {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{shown} is there and is no skill, as it has no {FILE_NAME}; move it, or choose another name"
    )))
}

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
