use std::sync::Arc;

use tokio::sync::{Notify, OnceCell};
use writgate_core::{
    Approver, Briefing, CallId, Capability, Digest, Firewall, Gate, Ledger, PolicyEngine,
    Principal, RunId, Timestamp,
};

use crate::registry::Registry;
use crate::sinks::Tee;
use crate::{Builder, Error, Replay, Run};

/// The assembled monitor. Clones are cheap and share everything.
///
/// Its methods need a Tokio runtime.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) gate: Gate,
    pub(crate) registry: Registry,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    recovered: OnceCell<()>,
    pub(crate) tee: Tee,
    /// Wakes the calls in flight when this process halts something.
    pub(crate) halts: Notify,
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kernel").field("policy", &self.policy().name()).finish_non_exhaustive()
    }
}

impl Kernel {
    /// Starts choosing a kernel's parts.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(
        gate: Gate,
        registry: Registry,
        tee: Tee,
        approver: Option<Arc<dyn Approver>>,
    ) -> Self {
        let (recovered, halts) = Default::default();
        Self(Arc::new(Shared { gate, registry, approver, recovered, tee, halts }))
    }

    /// Opens a run for `principal`.
    pub async fn open(&self, principal: Principal) -> Result<Run, Error> {
        self.recover_once().await?;
        let run = self.run(crate::standing::random_id()?);
        let id = run.id();
        self.detached(async move |shared| Ok(shared.gate.open(id, principal).await?)).await?;
        Ok(run)
    }

    /// Opens a run for `principal` with the user's prompt, a scope or the host's tools.
    pub async fn open_with(&self, principal: Principal, briefing: Briefing) -> Result<Run, Error> {
        briefing.validate()?;
        let run = self.open(principal).await?;
        if briefing.prompt.is_some() || briefing.scope.is_some() || !briefing.tools.is_empty() {
            // If the run was stopped in between, its first call will say so.
            drop(run.brief(briefing).await?);
        }
        Ok(run)
    }

    /// The run `id`, which another process may have opened. Its methods fail if there is none.
    pub fn run(&self, id: RunId) -> Run {
        Run::new(self.clone(), id)
    }

    /// Records a request that could not be understood, in `run` or else in the kernel's own chain.
    /// Returns the record, and `reason` with any secret masked.
    #[doc(hidden)]
    pub async fn malformed(
        &self,
        run: Option<RunId>,
        reason: &str,
    ) -> Result<(CallId, String), Error> {
        let reason = reason.to_owned();
        self.detached(async move |shared| Ok(shared.gate.malformed(run, &reason).await?)).await
    }

    /// Records something that is no request and decides nothing, such as a change to a tool, in
    /// `run` or else in the kernel's own chain. Any secret in `text` is masked.
    #[doc(hidden)]
    pub async fn notice(&self, run: Option<RunId>, text: &str) -> Result<CallId, Error> {
        let text = text.to_owned();
        self.detached(async move |shared| Ok(shared.gate.notice(run, &text).await?)).await
    }

    /// Closes the calls that dead processes left unfinished, and this kernel's own that a failure
    /// of the ledger left open, and returns them. Opening the first run does this by itself. A
    /// process that lives long should do it now and then.
    pub async fn recover(&self) -> Result<Vec<CallId>, Error> {
        self.detached(async |shared| Ok(shared.gate.recover().await?)).await
    }

    pub(crate) async fn recover_once(&self) -> Result<(), Error> {
        self.0.recovered.get_or_try_init(|| async { self.recover().await.map(drop) }).await.copied()
    }

    /// Decides every record of `run` again, under the policy that it was decided by.
    pub async fn replay(&self, run: RunId) -> Result<Replay, Error> {
        let gate = &self.0.gate;
        Replay::with_engine(
            self.ledger(),
            run,
            Some((gate.policy_digest(), gate.parts().policy.clone())),
        )
        .await
    }

    /// Makes the ledger durable, signs a checkpoint and drains the sinks. Call it before exiting.
    pub async fn flush(&self) -> Result<(), Error> {
        Ok(self.ledger().flush().await?)
    }

    /// A keyed digest that only this kernel's keys can make, as a credential needs.
    #[doc(hidden)]
    pub fn mac(&self, purpose: &str, message: &[u8]) -> Digest {
        self.0.gate.parts().key.digest("credential", &[purpose.as_bytes(), message])
    }

    /// The time, by the kernel's clock.
    pub fn now(&self) -> Timestamp {
        self.0.gate.parts().clock.now()
    }

    /// The ledger, for reading.
    pub fn ledger(&self) -> &dyn Ledger {
        &*self.0.gate.parts().ledger
    }

    /// The policy.
    pub fn policy(&self) -> &dyn PolicyEngine {
        &*self.0.gate.parts().policy
    }

    /// The digest by which records name the policy.
    pub fn policy_digest(&self) -> Digest {
        self.0.gate.policy_digest()
    }

    /// Whether calls that the policy would stop are let through, on the record.
    pub fn observes(&self) -> bool {
        self.0.gate.parts().observes()
    }

    /// The firewall, for masking what is no call's result, such as a server's log.
    pub fn firewall(&self) -> &dyn Firewall {
        &*self.0.gate.parts().firewall
    }

    /// Up to `limit` capabilities that fit `goal`, best first. The same goal gives the same list.
    pub fn search(&self, goal: &str, limit: usize) -> Vec<&Capability> {
        crate::registry::search(self.capabilities().collect(), goal, limit)
    }

    /// What the drivers offer and the policy describes, in order of name.
    pub fn capabilities(&self) -> impl Iterator<Item = &Capability> {
        self.0.registry.capabilities()
    }

    /// How many copies of records the sinks have refused or fallen too far behind to get.
    pub fn missed_by_sinks(&self) -> u64 {
        self.0.tee.owed()
    }

    /// Runs `work` in its own task, so that a caller who goes away cannot cut it short between an
    /// effect and its record, or in a commit that other calls share.
    pub(crate) async fn detached<T, F>(
        &self,
        work: impl FnOnce(Arc<Shared>) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        // Boxed at once, as spawning would copy so large a future several times.
        tokio::spawn(Box::pin(work(self.0.clone()))).await.map_err(Error::interrupted)?
    }
}
