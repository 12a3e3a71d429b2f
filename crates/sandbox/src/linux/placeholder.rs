//! An empty folder that holds a reserved name, since only what exists can be mounted on.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::thread;
use std::time::Duration;

use rustix::fs::{self, AtFlags, CWD, FlockOperation, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};

/// Removing a folder undoes the mounts on it in every sandbox. So each command that relies on
/// one holds a shared lock on it, and the last to end removes it.
pub(super) struct Placeholder {
    parent: OwnedFd,
    name: OsString,
    folder: OwnedFd,
}

/// A mode that no ordinary folder has. It also identifies one that a crash left behind.
const MARK: u32 = 0o1500;

impl Placeholder {
    pub(super) fn is_at(path: &Path) -> bool {
        fs::lstat(path).is_ok_and(|stat| stat.st_mode == libc::S_IFDIR | MARK)
    }

    pub(super) fn hold(path: &Path) -> Result<Self> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let (flags, resolve) = (OFlags::DIRECTORY | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        let parent = fs::openat2(CWD, parent, flags | OFlags::PATH, Mode::empty(), resolve)?;
        for _ in 0..500 {
            match fs::mkdirat(&parent, name, Mode::from_raw_mode(MARK)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno),
            }
            match fs::openat2(&parent, name, flags, Mode::empty(), resolve).and_then(lock) {
                Ok(folder) => return Ok(Self { parent, name: name.into(), folder }),
                // Its last holder is removing it.
                Err(Errno::NOENT | Errno::AGAIN) => thread::sleep(Duration::from_millis(2)),
                Err(errno) => return Err(errno),
            }
        }
        Err(Errno::BUSY)
    }
}

fn lock(folder: OwnedFd) -> Result<OwnedFd> {
    fs::flock(&folder, FlockOperation::NonBlockingLockShared)?;
    if fs::fstat(&folder)?.st_nlink == 0 { Err(Errno::NOENT) } else { Ok(folder) }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        let last = fs::flock(&self.folder, FlockOperation::NonBlockingLockExclusive).is_ok();
        let ours = |stat: fs::Stat| stat.st_nlink > 0 && stat.st_mode & 0o7777 == MARK;
        if last && fs::fstat(&self.folder).is_ok_and(ours) {
            let _ = fs::unlinkat(&self.parent, &self.name, AtFlags::REMOVEDIR);
        }
    }
}
