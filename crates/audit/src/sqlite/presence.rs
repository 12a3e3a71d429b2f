//! Which openings of a ledger are alive. Each locks a file, and the system unlocks it at death.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use super::beside;
use crate::{AuditError, lock, private};

/// Added to the ledger's name, this names the folder of locks.
pub(super) const SUFFIX: &str = "-live";
/// Each newcomer looks at this many locks and clears the dead ones.
const SWEEP: usize = 16;

pub(super) struct Presence {
    folder: PathBuf,
    name: String,
    announced: AtomicBool,
    held: OnceLock<File>,
    taking: Mutex<()>,
}

impl Presence {
    pub(super) fn new(ledger: &Path) -> Self {
        let (announced, held, taking) = Default::default();
        Self {
            folder: beside(ledger, SUFFIX),
            name: private::unique_name(),
            announced,
            held,
            taking,
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Takes the lock, as the name is about to be given out. A failure shows at the next commit.
    pub(super) fn announce(&self) {
        self.announced.store(true, Relaxed);
        drop(self.confirm());
    }

    /// Fails if the name is out but its lock is not held: others would take its calls for dead.
    pub(super) fn confirm(&self) -> Result<(), AuditError> {
        if self.announced.load(Relaxed) && self.held.get().is_none() {
            let _alone = lock(&self.taking);
            if self.held.get().is_none() {
                let file = self.take().map_err(|error| AuditError::io(&self.folder, error))?;
                self.held.get_or_init(|| file);
            }
        }
        Ok(())
    }

    pub(super) fn is_live(&self, name: &str) -> Result<bool, AuditError> {
        if name == self.name || !is_name(name) {
            return Ok(name == self.name);
        }
        let path = self.folder.join(name);
        let found = unheld(&path).map(|unheld| unheld.is_none());
        found.or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(false),
            _ => Err(AuditError::io(path, error)),
        })
    }

    fn take(&self) -> io::Result<File> {
        private::folder().recursive(true).create(&self.folder)?;
        for entry in fs::read_dir(&self.folder)?.flatten().take(SWEEP) {
            if entry.file_name().to_str().is_some_and(is_name)
                && let Ok(Some(_locked)) = unheld(&entry.path())
            {
                drop(fs::remove_file(entry.path()));
            }
        }
        let path = self.folder.join(&self.name);
        loop {
            let file = private::file().append(true).create(true).open(&path)?;
            file.lock()?;
            // Another newcomer may have swept it away before it was locked.
            if path.try_exists()? {
                return Ok(file);
            }
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.held.get().is_some() {
            drop(fs::remove_file(self.folder.join(&self.name)));
        }
    }
}

/// The file, if its owner is dead. The lock is shared so that two who ask do not see each other.
fn unheld(path: &Path) -> io::Result<Option<File>> {
    let file = File::open(path)?;
    match file.try_lock_shared() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Names come from the database, and must not lead out of the folder.
fn is_name(name: &str) -> bool {
    name.len() == 16 && name.bytes().all(|c| c.is_ascii_hexdigit())
}
