use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use tokio::task::AbortHandle;
use writgate_core::{
    Commit, Entry, Ledger, LedgerError, RunId, Sink, Stored, Timestamp, async_trait,
};

use super::feed::Feed;

/// A ledger that tells each sink's feed what it commits, and never waits for one.
pub(crate) struct Tee {
    ledger: Arc<dyn Ledger>,
    feeds: Vec<Arc<Feed>>,
    /// Started on first use, as a kernel may be built outside a runtime.
    tasks: OnceLock<Vec<AbortHandle>>,
}

impl Tee {
    /// `owed` counts the copies that the sinks have not taken.
    pub(crate) fn new(
        ledger: Arc<dyn Ledger>,
        sinks: Vec<Arc<dyn Sink>>,
        owed: Arc<AtomicU64>,
    ) -> Self {
        let feed = |sink| Arc::new(Feed::new(ledger.clone(), sink, owed.clone()));
        Self { feeds: sinks.into_iter().map(feed).collect(), ledger, tasks: OnceLock::new() }
    }

    fn start(&self) {
        let start = |feed: &Arc<Feed>| tokio::spawn(feed.clone().run()).abort_handle();
        self.tasks.get_or_init(|| self.feeds.iter().map(start).collect());
    }
}

impl Drop for Tee {
    fn drop(&mut self) {
        self.tasks.get().into_iter().flatten().for_each(AbortHandle::abort);
    }
}

#[async_trait]
impl Ledger for Tee {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let stored = self.ledger.commit(commit).await?;
        if let (Some(first), Some(last)) = (stored.first(), stored.last()) {
            self.feeds.iter().for_each(|feed| feed.add(first.run, first.seq..last.seq + 1));
            self.start();
        }
        Ok(stored)
    }

    async fn flush(&self) -> Result<(), LedgerError> {
        let flushed = self.ledger.flush().await;
        join_all(self.feeds.iter().map(|feed| feed.drain())).await;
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
