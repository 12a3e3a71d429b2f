//! What hosts and operators do to runs.

use super::Gate;
use super::lane::{Committed, Draft};
use crate::{
    Allowed, Briefing, CallId, Entry, Error, Event, Invalid, LedgerError, Lineage, Principal,
    Reply, RunId, Status, Usage,
};

impl Gate {
    /// Opens `run` for `principal`.
    pub async fn open(&self, run: RunId, principal: Principal) -> Result<(), Error> {
        let epoch = self.epoch().await?;
        if epoch.halted {
            let refused = format!("{} was refused a run, as the kernel is halted", principal.id());
            self.notice(None, &refused).await?;
            return Err(Error::Halted(epoch.reason));
        }
        let lineage = Lineage { epoch: epoch.number, ..Lineage::default() };
        self.submit(run, Event::Open { principal, lineage }.into()).await.map(drop)
    }

    /// Adds what the model of `run` has used. It is denied, and still counted, past a budget.
    pub async fn spend(&self, run: RunId, usage: Usage) -> Result<Reply<Allowed>, Error> {
        Ok(self.submit(run, Event::Usage(usage).into()).await?.reply())
    }

    /// Passes on what the trusted host says: the user's words, a scope, its tools.
    pub async fn brief(&self, run: RunId, said: &Briefing) -> Result<Reply<Allowed>, Error> {
        said.validate()?;
        let recall = self.recall(run).await?;
        let memos = self.parts.tracker.brief(&recall, said).await?;
        let event = Event::Turn {
            prompt: said.prompt.as_ref().map(|prompt| recall.digest("prompt", prompt)),
            scope: said.scope.clone(),
            tools: said.tools.len(),
        };
        Ok(self.submit(run, Draft { memos, ..event.into() }).await?.reply())
    }

    /// Quarantines, halts or ends `run`.
    pub async fn stop(
        &self,
        run: RunId,
        status: Status,
        by: &str,
        reason: &str,
    ) -> Result<Reply<Allowed>, Error> {
        if run == RunId::KERNEL {
            return Err(Invalid::new("`kernel` is no run, and cannot be stopped").into());
        }
        let scrubber = self.scrubber();
        let event = Event::Stop { status, by: scrubber.text(by), reason: scrubber.text(reason) };
        Ok(self.submit(run, event.into()).await?.reply())
    }

    /// Records a request that could not be understood, in `run` or else in the kernel's own chain.
    /// Returns the record, and `reason` with any secret masked.
    #[doc(hidden)]
    pub async fn malformed(
        &self,
        run: Option<RunId>,
        reason: &str,
    ) -> Result<(CallId, String), Error> {
        let reason = self.scrubber().reason(reason);
        Ok((self.record(run, Event::Malformed { reason: reason.clone() }).await?, reason))
    }

    /// Records `text` in the same way, as something that happened and is no denial.
    #[doc(hidden)]
    pub async fn notice(&self, run: Option<RunId>, text: &str) -> Result<CallId, Error> {
        let text = self.scrubber().reason(text);
        self.record(run, Event::Notice { text }).await
    }

    async fn record(&self, run: Option<RunId>, event: Event) -> Result<CallId, Error> {
        let draft = || event.clone().into();
        let committed = match self.submit(run.unwrap_or(RunId::KERNEL), draft()).await {
            Err(Error::UnknownRun(_)) => self.submit_own(draft).await,
            other => other,
        };
        Ok(committed?.id)
    }

    /// Submits to the kernel's own chain, which is opened when first needed.
    pub(super) async fn submit_own(&self, draft: impl Fn() -> Draft) -> Result<Committed, Error> {
        match self.submit(RunId::KERNEL, draft()).await {
            Err(Error::UnknownRun(_)) => {}
            other => return other,
        }
        let open = Event::Open { principal: Principal::kernel(), lineage: Lineage::default() };
        match self.submit(RunId::KERNEL, open.into()).await {
            Ok(_) | Err(Error::RunExists(_)) => self.submit(RunId::KERNEL, draft()).await,
            Err(other) => Err(other),
        }
    }

    pub(super) async fn entries(&self, prefix: &str) -> Result<Vec<Entry>, LedgerError> {
        const PAGE: usize = 512;
        let mut all: Vec<Entry> = Vec::new();
        loop {
            let after = all.last().map(|entry| entry.key.as_str());
            let page = self.parts.ledger.list(prefix, after, PAGE, self.parts.clock.now()).await?;
            let last = page.len() < PAGE;
            all.extend(page);
            if last {
                return Ok(all);
            }
        }
    }
}
