use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write as _;

use async_trait::async_trait;
use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use serde_json::json;
use writgate_core::{Call, Effect, Facts, Fault, Payload, Permit, Prepared, Refusal};

use super::FileDriver;
use super::encoding::Encoding;
use super::failure::Failure;
use super::locate::{Located, Workspace};
use super::walk::{Folder, Node};
use crate::blocking::off_thread;

/// A prepared `file.write`.
pub(super) struct Write {
    located: Located,
    bytes: Vec<u8>,
}

impl Write {
    pub(super) fn prepare(workspace: &Workspace, call: &Call) -> Result<Self, Refusal> {
        let mut located = workspace.locate(call.text("path")?, Effect::Modify)?;
        located.facts = located.facts.with_content_args(&["content"]);
        let bytes = content(call).map_err(|refusal| located.refuse(refusal))?;
        Ok(Self { located, bytes })
    }

    fn write(&self) -> Result<(), Failure> {
        let target = &self.located.target;
        if let Some(obstacle) = target.obstacle().filter(|error| *error != Errno::NOENT) {
            return Err(obstacle.into());
        }
        let names = target.rest.split_last().filter(|_| !self.located.is_spelt_as_folder());
        let (name, parents) = names.ok_or(Failure::NotRegular(FileType::Directory))?;
        // The descriptor would follow the folder to a name that nobody has judged.
        if target.folder.has_moved() || parents.iter().any(|parent| parent == "..") {
            return Err(Failure::Changed);
        }
        let folder = parents.iter().try_fold(target.folder.clone(), |at, name| made(&at, name))?;

        // Looked at again, since another call may have written the same name in the meantime.
        let old = match folder.look(name) {
            Err(Errno::NOENT) => return self.replace(&folder, name, None),
            old => old?,
        };
        Failure::unless_regular(old.kind())?;
        // Renaming asks only the folder, and would replace a file that was made read-only.
        fs::accessat(&*folder.held, name, Access::WRITE_OK, AtFlags::EACCESS)?;
        match self.replace(&folder, name, Some(&old)) {
            Err(Failure::System(error)) if Errno::from_io_error(&error).is_some_and(is_fixed) => {
                self.overwrite(&folder, name, &old)
            }
            done => done,
        }
    }

    /// Writes a new file and renames it into place, so that readers see all of it or none, and
    /// neither a link nor a hard link is written through.
    fn replace(&self, folder: &Folder, name: &OsStr, old: Option<&Node>) -> Result<(), Failure> {
        let folder = &*folder.held;
        let draft = format!(".writgate-{:016x}.tmp", RandomState::new().hash_one(name));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
        let file = File::from(fs::openat(folder, &draft, flags, mode)?);
        let done =
            self.fill(file, old).and_then(|()| Ok(fs::renameat(folder, &draft, folder, name)?));
        if done.is_err() {
            // The first failure is the one to report.
            let _ = fs::unlinkat(folder, &draft, AtFlags::empty());
        }
        done
    }

    fn fill(&self, mut file: File, old: Option<&Node>) -> Result<(), Failure> {
        file.write_all(&self.bytes)?;
        let Some(Node { stat, .. }) = old else { return Ok(()) };
        // Only root may give a file away; others keep the group if they are in it.
        let chown = |owner| std::os::unix::fs::fchown(&file, owner, Some(stat.st_gid));
        let _ = chown(Some(stat.st_uid)).or_else(|_| chown(None));
        // New content does not inherit set-user-ID, as with any unprivileged write.
        Ok(fs::fchmod(&file, Mode::from_raw_mode(stat.st_mode & 0o777))?)
    }

    fn overwrite(&self, folder: &Folder, name: &OsStr, old: &Node) -> Result<(), Failure> {
        let mut file = folder.open_file(name, old, OFlags::WRONLY)?;
        match fs::fstat(&file)?.st_nlink {
            0 => return Err(Failure::Changed),
            1 => file.set_len(0)?,
            _ => return Err(Failure::HardLinked),
        }
        Ok(file.write_all(&self.bytes)?)
    }
}

#[async_trait]
impl Prepared for Write {
    fn facts(&self) -> &Facts {
        &self.located.facts
    }

    async fn execute(self: Box<Self>, _permit: Permit<'_>) -> Result<Payload, Fault> {
        off_thread(move || {
            let path = &self.located.path;
            self.write().map_err(|why| why.fault("write", path))?;
            Ok(Payload::new(json!({"path": path, "bytesWritten": self.bytes.len()})))
        })
        .await
    }
}

fn content(call: &Call) -> Result<Vec<u8>, Refusal> {
    let bytes = Encoding::of(call)?.decode(call.text("content")?)?;
    if bytes.len() > FileDriver::MAX_BYTES {
        let limit = FileDriver::MAX_BYTES >> 20;
        return Err(Refusal::invalid(format!("`content` may take at most {limit} MiB")));
    }
    Ok(bytes)
}

/// The folder `name` in `parent`, made if it is not there. A link in its place is not followed.
fn made(parent: &Folder, name: &OsStr) -> Result<Folder, Failure> {
    match fs::mkdirat(&*parent.held, name, Mode::from_raw_mode(0o777)) {
        Ok(()) | Err(Errno::EXIST) => {}
        Err(error) => return Err(error.into()),
    }
    parent.descend(name, parent.look(name)?).map_err(|_| Failure::Changed)
}

/// Whether a file cannot be replaced: its folder is closed or sticky, or it is mounted by itself.
fn is_fixed(error: Errno) -> bool {
    matches!(error, Errno::ACCESS | Errno::PERM | Errno::ROFS | Errno::BUSY)
}
