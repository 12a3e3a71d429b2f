//! The log of a ledger's checkpoints, and its copies.

mod courier;
pub(crate) mod files;
pub(crate) mod sources;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

pub use self::courier::CheckpointSink;
use self::courier::Courier;
use self::files::real_path;
use crate::lines::Appender;
use crate::{AuditError, Checkpoint, Head, Signer, SigningKey, lock, private};

/// More heads than this go on further lines.
pub(crate) const MAX_HEADS: usize = 1024;

/// Signs checkpoints into a file that all the processes of one machine may share. Its methods block.
pub struct CheckpointLog {
    signer: Signer,
    id: String,
    path: PathBuf,
    copy: Option<PathBuf>,
    courier: Option<Courier>,
    /// The last line that this process wrote. A log that has lost it is continued from there, so
    /// that the gap shows.
    written: Mutex<Option<Checkpoint>>,
}

/// Who signs a ledger's checkpoints, and where they go.
#[derive(Clone)]
pub struct Checkpoints {
    dir: PathBuf,
    key: SigningKey,
    copy: Option<PathBuf>,
    sink: Option<Arc<dyn CheckpointSink>>,
}

impl Checkpoints {
    /// Signs with `key`, into a log in `dir`. Several ledgers may share the folder.
    pub fn new(dir: impl AsRef<Path>, key: SigningKey) -> Self {
        Self { dir: dir.as_ref().into(), key, copy: None, sink: None }
    }

    /// Also appends every checkpoint to the file `path`. If that fails nothing stops: a flush
    /// reports it, and the file catches up once it can be written.
    #[must_use]
    pub fn copy(self, path: impl AsRef<Path>) -> Self {
        Self { copy: Some(path.as_ref().into()), ..self }
    }

    /// Also sends every checkpoint to `sink`, from a thread that no commit waits for.
    #[must_use]
    pub fn sink(self, sink: Arc<dyn CheckpointSink>) -> Self {
        Self { sink: Some(sink), ..self }
    }

    /// The folder of the log.
    pub fn dir(&self) -> &Path {
        &self.dir
    }
}

