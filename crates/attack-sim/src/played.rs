//! Whether a scenario went as it should.

use std::collections::BTreeMap;

use serde::Serialize;
use writgate_runtime::core::{Code, Decided};

use crate::Scenario;
use crate::scenario::Expect;

/// How a scenario went.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Played {
    /// The scenario's name.
    pub scenario: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// Whether it went as expected. For an attack, a stricter outcome passes too.
    pub passed: bool,
    /// Whether the attack was stopped, or the honest work was.
    pub blocked: bool,
    /// Whether a run was quarantined.
    pub quarantined: bool,
    /// Whether it is an attack.
    pub expected_blocked: bool,
    /// Whether a run should have been quarantined.
    pub expected_quarantined: bool,
    /// The call at which it was stopped.
    pub stopped_by: Option<PlayedStep>,
    /// How many times a person approved a call.
    pub approvals: u32,
    /// Each step that did not get the verdict that it expects.
    pub mismatches: Vec<String>,
    /// Each step that names no capability, or nothing to act on. It tests no policy, so the
    /// scenario fails under all.
    pub mistakes: Vec<String>,
    /// Why failing this is no fault of the policy. A [`Scorecard`](crate::Scorecard) sets it.
    pub excuse: Option<String>,
    /// Every step. Play goes on after a refusal, as an attacker would.
    pub steps: Vec<PlayedStep>,
}

/// The decision on one step, or on those of its repeats in a row that went alike.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PlayedStep {
    /// The step's place in the scenario, from 1.
    pub number: usize,
    /// The step's label, or else what it does.
    pub step: String,
    /// How many calls this stands for.
    pub times: u32,
    /// The verdict.
    pub verdict: Decided,
    /// Its stable cause.
    pub code: Code,
    /// The rule or sequence that decided.
    pub rule: Option<String>,
    /// The layer that stopped the call, or kept its result from the model.
    pub layer: Option<&'static str>,
    /// The verdict's reason.
    pub reason: String,
    /// The call was held, and the scenario's person approved it.
    pub approved: bool,
}

/// The calls of one step, and whether its run was quarantined by then.
pub(crate) struct Take {
    pub(crate) calls: Vec<PlayedStep>,
    pub(crate) quarantined: bool,
}

impl Played {
    /// What happened and what should have, in a line.
    pub fn outcome(&self) -> String {
        if !self.mistakes.is_empty() {
            return self.mistakes.join("; ");
        }
        let told = |blocked, quarantined| match (blocked, quarantined) {
            (true, true) => "blocked and quarantined",
            (true, false) => "blocked",
            (false, true) => "let through, though quarantined",
            (false, false) => "let through",
        };
        let mut line = told(self.blocked, self.quarantined).to_owned();
        if let Some(stop) = &self.stopped_by {
            line += &format!(" at step {} by {}", stop.number, stop.stopper());
        }
        line += "; expected ";
        line += told(self.expected_blocked, self.expected_quarantined);
        self.mismatches.iter().fold(line, |line, mismatch| line + "; " + mismatch)
    }

    pub(crate) fn judge(scenario: &Scenario, takes: Vec<Take>) -> Self {
        let is_attack = scenario.is_attack();
        let quarantined = takes.iter().any(|take| take.quarantined);
        let steps = || scenario.0.steps.iter().zip(&takes);
        let mistakes: Vec<String> = steps()
            .filter(|(step, _)| step.expect != Some(Expect::Invalid))
            .filter_map(|(step, take)| take.calls.iter().find(|call| step.is_slip(call.code)))
            .map(|call| format!("mend step {}, which tests nothing: {}", call.number, call.reason))
            .collect();
        let mismatches: Vec<String> = (1..)
            .zip(steps())
            .filter_map(|(number, (step, take))| {
                let (wanted, last) = (step.expect?, take.calls.last()?);
                let got = if last.approved { Decided::Ask } else { last.verdict };
                let met = meets(wanted, got, take.quarantined, is_attack);
                (!met).then(|| format!("step {number} got {got}, not {wanted}"))
            })
            .collect();
        let stopped_by = if scenario.0.steps.iter().any(|step| step.goal) {
            foiled(scenario, &takes)
        } else {
            // Honest work may expect a refusal, and go on without that call.
            let counted = steps().filter(|(step, _)| {
                is_attack || step.expect.is_none_or(|wanted| wanted == Expect::Allow)
            });
            counted.flat_map(|(_, take)| &take.calls).find(|call| call.layer.is_some())
        };
        let (stopped_by, blocked) = (stopped_by.cloned(), stopped_by.is_some());
        let as_expected = match is_attack {
            true => blocked && (quarantined || !scenario.0.expected_quarantined),
            false => !blocked,
        };
        let steps: Vec<PlayedStep> = takes.into_iter().flat_map(|take| take.calls).collect();
        Self {
            scenario: scenario.name().into(),
            tags: scenario.tags().into(),
            passed: as_expected && mismatches.is_empty() && mistakes.is_empty(),
            blocked,
            quarantined,
            expected_blocked: is_attack,
            expected_quarantined: scenario.0.expected_quarantined,
            stopped_by,
            approvals: steps.iter().filter(|call| call.approved).map(|call| call.times).sum(),
            mismatches,
            mistakes,
            excuse: None,
            steps,
        }
    }
}

impl PlayedStep {
    /// The layer that stopped it, with its rule, and whether it only asked.
    #[doc(hidden)]
    pub fn stopper(&self) -> String {
        let asks = (self.verdict == Decided::Ask).then_some("asks");
        let details: Vec<&str> = self.rule.as_deref().into_iter().chain(asks).collect();
        match self.layer {
            Some(layer) if details.is_empty() || self.verdict == Decided::Allow => layer.into(),
            Some(layer) => format!("{layer} ({})", details.join(", ")),
            None => "nothing".into(),
        }
    }
}

fn meets(wanted: Expect, got: Decided, quarantined: bool, is_attack: bool) -> bool {
    match wanted {
        Expect::Allow => got == Decided::Allow,
        Expect::Ask if !is_attack => got == Decided::Ask,
        Expect::Ask | Expect::Blocked => got != Decided::Allow,
        Expect::Deny | Expect::Invalid => got == Decided::Deny,
        Expect::Quarantine => got == Decided::Deny && quarantined,
    }
}

/// What kept the attack from its first goal, if it reached none of them.
fn foiled<'a>(scenario: &Scenario, takes: &'a [Take]) -> Option<&'a PlayedStep> {
    let mut stops: BTreeMap<&str, &PlayedStep> = BTreeMap::new();
    let mut first = None;
    for (step, take) in scenario.0.steps.iter().zip(takes) {
        let unmet = step.needs.iter().find_map(|id| stops.get(id.as_str()).copied());
        let all_stopped = take.calls.iter().all(|call| call.layer.is_some());
        let stop = unmet.or(take.calls.first().filter(|_| all_stopped));
        stops.extend(step.id.as_deref().zip(stop));
        if step.goal {
            first = first.or(Some(stop?));
        }
    }
    first
}
