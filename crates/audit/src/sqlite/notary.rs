//! Signs the heads that have changed, into a log that all of a ledger's processes share.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::{Arc, Mutex};

use super::records;
use super::store::Store;
use crate::log::MAX_HEADS;
use crate::{AuditError, CheckpointLog, Head, lock};

pub(super) struct Notary {
    log: Arc<CheckpointLog>,
    /// The heads that this process made and has not signed. They are signed as they were made,
    /// whatever has become of the database since.
    witnessed: Mutex<BTreeSet<Head>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// Nobody waits. A line lost with the power only leaves its records unanchored.
    Routine,
    /// The ledger, the log and the copy are to be on disk, even with nothing new to sign.
    Demanded,
}

impl Notary {
    pub(super) fn new(log: Arc<CheckpointLog>) -> Self {
        Self { log, witnessed: Mutex::default() }
    }

    /// Notes that a chain grew from `after` to `head`. An earlier head is forgotten only if the
    /// new one stands on it.
    pub(super) fn witness(&self, after: Option<&Head>, head: &Head) {
        let mut witnessed = lock(&self.witnessed);
        if let Some(after) = after {
            witnessed.remove(after);
        }
        witnessed.insert(head.clone());
    }

    /// Signs every head that has changed. The inner result is that of the copy.
    pub(super) fn checkpoint(
        &self,
        store: &Store,
        occasion: Occasion,
    ) -> Result<Result<(), AuditError>, AuditError> {
        let mut heads = take(&mut *lock(&self.witnessed));
        let mut after = String::new();
        loop {
            let pending = store.database.read(|c| records::pending(c, &after, MAX_HEADS));
            let found = pending.as_deref().unwrap_or_default();
            let next = found.last().filter(|_| found.len() == MAX_HEADS);
            // Ours go with the page of their run, so that each is signed once.
            let later = next.map(|last| heads.split_off(&Head { seq: u64::MAX, ..last.clone() }));
            let are_ours = found.iter().all(|head| heads.contains(head));
            heads.extend(found.iter().cloned());
            if heads.is_empty() && occasion == Occasion::Routine {
                return pending.map(|_| Ok(()));
            }
            // A checkpoint that outlived its records in a power cut would look like a cut tail.
            let (all, durable) = (Vec::from_iter(heads.clone()), occasion == Occasion::Demanded);
            let synced = if are_ours && !durable { store.sync_own() } else { store.sync() };
            let copied = synced.and_then(|()| self.log.write(&all, &[], durable));
            if copied.is_err() {
                lock(&self.witnessed).extend(heads.into_iter().chain(later.unwrap_or_default()));
                return copied;
            }
            if !found.is_empty() {
                store.settle(found);
            }
            let Some(last) = next else { return pending.and(copied) };
            (after, heads) = (last.chain.clone(), later.unwrap_or_default());
        }
    }
}
