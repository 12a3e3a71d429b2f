use std::sync::Arc;

use serde_json::Value;
use writgate_core::{
    Allowed, Briefing, Call, CallId, Concern, EntitlementSpec, Explanation, Facts, Fault,
    GrantRequest, Invalid, Issued, Mode, Page, Payload, Reach, Refusal, Reply, Request, RunId,
    RunState, Status, Usage,
};

use crate::kernel::Shared;
use crate::pipeline::{Carrier, carry_out};
use crate::{Error, Kernel, function};

/// One task of one principal. Clones are cheap, and calls may run concurrently.
#[derive(Debug, Clone)]
pub struct Run {
    pub(crate) kernel: Kernel,
    pub(crate) id: RunId,
}

impl Run {
    pub(crate) fn new(kernel: Kernel, id: RunId) -> Self {
        Self { kernel, id }
    }

    /// Its name.
    pub fn id(&self) -> RunId {
        self.id
    }

    /// Decides a call, records it, carries it out and filters the result.
    pub async fn call(&self, request: Request) -> Result<Reply, Error> {
        let run = self.id;
        let call = |request: Request| {
            self.kernel.detached(async move |shared: Arc<Shared>| {
                let prepared = shared.registry.prepare(request.call()).await;
                carry_out(&shared, run, request, prepared, Carrier::Kernel).await
            })
        };
        self.kernel.attended(request, call).await
    }

    /// The same for a tool that the kernel has no driver for: `relay` carries it out, and runs only
    /// if the call is allowed. Any `concerns` hold the call for a person first.
    pub async fn call_with<F>(
        &self,
        request: Request,
        concerns: Vec<Concern>,
        relay: impl FnOnce() -> F + Send + 'static,
    ) -> Result<Reply, Error>
    where
        F: Future<Output = Result<Payload, Fault>> + Send + 'static,
    {
        let run = self.id;
        let call = async move |shared: Arc<Shared>| {
            let facts = shared.registry.facts(&shared.gate, run, request.call()).await?;
            let prepared = facts.map(|mut facts| {
                facts.concerns.extend(concerns);
                function::deferred(facts, relay)
            });
            carry_out(&shared, run, request, prepared, Carrier::Proxy).await
        };
        self.kernel.detached(call).await
    }

    /// Shows a part of what `handle` holds. This is the call `handle.expand`: it is decided,
    /// recorded and filtered like any other.
    pub async fn expand(&self, handle: &str, page: Page) -> Result<Reply, Error> {
        let (run, handle) = (self.id, handle.to_owned());
        let expand = async move |shared: Arc<Shared>| {
            let (request, prepared) = shared.gate.expansion(run, &handle, page).await?;
            carry_out(&shared, run, request, prepared, Carrier::Kernel).await
        };
        self.kernel.detached(expand).await
    }

    /// What would be decided of a call, and by which stage. Nothing is recorded or run.
    pub async fn explain(&self, request: &Request) -> Result<Explanation, Error> {
        let facts = self.facts_if_called(request.call()).await?;
        Ok(self.kernel.0.gate.explain(self.id, request, facts).await?)
    }

    /// Opens a child run. It has this run's principal, labels, status and budgets, and gives its
    /// labels back. With `entitlements`, it may do only what they list and this run may.
    pub async fn child(
        &self,
        entitlements: Option<Vec<EntitlementSpec>>,
    ) -> Result<Reply<Self>, Error> {
        let (run, child) = (self.id, crate::standing::random_id()?);
        let open = async move |shared: Arc<Shared>| {
            Ok(shared.gate.delegate(run, child, entitlements.as_deref()).await?)
        };
        Ok(self.kernel.detached(open).await?.map(|_| self.kernel.run(child)))
    }

    /// Adds what the model has used. Past a budget this is denied, and so is every later call.
    pub async fn spend(&self, usage: Usage) -> Result<Reply<Allowed>, Error> {
        let run = self.id;
        self.kernel.detached(async move |shared| Ok(shared.gate.spend(run, usage).await?)).await
    }

    /// Decides a call and records it. On allow the caller carries it out, and then must
    /// [`report`](Self::report) what came back.
    pub async fn check(&self, request: Request) -> Result<Reply<Allowed>, Error> {
        let run = self.id;
        let check = |request: Request| {
            self.kernel.detached(async move |shared: Arc<Shared>| {
                let facts = shared.registry.facts(&shared.gate, run, request.call()).await?;
                Ok(shared.gate.check(run, &request, facts).await?)
            })
        };
        self.kernel.attended(request, check).await
    }

