use std::collections::BTreeMap;
use std::sync::Arc;

use writgate_core::{
    Args, Call, Capability, CapabilityId, Code, Driver, Effect, Facts, Gate, Prepared, Refusal,
    RunId,
};

use crate::Error;

/// Which driver offers which capability.
#[derive(Default)]
pub(crate) struct Registry(BTreeMap<CapabilityId, (Capability, Arc<dyn Driver>)>);

impl Registry {
    /// Registers the user's drivers, and then each built-in for whatever they leave.
    pub(crate) fn new(
        own: Vec<Arc<dyn Driver>>,
        built_in: Vec<Arc<dyn Driver>>,
    ) -> Result<Self, Error> {
        let offers = |driver: Arc<dyn Driver>| {
            let capabilities = driver.capabilities().to_vec();
            capabilities.into_iter().map(move |one| (one.id.clone(), (one, driver.clone())))
        };
        let mut all = BTreeMap::new();
        for (id, offer) in own.into_iter().flat_map(offers) {
            if all.insert(id.clone(), offer).is_some() {
                return Err(Error::DuplicateCapability(id));
            }
        }
        for (id, offer) in built_in.into_iter().flat_map(offers) {
            all.entry(id).or_insert(offer);
        }
        Ok(Self(all))
    }

    pub(crate) fn capabilities(&self) -> impl Iterator<Item = &Capability> {
        self.0.values().map(|(capability, _)| capability)
    }

    /// Prepares a call that the kernel would carry out.
    pub(crate) async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        self.driver(call)?.prepare(call).await
    }

    /// The facts of a call that the caller would carry out.
    pub(crate) async fn facts(
        &self,
        gate: &Gate,
        run: RunId,
        call: &Call,
    ) -> Result<Result<Facts, Refusal>, Error> {
        if !self.is_hosts(call.capability()) {
            return Ok(self.built_in_facts(call).await);
        }
        let outline = gate.parts().tracker.outline(&gate.recall(run), call).await?;
        let mut facts = outline.facts;
        for implied in &outline.implies {
            match self.built_in_facts(implied).await {
                Ok(more) => {
                    facts.touches.extend(more.touches);
                    facts.labels.join(&more.labels);
                }
                Err(refusal) => return Ok(Err(refusal.with_facts(facts))),
            }
        }
        Ok(Ok(facts))
    }

    /// The riskiest effect that a grant of `capability` would cover.
    pub(crate) async fn effect(
        &self,
        gate: &Gate,
        run: RunId,
        capability: &CapabilityId,
    ) -> Result<Result<Effect, Refusal>, Error> {
        if self.is_hosts(capability) {
            let call = Call::new(capability.as_str(), Args::new().into())?;
            return Ok(Ok(gate
                .parts()
                .tracker
                .outline(&gate.recall(run), &call)
                .await?
                .facts
                .effect));
        }
        let offered = capability.members().into_iter().filter_map(|member| self.0.get(&member));
        let effect = offered.map(|(one, _)| one.effect).rev().max_by_key(|effect| effect.risk());
        Ok(effect.ok_or_else(|| self.unknown(capability)))
    }

    async fn built_in_facts(&self, call: &Call) -> Result<Facts, Refusal> {
        self.driver(call)?.facts(call).await
    }

    fn driver(&self, call: &Call) -> Result<&dyn Driver, Refusal> {
        let offer = self.0.get(call.capability());
        offer.map(|(_, driver)| &**driver).ok_or_else(|| self.unknown(call.capability()))
    }

    /// Whether only the host can run `capability`.
    fn is_hosts(&self, capability: &CapabilityId) -> bool {
        capability.is_foreign() && !self.0.contains_key(capability)
    }

    fn unknown(&self, capability: &CapabilityId) -> Refusal {
        if capability.is_foreign() {
            return Refusal::invalid(format!(
                "{capability} runs in the host, not in the kernel: check it, run it, then report its result"
            ));
        }
        let names = |class: Option<&str>| {
            let ids = self.0.keys().filter(|id| class.is_none_or(|class| id.class() == class));
            ids.take(40).map(CapabilityId::as_str).collect::<Vec<_>>().join(", ")
        };
        let alike = Some(names(Some(capability.class()))).filter(|list| !list.is_empty());
        let known =
            alike.unwrap_or_else(|| format!("{}, and tool.<name> for a host's own", names(None)));
        Refusal::new(
            Code::UnknownCapability,
            format!("there is no capability {capability}; there are {known}"),
        )
    }
}
