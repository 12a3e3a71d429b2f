use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use super::Error;
use super::contents::{Contents, is_litter, not_plain};

/// Reads all beneath `top`, less `destination`, so that a skill is not installed into itself.
pub(super) fn read(top: &Path, destination: &Path) -> Result<Contents, Error> {
    let top = fs::canonicalize(top).map_err(Error::io("read", top))?;
    let destination = fs::canonicalize(destination).ok();
    let (mut contents, mut folders) = (Contents::default(), vec![(top, String::new())]);
    while let Some((folder, prefix)) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(Error::io("list", &folder))? {
            let entry = entry.map_err(Error::io("list", &folder))?;
            let (path, own) = (entry.path(), entry.file_name());
            let name = format!("{prefix}{}", own.to_string_lossy());
            let kind = entry.file_type().map_err(Error::io("read", &path))?;
            if own.to_str().is_some_and(is_litter) || destination.as_ref() == Some(&path) {
                contents.count()?;
            } else if own.to_str().is_none() {
                return Err(Error::refused(format!("the name of {name} is not UTF-8")));
            } else if kind.is_dir() {
                contents.add_folder(&name)?;
                folders.push((path, name + "/"));
            } else if kind.is_file() {
                let (file, about) = open(&path).map_err(Error::io("read", &path))?;
                contents.add_file(&name, mode(&about), file, Error::io("read", &path))?;
            } else if kind.is_symlink() {
                return Err(not_plain(&name, "a link"));
            } else {
                return Err(not_plain(&name, "a device, a FIFO or another special file"));
            }
        }
    }
    Ok(contents)
}

/// Opens a plain file. A link or a FIFO that has taken its place is neither followed nor awaited.
pub(super) fn open(path: &Path) -> io::Result<(File, Metadata)> {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    let file = options.read(true).open(path)?;
    let about = file.metadata()?;
    if about.is_file() { Ok((file, about)) } else { Err(io::Error::other("not a plain file")) }
}

#[cfg(unix)]
fn mode(about: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(about)
}

#[cfg(not(unix))]
fn mode(_: &Metadata) -> u32 {
    0
}
