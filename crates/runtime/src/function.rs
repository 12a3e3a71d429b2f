use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;
use writgate_core::{
    Args, Call, Capability, Driver, Facts, Fault, Payload, Permit, Prepared, Refusal, async_trait,
};

type Work = Pin<Box<dyn Future<Output = Result<Payload, Fault>> + Send>>;

/// A driver that offers one closure as one capability.
///
/// Policy knows its calls by their capability, effect and arguments. If they touch files, hosts or
/// programs that rules should see, write a [`Driver`] that states those facts.
pub struct Function {
    capability: [Capability; 1],
    work: Arc<dyn Fn(Args) -> Work + Send + Sync>,
}

impl Function {
    /// `work` gets the arguments of each call that is allowed, and of no other.
    pub fn new<F>(capability: Capability, work: impl Fn(Args) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, Fault>> + Send + 'static,
    {
        let work = move |args| -> Work {
            let result = work(args);
            Box::pin(async { result.await.map(Payload::new) })
        };
        Self { capability: [capability], work: Arc::new(work) }
    }
}

#[async_trait]
impl Driver for Function {
    fn capabilities(&self) -> &[Capability] {
        &self.capability
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let ([capability], work, args) = (&self.capability, self.work.clone(), call.args().clone());
        Ok(deferred(Facts::new(capability.effect), move || work(args)))
    }
}

/// A prepared call that starts `work` only under a permit.
pub(crate) fn deferred<F>(
    facts: Facts,
    work: impl FnOnce() -> F + Send + 'static,
) -> Box<dyn Prepared>
where
    F: Future<Output = Result<Payload, Fault>> + Send + 'static,
{
    Box::new(Deferred { facts, work: Box::new(|| Box::pin(work())) })
}

struct Deferred {
    facts: Facts,
    work: Box<dyn FnOnce() -> Work + Send>,
}

#[async_trait]
impl Prepared for Deferred {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, _: Permit<'_>) -> Result<Payload, Fault> {
        (self.work)().await
    }
}
