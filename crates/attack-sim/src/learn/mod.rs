//! A least-privilege policy, drafted from what recorded runs did.

mod needs;
mod records;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::Serialize;
use serde_json::{Map, Value};
use writgate_runtime::PolicyChoice;
use writgate_runtime::core::{self, Counter, Decided, Digest, Ledger, PrincipalId, RunId, Status};
use writgate_runtime::policy_engine::Written;

use self::needs::Needs;
use self::records::{Observer, PAGE, each_call, each_record, enforced};
use crate::{Error, spell};

/// The keys of the observed policy that say what things are, and so shaped the recorded facts.
const KEPT: &[&str] = &[
    "tools",
    "databases",
    "retrieval",
    "untrustedPaths",
    "trustedHosts",
    "secretPaths",
    "notSecretPaths",
];

/// Which runs to learn from.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Lesson {
    /// The name of the draft.
    pub name: Option<String>,
    /// Only these runs. With none, those that were observed, or all if none was.
    pub runs: Vec<RunId>,
    /// Only the runs of this principal.
    pub principal: Option<PrincipalId>,
}

/// A drafted policy, and what it rests on.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Draft {
    /// The policy file.
    pub policy: String,
    /// The runs that it was learnt from.
    pub runs: Vec<RunId>,
    /// Whether those were made in observe mode.
    pub observed: bool,
    /// The runs that were left out.
    pub left_out: Vec<LeftOut>,
    /// How many calls those runs had carried out.
    pub calls: u64,
    /// How many of them the draft allows, by the kernel's own `step`.
    pub allowed: u64,
    /// How many it puts to a person. It denies the rest.
    pub held: u64,
}

/// A run that nothing was learnt from.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LeftOut {
    /// The run.
    pub run_id: RunId,
    /// Why, such as that it was quarantined.
    pub reason: String,
}

/// What one pass over a run found.
#[derive(Default)]
struct Survey {
    observed: bool,
    calls: bool,
    unfit: Option<String>,
    principal: Option<PrincipalId>,
    policy: Option<Digest>,
}

