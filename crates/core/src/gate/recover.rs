//! Closes the calls that nobody is left to finish.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use super::claim::Claim;
use super::effects::CUSTODY;
use super::{Gate, lock};
use crate::{CallId, Commit, Completion, Error, Event, Outcome, RunId, RunState, Timestamp, Write};

/// How long a commit that failed is watched for, in case it is still on its way.
const LATE: Duration = Duration::from_secs(300);

/// The calls of this process that a failure of the ledger may have left open.
#[derive(Default)]
pub(super) struct LooseEnds {
    /// They ran, and their end could not be recorded.
    pub(super) unrecorded: Mutex<BTreeSet<CallId>>,
    /// They never ran, and may have been admitted. Each is watched for until the time given.
    doubted: Mutex<BTreeMap<CallId, Timestamp>>,
}

impl Gate {
    /// Closes as [`Outcome::Unknown`] each call whose process died before it finished, or which a
    /// failure of the ledger made this gate give up, and returns them. Calls that are still running
    /// are left alone.
    pub async fn recover(&self) -> Result<Vec<CallId>, Error> {
        let (ledger, mut closed) = (&self.parts.ledger, Vec::new());
        let own = lock(&self.loose_ends.unrecorded).clone();
        for call in own {
            closed.extend(self.close_orphans(call.run(), |seq, _| seq == call.seq()).await?);
            lock(&self.loose_ends.unrecorded).remove(&call);
        }
        let doubted = lock(&self.loose_ends.doubted).clone();
        for (call, until) in doubted {
            closed.extend(self.resolve_doubt(call, until).await?);
        }

        let mut cleanup = Vec::new();
        let entries = self.entries(CUSTODY).await?;
        let custody: Vec<(&str, &str)> = entries
            .iter()
            .filter_map(|entry| entry.key.strip_prefix(CUSTODY)?.split_once('/'))
            .collect();
        for runs in custody.chunk_by(|a, b| a.0 == b.0) {
            let Some(&(instance, _)) = runs.first() else { continue };
            if ledger.is_live(instance).await? {
                continue;
            }
            for run in runs.iter().filter_map(|(_, run)| run.parse().ok()) {
                closed.extend(self.close_orphans(run, |_, owner| owner == instance).await?);
            }
            cleanup.push(Write::Clear(format!("{CUSTODY}{instance}/")));
        }
        if !cleanup.is_empty() {
            ledger.commit(Commit::of_writes(cleanup, self.parts.clock.now())).await?;
        }
        Ok(closed)
    }

    /// Notes admissions that may be on the record, though their callers were told of a failure.
    pub(super) fn doubt(&self, calls: impl IntoIterator<Item = CallId>) {
        let until = self.parts.clock.now().after(LATE);
        lock(&self.loose_ends.doubted).extend(calls.into_iter().map(|call| (call, until)));
    }

    async fn resolve_doubt(&self, call: CallId, until: Timestamp) -> Result<Vec<CallId>, Error> {
        let (ledger, mut closed) = (&self.parts.ledger, Vec::new());
        // The order matters. A claim is taken before its record is committed, so if the place is
        // filled and is then found free, no call of this process is alive there.
        let is_filled = !ledger.records(call.run(), call.seq(), 1).await?.is_empty();
        if is_filled && Claim::is_free(call) {
            let own = ledger.instance();
            let is_ours = |seq: u64, owner: &str| seq == call.seq() && owner == own;
            closed = self.close_orphans(call.run(), is_ours).await?;
        } else if is_filled || self.parts.clock.now() < until {
            return Ok(closed);
        }
        lock(&self.loose_ends.doubted).remove(&call);
        Ok(closed)
    }

    /// `is_orphan` gets the place of each running call, and the opening of the ledger that runs it.
    async fn close_orphans(
        &self,
        run: RunId,
        is_orphan: impl Fn(u64, &str) -> bool + Send,
    ) -> Result<Vec<CallId>, Error> {
        let orphans = move |state: &RunState| -> Vec<CallId> {
            let found = state.running.iter().filter(|(seq, owner)| is_orphan(**seq, owner));
            found.map(|(seq, _)| CallId::new(run, *seq)).collect()
        };
        let orphans = match self.inspect(run, orphans).await {
            // A damaged run is the verifier's to report. It must not keep other runs from starting.
            Err(Error::UnknownRun(_) | Error::Unreadable { .. }) => Vec::new(),
            other => other?,
        };
        for call in &orphans {
            let event = Event::Complete(Completion::new(call.seq(), Outcome::Unknown));
            self.submit(run, event.into()).await?;
        }
        Ok(orphans)
    }
}
