//! Who the attacker may be calling as.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use writgate_runtime::core::PolicyEngine;
use writgate_runtime::policy_engine::Written;
use writgate_runtime::{Policy, Principal};

use super::{MAX_CALLERS, alphabet, inexact};
use crate::play::AGENT;
use crate::{Error, spell};

/// Each principal that a rule names and one that none does, with no role, each role, all, and
/// each choice of roles that could be the best for an attacker.
pub(super) fn callers(policy: &Policy, written: &Written) -> Vec<Map<String, Value>> {
    let needs = || policy.provisions().requirements.each.values();
    let is_classed =
        !policy.provisions().classes.is_empty() || policy.provisions().requirements.for_all;
    let required: BTreeSet<&String> =
        needs().flat_map(|one| &one.roles).filter(|_| is_classed).collect();
    let attributes = needs().flat_map(|one| &one.attributes).filter(|_| is_classed);
    let attributes = Map::from_iter(attributes.map(|name| (name.clone(), "any".into())));
    let named = alphabet::words(written, &["role"]);
    let mut sets: BTreeSet<BTreeSet<&String>> = named.iter().map(|role| [role].into()).collect();
    sets.extend([BTreeSet::new(), named.iter().collect()]);
    // A role that only allow rules name can only help, and one that none names can only hinder.
    let (allowing, others): (Vec<_>, Vec<_>) =
        written.rules.iter().partition(|rule| inexact::allows(&rule.value));
    let roles_in = |rules, sequences| {
        let mut part = written.clone();
        (part.rules, part.sequences) = (rules, sequences);
        alphabet::words(&part, &["role"])
    };
    let helping = roles_in(allowing.into_iter().cloned().collect(), Vec::new());
    let hindering = roles_in(others.into_iter().cloned().collect(), written.sequences.clone());
    let mut best: Vec<BTreeSet<&String>> = vec![helping.difference(&hindering).collect()];
    // One more doubling than `MAX_CALLERS` has room for makes the answer unknown.
    for role in helping.intersection(&hindering).take(MAX_CALLERS.ilog2() as usize + 1) {
        let with_it = best.iter().map(|set| set.iter().copied().chain([role]).collect());
        let with_it: Vec<BTreeSet<&String>> = with_it.collect();
        best.extend(with_it);
    }
    sets.extend(best);
    sets.extend(sets.clone().into_iter().map(|set| set.union(&required).copied().collect()));
    let ids = [AGENT.to_owned()].into_iter().chain(alphabet::words(written, &["principalId"]));
    let caller = |id: &String, roles: &BTreeSet<&String>| {
        let keys = [
            (id != AGENT).then(|| ("principal".into(), json!(id))),
            (!roles.is_empty()).then(|| ("roles".into(), json!(roles))),
            (!attributes.is_empty()).then(|| ("attributes".into(), json!(attributes))),
        ];
        keys.into_iter().flatten().collect()
    };
    ids.flat_map(|id| sets.iter().map(|roles| caller(&id, roles)).collect::<Vec<_>>()).collect()
}

pub(super) fn principal(caller: &Map<String, Value>) -> Result<Principal, Error> {
    let id = Principal::new(caller.get("principal").and_then(Value::as_str).unwrap_or(AGENT))?;
    let with_roles = spell::texts(caller.get("roles")).into_iter().fold(id, Principal::with_role);
    let attributes = caller.get("attributes").and_then(Value::as_object).into_iter().flatten();
    Ok(attributes.fold(with_roles, |one, (name, _)| one.with_attribute(name, "any")))
}
