mod database;
mod entries;
mod notary;
mod presence;
mod records;
mod scan;
mod schema;
mod store;
mod verify;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;
use writgate_core::{Commit, Entry, Ledger, LedgerError, RunId, Stored, Timestamp, async_trait};

use self::database::Database;
use self::notary::Notary;
use self::presence::Presence;
use self::store::Store;
pub use self::verify::verify_sqlite;
use self::writer::Writer;
use crate::log::files::real_path;
use crate::{Archive, AuditError, CheckpointLog, Checkpoints, Head, private};

/// A ledger in one SQLite file, which any number of processes may share.
///
/// It needs no particular async runtime. Dropping it signs a last checkpoint.
pub struct SqliteLedger {
    writer: Option<Writer>,
    log: Option<Arc<CheckpointLog>>,
    database: Arc<Database>,
    presence: Presence,
}

/// How a [`SqliteLedger`] is kept. By default it signs no checkpoints.
#[derive(Debug, Clone, Default)]
pub struct SqliteOptions {
    checkpoints: Option<Checkpoints>,
    is_short_lived: bool,
}

impl SqliteOptions {
    /// Signs checkpoints, and sends them where `checkpoints` says.
    #[must_use]
    pub fn signing(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// For a process that makes a commit or two: closing leaves a small write-ahead log for the
    /// next one, instead of folding and removing it. Unless the process carries calls out, its
    /// routine checkpoint is made only then.
    #[must_use]
    pub fn short_lived(self) -> Self {
        Self { is_short_lived: true, ..self }
    }
}

impl SqliteLedger {
    /// Opens the ledger at `path`, or creates it and its folder for the owner alone.
    pub fn open(path: impl AsRef<Path>, options: SqliteOptions) -> Result<Self, AuditError> {
        let path = path.as_ref();
        private::parents(path).map_err(|error| AuditError::io(path, error))?;
        let (database, id) = Database::open(path)?;
        let database = Arc::new(database);
        let log =
            options.checkpoints.map(|how| CheckpointLog::open(&how, &id, Some(path)).map(Arc::new));
        let log = log.transpose()?;
        let store = Store::new(database.clone(), id, options.is_short_lived)?;
        let writer = Writer::new(store, log.clone().map(Notary::new))?;
        Ok(Self { writer: Some(writer), log, presence: Presence::new(database.path()), database })
    }

    /// Opens the ledger at `path` only to read it, even if it was tampered with.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self, AuditError> {
        let database = Arc::new(Database::open_read_only(path.as_ref())?);
        Ok(Self { writer: None, log: None, presence: Presence::new(database.path()), database })
    }

    /// Every file and folder that belongs to the ledger at `path`, whether or not it exists, by
    /// that spelling and by its real one. Checkpoints are kept elsewhere and are not among them.
    pub fn files(path: impl AsRef<Path>) -> Vec<PathBuf> {
        let mut spellings = vec![path.as_ref().to_owned(), real_path(path.as_ref())];
        spellings.dedup();
        let suffixes = ["", "-wal", "-shm", "-journal", presence::SUFFIX];
        spellings.iter().flat_map(|path| suffixes.map(|suffix| beside(path, suffix))).collect()
    }

    fn writer(&self) -> Result<&Writer, LedgerError> {
        let read_only = || AuditError::ReadOnly(self.database.path().into());
        self.writer.as_ref().ok_or_else(read_only).map_err(LedgerError::unavailable)
    }

    fn read<T>(
        &self,
        query: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, LedgerError> {
        self.database.read(query).map_err(LedgerError::unavailable)
    }
}

impl std::fmt::Debug for SqliteLedger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SqliteLedger").field(&self.database.path()).finish()
    }
}

#[async_trait]
impl Ledger for SqliteLedger {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let writer = self.writer()?;
        self.presence.confirm().map_err(LedgerError::unavailable)?;
        writer.commit(commit).await
    }

    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        self.read(|connection| {
            let mut found = Vec::new();
            match records::page(connection, run, from, limit, &mut found) {
                // An investigator gets what precedes a corrupt page, and the error on reading on.
                Err(error) if self.writer.is_some() || found.is_empty() => Err(error),
                _ => Ok(found),
            }
        })
    }

    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        self.read(|connection| records::tail(connection, run))
    }

    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        self.read(|connection| records::runs(connection, after, limit))
    }

    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        self.read(|connection| entries::get(connection, keys, now))
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        self.read(|connection| entries::list(connection, prefix, after, limit, now))
    }

    fn instance(&self) -> &str {
        if let Some(writer) = &self.writer {
            // A process that carries calls out may be at it for long.
            writer.sign_regularly();
            self.presence.announce();
        }
        self.presence.name()
    }

    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        self.presence.is_live(instance).map_err(LedgerError::unavailable)
    }

    async fn flush(&self) -> Result<(), LedgerError> {
        let Some(writer) = &self.writer else { return Ok(()) };
        let flushed = writer.flush().await;
        let Some(log) = self.log.clone().filter(|log| log.has_sink()) else { return flushed };
        flushed.and(off_thread(move || log.send()).await)
    }
}

#[async_trait]
impl Archive for SqliteLedger {
    async fn prune(&self, cuts: &[Head]) -> Result<u64, LedgerError> {
        let unsigned =
            || LedgerError::unavailable("it signs no checkpoints, so it cannot be pruned");
        let (writer, log) = (self.writer()?, self.log.clone().ok_or_else(unsigned)?);
        self.flush().await?;
        let signed = cuts.to_vec();
        off_thread(move || log.append(&[], &signed, true).and_then(|()| log.deliver())).await?;
        writer.store().remove(cuts).map_err(LedgerError::unavailable)
    }
}

/// Does what may wait for a network, without holding up the caller's executor.
async fn off_thread(
    work: impl FnOnce() -> Result<(), AuditError> + Send + 'static,
) -> Result<(), LedgerError> {
    let (reply, outcome) = futures_channel::oneshot::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(reply.send(work())));
    thread.map_err(LedgerError::unavailable)?;
    outcome.await.map_err(LedgerError::unavailable)?.map_err(LedgerError::unavailable)
}

/// `path` with `suffix` added to its name.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
