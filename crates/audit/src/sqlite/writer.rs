//! Which thread commits, and when.
//!
//! Commits queue, and whoever serves a queue commits all of it as one transaction. Waking a thread
//! costs as much as a commit, or as an fsync on a fast disk, so a caller serves the queue itself
//! unless that could take long. There are two queues, so that a commit that needs no fsync is not
//! stuck behind one.

use std::mem::take;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use futures_channel::oneshot;
use writgate_core::internal::Company;
use writgate_core::{Commit, Durability, LedgerError, Stored, Timestamp, Write};

use super::notary::{Notary, Occasion};
use super::records::{self, Appended};
use super::store::Store;
use crate::lines::{PATIENCE, pause};
use crate::{AuditError, lock};

/// The most bytes in a record or an entry. SQLite's own limit would fail a whole batch.
const MAX_BYTES: usize = 64 << 20;
/// Checkpoints are this far apart under load, which leaves time to finish within the second.
const INTERVAL: Duration = Duration::from_millis(900);
/// After an idle spell, one waits this long, so that the commits of one call share it.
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
    /// Otherwise routine checkpoints wait for the closing, which spares a thread.
    signs_regularly: AtomicBool,
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Waiting>,
    wake: Condvar,
    /// Held by whoever serves it. So one fsync runs at a time, and a checkpoint cannot take one
    /// that has only begun for done.
    turn: Mutex<()>,
    company: Company,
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
        let signs_regularly = AtomicBool::new(!store.is_short_lived);
        let shared = Arc::new(Shared { store, notary, quick, durable, signs_regularly });
        if uncovered {
            shared.schedule_checkpoint();
        }
        Ok(Self(shared))
    }

    pub(super) async fn commit(&self, commit: Commit) -> Outcome {
        check_size(&commit).map_err(LedgerError::unavailable)?;
        self.submit(commit, false).await
    }

    pub(super) async fn flush(&self) -> Result<(), LedgerError> {
        let mut nothing = Commit::of_writes(Vec::new(), Timestamp::default());
        nothing.durability = Durability::Checkpoint;
        self.submit(nothing, true).await.map(drop)
    }

    pub(super) fn store(&self) -> &Store {
        &self.0.store
    }

    /// From the next commit on, signs within the second even if the process is short-lived.
    pub(super) fn sign_regularly(&self) {
        self.0.signs_regularly.store(true, Relaxed);
    }

    async fn submit(&self, commit: Commit, is_flush: bool) -> Outcome {
        let lane = if commit.durability == Durability::Process { QUICK } else { DURABLE };
        let (queue, (reply, mut outcome)) = (lane(&self.0), oneshot::channel());
        lock(&queue.waiting).jobs.push(Job { commit, is_flush, since: Instant::now(), reply });
        queue.company.gather().await;
        if let Ok(Some(served)) = outcome.try_recv() {
            return served;
        }
        if !self.0.serve_here(queue) {
            self.0.hand_over(lane);
        }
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

    /// Serves `queue` on this thread, unless that would mean waiting, or blocking for long.
    fn serve_here(self: &Arc<Self>, queue: &Queue) -> bool {
        let store = &self.store;
        let Ok(_turn) = queue.turn.try_lock() else { return false };
        let Ok(main) = store.database.main.try_lock() else { return false };
        let is_brief = |job: &Job| match job.commit.durability {
            Durability::Process => true,
            Durability::Power => !store.syncs_slowly(),
            _ => false,
        };
        let jobs = {
            let mut waiting = lock(&queue.waiting);
            if store.needs_folding() || !waiting.jobs.iter().all(is_brief) {
                return false;
            }
            take(&mut waiting.jobs)
        };
        if jobs.is_empty() {
            return true;
        }
        let applied = store.apply(&main, jobs.iter().map(|job| &job.commit));
        drop(main);
        match applied {
            Ok(applied) => self.answer(queue, jobs, applied),
            Err(AuditError::Locked(_)) => {
                let mut waiting = lock(&queue.waiting);
                let later = std::mem::replace(&mut waiting.jobs, jobs);
                waiting.jobs.extend(later);
                return false;
            }
            Err(error) => fail(jobs, &LedgerError::unavailable(error)),
        }
        true
    }

    /// Has the queue's own thread serve it.
    fn hand_over(self: &Arc<Self>, lane: Lane) {
        let mut waiting = lock(&lane(self).waiting);
        if waiting.jobs.is_empty() {
            return;
        }
        if let Err(error) = self.start(lane, &mut waiting) {
            fail(take(&mut waiting.jobs), &error);
        }
        drop(waiting);
        lane(self).wake.notify_one();
    }

    fn schedule_checkpoint(self: &Arc<Self>) {
        let mut waiting = lock(&self.durable.waiting);
        // With no thread to be had now, the next commit asks again.
        if waiting.checkpoint_due.is_none()
            && !waiting.closing
            && self.signs_regularly.load(Relaxed)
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
            let _turn = lock(&queue.turn);
            let (jobs, applied) = self.apply(queue, jobs);
            self.answer(queue, jobs, applied);
            if checkpoint_due && self.checkpoint(Occasion::Routine).is_err() {
                // It stops no call. `flush` reports it, and it is tried until it works.
                self.schedule_checkpoint();
            }
        }
    }

    /// Makes what was applied as durable as it must be, and only then says so.
    fn answer(self: &Arc<Self>, queue: &Queue, jobs: Vec<Job>, applied: Vec<Option<Appended>>) {
        queue.company.found(jobs.len());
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
            let is_lost = |job: &mut Job| !may_pass || job.since.elapsed() >= PATIENCE;
            fail(jobs.extract_if(.., is_lost), &LedgerError::unavailable(error));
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

fn fail(jobs: impl IntoIterator<Item = Job>, error: &LedgerError) {
    jobs.into_iter().for_each(|job| drop(job.reply.send(Err(error.clone()))));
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
