//! Halting the kernel. The order is one record and one entry, which every process reads before
//! each admission, so it holds at once however many runs there are.

use futures_util::future::join_all;

use super::Gate;
use super::effects::EPOCH;
use crate::{Allowed, Epoch, Error, Event, LedgerError, Reply, RunId, RunState, Status};

/// How many of the latest runs a halt is written into at once. The others get it at their next
/// request.
const SWEPT: usize = 4096;

impl Gate {
    /// The kernel's present epoch.
    pub async fn epoch(&self) -> Result<Epoch, Error> {
        let stored = self.parts.ledger.get(&[EPOCH.into()], self.parts.clock.now()).await?;
        let parsed = stored.into_iter().flatten().next().map(|text| serde_json::from_str(&text));
        Ok(parsed.transpose().map_err(LedgerError::unavailable)?.unwrap_or_default())
    }

    /// Halts every run for good, and lets none open until [`new_epoch`](Self::new_epoch).
    pub async fn halt(&self, by: &str, reason: &str) -> Result<Reply<Allowed>, Error> {
        let (by, reason) = (self.scrubber().text(by), self.scrubber().text(reason));
        let order = || Event::Halt { by: by.clone(), reason: reason.clone() }.into();
        let reply = self.submit_own(order).await?.reply();
        let runs = self.parts.ledger.runs(None, SWEPT).await.unwrap_or_default();
        for some in runs.chunks(256) {
            // The halt holds already, so a run that cannot be written to takes nothing from it.
            join_all(some.iter().map(|run| self.heed_halt(*run))).await;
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
    pub async fn catch_up(&self, run: RunId) -> Result<(), Error> {
        self.heed_halt(run).await?;
        let origin = self.origin(run).await?;
        if origin.lineage.ancestors.is_empty() {
            return Ok(());
        }
        Box::pin(self.hear_ancestors(run, &origin.lineage.ancestors)).await
    }

    async fn heed_halt(&self, run: RunId) -> Result<(), Error> {
        let epoch = self.epoch().await?;
        let is_over = epoch.halted || self.origin(run).await?.lineage.epoch < epoch.number;
        if is_over
            && run != RunId::KERNEL
            && self.inspect(run, RunState::status).await? < Status::Halted
        {
            let reason = format!("the kernel was halted ({})", epoch.reason);
            let order = Event::Stop { status: Status::Halted, by: epoch.by, reason };
            self.submit_alone(run, order.into()).await?;
        }
        Ok(())
    }
}
