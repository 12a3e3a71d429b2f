//! Halting the kernel. The order is one record and one entry, which each admission's commit expects
//! to be unchanged, so it holds at once in every process, however many runs there are.

use std::sync::Arc;

use futures_util::future::join_all;

use super::effects::EPOCH;
use super::{Gate, lock};
use crate::{Allowed, Epoch, Error, Event, LedgerError, Reply, RunId, RunState, Status};

/// How many of the latest runs a halt is written into at once. The others get it at their next
/// request.
const SWEPT: usize = 4096;

/// The epoch as this process last read it. Until then, it assumes that there has been no halt.
#[derive(Default)]
pub(super) struct KnownEpoch {
    stored: Option<String>,
    epoch: Epoch,
}

impl KnownEpoch {
    /// What a commit that relies on it must expect.
    pub(super) fn expectation(&self) -> (String, Option<String>) {
        (EPOCH.into(), self.stored.clone())
    }

    /// The order that the run at `state` has yet to be given, if its epoch is over.
    pub(super) fn order_for(&self, state: &RunState) -> Option<Event> {
        let Epoch { number, halted, by, reason, .. } = &self.epoch;
        let is_over = *halted || state.lineage().epoch < *number;
        let is_run = state.version() > 0 && state.run() != RunId::KERNEL;
        (is_over && is_run && state.status() < Status::Halted).then(|| Event::Stop {
            status: Status::Halted,
            by: by.clone(),
            reason: format!("the kernel was halted ({reason})"),
        })
    }
}

impl Gate {
    /// The kernel's present epoch.
    pub async fn epoch(&self) -> Result<Epoch, Error> {
        Ok(self.read_epoch().await?.epoch.clone())
    }

    pub(super) async fn read_epoch(&self) -> Result<Arc<KnownEpoch>, Error> {
        let stored = self.parts.ledger.get(&[EPOCH.into()], self.parts.clock.now()).await?;
        let stored = stored.into_iter().flatten().next();
        let epoch = stored.as_deref().map(serde_json::from_str::<Epoch>).transpose();
        let epoch = epoch.map_err(LedgerError::unavailable)?.unwrap_or_default();
        let known = Arc::new(KnownEpoch { stored, epoch });
        *lock(&self.epoch) = known.clone();
        Ok(known)
    }

    /// Halts every run for good, and lets none open until [`new_epoch`](Self::new_epoch).
    pub async fn halt(&self, by: &str, reason: &str) -> Result<Reply<Allowed>, Error> {
        let (by, reason) = (self.scrubber().text(by), self.scrubber().text(reason));
        let order = || Event::Halt { by: by.clone(), reason: reason.clone() }.into();
        let reply = self.submit_own(order).await?.reply();
        // The halt holds already, so a run that cannot be written to takes nothing from it.
        let Ok(known) = self.read_epoch().await else { return Ok(reply) };
        let runs = self.parts.ledger.runs(None, SWEPT).await.unwrap_or_default();
        for some in runs.chunks(256) {
            join_all(some.iter().map(|run| self.pass_on_halt(*run, &known))).await;
        }
        Ok(reply)
    }

    /// Lets runs open again after a halt. Those that were halted stay so.
    pub async fn new_epoch(&self, by: &str, reason: &str) -> Result<Reply<Allowed>, Error> {
        let (by, reason) = (self.scrubber().text(by), self.scrubber().text(reason));
        let order = || Event::Epoch { by: by.clone(), reason: reason.clone() }.into();
        Ok(self.submit_own(order).await?.reply())
    }

    /// Writes into `run` what has happened to the kernel and to the run's ancestors.
    #[doc(hidden)]
    pub async fn catch_up(&self, run: RunId) -> Result<(), Error> {
        let known = self.read_epoch().await?;
        self.pass_on_halt(run, &known).await?;
        self.hear_ancestors(run).await
    }

    async fn pass_on_halt(&self, run: RunId, known: &KnownEpoch) -> Result<(), Error> {
        if let Some(order) = self.inspect(run, |state| known.order_for(state)).await? {
            self.submit_alone(run, order.into()).await?;
        }
        Ok(())
    }
}
