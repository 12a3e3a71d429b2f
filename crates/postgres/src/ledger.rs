use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use tokio::sync::{mpsc, oneshot};
use writgate_audit::{Archive, Checkpoints, Head};
use writgate_core::{
    Commit, Durability, Entry, Ledger, LedgerError, RunId, Stored, Timestamp, async_trait,
};

use crate::batch::Sealed;
use crate::database::Database;
use crate::notary::Notary;
use crate::records::{self, Heads};
use crate::worker::{Commits, Gets, Job, Shared, Worker, gone};
use crate::{Address, PostgresError, entries, mirror};

/// A ledger in one PostgreSQL database, which any number of machines may share.
///
/// It needs no particular async runtime. While the server is away every method fails, and they
/// work again once it is back. Dropping it signs a last checkpoint.
pub struct PostgresLedger {
    pub(crate) shared: Arc<Shared>,
    /// `None` if it was opened only to be read.
    commits: Option<mpsc::UnboundedSender<Commits>>,
    gets: mpsc::UnboundedSender<Gets>,
    worker: Worker,
}

/// How a [`PostgresLedger`] is kept. By default it signs no checkpoints, and takes any keys.
#[derive(Debug, Clone, Default)]
pub struct PostgresOptions {
    checkpoints: Option<Checkpoints>,
    key_mark: Option<String>,
}

impl PostgresOptions {
    /// Signs checkpoints, and sends them where `checkpoints` says.
    #[must_use]
    pub fn signing(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Refuses a ledger that was first opened with another `mark`, which stands for the keys. A
    /// replica with keys of its own would write what no other can read or verify.
    #[must_use]
    pub fn key_mark(self, mark: impl Into<String>) -> Self {
        Self { key_mark: Some(mark.into()), ..self }
    }
}

impl PostgresLedger {
    /// Opens the ledger at `address`, creating or migrating its tables. It blocks until then.
    pub fn open(address: &Address, options: PostgresOptions) -> Result<Self, PostgresError> {
        Self::start(address, Some(options))
    }

    /// Opens the ledger at `address` only to read it.
    pub fn open_read_only(address: &Address) -> Result<Self, PostgresError> {
        Self::start(address, None)
    }

    /// The name that its checkpoints give it.
    pub fn id(&self) -> &str {
        &self.shared.id
    }

    /// Appends every machine's checkpoints to the file `path`, as the database has them. It blocks.
    #[doc(hidden)]
    pub fn copy_checkpoints(&self, path: &Path) -> Result<(), PostgresError> {
        let (shared, path) = (self.shared.clone(), path.to_owned());
        let fetch = async move { mirror::fetch(&shared.database, move |_| path.clone()).await };
        self.worker.wait_for(fetch).map(drop)
    }

    fn start(address: &Address, options: Option<PostgresOptions>) -> Result<Self, PostgresError> {
        let (worker, database) = (Worker::start()?, Database::new(address)?);
        let writes = options.is_some();
        let PostgresOptions { checkpoints, key_mark } = options.unwrap_or_default();
        let (database, (id, instance)) = worker.wait_for(async move {
            let names = database.open(writes, key_mark.as_deref()).await?;
            Ok((database, names))
        })?;
        let notary = checkpoints.map(|how| Notary::open(&how, &id, database.place()));
        let (notary, heads, unswept) =
            (notary.transpose()?, Heads::default(), AtomicI64::new(i64::MIN));
        let shared = Arc::new(Shared { database, id, instance, heads, notary, unswept });
        let commits = writes.then(|| worker.serve_commits(&shared));
        Ok(Self { gets: worker.serve_gets(&shared), commits, shared, worker })
    }

    /// Runs `work` on the ledger's own thread, to its end even if the caller goes away.
    pub(crate) async fn on_worker<T, F>(
        &self,
        work: impl FnOnce(Arc<Shared>) -> F,
    ) -> Result<T, PostgresError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, PostgresError>> + Send + 'static,
    {
        self.worker.handle.spawn(work(self.shared.clone())).await.map_err(|_| gone())?
    }

    pub(crate) fn writable(&self) -> Result<&mpsc::UnboundedSender<Commits>, PostgresError> {
        let place = self.shared.database.place();
        let refusal = || PostgresError::Refused(format!("{place} was opened only to be read"));
        self.commits.as_ref().ok_or_else(refusal)
    }

    pub(crate) async fn sign(&self) -> Result<(), PostgresError> {
        self.on_worker(async |shared| match &shared.notary {
            Some(notary) => notary.sign_all(&shared.database, true).await,
            None => Ok(()),
        })
        .await
    }

