//! Closes the calls that nobody is left to finish.

use super::effects::CUSTODY;
use super::{Gate, lock};
use crate::{CallId, Commit, Completion, Error, Event, Outcome, RunId, RunState, Write};

impl Gate {
    /// Closes as [`Outcome::Unknown`] each call whose process died before it finished, or whose end
    /// this gate could not record, and returns them. Calls that are still running are left alone.
    pub async fn recover(&self) -> Result<Vec<CallId>, Error> {
        let (ledger, mut closed) = (&self.parts.ledger, Vec::new());
        let own = lock(&self.unrecorded).clone();
        for call in own {
            closed.extend(self.close_orphans(call.run(), |seq, _| seq == call.seq()).await?);
            lock(&self.unrecorded).remove(&call);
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
