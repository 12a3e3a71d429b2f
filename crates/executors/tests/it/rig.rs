use std::sync::Arc;

use serde_json::Value;
use writgate_core::*;

use crate::parts::{Inert, Records, Within};

/// A driver behind a gate, in an open run.
pub(crate) struct Rig {
    gate: Gate,
    run: RunId,
    driver: Arc<dyn Driver>,
}

impl Rig {
    /// Allows what lies within `constraints`, written as in a policy.
    pub(crate) async fn new(driver: Arc<dyn Driver>, places: Places, constraints: Value) -> Self {
        let spec: ConstraintSpec = serde_json::from_value(constraints).unwrap();
        let inert = Arc::new(Inert);
        let gate = Gate::new(Parts::new(
            Arc::new(Within(spec.resolve(&places).unwrap())),
            Arc::new(Records::default()),
            inert.clone(),
            inert.clone(),
            inert.clone(),
            inert,
            LedgerKey::new(&[7; 32]),
            places,
        ));
        let run = RunId::from_bytes([1; 8]);
        gate.open(run, Principal::new("agent").unwrap()).await.unwrap();
        Self { gate, run, driver }
    }

    /// For a driver that touches no file.
    pub(crate) async fn placeless(driver: impl Driver + 'static, constraints: Value) -> Self {
        Self::new(Arc::new(driver), Places::new("/ws", None), constraints).await
    }

    pub(crate) async fn call(&self, capability: &str, args: Value) -> Reply {
        self.interrupted(capability, args, || ()).await
    }

    /// Runs `meddle` after the call is admitted and before it is executed.
    pub(crate) async fn interrupted(&self, name: &str, args: Value, meddle: impl Fn()) -> Reply {
        let mut request = Request::new(name, args).unwrap();
        loop {
            let prepared = self.driver.prepare(request.call()).await;
            let admitted = self.gate.admit(self.run, request, prepared).await.unwrap();
            let authorized = match admitted.done() {
                Ok(authorized) => authorized,
                Err(reply) => return *reply,
            };
            meddle();
            match self.gate.release(authorized.execute().await).await.unwrap() {
                Released::Reply(reply) => return reply,
                Released::Follow(next) => request = next,
            }
        }
    }

    /// Decides, and carries nothing out.
    pub(crate) async fn check(&self, capability: &str, args: Value) -> Reply<Allowed> {
        let facts = self.facts(capability, args.clone()).await;
        self.gate.check(self.run, &Request::new(capability, args).unwrap(), facts).await.unwrap()
    }

    pub(crate) async fn facts(&self, capability: &str, args: Value) -> Result<Facts, Refusal> {
        let prepared = self.driver.prepare(&Call::new(capability, args).unwrap()).await?;
        Ok(prepared.facts().clone())
    }
}

#[track_caller]
pub(crate) fn allowed<T: std::fmt::Debug>(reply: Reply<T>) -> T {
    reply.done::<T>().unwrap()
}

#[track_caller]
pub(crate) fn result(reply: Reply) -> Value {
    allowed(reply).result().unwrap().clone()
}

#[track_caller]
pub(crate) fn denied<T: std::fmt::Debug>(reply: Reply<T>, code: Code, words: &str) -> String {
    let Reply::Denied(Denied { denial, .. }) = reply else { panic!("not denied: {reply:?}") };
    assert!(denial.code == code && denial.reason.contains(words), "{denial:?}");
    denial.reason
}

#[track_caller]
pub(crate) fn failed(reply: Reply, kind: FaultKind, words: &str) -> String {
    let fault = allowed(reply).result().unwrap_err().clone();
    assert!(fault.kind() == kind && fault.to_string().contains(words), "{fault:?}");
    fault.to_string()
}
