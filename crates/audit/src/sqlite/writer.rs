//! Which thread commits, and when.
//!
//! Waking a thread costs as much as a commit, so one that needs no fsync and finds the connection
//! free is made on the caller's thread. The others queue, and each queue is committed as one
//! transaction. There are two queues so that a commit that needs no fsync is not stuck behind one.

use std::mem::take;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use writgate_core::{Commit, Durability, LedgerError, RunId, Stored, Write};

use super::notary::{Notary, Occasion};
use super::records::{self, Appended};
use super::store::Store;
use crate::lines::{PATIENCE, pause};
use crate::{AuditError, lock};

/// The most bytes in a record or an entry. SQLite's own limit would fail a whole batch.
const MAX_BYTES: usize = 64 << 20;
/// Checkpoints are this far apart under load, which leaves time to finish within the second.
const INTERVAL: Duration = Duration::from_millis(900);
/// After an idle spell, one waits this long: a short-lived process then signs once, as it exits.
const PROMPTLY: Duration = Duration::from_millis(20);

type Outcome = Result<Vec<Stored>, LedgerError>;

/// Commits to a [`Store`]. Dropping it ends its threads and signs what is left.
pub(super) struct Writer(Arc<Shared>);

struct Shared {
    store: Store,
    notary: Option<Notary>,
    quick: Queue,
    /// Its thread also makes the checkpoints.
    durable: Queue,
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    wake: Condvar,
}

#[derive(Default)]
struct Waiting {
    jobs: Vec<Job>,
    checkpoint_due: Option<Instant>,
    last_checkpoint: Option<Instant>,
    closing: bool,
    thread: Option<JoinHandle<()>>,
}

struct Job {
    commit: Commit,
    is_flush: bool,
    since: Instant,
    reply: oneshot::Sender<Outcome>,
}

/// Picks one of the queues.
type Lane = fn(&Shared) -> &Queue;
const QUICK: Lane = |shared| &shared.quick;
const DURABLE: Lane = |shared| &shared.durable;

impl Writer {
    pub(super) fn new(store: Store, notary: Option<Notary>) -> Result<Self, AuditError> {
        let uncovered = notary.is_some()
            && !store.database.read(|connection| records::pending(connection, "", 1))?.is_empty();
        let (quick, durable) = Default::default();
        let shared = Arc::new(Shared { store, notary, quick, durable });
        if uncovered {
            shared.schedule_checkpoint();
        }
        Ok(Self(shared))
    }

    pub(super) async fn commit(&self, commit: Commit) -> Outcome {
        check_size(&commit).map_err(LedgerError::unavailable)?;
        if commit.durability != Durability::Process {
            return self.enqueue(DURABLE, commit, false).await;
        }
        match self.try_here(&commit) {
            None | Some(Err(AuditError::Locked(_))) => self.enqueue(QUICK, commit, false).await,
            Some(Err(error)) => Err(LedgerError::unavailable(error)),
            Some(Ok(mut applied)) => self.0.conclude(commit, applied.pop().flatten()),
        }
    }

    pub(super) async fn flush(&self) -> Result<(), LedgerError> {
        let mut nothing = Commit::new(RunId::KERNEL, 0);
        nothing.durability = Durability::Checkpoint;
        self.enqueue(DURABLE, nothing, true).await.map(drop)
    }

    pub(super) fn store(&self) -> &Store {
        &self.0.store
    }

    fn try_here(&self, commit: &Commit) -> Option<Result<Vec<Option<Appended>>, AuditError>> {
        let store = &self.0.store;
        let main = store.database.main.try_lock().ok().filter(|_| !store.needs_folding())?;
        Some(store.apply(&main, std::iter::once(commit)))
    }

    async fn enqueue(&self, lane: Lane, commit: Commit, is_flush: bool) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        {
            let mut waiting = lock(&lane(&self.0).waiting);
            self.0.start(lane, &mut waiting)?;
            waiting.jobs.push(Job { commit, is_flush, since: Instant::now(), reply });
        }
        lane(&self.0).wake.notify_one();
        outcome.await.map_err(|_| LedgerError::unavailable("its writer has stopped; restart"))?
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // The quick thread may still start the durable one, so it ends first.
        for queue in [&self.0.quick, &self.0.durable] {
            let thread = {
                let mut waiting = lock(&queue.waiting);
                waiting.closing = true;
                waiting.thread.take()
            };
            queue.wake.notify_one();
            drop(thread.map(JoinHandle::join));
        }
        let Shared { store, notary, .. } = &*self.0;
        // There is nobody to tell of a failure. The next opening signs what this one could not.
        drop(notary.as_ref().map(|notary| notary.checkpoint(store, Occasion::Routine)));
        store.close();
    }
}

impl Shared {
    fn start(self: &Arc<Self>, lane: Lane, waiting: &mut Waiting) -> Result<(), LedgerError> {
        if waiting.thread.is_none() {
            let shared = self.clone();
            let thread = std::thread::Builder::new().name("writgate-ledger".into());
            let thread = thread.spawn(move || shared.work(lane(&shared)));
            waiting.thread = Some(thread.map_err(LedgerError::unavailable)?);
        }
        Ok(())
    }

