//! The thread that owns the connections. Whatever waits for it at one moment shares a round trip.
//!
//! It has a runtime of its own, so a ledger can be opened, used and dropped under any other.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, mpsc, oneshot};
use writgate_core::{LedgerError, Stored, Timestamp};

use crate::batch::{self, Sealed};
use crate::database::Database;
use crate::notary::Notary;
use crate::records::Heads;
use crate::{PostgresError, entries};

/// Two batches are under way at once, so that one is sent while the other waits for the disk.
const COMMITTERS: usize = 2;
const BATCH: usize = 256;
const BATCH_BYTES: usize = 4 << 20;
/// Checkpoints are this far apart, which leaves time to finish within the second.
const TICK: Duration = Duration::from_millis(800);

pub(crate) type Job<T, R> = (T, oneshot::Sender<Result<R, LedgerError>>);
pub(crate) type Commits = Job<Sealed, Vec<Stored>>;
pub(crate) type Gets = Job<(Vec<String>, Timestamp), Vec<Option<String>>>;

/// What the thread's tasks share.
pub(crate) struct Shared {
    pub(crate) database: Database,
    pub(crate) id: String,
    pub(crate) instance: String,
    pub(crate) heads: Heads,
    pub(crate) notary: Option<Notary>,
    /// The latest time of a commit since the last sweep. The kernel's clock ends entries.
    pub(crate) unswept: AtomicI64,
}

/// A runtime on a thread, which ends when this is dropped.
pub(crate) struct Worker {
    pub(crate) handle: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Worker {
    pub(crate) fn start() -> Result<Self, PostgresError> {
        let refused = |error: std::io::Error| PostgresError::System(error.to_string());
        let (stop, stopped) = oneshot::channel::<()>();
        let (tell, told) = std::sync::mpsc::channel();
        let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                drop(tell.send(Ok(runtime.handle().clone())));
                drop(runtime.block_on(stopped));
                // A name that is still being looked up must not hold up the exit.
                runtime.shutdown_background();
            }
            Err(error) => drop(tell.send(Err(error))),
        };
        let thread = std::thread::Builder::new().name("writgate-postgres".into()).spawn(run);
        let running = Some((stop, thread.map_err(refused)?));
        let handle = told.recv().map_err(|_| gone())?.map_err(refused)?;
        Ok(Self { handle, running })
    }

    /// Runs `work` on the thread, and blocks until it is done.
    pub(crate) fn wait_for<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, PostgresError>> + Send + 'static,
    ) -> Result<T, PostgresError> {
        let (tell, told) = std::sync::mpsc::channel();
        self.handle.spawn(async move { drop(tell.send(work.await)) });
        told.recv().map_err(|_| gone())?
    }

    /// Starts answering gets.
    pub(crate) fn serve_gets(&self, shared: &Arc<Shared>) -> mpsc::UnboundedSender<Gets> {
        let (gets, waiting) = mpsc::unbounded_channel();
        self.handle.spawn(get_all(shared.clone(), waiting));
        self.handle.spawn(watch(shared.clone()));
        gets
    }

    /// Starts committing, signing and sweeping.
    pub(crate) fn serve_commits(&self, shared: &Arc<Shared>) -> mpsc::UnboundedSender<Commits> {
        let (commits, waiting) = mpsc::unbounded_channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..COMMITTERS {
            self.handle.spawn(commit_all(shared.clone(), waiting.clone()));
        }
        let shared = shared.clone();
        self.handle.spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                // It stops no call. `flush` reports a failure, and it is tried until it works.
                drop(shared.tidy().await);
            }
        });
        commits
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}

impl Shared {
    /// Signs what has changed, and drops what has expired.
    pub(crate) async fn tidy(&self) -> Result<(), PostgresError> {
        if let Some(notary) = &self.notary {
            notary.sign_all(&self.database, false).await?;
        }
        match self.unswept.swap(i64::MIN, Relaxed) {
            i64::MIN => Ok(()),
            now => entries::sweep(&self.database, now).await,
        }
    }

    fn conclude(&self, commit: Sealed, applied: bool) -> Result<Vec<Stored>, LedgerError> {
        match commit.records.last() {
            Some(last) if applied => {
                self.heads.note(last);
                self.notary.iter().for_each(|notary| notary.witness(commit.after.as_ref(), last));
            }
            Some(last) => {
                self.heads.forget(last.run);
                return Err(LedgerError::Conflict);
            }
            None if applied => {}
            None => return Err(LedgerError::Conflict),
        }
        self.unswept.fetch_max(commit.at.millis(), Relaxed);
        Ok(commit.records)
    }
}

pub(crate) fn gone() -> PostgresError {
    PostgresError::System("the ledger's thread has stopped; restart".into())
}

async fn watch(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(TICK / 2).await;
        drop(shared.database.probe().await);
    }
}

async fn commit_all(shared: Arc<Shared>, waiting: Arc<Mutex<mpsc::UnboundedReceiver<Commits>>>) {
    let database = &shared.database;
    while let Some(jobs) = next_batch(&waiting).await {
        let commits: Vec<_> = jobs.iter().map(|(commit, _)| commit).collect();
        // A caller that has gone leaves its record behind, which is all that is owed.
        match batch::apply(database, &commits).await.map_err(|why| database.discreet(why)) {
            Ok(applied) => {
                for ((commit, reply), applied) in jobs.into_iter().zip(applied) {
                    drop(reply.send(shared.conclude(commit, applied)));
                }
            }
            Err(error) => jobs.into_iter().for_each(|job| drop(job.1.send(Err(error.clone())))),
        }
    }
}

async fn next_batch(waiting: &Mutex<mpsc::UnboundedReceiver<Commits>>) -> Option<Vec<Commits>> {
    let mut waiting = waiting.lock().await;
    let first = waiting.recv().await?;
    let (mut bytes, mut jobs) = (first.0.bytes(), vec![first]);
    while jobs.len() < BATCH
        && bytes < BATCH_BYTES
        && let Ok(job) = waiting.try_recv()
    {
        bytes += job.0.bytes();
        jobs.push(job);
    }
    Some(jobs)
}

/// A get joins only a statement that is yet to be sent, so it sees all that was committed before.
async fn get_all(shared: Arc<Shared>, mut waiting: mpsc::UnboundedReceiver<Gets>) {
    let (database, mut jobs) = (&shared.database, Vec::new());
    while waiting.recv_many(&mut jobs, BATCH).await > 0 {
        let keys = jobs.iter().flat_map(|((keys, _), _)| keys).map(String::as_bytes).collect();
        let found = entries::get(database, keys).await.map_err(|why| database.discreet(why));
        for ((keys, now), reply) in jobs.drain(..) {
            let values = found.as_ref().map_err(Clone::clone).map(|found| {
                let entries = keys.iter().map(|key| found.get(key));
                let live = entries.map(|e| e.filter(|e| e.expires.is_none_or(|end| end > now)));
                live.map(|entry| entry.map(|entry| entry.value.clone())).collect()
            });
            drop(reply.send(values));
        }
    }
}
