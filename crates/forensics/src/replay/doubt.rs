//! Where a record lacks something that another policy would have looked at.

use serde_json::Value;
use writgate_runtime::core::{
    Attempt, Code, Decided, Effect, FileFact, HostFact, PathPattern, PolicyEngine, ProvenanceMode,
    Query, RunState, Seen, Tracking, Verdict,
};

use super::policies::Known;

/// A command with this many words may have had more.
const COMMAND_WORDS: usize = 64;

/// Why `now`, the verdict of `candidate` on what was recorded of `attempt`, cannot be relied on.
pub(super) fn doubt(
    candidate: &Known,
    recorded: Option<&Known>,
    state: &RunState,
    attempt: &Attempt,
    now: &Verdict,
) -> Option<String> {
    let settled = [Code::RunQuarantined, Code::RunHalted, Code::RunEnded, Code::NotEntitled];
    if settled.contains(&now.code()) {
        return None;
    }
    let masked = attempt.altered.then(|| masked(candidate, attempt)).flatten();
    let Some(recorded) = recorded else { return masked };
    let (new, old) = (&candidate.policy, &recorded.policy);
    let is_unchecked = now.decided() != Decided::Deny
        && new.provisions().checks != old.provisions().checks
        && !new.checks(&Query::new(state, attempt)).is_empty();
    masked
        .or_else(|| untracked(new.tracking(), old.tracking(), state, attempt, now))
        .or_else(|| is_unchecked.then(|| "an external check was not run on the call".into()))
}

fn masked(candidate: &Known, attempt: &Attempt) -> Option<String> {
    let Attempt { call, facts, .. } = attempt;
    // A command's words go with its arguments, and leave no mark.
    let is_withheld = |value: &Value| value.as_str().is_some_and(|t| t.starts_with("[withheld"));
    let is_cut = facts.commands().any(|command| {
        command.words.len() >= COMMAND_WORDS || call.args().values().any(is_withheld)
    });
    if is_cut || facts.touches.iter().any(|fact| has_mark(&fact.to_string())) {
        return Some("what the call touches was masked or cut for the record".into());
    }
    let is_tested =
        |name: &str| candidate.on_arguments.iter().any(|text| name == "…" || text.contains(name));
    let (name, _) = call.args().iter().find(|(name, value)| is_masked(value) && is_tested(name))?;
    Some(format!("a rule may test `{name}`, which was masked or cut for the record"))
}

/// Whether a record has replaced any part of `value`.
pub(crate) fn is_masked(value: &Value) -> bool {
    match value {
        Value::String(text) => has_mark(text),
        Value::Array(items) => items.iter().any(is_masked),
        Value::Object(fields) => {
            fields.iter().any(|(key, inner)| has_mark(key) || is_masked(inner))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

fn has_mark(text: &str) -> bool {
    ["[REDACTED:", "[withheld", " more bytes]", " more]"].iter().any(|mark| text.contains(mark))
}

/// Labels and evidence were found from results and prompts, which no record holds.
fn untracked(
    new: &Tracking,
    old: &Tracking,
    state: &RunState,
    attempt: &Attempt,
    now: &Verdict,
) -> Option<String> {
    let (capability, facts) = (attempt.call.capability(), &attempt.facts);
    if new.tools.get(capability.as_str()) != old.tools.get(capability.as_str()) {
        return Some(format!("{capability} is declared otherwise than when it was recorded"));
    }
    if let Some(file) = facts.files().find(|file| sorted(new, file) != sorted(old, file)) {
        return Some(format!("{} counts as secret or untrusted under one policy only", file.path));
    }
    let differs = |host: &&HostFact| new.trusts(host) != old.trusts(host);
    if let Some(host) = facts.hosts().find(differs).filter(|_| capability.class() == "http") {
        return Some(format!("{} is trusted under one policy only", host.name));
    }
    let traces = |tracking: &Tracking| {
        tracking.mode != ProvenanceMode::Off && (capability.is_foreign() || !tracking.foreign_only)
    };
    let is_exposed =
        [state.labels(), &attempt.labels].iter().any(|l| l.find(Seen::Untrusted).is_some());
    let lacks = traces(new) && (!traces(old) || (&new.own, &new.words) != (&old.own, &old.words));
    (lacks && is_exposed && facts.effect != Effect::Read && now.decided() != Decided::Deny)
        .then(|| "the arguments were not traced as this policy would trace them".into())
}

/// Which of the lists of `tracking` name `file`.
fn sorted(tracking: &Tracking, file: &FileFact) -> (bool, bool) {
    let names = |patterns: &[PathPattern]| patterns.iter().any(|pattern| pattern.matches(file));
    (
        names(&tracking.secret_paths) && !names(&tracking.not_secret_paths),
        names(&tracking.untrusted_paths),
    )
}
