//! The stages that look at a call's values. The strictest verdict wins, so their order only
//! chooses which reason is given.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{grant, provenance};
use crate::{
    Attempt, Cause, Code, Concern, Constraints, Decided, Denial, Fact, Facts, Meter, PolicyEngine,
    Query, Ruling, RunState, Status, Terms, Timestamp, Verdict,
};

/// Every stage's ruling on `attempt`, before budgets and approvals.
pub(crate) fn consult(
    policy: &dyn PolicyEngine,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
) -> Ruling {
    let facts = &attempt.facts;
    if let Err(denial) = status(state, facts) {
        return Verdict::Deny(denial).into();
    }
    let (forbidden, slip) = match attempt.refusal.clone() {
        Some(refusal) if refusal.code.counts_toward_quarantine() => (Err(refusal), Ok(())),
        // With no facts, any other reason would hide the real one.
        Some(slip) if facts.touches.is_empty() => return Verdict::Deny(slip).into(),
        slip => (Ok(()), slip.map_or(Ok(()), Err)),
    };
    let lease = grant::redeem(state, at, attempt);
    if lease.decided() == Decided::Deny && !lease.code().counts_toward_quarantine() {
        return lease.into();
    }
    let asked_for = attempt.constraints.as_ref();
    let before = lease
        .meet(protected(facts).into())
        .meet(forbidden.into())
        .meet(asked_for.map_or(Verdict::allow(), |own| within(own, facts, "the request")));

    let limits = policy.limits();
    let mut query = Query::new(state, attempt).after(before.decided());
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
    let ruling = traced.into_iter().fold(Ruling::from(before).meet(judged), Ruling::meet);

    let addresses = ruling.decision.terms().map_or(Ok(()), |terms| terms.check_addresses(facts));
    let remembered = limits.secret_memory.map_or(Verdict::allow(), |_| remembered(attempt));
    ruling.meet(
        Verdict::from(addresses).meet(slip.into()).meet(opaque(facts)).meet(remembered).into(),
    )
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
