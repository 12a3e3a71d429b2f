//! Whether the ledger can commit.
//!
//! A request that has reached the kernel is never timed out here, as it might still run. But once
//! one has failed, the next are refused before they reach it, until a probe commits.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use writgate_runtime::core::{Commit, Entry, RunId, Write};

use crate::app::Station;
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
        let message = "the ledger is unavailable, so nothing ran; try again shortly";
        Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, Failure::UNAVAILABLE, message))
    }
}

/// Makes the probes, one at a time, for ever.
pub(crate) async fn watch(station: &Station) {
    let readiness = &station.readiness;
    loop {
        if timeout(PATIENCE, readiness.wanted.notified()).await.is_err() && !readiness.is_away() {
            continue;
        }
        let kernel = station.kernel();
        let mut commit = Commit::new(RunId::KERNEL, 0);
        // A new value each time, or a store might skip the write that a full disk would fail.
        let entry = Entry::new("sidecar/ready".into(), kernel.now().to_string(), None);
        commit.writes.push(Write::Put(entry));
        let committed = kernel.ledger().commit(commit).await;
        if committed.is_ok() && readiness.away.swap(false, Relaxed) {
            tracing::info!("the ledger is back");
        }
        readiness.probed.send_replace(committed.is_ok());
        sleep(SPACING).await;
    }
}
