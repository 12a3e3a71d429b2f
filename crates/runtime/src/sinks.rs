//! Copies of committed records, for sinks that may fail or stall.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use writgate_core::{
    Commit, Entry, Ledger, LedgerError, RunId, Sink, Stored, Timestamp, async_trait,
};

/// How many commits a sink may fall behind before it misses some.
const BACKLOG: usize = 4096;
/// How long a flush waits for each sink.
const PATIENCE: Duration = Duration::from_secs(2);

/// A ledger that also offers what it commits to each sink, and never waits for one.
pub(crate) struct Tee {
    ledger: Arc<dyn Ledger>,
    sinks: Vec<Arc<dyn Sink>>,
    /// Started by the first commit, as a kernel may be built outside a runtime.
    queues: OnceLock<Vec<mpsc::Sender<Delivery>>>,
    missed: Arc<AtomicU64>,
}

enum Delivery {
    Records(Arc<[Stored]>),
    Flush(oneshot::Sender<()>),
}

impl Tee {
    pub(crate) fn new(
        ledger: Arc<dyn Ledger>,
        sinks: Vec<Arc<dyn Sink>>,
        missed: Arc<AtomicU64>,
    ) -> Self {
        Self { ledger, sinks, queues: OnceLock::new(), missed }
    }

    fn start(&self, sink: Arc<dyn Sink>) -> mpsc::Sender<Delivery> {
        let (queue, mut deliveries) = mpsc::channel(BACKLOG);
        let missed = self.missed.clone();
        tokio::spawn(async move {
            while let Some(delivery) = deliveries.recv().await {
                match delivery {
                    Delivery::Records(records) => {
                        if sink.accept(&records).await.is_err() {
                            missed.fetch_add(records.len() as u64, Ordering::Relaxed);
                        }
                    }
                    Delivery::Flush(done) => drop(done.send(())),
                }
            }
        });
        queue
    }
}

#[async_trait]
impl Ledger for Tee {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let stored = self.ledger.commit(commit).await?;
        let copies: Arc<[Stored]> = stored.as_slice().into();
        let start = || self.sinks.iter().map(|sink| self.start(sink.clone())).collect();
        for queue in self.queues.get_or_init(start) {
            if queue.try_send(Delivery::Records(copies.clone())).is_err() {
                self.missed.fetch_add(copies.len() as u64, Ordering::Relaxed);
            }
        }
        Ok(stored)
    }

    async fn flush(&self) -> Result<(), LedgerError> {
        let flushed = self.ledger.flush().await;
        for queue in self.queues.get().into_iter().flatten() {
            let (done, drained) = oneshot::channel();
            let drain =
                async { queue.send(Delivery::Flush(done)).await.ok().and(drained.await.ok()) };
            // A sink that is stuck must not keep the kernel from exiting.
            drop(tokio::time::timeout(PATIENCE, drain).await);
        }
        flushed
    }

    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        self.ledger.records(run, from, limit).await
    }

    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        self.ledger.tail(run).await
    }

    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        self.ledger.runs(after, limit).await
    }

    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        self.ledger.get(keys, now).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        self.ledger.list(prefix, after, limit, now).await
    }

    fn instance(&self) -> &str {
        self.ledger.instance()
    }

    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        self.ledger.is_live(instance).await
    }
}

pub(crate) fn from_policy(
    _: &crate::Policy,
    _: &writgate_core::Places,
) -> Result<Vec<Arc<dyn Sink>>, crate::Error> {
    Ok(Vec::new())
}

pub(crate) fn check(
    _: &crate::Policy,
    _: &writgate_core::Places,
) -> Result<(), crate::Diagnostics> {
    Ok(())
}

pub(crate) fn files(_: &crate::Policy, _: &writgate_core::Places) -> Vec<std::path::PathBuf> {
    Vec::new()
}