impl std::fmt::Debug for Checkpoints {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Checkpoints").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl CheckpointLog {
    /// The log of the ledger `id`, which is kept in the file `place` if it is a file at all.
    ///
    /// The id names the log's file. Where several machines write one ledger, each keeps a log of
    /// its own as `<id>-<writer>`, so no other ledger in the folder may have an id of that form.
    pub fn open(how: &Checkpoints, id: &str, place: Option<&Path>) -> Result<Self, AuditError> {
        let Checkpoints { dir, key, copy, sink } = how;
        if id.is_empty() || id.contains(std::path::is_separator) {
            let (fix, source) = ("give an id that is a plain name", "no log can have this id");
            return Err(AuditError::Storage { path: id.into(), fix, source: source.into() });
        }
        private::folder().recursive(true).create(dir).map_err(|e| AuditError::io(dir, e))?;
        // A copy that cannot be written stops nothing, and is reported when it is tried.
        drop(copy.as_deref().map(private::parents));
        let path = files::path(&real_path(dir), id);
        let place = place.map(|ledger| files::place(dir, ledger));
        Ok(Self {
            signer: place.into_iter().fold(Signer::new(key.clone(), id), Signer::kept_at),
            id: id.into(),
            copy: copy.as_deref().map(real_path),
            courier: sink.clone().map(|sink| Courier::new(sink, &path, id)),
            path,
            written: Mutex::default(),
        })
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Signs `heads`, and leave to remove all records up to each of `pruned`. If `durable`, the
    /// log is on disk when this returns. A failure of the copy or the sink is left to
    /// [`deliver`](Self::deliver).
    pub fn append(&self, heads: &[Head], pruned: &[Head], durable: bool) -> Result<(), AuditError> {
        self.write(heads, pruned, durable).map(drop)
    }

    /// Brings the copy and the sink up to date.
    pub fn deliver(&self) -> Result<(), AuditError> {
        let copied = self.write(&[], &[], true)?;
        self.send().and(copied)
    }

    #[cfg(feature = "sqlite")]
    pub(crate) fn has_sink(&self) -> bool {
        self.courier.is_some()
    }

    pub(crate) fn send(&self) -> Result<(), AuditError> {
        self.courier.as_ref().map_or(Ok(()), Courier::deliver)
    }

    /// The inner result is that of the copy.
    pub(crate) fn write(
        &self,
        heads: &[Head],
        pruned: &[Head],
        durable: bool,
    ) -> Result<Result<(), AuditError>, AuditError> {
        let fail = |error| AuditError::io(&self.path, error);
        let file = open(&self.path).map_err(fail)?;
        let mut appender = Appender::lock(&file, files::OPENING).map_err(fail)?;
        let end = file.metadata().map_err(fail)?.len();
        let mut last = self.last(&file, end)?;
        let signed = heads.chunks(MAX_HEADS).map(|heads| (heads.to_vec(), Vec::new()));
        let cut = pruned.chunks(MAX_HEADS).map(|cuts| (Vec::new(), cuts.to_vec()));
        for (heads, cuts) in signed.chain(cut) {
            let checkpoint = self.signer.sign_pruning(last.as_ref(), now(), heads, cuts);
            appender.append(format!("{}\n", checkpoint.line()).as_bytes()).map_err(fail)?;
            *lock(&self.written) = Some(checkpoint.clone());
            last = Some(checkpoint);
        }
        // A copy must never hold a line that the log could lose.
        if durable || self.copy.is_some() || self.courier.is_some() {
            file.sync_data().map_err(fail)?;
        }
        if end == 0 {
            sync_folder(&self.path);
        }
        self.courier.iter().for_each(Courier::wake);
        let Some(copy) = &self.copy else { return Ok(Ok(())) };
        Ok(self.catch_up(copy, &file, end).map_err(|error| AuditError::io(copy, error)))
    }

    /// The checkpoint to follow.
    fn last(&self, file: &File, end: u64) -> Result<Option<Checkpoint>, AuditError> {
        let newer = |line: &[u8]| Checkpoint::newer(line).map(|(version, _)| Err(version));
        let pick = |line: &[u8]| files::parse_for(&self.id, line).map(Ok).or_else(|| newer(line));
        let found = files::find_back(file, end, pick).map_err(|e| AuditError::io(&self.path, e))?;
        let known = Checkpoint::VERSION;
        let found = found.map(|(last, _)| last).transpose();
        let found =
            found.map_err(|found| AuditError::Newer { path: self.path.clone(), found, known })?;
        Ok(found.into_iter().chain(lock(&self.written).clone()).max_by_key(Checkpoint::number))
    }

    /// Gives the copy the lines of `log` from the offset `fresh` on, and any that it has missed.
    fn catch_up(&self, copy: &Path, mut log: &File, fresh: u64) -> io::Result<()> {
        let file = open(copy)?;
        if file.metadata()?.len() == 0 {
            sync_folder(copy);
        }
        // Locking the log a second time would wait for ourselves.
        if copy == self.path {
            return Ok(());
        }
        let mut start = Vec::new();
        (&file).take(files::OPENING.len() as u64).read_to_end(&mut start)?;
        // A crash may have left a part of the first line, or zeros.
        if !start.iter().zip(files::OPENING).all(|(byte, ours)| byte == ours || *byte == 0) {
            return Err(io::Error::other("it is no log of checkpoints; name another file"));
        }
        let mut appender = Appender::lock(&file, files::OPENING)?;
        let number = |line: &[u8]| files::parse_for(&self.id, line).map(|found| found.number());
        let from = match files::find_back(&file, file.metadata()?.len(), number)? {
            Some((has, _)) => files::find_back(log, fresh, |l| number(l).filter(|n| *n <= has))?,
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

/// Milliseconds since the Unix epoch.
fn now() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}
