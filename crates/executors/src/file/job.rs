use async_trait::async_trait;
use writgate_core::internal::Sieve;
use writgate_core::{Facts, Fault, Payload, Permit, Prepared};

use crate::blocking::off_thread;

/// A prepared call whose work blocks.
pub(crate) struct Job {
    facts: Facts,
    work: Work,
}

type Outcome = Result<Payload, Fault>;

enum Work {
    Plain(Box<dyn FnOnce() -> Outcome + Send>),
    Sifting(Box<dyn FnOnce(Sieve) -> Outcome + Send>),
}

impl Job {
    /// Work that touches only what `facts` name.
    pub(crate) fn plain(facts: Facts, work: impl FnOnce() -> Outcome + Send + 'static) -> Self {
        Self { facts, work: Work::Plain(Box::new(work)) }
    }

    /// Work that finds files as it goes, and asks about each.
    pub(crate) fn sifting(
        facts: Facts,
        work: impl FnOnce(Sieve) -> Outcome + Send + 'static,
    ) -> Self {
        Self { facts, work: Work::Sifting(Box::new(work)) }
    }
}

#[async_trait]
impl Prepared for Job {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Outcome {
        match self.work {
            Work::Plain(work) => off_thread(work).await,
            Work::Sifting(work) => {
                let sieve = permit.sieve().await?;
                off_thread(move || work(sieve)).await
            }
        }
    }
}
