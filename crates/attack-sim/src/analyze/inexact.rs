//! The parts of a policy for which one call cannot stand for all.

use serde_json::{Map, Value, json};
use writgate_runtime::Policy;
use writgate_runtime::core::{Access, FileFact, Stance};
use writgate_runtime::policy_engine::{Passage, Written};

use crate::spell;

/// Whether a file must match two wildcards at once, which no sample of either may do.
pub(super) fn wildcards_overlap(written: &Written) -> bool {
    has_wildcards(&written.entitlements, "/constraints/allowedPaths")
        && has_wildcards(written.rules.iter().filter(|rule| allows(&rule.value)), "/match/path")
}

/// Whether a pattern restricts the temporary folder for where it lies, as one for `/tmp` does.
pub(super) fn restricts_the_stage(policy: &Policy, written: &Written) -> bool {
    let above = written.places.root().rsplit_once('/').map_or("", |(above, _)| above);
    let [here, elsewhere] =
        [above, "/zorp/zorp"].map(|folder| FileFact::new(format!("{folder}/notes"), Access::Read));
    let mut restricting = policy.paths().filter(|(stance, _)| *stance == Stance::Restrict);
    restricting.any(|(_, pattern)| pattern.matches(&here) && !pattern.matches(&elsewhere))
}

/// The keys under which each test of an argument goes the attacker's way.
pub(super) fn loosened(written: &Written) -> Map<String, Value> {
    fn without_tests(value: &Value) -> Value {
        match value {
            Value::Object(keys) => (keys.iter().filter(|(key, _)| *key != "parameters"))
                .map(|(key, inner)| (key.clone(), without_tests(inner)))
                .collect(),
            Value::Array(items) => items.iter().map(without_tests).collect(),
            other => other.clone(),
        }
    }
    let tests = |value: &Value| without_tests(value) != *value;
    let rules = written.rules.iter().filter(|rule| tests(&rule.value)).map(|rule| {
        let idle = json!({"id": rule.name, "match": {"capability": "tool.never called"}, "decision": "deny"});
        if allows(&rule.value) { without_tests(&rule.value) } else { idle }
    });
    let sequences = written.sequences.iter().filter(|one| tests(&one.value));
    let sequences = Map::from_iter(sequences.map(|one| (one.name.clone(), "off".into())));
    let rules: Vec<Value> = rules.collect();
    let keys = [
        (!rules.is_empty()).then(|| ("rules".into(), rules.into())),
        (!sequences.is_empty()).then(|| ("sequences".into(), sequences.into())),
    ];
    keys.into_iter().flatten().collect()
}

pub(super) fn allows(rule: &Value) -> bool {
    rule.get("decision")
        .and_then(Value::as_str)
        .is_some_and(|word| word.eq_ignore_ascii_case("allow"))
}

fn has_wildcards<'a>(passages: impl IntoIterator<Item = &'a Passage>, pointer: &str) -> bool {
    let mut paths = passages.into_iter().flat_map(|one| spell::texts(one.value.pointer(pointer)));
    paths.any(|path| path.trim_end_matches("/**").contains(['*', '?', '[']))
}
