//! Linux, where `O_PATH` holds a file without opening it and `/proc` knows a descriptor's name.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, Mode, OFlags, PROC_SUPER_MAGIC, Stat};
use rustix::io::Result;

/// How to hold a folder that may be searchable and not readable.
pub(super) const HOLD_FOLDER: OFlags = OFlags::PATH;

const PROC_ROOT_INODE: u64 = 1;

/// What `name` is in `folder`, and a hold on it. A link is not followed and a device not opened.
pub(super) fn pin(folder: &OwnedFd, name: &OsStr) -> Result<(Stat, Option<OwnedFd>)> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let pin = fs::openat(folder, name, flags, Mode::empty())?;
    Ok((fs::fstat(&pin)?, Some(pin)))
}

/// Opens the very file that is pinned, whatever its name now leads to.
pub(super) fn reopen(pin: &OwnedFd, flags: OFlags) -> Option<OwnedFd> {
    fs::open(in_proc(pin), flags, Mode::empty()).ok()
}

/// The name that `folder` has now, unless it was deleted or `/proc` cannot say.
pub(super) fn real_name(folder: &OwnedFd) -> Option<PathBuf> {
    let name = fs::readlink(in_proc(folder), Vec::new()).ok()?.into_bytes();
    // A living folder may be called that too.
    let deleted = name.ends_with(b" (deleted)") && fs::fstat(folder).ok()?.st_nlink == 0;
    (name.starts_with(b"/") && !deleted).then(|| OsString::from_vec(name).into())
}

/// The name under which the file that was opened as `name` is stored.
pub(super) fn spelling(_pin: &OwnedFd, name: &OsStr) -> OsString {
    name.into()
}

/// Whether links in `folder` lead to what some process holds, and not to what their text says.
pub(super) fn has_magic_links(folder: &OwnedFd) -> bool {
    fs::fstatfs(folder).is_ok_and(|system| system.f_type == PROC_SUPER_MAGIC)
        && !fs::fstat(folder).is_ok_and(|stat| stat.st_ino == PROC_ROOT_INODE)
}

/// Whether the real name `path` shows this process's memory, where its keys and credentials are.
pub(super) fn exposes_this_process(path: &Path) -> bool {
    let thread = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next());
    thread.is_some_and(|thread| {
        ["mem", "environ", "cmdline"].iter().any(|name| path.ends_with(name))
            && Path::new("/proc/self/task").join(thread).exists()
    })
}

/// Renames, unless the new name is taken.
pub(super) fn rename_new(from: &OwnedFd, old: &OsStr, to: &OwnedFd, new: &OsStr) -> Result<()> {
    fs::renameat_with(from, old, to, new, fs::RenameFlags::NOREPLACE)
}

fn in_proc(held: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", held.as_raw_fd())
}