    /// As [`check`](Self::check), on facts that the trusted caller has worked out.
    pub async fn check_with(
        &self,
        request: Request,
        facts: Result<Facts, Refusal>,
    ) -> Result<Reply<Allowed>, Error> {
        let run = self.id;
        self.kernel
            .detached(async move |shared| Ok(shared.gate.check(run, &request, facts).await?))
            .await
    }

    /// What a check of `call` would be judged on. Nothing is decided or recorded.
    #[doc(hidden)]
    pub async fn facts(&self, call: &Call) -> Result<Result<Facts, Refusal>, Error> {
        self.kernel.0.registry.facts(&self.kernel.0.gate, self.id, call).await
    }

    /// What `call` would touch if the kernel carried it out, as in a sandbox.
    #[doc(hidden)]
    pub async fn facts_if_called(&self, call: &Call) -> Result<Result<Facts, Refusal>, Error> {
        self.kernel.0.registry.facts_if_called(&self.kernel.0.gate, self.id, call).await
    }

    /// Records that the host asked a person about the check `held` and then ran it. The reply
    /// names the call to [`report`](Self::report) on. Never let an agent reach this.
    #[doc(hidden)]
    pub async fn approved_by_host(
        &self,
        held: CallId,
        reach: Reach,
    ) -> Result<Reply<Allowed>, Error> {
        self.own(held)?;
        self.kernel.detached(async move |shared| Ok(shared.gate.overrule(held, reach).await?)).await
    }

    fn own(&self, call: CallId) -> Result<(), Invalid> {
        if call.run() == self.id {
            return Ok(());
        }
        Err(Invalid::new(format!("{call} belongs to another run than {}", self.id)))
    }

    /// Labels and filters the result, or the error's text, of a call that a check allowed.
    pub async fn report(
        &self,
        call: CallId,
        result: Result<Value, String>,
    ) -> Result<Reply, Error> {
        self.report_as(call, result, None).await
    }

    /// [`report`](Self::report), in `mode` if one is given, and else in that of the check.
    pub async fn report_as(
        &self,
        call: CallId,
        result: Result<Value, String>,
        mode: Option<Mode>,
    ) -> Result<Reply, Error> {
        self.own(call)?;
        let report =
            async move |shared: Arc<Shared>| Ok(shared.gate.report(call, result, mode).await?);
        self.kernel.detached(report).await
    }

    /// [`report`](Self::report), for a host that has a budget of its own.
    #[doc(hidden)]
    pub async fn report_whole(
        &self,
        call: CallId,
        result: Result<Value, String>,
    ) -> Result<Reply, Error> {
        self.own(call)?;
        let report =
            async move |shared: Arc<Shared>| Ok(shared.gate.report_whole(call, result).await?);
        self.kernel.detached(report).await
    }

    /// Asks for a grant. A call that presents none gets one issued on the way.
    pub async fn grant(&self, request: GrantRequest) -> Result<Reply<Issued>, Error> {
        let run = self.id;
        let grant = async move |shared: Arc<Shared>| {
            let facts = shared.registry.outlook(&shared.gate, run, &request.capability).await?;
            Ok(shared.gate.grant(run, request, facts).await?)
        };
        self.kernel.detached(grant).await
    }

    /// Adds a later turn of the user's. Never pass on anything that the model wrote.
    pub async fn brief(&self, briefing: Briefing) -> Result<Reply<Allowed>, Error> {
        let run = self.id;
        self.kernel.detached(async move |shared| Ok(shared.gate.brief(run, &briefing).await?)).await
    }

    /// Quarantines, halts or ends the run, on the word of `by`. A run never goes back.
    pub async fn stop(
        &self,
        status: Status,
        by: &str,
        reason: &str,
    ) -> Result<Reply<Allowed>, Error> {
        let (run, by, reason) = (self.id, by.to_owned(), reason.to_owned());
        let stop = async move |shared: Arc<Shared>| {
            let reply = shared.gate.stop(run, status, &by, &reason).await?;
            shared.halts.notify_waiters();
            Ok(reply)
        };
        self.kernel.detached(stop).await
    }

    /// Takes in a halt of the kernel, and what has happened to the run's ancestors. Every request
    /// does this by itself.
    #[doc(hidden)]
    pub async fn catch_up(&self) -> Result<(), Error> {
        let run = self.id;
        self.kernel.detached(async move |shared| Ok(shared.gate.catch_up(run).await?)).await
    }

    /// Looks at the run's present state.
    pub async fn inspect<T>(&self, look: impl FnOnce(&RunState) -> T + Send) -> Result<T, Error> {
        Ok(self.kernel.0.gate.inspect(self.id, look).await?)
    }

    /// A copy of the run's present state.
    pub async fn state(&self) -> Result<RunState, Error> {
        self.catch_up().await?;
        self.inspect(RunState::clone).await
    }
}
