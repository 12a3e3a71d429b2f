use std::ops::Range;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use writgate_core::internal::lock;
use writgate_core::{
    Commit, Digest, Entry, Ledger, LedgerError, RunId, Sink, SinkError, Timestamp, Write,
};

use super::Rejected;
use super::backlog::{Backlog, Span};
use super::courier::Courier;

/// The most records that are offered at once, and how long the first waits for company.
const BATCH: u64 = 256;
const LINGER: Duration = Duration::from_millis(10);
/// The first and the longest pause after a failure.
const PAUSES: Range<Duration> = Duration::from_millis(50)..Duration::from_secs(5);
/// How long a flush waits for a sink that makes no progress, and for one that does.
const PATIENCE: Duration = Duration::from_secs(2);
const FLUSH: Duration = Duration::from_secs(30);
/// How often to look for backlogs that other processes have left.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// Brings one sink every record that this process commits, reading them back from the ledger.
pub(super) struct Feed {
    ledger: Arc<dyn Ledger>,
    sink: Mutex<Arc<dyn Sink>>,
    name: Option<String>,
    /// The entries beneath this hold the sink's backlogs, one for each process.
    prefix: Option<String>,
    backlog: Mutex<Backlog>,
    is_saved: AtomicBool,
    newer_seen: std::sync::Once,
    owed: Arc<AtomicU64>,
    added: Notify,
    hurry: Notify,
    /// Whether the latest offer was taken.
    progress: watch::Sender<bool>,
}

impl Feed {
    pub(super) fn new(ledger: Arc<dyn Ledger>, sink: Arc<dyn Sink>, owed: Arc<AtomicU64>) -> Self {
        let prefix =
            sink.name().map(|name| format!("sink/{}/", Digest::of("sink", &[name.as_bytes()])));
        let (backlog, is_saved, added, hurry) = Default::default();
        let (progress, newer_seen) = (watch::Sender::new(true), std::sync::Once::new());
        let (name, sink) = (sink.name().map(String::from), Mutex::new(sink));
        Self {
            ledger,
            sink,
            name,
            prefix,
            backlog,
            is_saved,
            newer_seen,
            owed,
            added,
            hurry,
            progress,
        }
    }

    /// Whether `sink` has the name of this feed's.
    pub(super) fn is_for(&self, sink: &dyn Sink) -> bool {
        self.name.is_some() && self.name.as_deref() == sink.name()
    }

    /// Makes its next offers to `sink`, which is the same one with other settings.
    pub(super) fn switch_to(&self, sink: Arc<dyn Sink>) {
        *lock(&self.sink) = sink;
    }

    pub(super) fn add(&self, run: RunId, records: Range<u64>) {
        self.owed.fetch_add(records.end - records.start, Ordering::Relaxed);
        self.owed.fetch_add(self.backlog().add((run, records)), Ordering::Relaxed);
        self.added.notify_one();
    }

    /// Waits until the sink has everything, fails or stalls, and saves what it is still owed.
    pub(super) async fn drain(&self) {
        let (mut progress, started) = (self.progress.subscribe(), Instant::now());
        // A failure may be that of an offer which began before the sink came back.
        let mut failures = 0;
        while !self.backlog().is_empty() && failures < 2 && started.elapsed() < FLUSH {
            self.hurry.notify_one();
            if timeout(PATIENCE, progress.changed()).await.is_err() {
                break;
            }
            failures += usize::from(!*progress.borrow_and_update());
        }
        self.save(Vec::new()).await;
    }

