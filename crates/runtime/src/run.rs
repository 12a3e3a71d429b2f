use std::sync::Arc;

use serde_json::Value;
use writgate_core::{
    Allowed, Briefing, CallId, GrantRequest, Invalid, Issued, Released, Reply, Request, RunId,
    RunState, Status,
};

use crate::kernel::Shared;
use crate::{Error, Kernel};

/// One task of one principal. Clones are cheap, and calls may run concurrently.
#[derive(Clone)]
pub struct Run {
    kernel: Kernel,
    id: RunId,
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
        self.kernel.detached(|shared| pipeline(shared, self.id, request)).await
    }

    /// Decides a call and records it. On allow the caller carries it out, and then must
    /// [`report`](Self::report) what came back.
    pub async fn check(&self, request: Request) -> Result<Reply<Allowed>, Error> {
        let run = self.id;
        let check = async move |shared: Arc<Shared>| {
            let facts = shared.registry.facts(&shared.gate, run, request.call()).await?;
            Ok(shared.gate.check(run, &request, facts).await?)
        };
        self.kernel.detached(check).await
    }

    /// Labels and filters the result, or the error's text, of a call that a check allowed.
    pub async fn report(
        &self,
        call: CallId,
        result: Result<Value, String>,
    ) -> Result<Reply, Error> {
        if call.run() != self.id {
            return Err(
                Invalid::new(format!("{call} belongs to another run than {}", self.id)).into()
            );
        }
        self.kernel.detached(async move |shared| Ok(shared.gate.report(call, result).await?)).await
    }

    /// Asks for a grant. A call that presents none gets one issued on the way.
    pub async fn grant(&self, request: GrantRequest) -> Result<Reply<Issued>, Error> {
        let run = self.id;
        let grant = async move |shared: Arc<Shared>| {
            let effect = shared.registry.effect(&shared.gate, run, &request.capability).await?;
            Ok(shared.gate.grant(run, request, effect).await?)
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
        self.kernel
            .detached(async move |shared| Ok(shared.gate.stop(run, status, &by, &reason).await?))
            .await
    }

    /// Looks at the run's present state.
    pub async fn inspect<T>(&self, look: impl FnOnce(&RunState) -> T + Send) -> Result<T, Error> {
        Ok(self.kernel.0.gate.inspect(self.id, look).await?)
    }

    /// A copy of the run's present state.
    pub async fn state(&self) -> Result<RunState, Error> {
        self.inspect(RunState::clone).await
    }
}

/// The path of every call that the kernel carries out. It goes round again for each redirect.
async fn pipeline(shared: Arc<Shared>, run: RunId, mut request: Request) -> Result<Reply, Error> {
    loop {
        let prepared = shared.registry.prepare(request.call()).await;
        let delivered = request.delivered();
        let authorized = match shared.gate.admit(run, request, prepared).await?.done() {
            Ok(authorized) => authorized,
            Err(reply) => {
                return Ok(delivered.into_iter().fold(*reply, |reply, hop| hop.stopped_by(reply)));
            }
        };
        let raw = authorized.execute().await;
        match shared.gate.release(raw).await? {
            Released::Reply(reply) => return Ok(reply),
            Released::Follow(next) => request = next,
        }
    }
}
