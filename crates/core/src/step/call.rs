//! Turns the stages' ruling on a call into a decision and its changes.

use super::{Step, approval, budgets, consult, grant, memoed, observe, request, stages};
use crate::{
    Attempt, Cause, Change, Code, Counter, Denial, Label, Limits, Note, PolicyEngine, Ruling,
    RunState, Source, Status, Stop, Terms, Timestamp, Verdict,
};

pub(super) fn decide(
    policy: &dyn PolicyEngine,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
) -> Step {
    let ruling = attempt.pinned.clone().unwrap_or_else(|| consult(policy, state, at, attempt));
    let requested = request::judge(policy.provisions(), state, at, attempt);
    let ruling = requested.into_iter().fold(ruling, |all, (_, one)| all.meet(one));
    let ruling = observe::enforced(ruling, state, at, attempt);
    let mut tally = Tally::new(policy.limits(), state, at, attempt);
    tally.count_if(attempt.lease.is_none() && attempt.follows.is_none(), Counter::Leases);
    tally.count_if(attempt.facts.files().any(|file| file.secret), Counter::Secrets);
    tally.count_if(attempt.facts.is_egress(), Counter::Egress);

    if let Some(overruled) = &attempt.overruled {
        if let Err(denial) = stages::status(state, &attempt.facts) {
            return tally.refuse(denial);
        }
        approval::overrule(&mut tally, overruled);
        return tally.admit(Terms { approved: true, ..Terms::default() }, ruling.notes);
    }
    let (decision, notes) = tally.weigh(ruling);
    let over_budget =
        decision.terms().map_or(Ok(()), |terms| budgets::room(state, at, terms, &notes));
    let decision = match decision.meet(over_budget.into()) {
        Verdict::Ask(question) => approval::resolve(&mut tally, question),
        decided @ (Verdict::Allow(_) | Verdict::Deny(_)) => decided,
    };
    match decision {
        Verdict::Allow(terms) => tally.admit(terms, notes),
        Verdict::Ask(question) => tally.close(Verdict::Ask(question), Some(Counter::Held)),
        Verdict::Deny(denial) => tally.refuse(denial),
    }
}

/// Gathers what one request changes.
pub(super) struct Tally<'a> {
    pub(super) limits: Limits,
    pub(super) state: &'a RunState,
    pub(super) at: Timestamp,
    pub(super) attempt: &'a Attempt,
    pub(super) changes: Vec<Change>,
    counters: Vec<Counter>,
    tripped: bool,
}

impl<'a> Tally<'a> {
    pub(super) fn new(
        limits: Limits,
        state: &'a RunState,
        at: Timestamp,
        attempt: &'a Attempt,
    ) -> Self {
        let mut labels = attempt.labels.clone();
        if state.position() == 0 {
            labels.insert(Label::new(Source::ModelGenerated, "model"));
        }
        let changes = Vec::from_iter((!labels.is_empty()).then_some(Change::Labelled(labels)));
        Self {
            limits,
            state,
            at,
            attempt,
            changes,
            counters: vec![Counter::Requests],
            tripped: false,
        }
    }

    pub(super) fn count_if(&mut self, condition: bool, counter: Counter) {
        self.counters.extend(condition.then_some(counter));
    }

    /// Takes in a ruling. Returns its verdict, and the notes that wait for the call to be admitted.
    pub(super) fn weigh(&mut self, ruling: Ruling) -> (Verdict, Vec<Note>) {
        let (waiting, now): (Vec<_>, Vec<_>) =
            ruling.notes.into_iter().partition(|n| n.if_admitted);
        if let Some(trip) = ruling.trip.filter(|_| self.state.status() == Status::Active) {
            let reason = format!("{}. The run is now quarantined", trip.reason);
            let denial = Denial::new(Code::Sequence, reason).by_rule(&trip.sequence);
            self.quarantine(Cause::Sequence(trip.sequence), trip.reason);
            return (Verdict::Deny(denial), Vec::new());
        }
        if let Err(full) = budgets::room(self.state, self.at, &Terms::default(), &now) {
            return (ruling.decision.meet(Verdict::Deny(full)), Vec::new());
        }
        self.note(now);
        (ruling.decision, waiting)
    }

    pub(super) fn refuse(mut self, mut denial: Denial) -> Step {
        let strikes = &self.state.strikes;
        let counts = denial.code.counts_toward_quarantine()
            && self.state.status() == Status::Active
            && !self.tripped
            // Honest programs try mirrors and telemetry hosts that nobody chose.
            && !self.attempt.is_relayed()
            && !self.attempt.observe
            && !strikes.contains(&self.attempt.digest);
        if let Some(threshold) = self.limits.denials_to_quarantine.filter(|_| counts) {
            self.changes.push(Change::Struck(self.attempt.digest));
            let struck = strikes.len() + 1;
            if struck >= threshold as usize {
                let why = format!("{struck} different calls were denied");
                denial.reason = format!("{}. The run is now quarantined: {why}", denial.reason);
                self.quarantine(Cause::Threshold, why);
            }
        }
        self.close(Verdict::Deny(denial), Some(Counter::Denied))
    }

    pub(super) fn close(mut self, decision: Verdict, counter: Option<Counter>) -> Step {
        self.counters.extend(counter);
        self.changes.insert(0, Change::Counted(self.counters));
        Step { decision, changes: self.changes }
    }

    fn admit(mut self, terms: Terms, notes: Vec<Note>) -> Step {
        let attempt = self.attempt;
        self.note(notes);
        if !attempt.facts.labels.is_empty() {
            self.changes.push(Change::Labelled(attempt.facts.labels.clone()));
        }
        self.changes.extend(grant::spent(attempt));
        self.changes.extend(terms.meters.iter().map(|meter| Change::Metered(meter.name.clone())));
        self.changes.extend(memoed(self.state, attempt.memos));
        // A relayed connection is part of the call that made it, and ends with that call.
        if !attempt.is_relayed() {
            self.changes.push(Change::Began(attempt.instance.clone()));
        }
        self.close(Verdict::Allow(terms), Some(Counter::Allowed))
    }

    fn note(&mut self, notes: Vec<Note>) {
        let new = notes.into_iter().filter(|note| self.state.note(&note.key) != Some(note.value));
        self.changes.extend(new.map(|note| Change::Noted(note.key, note.value)));
    }

    fn quarantine(&mut self, cause: Cause, reason: String) {
        self.tripped = true;
        let stop = Stop { status: Status::Quarantined, cause, reason, at: self.at };
        self.changes.push(Change::Stopped(stop));
    }
}
