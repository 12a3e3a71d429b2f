//! The stages that look at a call's values. The strictest verdict wins, so their order only
//! chooses which reason is given.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{grant, kin, provenance, request};
use crate::words::words;
use crate::{
    Attempt, Cause, Code, Concern, Constraints, Decided, Denial, Fact, Facts, Meter, PolicyEngine,
    Query, Ruling, RunState, Status, Terms, Timestamp, Verdict,
};

words! {
    /// One of the stages that a call goes through.
    Stage, "a stage" {
        /// Whether the run is active.
        Status = "status",
        /// Whether the driver could prepare the call.
        Arguments = "arguments",
        /// The grant that the call presents.
        Token = "token",
        /// The kernel's own files.
        Protection = "protection",
        /// The bounds of the request itself, and of a child run.
        Bounds = "bounds",
        /// The most that the principal may ever be granted.
        Entitlements = "entitlements",
        /// The policy's rules, or all of a custom engine.
        Rules = "rules",
        /// What the call does after what came before.
        Sequences = "sequences",
        /// What the driver would have a person see.
        Driver = "driver",
        /// Where the arguments came from.
        Provenance = "provenance",
        /// Addresses that are not public.
        Addresses = "addresses",
        /// Commands that are neither understood nor confined.
        Commands = "commands",
        /// A secret that the principal read in another run.
        SecretMemory = "secret-memory",
        /// What the request says about itself.
        Variant = "variant",
        /// What the capability's class asks of the caller.
        Requirements = "requirements",
        /// The run's budgets.
        Budgets = "budgets",
        /// The answers of external checks.
        Checks = "checks",
    }
}

/// Each stage's own verdict on `attempt`, from the code that [`step`](crate::step) runs. A stage
/// that an earlier denial makes pointless is left out.
pub fn explain(
    policy: &dyn PolicyEngine,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
) -> Vec<(Stage, Verdict)> {
    let mut all = Vec::new();
    drop(each(policy, state, at, attempt, Some(&mut all)));
    let requested = request::judge(policy.provisions(), state, at, attempt);
    all.extend(requested.map(|(stage, ruling)| (stage, ruling.decision)));
    all
}

/// The ruling on `attempt` of the stages that look at its values.
pub(crate) fn consult(
    policy: &dyn PolicyEngine,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
) -> Ruling {
    each(policy, state, at, attempt, None)
}

fn each(
    policy: &dyn PolicyEngine,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
    mut told: Option<&mut Vec<(Stage, Verdict)>>,
) -> Ruling {
    let explains = told.is_some();
    let mut said = |stage, verdict: Verdict| {
        told.iter_mut().for_each(|all| all.push((stage, verdict.clone())));
        verdict
    };
    let facts = &attempt.facts;
    if let denied @ Verdict::Deny(_) = said(Stage::Status, status(state, facts).into()) {
        return denied.into();
    }
    let refusal = said(Stage::Arguments, attempt.refusal.clone().map_or(Ok(()), Err).into());
    let (forbidden, slip) = match refusal {
        Verdict::Deny(_) if refusal.code().counts_toward_quarantine() => {
            (refusal, Verdict::allow())
        }
        // With no facts, any other reason would hide the real one.
        Verdict::Deny(_) if facts.touches.is_empty() => return refusal.into(),
        Verdict::Allow(_) | Verdict::Ask(_) | Verdict::Deny(_) => (Verdict::allow(), refusal),
    };
    let lease = said(Stage::Token, grant::redeem(state, at, attempt));
    if lease.decided() == Decided::Deny && !lease.code().counts_toward_quarantine() {
        return lease.into();
    }
    let asked_for = attempt.constraints.as_ref();
    let asked_for = asked_for.map_or(Verdict::allow(), |own| within(own, facts, "the request"));
    let before = lease
        .meet(said(Stage::Protection, protected(facts).into()))
        .meet(forbidden)
        .meet(said(Stage::Bounds, asked_for.meet(kin::bounds(state, attempt))));

    let limits = policy.limits();
    let mut query = Query::new(state, attempt).after(before.decided());
    let floor = attempt.observe.then(|| {
        let unconditional = Ruling::from(before.clone().meet(slip.clone()));
        Box::new(unconditional.meet(guarded(|| policy.judge_hard(&query))))
    });
    let traced = provenance::judge(limits.provenance, &query);
    if traced.as_ref().is_some_and(|ruling| ruling.decision.decided() == Decided::Allow) {
        query = query.cleared_by_provenance();
    }
    let mut judged = guarded(|| policy.judge(&query));
    // Only the policy opens networks. Whatever the caller names can then only narrow them.
    if facts.hosts().next().is_some()
        && judged.decision.terms().is_some_and(|t| t.networks.is_none())
    {
        let closed = Terms { networks: Some(Vec::new()), ..Terms::default() };
        judged = judged.meet(Verdict::Allow(closed).into());
    }
    for (stage, verdict) in explains.then(|| policy.stages(&query)).into_iter().flatten() {
        drop(said(stage, verdict));
    }
    let mut traced = traced.unwrap_or_else(|| Verdict::allow().into());
    traced.decision = said(Stage::Provenance, traced.decision);
    let ruling = Ruling::from(before).meet(judged).meet(traced);

    let addresses = ruling.decision.terms().map_or(Ok(()), |terms| terms.check_addresses(facts));
    let remembered = limits.secret_memory.map_or(Verdict::allow(), |_| remembered(attempt));
    let after = said(Stage::Addresses, addresses.into())
        .meet(slip)
        .meet(said(Stage::Driver, raised(facts)))
        .meet(said(Stage::Commands, opaque(facts)))
        .meet(said(Stage::SecretMemory, remembered));
    Ruling { floor, ..ruling.meet(after.into()) }
}

