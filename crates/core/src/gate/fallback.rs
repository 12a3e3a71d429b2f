use async_trait::async_trait;

use super::Permit;
use crate::{Effect, Facts, Fault, FaultKind, Payload, Prepared};

/// One call that tries `first` and, each time a driver fails, the next of `rest`. It is judged on
/// all that any of them would touch.
///
/// Only reads fall back: a write that failed may still have had its effect.
pub fn in_turn(first: Box<dyn Prepared>, mut rest: Vec<Box<dyn Prepared>>) -> Box<dyn Prepared> {
    rest.retain(|one| only_reads(one.facts()));
    if rest.is_empty() || !only_reads(first.facts()) {
        return first;
    }
    let mut facts = first.facts().clone();
    for more in rest.iter().map(|one| one.facts()) {
        facts.effect = facts.effect.max(more.effect);
        facts.remote |= more.remote;
        facts.labels.join(&more.labels);
        facts.concerns.extend(more.concerns.iter().cloned());
        facts.private_args.extend(more.private_args.iter().cloned());
        let new: Vec<_> = more.touches.iter().filter(|one| !facts.touches.contains(one)).collect();
        facts.touches.extend(new.into_iter().cloned());
    }
    rest.insert(0, first);
    Box::new(InTurn { facts, all: rest })
}

fn only_reads(facts: &Facts) -> bool {
    let reads = |effect| matches!(effect, Effect::Read | Effect::Fetch);
    reads(facts.effect) && facts.touches.iter().all(|fact| reads(fact.effect()))
}

struct InTurn {
    facts: Facts,
    all: Vec<Box<dyn Prepared>>,
}

#[async_trait]
impl Prepared for InTurn {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn stopper(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let all: Vec<_> = self.all.iter().filter_map(|one| one.stopper()).collect();
        if all.is_empty() {
            return None;
        }
        Some(Box::new(move || all.into_iter().for_each(|stop| stop())))
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let (mut failures, mut kind) = (Vec::new(), FaultKind::Failed);
        for one in self.all {
            match one.execute(Permit { ..permit }).await {
                Err(fault) if fault.kind != FaultKind::Blocked => {
                    kind = fault.kind;
                    failures.push(format!("({}) {}", failures.len() + 1, fault.message));
                }
                settled => return settled,
            }
        }
        Err(Fault::new(kind, format!("every driver failed: {}", failures.join("; "))))
    }
}
