//! The smallest change that allows a call. Each candidate is tried on the kernel, and none is
//! offered that the kernel has not been seen to accept.

use serde::Serialize;
use serde_json::{Map, Value, json};
use writgate_runtime::PolicyChoice;
use writgate_runtime::core::internal::Check;
use writgate_runtime::core::{
    Access, Attempt, Code, Decided, Fact, PathPattern, Places, Stance, Verdict,
};
use writgate_runtime::policy_engine::Written;

use super::{Inquiry, Trial};
use crate::{Error, spell};

/// Each round answers one objection.
const MAX_ROUNDS: usize = 12;
/// The priority of a rule that gives none.
const USUAL_PRIORITY: u64 = 100;

/// A change to a policy that allows a call.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// Each part of it, in words.
    pub changes: Vec<String>,
    /// The keys to put in a file that extends the policy.
    pub patch: Map<String, Value>,
    /// The same keys as YAML.
    pub yaml: String,
}

#[derive(Debug, Clone, PartialEq)]
enum Edit {
    /// An entitlement beside those of its class.
    Entitle(String, Value),
    /// The removal of one of the `deniedPaths`.
    Undeny(String),
    /// An allow rule with this matcher.
    Allow(Value, u64),
    Silence(String),
    Vouch(String),
}

/// The fix, or else what stands in its way.
pub(super) async fn find(
    inquiry: &Inquiry,
    policy: &PolicyChoice,
    written: &Written,
    first: &Trial,
) -> Result<Result<Fix, String>, Error> {
    let allows = async |edits: &[Edit]| {
        let trial = inquiry.trial_with(policy, &patch(edits, written)).await?;
        Ok::<_, Error>(trial.is_ok_and(|trial| trial.verdict.decided() == Decided::Allow))
    };
    let (mut edits, mut verdict) = (Vec::new(), first.verdict.clone());
    for _ in 0..MAX_ROUNDS {
        let before = edits.len();
        for edit in answers(&verdict, &first.attempt, written) {
            edits.extend((!edits.contains(&edit)).then_some(edit));
        }
        if edits.len() == before {
            break;
        }
        match inquiry.trial_with(policy, &patch(&edits, written)).await? {
            Ok(trial) => verdict = trial.verdict,
            Err(mistake) => return Ok(Err(format!("{}; {mistake}", verdict.reason()))),
        }
    }
    if verdict.decided() != Decided::Allow {
        return Ok(Err(verdict.reason()));
    }
    // An answer to one objection names every fact that could have caused it.
    for at in (0..edits.len()).rev() {
        let mut fewer = edits.clone();
        fewer.remove(at);
        if allows(&fewer).await? {
            edits = fewer;
        }
    }
    let patch = patch(&edits, written);
    let changes = edits.iter().map(Edit::describe).collect();
    Ok(Ok(Fix { changes, yaml: spell::yaml(&patch), patch }))
}

fn answers(verdict: &Verdict, attempt: &Attempt, written: &Written) -> Vec<Edit> {
    let objections = match verdict {
        Verdict::Allow(_) => Vec::new(),
        Verdict::Ask(asked) => asked.concerns.iter().map(|c| (c.code, c.rule.clone())).collect(),
        Verdict::Deny(denial) => vec![(denial.code, denial.rule.clone())],
    };
    let answer = |(code, rule): (Code, Option<String>)| match code {
        Code::NotEntitled
        | Code::PathNotAllowed
        | Code::HostNotAllowed
        | Code::NonPublicAddress
        | Code::CommandNotAllowed
        | Code::DatabaseNotAllowed => entitlements(attempt, written),
        Code::DeniedByRule | Code::NoMatchingRule | Code::ApprovalRequired => {
            let rival = rule.and_then(|id| written.rule(&id));
            let ahead = rival.map(|rule| rule.value.get("priority").and_then(Value::as_u64));
            let ahead = ahead.map(|own| own.unwrap_or(USUAL_PRIORITY).saturating_sub(1));
            let priority = ahead.unwrap_or(USUAL_PRIORITY).min(USUAL_PRIORITY);
            matchers(attempt, &written.places)
                .into_iter()
                .map(|m| Edit::Allow(m, priority))
                .collect()
        }
        Code::Sequence => rule.into_iter().map(Edit::Silence).collect(),
        Code::Provenance => {
            let trace = attempt.evidence.iter().filter_map(|evidence| evidence.trace.as_ref());
            let chosen = trace.flat_map(|t| &t.findings).filter(|f| f.check == Check::Authority);
            chosen.filter_map(|finding| finding.value.clone()).map(Edit::Vouch).collect()
        }
        _ => Vec::new(),
    };
    objections.into_iter().flat_map(answer).collect()
}