    pub(super) async fn run(self: Arc<Self>) {
        let (mut courier, mut pause, mut looked) = (None, PAUSES.start, None::<Instant>);
        loop {
            if looked.is_none_or(|at| at.elapsed() >= LOOK_AGAIN) {
                looked = Some(Instant::now());
                // A ledger that cannot be read now is asked again at the next look.
                drop(self.adopt().await);
            }
            let batch = self.backlog().batch(BATCH);
            if batch.is_empty() {
                self.save(Vec::new()).await;
                if timeout(LOOK_AGAIN, self.added.notified()).await.is_ok() {
                    drop(timeout(LINGER, self.hurry.notified()).await);
                }
                continue;
            }
            let (outcome, sink) = (self.offer(&mut courier, &batch).await, self.name.as_deref());
            match outcome {
                Ok(()) => drop(self.owed.fetch_sub(self.backlog().done(), Ordering::Relaxed)),
                Err(error) if error.is::<Rejected>() => {
                    let records = self.backlog().done();
                    tracing::warn!(sink, records, %error, "a sink rejected records for good");
                }
                Err(error) => {
                    if pause == PAUSES.start {
                        tracing::warn!(sink, %error, "a sink is failing, and will catch up from the ledger");
                    }
                    self.progress.send_replace(false);
                    self.save(Vec::new()).await;
                    drop(timeout(pause, self.hurry.notified()).await);
                    pause = PAUSES.end.min(pause * 2);
                    continue;
                }
            }
            pause = PAUSES.start;
            self.progress.send_replace(true);
        }
    }

    async fn offer(&self, courier: &mut Option<Courier>, batch: &[Span]) -> Result<(), SinkError> {
        let mut records = Vec::new();
        for (run, range) in batch {
            let count = usize::try_from(range.end - range.start)?;
            let found = self.ledger.records(*run, range.start, count).await?;
            // What has been pruned in the meantime is owed no longer.
            records.extend(found.into_iter().filter(|record| range.contains(&record.seq)));
        }
        if records.is_empty() {
            return Ok(());
        }
        let courier = match courier {
            Some(courier) => courier,
            None => courier.insert(Courier::start()?),
        };
        let sink = lock(&self.sink).clone();
        let mut offer = pin!(courier.offer(sink, records));
        loop {
            match timeout(PATIENCE, &mut offer).await {
                Ok(outcome) => return outcome,
                Err(_) => self.save(Vec::new()).await,
            }
        }
    }

    /// Takes over the backlogs of processes that have ended.
    async fn adopt(&self) -> Result<(), LedgerError> {
        let Some(prefix) = &self.prefix else { return Ok(()) };
        for entry in self.ledger.list(prefix, None, 256, Timestamp::default()).await? {
            let owner = entry.key.strip_prefix(prefix).unwrap_or_default();
            if Backlog::is_newer(&entry.value) {
                self.newer_seen.call_once(|| {
                    let sink = self.name.as_deref();
                    tracing::warn!(sink, "a newer Writgate left a backlog; upgrade to deliver it");
                });
            } else if owner != self.ledger.instance() && !self.ledger.is_live(owner).await? {
                self.owed.fetch_add(self.backlog().adopt(&entry.value), Ordering::Relaxed);
                self.save(vec![Write::Remove(entry.key)]).await;
            }
        }
        Ok(())
    }

    /// Writes the backlog to the ledger along with `writes`, or removes it once it is empty.
    async fn save(&self, mut writes: Vec<Write>) {
        let Some(prefix) = &self.prefix else { return };
        let key = format!("{prefix}{}", self.ledger.instance());
        let saved = Some(self.backlog()).filter(|all| !all.is_empty()).map(|all| all.saved());
        let was_saved = self.is_saved.swap(saved.is_some(), Ordering::Relaxed);
        match saved {
            Some(saved) => writes.push(Write::Put(Entry::new(key, saved, None))),
            None => writes.extend(was_saved.then_some(Write::Remove(key))),
        }
        if writes.is_empty() {
            return;
        }
        // A backlog never expires, so any time will do.
        if let Err(error) =
            self.ledger.commit(Commit::of_writes(writes, Timestamp::default())).await
        {
            self.is_saved.store(true, Ordering::Relaxed);
            tracing::warn!(sink = self.name.as_deref(), %error, "a sink's backlog could not be saved");
        }
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        lock(&self.backlog)
    }
}
