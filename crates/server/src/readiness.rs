//! Whether the ledger can commit.
//!
//! A request that has reached the kernel is never timed out here, as it might still run. But once
//! one has failed, the next are refused before they reach it, until a probe commits.

use std::error::Error;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use writgate_runtime::Kernel;
use writgate_runtime::core::{Entry, LedgerError, Write};

use crate::app::Station;
use crate::entries;
use crate::failure::Failure;

/// How long a request waits to learn that the ledger is back.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long `/ready` waits for a ledger that was there last time.
const SLOW: Duration = Duration::from_secs(2);
/// The least time between probes, since anyone may ask for one.
const SPACING: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Readiness {
    away: AtomicBool,
    wanted: Notify,
    /// The ledger is back after an outage.
    pub(crate) back: Notify,
    /// Whether the last probe committed.
    probed: watch::Sender<bool>,
}

impl Readiness {
    pub(crate) fn is_away(&self) -> bool {
        self.away.load(Relaxed)
    }

    /// A request failed for want of the ledger.
    pub(crate) fn failed(&self, cause: &str) {
        if !self.away.swap(true, Relaxed) {
            tracing::error!(cause, "the ledger is unavailable; nothing runs until it is back");
        }
        self.wanted.notify_one();
    }

    /// Lets a request by at no cost, unless the ledger was away.
    pub(crate) async fn admit(&self) -> Result<(), Failure> {
        if self.is_away() { self.probe().await } else { Ok(()) }
    }

    /// Has a commit tried now.
    pub(crate) async fn probe(&self) -> Result<(), Failure> {
        let mut probed = self.probed.subscribe();
        let patience = if self.is_away() { PATIENCE } else { SLOW };
        // The first to finish may have begun before the ledger came back.
        let committed = async {
            for _ in 0..2 {
                self.wanted.notify_one();
                if probed.changed().await.is_ok() && *probed.borrow_and_update() {
                    return true;
                }
            }
            false
        };
        if timeout(patience, committed).await == Ok(true) {
            return Ok(());
        }
        Err(unready())
    }
}

/// Anyone may ask, so it gives no cause.
pub(crate) fn unready() -> Failure {
    Failure::unavailable("the ledger is unavailable, so nothing ran; try again shortly")
}

pub(crate) async fn try_commit(kernel: &Kernel) -> Result<(), LedgerError> {
    // A new value each time, or a store might skip the write that a full disk would fail.
    let entry = Entry::new("sidecar/ready".into(), kernel.now().to_string(), None);
    entries::write(kernel, Write::Put(entry)).await
}

/// Makes the probes, one at a time, for ever.
pub(crate) async fn watch(station: &Station) {
    let (readiness, mut logged) = (&station.readiness, None);
    loop {
        if timeout(PATIENCE, readiness.wanted.notified()).await.is_err() && !readiness.is_away() {
            continue;
        }
        let cause = try_commit(&station.kernel()).await.err().map(|error| innermost(&error));
        match &cause {
            None if readiness.away.swap(false, Relaxed) => {
                tracing::info!("the ledger is back");
                readiness.back.notify_one();
            }
            Some(why) if cause != logged => {
                tracing::error!(cause = why, "the ledger cannot commit")
            }
            _ => {}
        }
        readiness.probed.send_replace(cause.is_none());
        logged = cause;
        sleep(SPACING).await;
    }
}

/// The store's own words, which may name its host and its user, and so are for the log alone.
fn innermost(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}