/// An entitlement for the call's own class, and one for each thing that it touches.
fn entitlements(attempt: &Attempt, written: &Written) -> Vec<Edit> {
    let own = attempt.call.capability();
    let (mut edits, mut bounded) = (Vec::new(), Map::new());
    for fact in &attempt.facts.touches {
        let Some((class, action, bounds)) = spell::entitlement(fact, &written.places) else {
            continue;
        };
        if class == own.class() {
            for (key, values) in bounds {
                let all = bounded.entry(key).or_insert_with(|| json!([])).as_array_mut();
                all.into_iter()
                    .for_each(|all| all.extend(values.as_array().into_iter().flatten().cloned()));
            }
        } else {
            let value = json!({"toolClass": class, "actions": [action], "constraints": bounds});
            edits.push(Edit::Entitle(class.into(), value));
        }
    }
    let mut value = json!({"toolClass": own.class(), "actions": [own.action()]});
    if let Some(keys) = value.as_object_mut().filter(|_| !bounded.is_empty()) {
        keys.insert("constraints".into(), bounded.into());
    }
    edits.push(Edit::Entitle(own.class().into(), value));
    let denied = written
        .entitlements
        .iter()
        .flat_map(|one| spell::texts(one.value.pointer("/constraints/deniedPaths")));
    let hits = |text: &String| {
        let pattern = PathPattern::parse(text, &written.places, Stance::Restrict);
        pattern.is_ok_and(|pattern| attempt.facts.files().any(|file| pattern.matches(file)))
    };
    edits.extend(denied.filter(hits).map(Edit::Undeny));
    edits
}

/// A matcher for each thing that the call touches, or else for the call by its name.
fn matchers(attempt: &Attempt, places: &Places) -> Vec<Value> {
    let name = attempt.call.capability().as_str();
    let of = |fact: &Fact| match fact {
        Fact::File(file) => {
            let path = spell::path(file, places)?;
            let access = if file.access == Access::Read { "read" } else { "write" };
            Some(match attempt.call.capability().class() {
                "file" => json!({"capability": name, "path": path}),
                _ => json!({"capability": name, "path": path, "access": access}),
            })
        }
        Fact::Host(host) => Some(json!({"capability": name, "host": spell::host(host)?})),
        Fact::Command(one) => Some(json!({"capability": name, "command": spell::command(one, 8)?})),
        _ => Some(json!({"capability": name})),
    };
    match attempt.facts.touches.as_slice() {
        [] => vec![json!({"capability": name})],
        facts => facts.iter().filter_map(of).collect(),
    }
}

fn patch(edits: &[Edit], written: &Written) -> Map<String, Value> {
    let (mut classes, mut added, mut undenied) = (Vec::new(), Vec::new(), Vec::new());
    let (mut rules, mut sequences, mut own) = (Vec::new(), Map::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::Entitle(class, value) => {
                classes.push(class.as_str());
                added.push(value.clone());
            }
            Edit::Undeny(pattern) => {
                classes.push("file");
                undenied.push(pattern);
            }
            Edit::Allow(matcher, priority) => {
                let stem = matcher.get("capability").and_then(Value::as_str).unwrap_or("call");
                let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
                let taken = |id: &String| {
                    written.rule(id).is_some()
                        || rules.iter().any(|r: &Value| r.get("id") == Some(&json!(id)))
                };
                let numbered = (2..).map(|number| format!("allow-{stem}-{number}"));
                let id =
                    [format!("allow-{stem}")].into_iter().chain(numbered).find(|id| !taken(id));
                rules.push(
                    json!({"id": id, "priority": priority, "match": matcher, "decision": "allow"}),
                );
            }
            Edit::Silence(id) => drop(sequences.insert(id.clone(), "off".into())),
            Edit::Vouch(value) => own.push(value),
        }
    }
    classes.sort_unstable();
    classes.dedup();
    let mut all: Vec<Value> = classes.iter().flat_map(|class| inherited(class, written)).collect();
    for denied in all.iter_mut().filter_map(|one| one.pointer_mut("/constraints/deniedPaths")) {
        *denied =
            spell::texts(Some(denied)).into_iter().filter(|p| !undenied.contains(&p)).collect();
    }
    all.extend(added);
    let keys = [
        (!all.is_empty()).then(|| ("entitlements", all.into())),
        (!rules.is_empty()).then(|| ("rules", rules.into())),
        (!sequences.is_empty()).then(|| ("sequences", sequences.into())),
        (!own.is_empty()).then(|| ("provenance", json!({"self": own}))),
    ];
    keys.into_iter().flatten().map(|(key, value)| (key.into(), value)).collect()
}

/// What `class` is entitled to now. A child replaces a whole class, so it must say this again.
fn inherited(class: &str, written: &Written) -> Vec<Value> {
    let listed = written.entitlements.iter().filter(|one| one.name == class);
    let listed: Vec<Value> = listed.map(|one| one.value.clone()).collect();
    match class {
        _ if written.closed || !listed.is_empty() => listed,
        "file" => vec![json!({"toolClass": class, "constraints": {"allowedPaths": ["./**"]}})],
        _ => vec![json!({"toolClass": class})],
    }
}

impl Edit {
    fn describe(&self) -> String {
        match self {
            Self::Entitle(class, _) => {
                format!("add an entitlement of the class {class} for just this")
            }
            Self::Undeny(pattern) => format!("take {pattern} out of deniedPaths"),
            Self::Allow(matcher, _) => format!("add a rule that allows {}", spell::flow(matcher)),
            Self::Silence(id) => {
                format!("turn off the sequence {id}, which then guards no other call either")
            }
            Self::Vouch(value) => {
                format!("list {value} as the user's own, unless the prompt can name it instead")
            }
        }
    }
}