    fn schedule_checkpoint(self: &Arc<Self>) {
        let mut waiting = lock(&self.durable.waiting);
        // With no thread to be had now, the next commit asks again.
        if waiting.checkpoint_due.is_none()
            && !waiting.closing
            && self.start(DURABLE, &mut waiting).is_ok()
        {
            let soon = Instant::now() + PROMPTLY;
            waiting.checkpoint_due = Some(soon).max(waiting.last_checkpoint.map(|t| t + INTERVAL));
            self.durable.wake.notify_one();
        }
    }

    fn conclude(self: &Arc<Self>, commit: Commit, appended: Option<Appended>) -> Outcome {
        let appended = appended.ok_or(LedgerError::Conflict)?;
        if let (Some(notary), Some(head)) = (&self.notary, appended.heads.last()) {
            notary.witness(appended.after.as_ref(), head);
            self.schedule_checkpoint();
        }
        let records = commit.records.into_iter().zip(appended.heads);
        Ok(records.map(|(record, head)| record.seal(commit.run, head.seq, head.hash)).collect())
    }

    fn work(self: &Arc<Self>, queue: &Queue) {
        while let Some((jobs, checkpoint_due)) = queue.next() {
            self.serve(queue, jobs);
            if checkpoint_due && self.checkpoint(Occasion::Routine).is_err() {
                // It stops no call. `flush` reports it, and it is tried until it works.
                self.schedule_checkpoint();
            }
        }
    }

    fn serve(self: &Arc<Self>, queue: &Queue, jobs: Vec<Job>) {
        let (jobs, applied) = self.apply(queue, jobs);
        let mut done = Vec::with_capacity(jobs.len());
        for (job, appended) in jobs.into_iter().zip(applied) {
            let needs = job.commit.durability;
            match self.conclude(job.commit, appended) {
                Ok(stored) => done.push((needs, job.is_flush, stored, job.reply)),
                Err(conflict) => drop(job.reply.send(Err(conflict))),
            }
        }
        let needs = done.iter().map(|(needs, ..)| *needs).max();
        let (mut synced, mut signed, mut copied) = (Ok(()), Ok(()), Ok(()));
        if needs >= Some(Durability::Checkpoint) && self.notary.is_some() {
            match self.checkpoint(Occasion::Demanded) {
                Ok(copy) => copied = copy.map_err(LedgerError::unavailable),
                Err(error) => {
                    signed = Err(LedgerError::unavailable(error));
                    synced = self.store.sync().map_err(LedgerError::unavailable);
                }
            }
        } else if needs >= Some(Durability::Power) {
            synced = self.store.sync().map_err(LedgerError::unavailable);
        }
        for (needs, is_flush, stored, reply) in done {
            let signed = if needs >= Durability::Checkpoint { signed.clone() } else { Ok(()) };
            let copied = if is_flush { copied.clone() } else { Ok(()) };
            drop(reply.send(synced.clone().and(signed).and(copied).map(|()| stored)));
        }
    }

    /// Commits `jobs` and any that join while the lock is awaited. Those that fail are answered.
    fn apply(&self, queue: &Queue, mut jobs: Vec<Job>) -> (Vec<Job>, Vec<Option<Appended>>) {
        while let Some(oldest) = jobs.first().map(|job| job.since) {
            let main = lock(&self.store.database.main);
            self.store.fold(&main);
            let error = match self.store.apply(&main, jobs.iter().map(|job| &job.commit)) {
                Ok(applied) => return (jobs, applied),
                Err(error) => error,
            };
            drop(main);
            let may_pass = matches!(error, AuditError::Locked(_));
            let error = LedgerError::unavailable(error);
            for job in jobs.extract_if(.., |job| !may_pass || job.since.elapsed() >= PATIENCE) {
                drop(job.reply.send(Err(error.clone())));
            }
            if !jobs.is_empty() {
                pause(oldest);
                jobs.append(&mut lock(&queue.waiting).jobs);
            }
        }
        (jobs, Vec::new())
    }

    fn checkpoint(&self, occasion: Occasion) -> Result<Result<(), AuditError>, AuditError> {
        self.notary.as_ref().map_or(Ok(Ok(())), |notary| notary.checkpoint(&self.store, occasion))
    }
}

impl Queue {
    /// Waits for jobs or for a checkpoint to fall due. `None` means that the ledger is closing.
    fn next(&self) -> Option<(Vec<Job>, bool)> {
        let mut waiting = lock(&self.waiting);
        loop {
            let now = Instant::now();
            let is_due = waiting.checkpoint_due.take_if(|due| *due <= now).is_some();
            if is_due {
                waiting.last_checkpoint = Some(now);
            }
            if is_due || !waiting.jobs.is_empty() {
                return Some((take(&mut waiting.jobs), is_due));
            }
            if waiting.closing {
                return None;
            }
            waiting = match waiting.checkpoint_due {
                Some(due) => {
                    let woken = self.wake.wait_timeout(waiting, due - now);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
                None => self.wake.wait(waiting).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}

fn check_size(commit: &Commit) -> Result<(), AuditError> {
    let records = commit.records.iter().map(|record| record.kind.len() + record.body.len());
    let writes = commit.writes.iter().map(|write| match write {
        Write::Put(entry) | Write::PutNew(entry) => entry.key.len() + entry.value.len(),
        Write::Remove(key) | Write::Clear(key) => key.len(),
    });
    let too_large = records.chain(writes).find(|size| *size > MAX_BYTES);
    too_large.map_or(Ok(()), |size| Err(AuditError::TooLarge { size, limit: MAX_BYTES }))
}