/// Runs an engine. One that fails has not said yes.
pub(super) fn guarded(judge: impl FnOnce() -> Ruling) -> Ruling {
    catch_unwind(AssertUnwindSafe(judge)).unwrap_or_else(|_| {
        Verdict::deny(Code::EvaluationFailed, "the policy engine failed on this call").into()
    })
}

pub(super) fn not_over(state: &RunState) -> Result<(), Denial> {
    let why = state.stops().last().map_or("", |stop| &stop.reason);
    match state.status() {
        Status::Active | Status::Quarantined => Ok(()),
        Status::Halted => Err(Denial::new(Code::RunHalted, format!("the run was halted: {why}"))),
        Status::Ended => Err(Denial::new(Code::RunEnded, "the run has ended; open another")),
    }
}

pub(super) fn status(state: &RunState, facts: &Facts) -> Result<(), Denial> {
    not_over(state)?;
    match state.stops().last() {
        Some(stop) if !facts.is_local_read() || facts.is_secret() => {
            let why = match &stop.cause {
                Cause::Sequence(id) => format!("by the sequence {id}"),
                Cause::Parent(parent) => format!("with its parent {parent}"),
                Cause::Threshold | Cause::Order(_) => format!("({})", stop.reason),
            };
            let reason = format!(
                "the run is quarantined {why}; it may only read local data that is no secret, until \
                 an operator ends it and opens another"
            );
            Err(Denial::new(Code::RunQuarantined, reason))
        }
        _ => Ok(()),
    }
}

/// The verdict of a caller's or a grant's own constraints.
pub(super) fn within(constraints: &Constraints, facts: &Facts, owner: &str) -> Verdict {
    let meter = constraints.max_calls_per_minute.map(|limit| Meter::new(owner, limit));
    let networks = constraints.allowed_networks.clone();
    Verdict::from(facts.touches.iter().try_for_each(|fact| constraints.check(fact, owner)))
        .meet(Verdict::Allow(Terms { networks, meters: Vec::from_iter(meter), ..Terms::default() }))
}

fn protected(facts: &Facts) -> Result<(), Denial> {
    let own = |fact: &&Fact| matches!(fact, Fact::File(file) if file.protected);
    facts.touches.iter().find(own).map_or(Ok(()), |fact| {
        let reason =
            format!("{fact} is Writgate's own (its ledger, keys, policy, a secret or a database), which no policy opens");
        Err(Denial::new(Code::ProtectedPath, reason))
    })
}

fn raised(facts: &Facts) -> Verdict {
    facts.concerns.iter().cloned().map(Verdict::ask).fold(Verdict::allow(), Verdict::meet)
}

fn opaque(facts: &Facts) -> Verdict {
    if !facts.commands().any(|command| command.opaque && !command.sandboxed) {
        return Verdict::allow();
    }
    let reason = "the command is not fully understood and would run outside a sandbox";
    Verdict::ask(Concern::new(Code::OpaqueCommand, reason))
}

fn remembered(attempt: &Attempt) -> Verdict {
    attempt.remembered.filter(|_| attempt.facts.is_egress()).map_or(Verdict::allow(), |run| {
        let reason = format!(
            "this principal lately read a secret (in {run}), and this call could carry it out"
        );
        Verdict::ask(Concern::new(Code::RememberedSecret, reason))
    })
}
