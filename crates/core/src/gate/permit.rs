use std::net::IpAddr;

use super::proof::Admitted;
use super::{Gate, Parts, Vault};
use crate::step::consult;
use crate::{
    Allowed, Attempt, Call, CallId, Constraints, Decided, Denial, Enforcement, Facts, Fault,
    Labels, Presented, Reply, Request, RunState, Timestamp,
};

/// The authority for one call. It cannot outlive [`Prepared::execute`](crate::Prepared::execute).
#[must_use]
pub struct Permit<'a> {
    pub(super) gate: &'a Gate,
    pub(super) admitted: &'a Admitted,
}

impl<'a> Permit<'a> {
    /// The record that admitted the call.
    pub fn call(&self) -> CallId {
        self.admitted.allowed.call
    }

    /// The time, by the kernel's clock.
    pub fn now(&self) -> Timestamp {
        self.gate.parts.clock.now()
    }

    /// The terms on which the call was allowed.
    pub fn terms(&self) -> &crate::Terms {
        &self.admitted.allowed.terms
    }

    /// Checks an address that `host` resolved to. Connect to no address that has not passed.
    pub fn check_address(&self, host: &str, address: IpAddr) -> Result<(), Denial> {
        self.admitted.allowed.terms.check_address(host, address)
    }

    /// Looks at the present state of the call's run.
    pub async fn inspect<T>(&self, look: impl FnOnce(&RunState) -> T + Send) -> Result<T, Fault> {
        Ok(self.gate.inspect(self.call().run(), look).await?)
    }

    /// A way to ask what else the run may touch, for a call that finds its files as it goes.
    #[doc(hidden)]
    pub async fn sieve(&self) -> Result<Sieve, Fault> {
        let (state, recorded) = (self.inspect(RunState::clone).await?, &self.admitted.recorded);
        let granted = recorded.lease.as_ref().and_then(|lease| match lease {
            Presented::Token { id, .. } | Presented::Id(id) => state.grants.get(&id.seq()),
            Presented::Invalid(_) => None,
        });
        if recorded.lease.is_some() && granted.is_none() {
            return Err(
                Denial::new(crate::Code::TokenExpired, "the grant lapsed during the call").into()
            );
        }
        let granted = granted.map(|leased| leased.grant.constraints.clone());
        let bounds = granted.into_iter().chain(recorded.constraints.clone()).collect();
        Ok(Sieve { parts: self.gate.parts.clone(), state, at: self.now(), bounds })
    }

    /// Decides and records something that this call's program asks the kernel to relay, such as a
    /// connection. On allow, check each address against the terms that come back.
    #[doc(hidden)]
    pub async fn relay(&self, call: Call, facts: Facts) -> Result<Reply<Allowed>, Fault> {
        let mut request = Request { call, ..self.admitted.request.clone() };
        request.hops.push(self.call().seq());
        let run = self.call().run();
        Ok(self.gate.decide(run, &request, Ok(facts), Enforcement::Proxied).await?.reply())
    }

    /// Storage that belongs to the calling principal, for as long as the ledger lasts.
    #[doc(hidden)]
    pub async fn vault(&self) -> Result<Vault<'a>, Fault> {
        Ok(Vault::new(&self.gate.parts, &self.gate.principal(self.call().run()).await?))
    }
}

/// Answers "would this be allowed?" for a run as it stood during one call. It records nothing and
/// authorises nothing: it is for leaving things out of a listing, a search or a sandbox.
pub struct Sieve {
    parts: Parts,
    state: RunState,
    at: Timestamp,
    /// The constraints of the call's grant and request.
    bounds: Vec<Constraints>,
}

/// What a [`Sieve`] says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sifted {
    /// The verdict that the call would get before any approval.
    pub decided: Decided,
    /// It touches a secret. Do not show its content, as the run would gain no label in time.
    pub secret: bool,
    /// The labels that its content carries. Put them on any result that shows that content.
    pub labels: Labels,
}

impl Sieve {
    /// Whether the call's grant or request has bounds of its own, beyond the policy's.
    pub fn is_narrowed(&self) -> bool {
        let delegated = self.state.lineage().bounds.iter().flatten().map(|one| &one.constraints);
        self.bounds.iter().chain(delegated).any(|own| *own != Constraints::default())
    }

    /// Judges `call`, which would touch `facts`. A failure to judge is a denial.
    pub async fn judge(&self, call: Call, mut facts: Facts) -> Sifted {
        let Self { parts, state, at, bounds } = self;
        let examined =
            parts.tracker.examine(&parts.recall(state.family()), &call, &mut facts).await;
        parts.mark_protected(&mut facts);
        let in_bounds =
            bounds.iter().all(|own| facts.touches.iter().all(|fact| own.check(fact, "").is_ok()));
        let mut attempt = Attempt::new(call, facts);
        let decided = match examined {
            Ok(found) if in_bounds => {
                attempt.evidence = found.evidence;
                attempt.observe = parts.observes();
                consult(&*parts.policy, state, *at, &attempt).outcome()
            }
            _ => Decided::Deny,
        };
        Sifted { decided, secret: attempt.facts.is_secret(), labels: attempt.facts.labels }
    }
}