    pub(crate) async fn sign_pruning(&self, cuts: Vec<Head>) -> Result<(), PostgresError> {
        self.on_worker(async |shared| match &shared.notary {
            Some(notary) => notary.sign_pruning(&shared.database, cuts).await,
            None => Err(PostgresError::Refused("pruning needs a key to sign it with".into())),
        })
        .await
    }

    fn discreetly<T>(&self, outcome: Result<T, PostgresError>) -> Result<T, LedgerError> {
        outcome.map_err(|error| self.shared.database.discreet(error))
    }

    /// Notes where `records` end, which the next commit is likely to follow.
    fn seen(&self, records: Vec<Stored>) -> Vec<Stored> {
        records.last().into_iter().for_each(|last| self.shared.heads.note(last));
        records
    }
}

async fn ask<T, R>(queue: &mpsc::UnboundedSender<Job<T, R>>, job: T) -> Result<R, LedgerError> {
    let (reply, outcome) = oneshot::channel();
    queue.send((job, reply)).map_err(|_| gone())?;
    outcome.await.map_err(|_| gone())?
}

impl Drop for PostgresLedger {
    fn drop(&mut self) {
        if self.commits.is_some() {
            let shared = self.shared.clone();
            // There is nobody to tell of a failure. Another opening signs what this one could not.
            drop(self.worker.wait_for(async move { shared.tidy().await }));
        }
    }
}

impl std::fmt::Debug for PostgresLedger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("PostgresLedger").field(&self.shared.database.place()).finish()
    }
}

#[async_trait]
impl Ledger for PostgresLedger {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let (queue, run) = (self.discreetly(self.writable())?, commit.run);
        let mut after = None;
        if let Some(seq) = commit.version.checked_sub(1).filter(|_| !commit.records.is_empty()) {
            let hash = match self.shared.heads.hash_at(run, seq) {
                Some(hash) => Some(hash),
                None => {
                    let found = self.records(run, seq, 1).await?.pop();
                    found.filter(|record| record.seq == seq).map(|record| record.hash)
                }
            };
            after = Some(Head {
                chain: run.to_string(),
                seq,
                hash: hash.ok_or(LedgerError::Conflict)?,
            });
        }
        let needs_checkpoint = commit.durability >= Durability::Checkpoint;
        let sealed = Sealed::new(commit, after);
        sealed.check()?;
        let stored = ask(queue, sealed).await?;
        if needs_checkpoint {
            self.discreetly(self.sign().await)?;
        }
        Ok(stored)
    }

    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        let page = async move |at: Arc<Shared>| records::page(&at.database, run, from, limit).await;
        Ok(self.seen(self.discreetly(self.on_worker(page).await)?))
    }

    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        let tail = async move |at: Arc<Shared>| records::tail(&at.database, run).await;
        Ok(self.seen(self.discreetly(self.on_worker(tail).await)?))
    }

    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        let runs = async move |at: Arc<Shared>| records::runs(&at.database, after, limit).await;
        self.discreetly(self.on_worker(runs).await)
    }

    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        ask(&self.gets, (keys.to_vec(), now)).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        let (prefix, after) = (prefix.to_owned(), after.map(String::from));
        let list = async move |at: Arc<Shared>| {
            entries::list(&at.database, &prefix, after.as_deref(), limit, now).await
        };
        self.discreetly(self.on_worker(list).await)
    }

    fn instance(&self) -> &str {
        &self.shared.instance
    }

    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        if instance == self.shared.instance {
            return Ok(true);
        }
        let instance = instance.to_owned();
        let is_live = async move |at: Arc<Shared>| at.database.is_live(&instance).await;
        self.discreetly(self.on_worker(is_live).await)
    }

    async fn flush(&self) -> Result<(), LedgerError> {
        self.sign().await?;
        let deliver = async |at: Arc<Shared>| match &at.notary {
            Some(notary) => notary.deliver().await,
            None => Ok(()),
        };
        Ok(self.on_worker(deliver).await?)
    }
}

#[async_trait]
impl Archive for PostgresLedger {
    async fn prune(&self, cuts: &[Head]) -> Result<u64, LedgerError> {
        self.writable()?;
        self.sign().await?;
        self.sign_pruning(cuts.to_vec()).await?;
        let mut removed = 0;
        for cut in cuts {
            let cut = cut.clone();
            removed +=
                self.on_worker(async move |at| records::cut(&at.database, &cut).await).await?;
        }
        Ok(removed)
    }
}
