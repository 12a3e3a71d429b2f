//! Signs the heads that have changed, into a log that all of a ledger's processes share.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use super::store::Store;
use super::{log, real_path, records};
use crate::lines::Appender;
use crate::{AuditError, Checkpoint, Head, Signer, SigningKey, lock, private};

/// More heads than this go on further lines.
const MAX_HEADS: usize = 1024;

pub(super) struct Notary {
    signer: Signer,
    id: String,
    log: PathBuf,
    copy: Option<PathBuf>,
    /// The heads that this process made and has not signed. They are signed as they were made,
    /// whatever has become of the database since.
    witnessed: Mutex<BTreeSet<Head>>,
    /// The last line that this process wrote. A log that has lost it is continued from there, so
    /// that the gap shows.
    written: Mutex<Option<Checkpoint>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// Nobody waits. A line lost with the power only leaves its records unanchored.
    Routine,
    /// The ledger, the log and the copy are to be on disk, even with nothing new to sign.
    Demanded,
}

impl Notary {
    pub(super) fn new(
        dir: &Path,
        copy: Option<&Path>,
        key: SigningKey,
        id: &str,
        ledger: &Path,
    ) -> Result<Self, AuditError> {
        private::folder().recursive(true).create(dir).map_err(|e| AuditError::io(dir, e))?;
        // A copy that cannot be written stops nothing, and is reported when it is tried.
        drop(copy.map(private::parents));
        Ok(Self {
            signer: Signer::new(key, id).kept_at(log::place(dir, ledger)),
            id: id.into(),
            log: log::path(&real_path(dir), id),
            copy: copy.map(real_path),
            witnessed: Mutex::default(),
            written: Mutex::default(),
        })
    }

    /// Notes that a chain grew from `after` to `head`. An earlier head is forgotten only if the
    /// new one stands on it.
    pub(super) fn witness(&self, after: Option<&Head>, head: &Head) {
        let mut witnessed = lock(&self.witnessed);
        if let Some(after) = after {
            witnessed.remove(after);
        }
        witnessed.insert(head.clone());
    }

    /// Signs every head that has changed. The inner result is that of the copy.
    pub(super) fn checkpoint(
        &self,
        store: &Store,
        occasion: Occasion,
    ) -> Result<Result<(), AuditError>, AuditError> {
        let mut heads = take(&mut *lock(&self.witnessed));
        let mut after = String::new();
        loop {
            let pending = store.database.read(|c| records::pending(c, &after, MAX_HEADS));
            let found = pending.as_deref().unwrap_or_default();
            let next = found.last().filter(|_| found.len() == MAX_HEADS);
            // Ours go with the page of their run, so that each is signed once.
            let later = next.map(|last| heads.split_off(&Head { seq: u64::MAX, ..last.clone() }));
            heads.extend(found.iter().cloned());
            if heads.is_empty() && occasion == Occasion::Routine {
                return pending.map(|_| Ok(()));
            }
            // A checkpoint that outlived its records in a power cut would look like a cut tail.
            let copied = store.sync().and_then(|()| self.append(&heads, occasion));
            if copied.is_err() {
                lock(&self.witnessed).extend(heads.into_iter().chain(later.unwrap_or_default()));
                return copied;
            }
            if !found.is_empty() {
                store.settle(found);
            }
            let Some(last) = next else { return pending.and(copied) };
            (after, heads) = (last.chain.clone(), later.unwrap_or_default());
        }
    }

    fn append(
        &self,
        heads: &BTreeSet<Head>,
        occasion: Occasion,
    ) -> Result<Result<(), AuditError>, AuditError> {
        let fail = |error| AuditError::io(&self.log, error);
        let file = open(&self.log).map_err(fail)?;
        let mut appender = Appender::lock(&file, log::OPENING).map_err(fail)?;
        let end = file.metadata().map_err(fail)?.len();
        let mut last = self.last(&file, end)?;
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let now = i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX);
        for heads in Vec::from_iter(heads.iter().cloned()).chunks(MAX_HEADS) {
            let checkpoint = self.signer.sign(last.as_ref(), now, heads.to_vec());
            appender.append(format!("{}\n", checkpoint.line()).as_bytes()).map_err(fail)?;
            *lock(&self.written) = Some(checkpoint.clone());
            last = Some(checkpoint);
        }
        // The copy must never hold a line that the log could lose.
        if occasion == Occasion::Demanded || self.copy.is_some() {
            file.sync_data().map_err(fail)?;
        }
        if end == 0 {
            sync_folder(&self.log);
        }
        let Some(copy) = &self.copy else { return Ok(Ok(())) };
        Ok(self.catch_up(copy, &file, end).map_err(|error| AuditError::io(copy, error)))
    }

    /// The checkpoint to follow.
    fn last(&self, file: &File, end: u64) -> Result<Option<Checkpoint>, AuditError> {
        let newer = |line: &[u8]| Checkpoint::newer(line).map(|(version, _)| Err(version));
        let pick = |line: &[u8]| log::parse_for(&self.id, line).map(Ok).or_else(|| newer(line));
        let found = log::find_back(file, end, pick).map_err(|e| AuditError::io(&self.log, e))?;
        let known = Checkpoint::VERSION;
        let found = found.map(|(last, _)| last).transpose();
        let found =
            found.map_err(|found| AuditError::Newer { path: self.log.clone(), found, known })?;
        Ok(found.into_iter().chain(lock(&self.written).clone()).max_by_key(Checkpoint::number))
    }

    /// Gives the copy the lines of `log` from the offset `fresh` on, and any that it has missed.
    fn catch_up(&self, copy: &Path, mut log: &File, fresh: u64) -> io::Result<()> {
        let file = open(copy)?;
        if file.metadata()?.len() == 0 {
            sync_folder(copy);
        }
        // Locking the log a second time would wait for ourselves.
        if copy == self.log {
            return Ok(());
        }
        let mut appender = Appender::lock(&file, log::OPENING)?;
        let number = |line: &[u8]| log::parse_for(&self.id, line).map(|found| found.number());
        let from = match log::find_back(&file, file.metadata()?.len(), number)? {
            Some((has, _)) => log::find_back(log, fresh, |l| number(l).filter(|n| *n <= has))?,
            None => None,
        };
        log.seek(SeekFrom::Start(from.map_or(0, |(_, end)| end)))?;
        appender.append(log)?;
        file.sync_data()
    }
}

fn open(path: &Path) -> io::Result<File> {
    let open = || private::file().append(true).create(true).open(path);
    let file = match (open(), path.parent()) {
        (Err(error), Some(dir)) if error.kind() == io::ErrorKind::NotFound => {
            // One level only: a state folder that was removed on purpose must not come back.
            drop(private::folder().create(dir));
            open()?
        }
        (opened, _) => opened?,
    };
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

/// Makes the name of a new file durable, where the platform can.
fn sync_folder(file: &Path) {
    drop(file.parent().map(|dir| File::open(dir)?.sync_all()));
}