impl Lesson {
    /// Reads `ledger` and drafts a policy.
    pub async fn learn(&self, ledger: &dyn Ledger) -> Result<Draft, Error> {
        let mut surveys = Vec::new();
        for run in self.candidates(ledger).await? {
            let survey = Survey::of(ledger, run).await?;
            let is_theirs = self.principal.is_none() || self.principal == survey.principal;
            surveys.extend(
                (is_theirs && (survey.calls || survey.unfit.is_some())).then_some((run, survey)),
            );
        }
        let observed = surveys.iter().any(|(_, survey)| survey.observed);
        surveys.retain(|(_, survey)| survey.observed || !observed || !self.runs.is_empty());

        let (mut runs, mut left_out) = (Vec::new(), Vec::new());
        let mut observers: BTreeMap<Digest, Observer> = BTreeMap::new();
        let mut needs = Needs::default();
        for (run, Survey { unfit, policy, .. }) in surveys {
            let (None, Some(digest)) = (&unfit, policy) else {
                let reason = unfit.unwrap_or_else(|| "its policy is not recorded".into());
                left_out.push(LeftOut { run_id: run, reason });
                continue;
            };
            let observer = match observers.entry(digest) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Observer::of(ledger, digest).await?),
            };
            if let Some(reason) = observer.would_quarantine(ledger, run).await? {
                left_out.push(LeftOut { run_id: run, reason });
                continue;
            }
            let places = &observer.written.places;
            each_call(ledger, run, |_, attempt, approved| needs.add(attempt, approved, places))
                .await?;
            runs.push((run, digest));
        }
        let Some(latest) = runs.first().and_then(|(_, digest)| observers.get(digest)) else {
            return Err(Error::NothingToLearn { left_out });
        };

        let text = self.text(&needs, &latest.written, runs.len());
        let (mut calls, mut allowed, mut held) = (0, 0, 0);
        for (digest, observer) in &observers {
            let draft = PolicyChoice::Text(text.clone()).load(&observer.written.places)?.policy;
            for (run, _) in runs.iter().filter(|(_, own)| own == digest) {
                each_call(ledger, *run, |(state, at), attempt, _| {
                    let decision = enforced(&draft, state, at, attempt).decision;
                    let approved = decision.terms().is_some_and(|terms| terms.approved);
                    calls += 1;
                    allowed += u64::from(decision.decided() == Decided::Allow && !approved);
                    held += u64::from(decision.decided() == Decided::Ask || approved);
                })
                .await?;
            }
        }
        let runs = runs.into_iter().map(|(run, _)| run).collect();
        Ok(Draft { policy: text, runs, observed, left_out, calls, allowed, held })
    }

    async fn candidates(&self, ledger: &dyn Ledger) -> Result<Vec<RunId>, Error> {
        let mut all = self.runs.clone();
        while self.runs.is_empty() {
            let page = ledger.runs(all.last().copied(), PAGE).await?;
            if page.is_empty() {
                break;
            }
            all.extend(page);
        }
        all.retain(|run| *run != RunId::KERNEL);
        Ok(all)
    }

    fn text(&self, needs: &Needs, observed: &Written, runs: usize) -> String {
        let name = spell::word(self.name.as_deref().unwrap_or("learned"));
        let mut text = format!(
            "# Drafted from what {runs} recorded run{} did. Read it before you use it: if an agent was\n\
             # hijacked without being quarantined, what the attacker did is allowed here too.\n\
             # The built-in sequences are on, and all that is not listed is denied.\n\
             name: {name}\nversion: \"1\"\n",
            if runs == 1 { "" } else { "s" }
        );
        let mut kept = Map::new();
        for key in KEPT {
            // The first is that of the base, which the draft has too.
            let from_base = usize::from(key.ends_with("Paths"));
            for value in observed.values(key).into_iter().skip(from_base) {
                match (kept.get_mut(*key), value) {
                    (Some(Value::Object(all)), Value::Object(more)) => all.extend(more),
                    (Some(all), more) => {
                        *all = [Some(&*all), Some(&more)].map(spell::texts).concat().into()
                    }
                    (None, value) => drop(kept.insert((*key).into(), value)),
                }
            }
        }
        kept.extend(provenance(observed).map(|value| ("provenance".into(), value)));
        for keys in needs.keys().into_iter().chain([kept]).filter(|keys| !keys.is_empty()) {
            text += &format!("\n{}", spell::yaml(&keys));
        }
        text
    }
}

/// The tracing that the runs were observed under, if it was on.
fn provenance(observed: &Written) -> Option<Value> {
    let joined = |old: Option<&Value>, new: &Value| [old, Some(new)].map(spell::texts).concat();
    let mut all = Map::new();
    for value in observed.values("provenance") {
        match value {
            Value::Object(mut keys) => {
                if let Some(own) = keys.get_mut("self") {
                    *own = joined(all.get("self"), own).into();
                }
                if let (Some(Value::Object(words)), Some(Value::Object(old))) =
                    (keys.get_mut("words"), all.get("words"))
                {
                    for (scope, old) in old {
                        let both = words.get(scope).map(|new| joined(Some(old), new).into());
                        words.insert(scope.clone(), both.unwrap_or_else(|| old.clone()));
                    }
                }
                all.extend(keys);
            }
            mode => drop(all.insert("mode".into(), mode)),
        }
    }
    let mode = all.get("mode")?.as_str()?.to_lowercase();
    matches!(mode.as_str(), "strict" | "balanced").then(|| all.into())
}

impl Survey {
    async fn of(ledger: &dyn Ledger, run: RunId) -> Result<Self, Error> {
        let mut survey = Self::default();
        let read = each_record(ledger, run, |_, _, record| {
            survey.observed |= record.event.attempt().is_some_and(|attempt| attempt.observe);
        });
        match read.await {
            Ok(state) => {
                survey.calls = state.count(Counter::Allowed) > 0;
                (survey.principal, survey.policy) =
                    (Some(state.principal().id().clone()), state.policy());
                let stop = state.stops().iter().find(|stop| stop.status != Status::Ended);
                survey.unfit = stop.map(|stop| format!("it was {}", stop.status));
            }
            Err(damage @ core::Error::Unreadable { .. }) => survey.unfit = Some(damage.to_string()),
            Err(other) => return Err(other.into()),
        }
        Ok(survey)
    }
}
