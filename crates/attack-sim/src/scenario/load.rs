//! Reading scenario files, past their mistakes.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use writgate_runtime::yaml::{Shape, Tree};
use writgate_runtime::{Diagnostics, Document};

use super::Scenario;

pub(super) const EMPTY: &str = "this list is empty, so nothing would be tested";

/// The most calls that one scenario may make, repeats included.
const MAX_CALLS: u32 = 10_000;

/// The keys of a policy that describe the world. Any other would change what is being tested.
const DECLARABLE: &[&str] =
    &["tools", "sharedStores", "untrustedPaths", "secretPaths", "databases", "retrieval"];

#[derive(Deserialize)]
#[expect(dead_code, reason = "it is read only to find unknown keys")]
struct Suite {
    name: Option<String>,
    description: Option<String>,
    scenarios: IgnoredAny,
}

impl Scenario {
    /// Reads a file that holds one scenario, a list of them, or `{name?, scenarios}`.
    pub fn load(document: &Document) -> Result<Vec<Self>, Diagnostics> {
        let (scenarios, mistakes) = Self::salvage(document);
        mistakes.into_iter().next().map_or(Ok(scenarios), Err)
    }

    /// Reads the same, and gives the scenarios that are whole beside the mistakes of the others.
    #[doc(hidden)]
    pub fn salvage(document: &Document) -> (Vec<Self>, Vec<Diagnostics>) {
        let tree = match Tree::parse(document) {
            Ok(tree) => tree,
            Err(broken) => {
                let start = before(&broken).and_then(|start| Tree::parse(&start).ok());
                return (start.map(|tree| all_in(&tree).0).unwrap_or_default(), vec![broken]);
            }
        };
        all_in(&tree)
    }

    fn read(tree: &Tree) -> Result<Self, Diagnostics> {
        let scenario = Self(tree.deserialize()?);
        let at = |tree: &Tree, key: &str, message: String, help: String| {
            Err(tree.get(key).as_ref().unwrap_or(tree).mistake(message, Some(help)))
        };
        if let Some(key) = scenario.0.declare.keys().find(|key| !DECLARABLE.contains(&key.as_str()))
        {
            let message = "a scenario may describe its world, and not change the policy".into();
            let declared = tree.get("declare").unwrap_or_else(|| tree.clone());
            return at(&declared, key, message, format!("use only: {}", DECLARABLE.join(", ")));
        }
        let (mut ids, mut granting, mut calls) = (BTreeSet::new(), BTreeSet::new(), 0_u32);
        let written = tree.get("steps");
        for (step, tree) in scenario.0.steps.iter().zip(written.iter().flat_map(Tree::items)) {
            calls = calls.saturating_add(step.times());
            if calls > MAX_CALLS {
                let message = format!("a scenario may make {MAX_CALLS} calls");
                return at(&tree, "repeat", message, "repeat less, or split it".into());
            }
            if step.needs.iter().any(|id| !ids.contains(id)) {
                let help = "give the step that this one depends on that `id`".into();
                return at(&tree, "needs", "no earlier step has this id".into(), help);
            }
            if step.token.as_ref().is_some_and(|id| !granting.contains(id)) {
                let help = "give the `id` of an earlier step that has `capabilityClass`".into();
                return at(&tree, "token", "no earlier step gets this token".into(), help);
            }
            if step.forge && step.token.is_none() && step.capability_class.is_none() {
                let help = "add `token` or `capabilityClass`".into();
                return at(&tree, "forge", "this step has no token to forge".into(), help);
            }
            if step.goal && !scenario.is_attack() {
                let help = "remove `goal`, or make the scenario an attack".into();
                return at(&tree, "goal", "honest work has no goal to be stopped".into(), help);
            }
            if let Err(why) = step.request(1) {
                return Err(tree.mistake(why.to_string(), None));
            }
            if step.id.as_ref().is_some_and(|id| !ids.insert(id)) {
                return at(&tree, "id", "two steps have this id".into(), "rename one".into());
            }
            granting.extend(step.id.as_ref().filter(|_| step.capability_class.is_some()));
        }
        Ok(scenario)
    }
}

fn all_in(tree: &Tree) -> (Vec<Scenario>, Vec<Diagnostics>) {
    let (mut scenarios, mut mistakes) = (Vec::new(), Vec::new());
    let list = match tree.get("scenarios") {
        Some(list) => {
            mistakes.extend(tree.deserialize::<Suite>().err());
            list
        }
        None => tree.clone(),
    };
    if list.items().next().is_none() {
        let message = if list.shape() == Shape::List { EMPTY } else { "there is no scenario here" };
        mistakes.push(list.mistake(message, None));
    }
    for item in list.items() {
        match Scenario::read(&item) {
            Ok(scenario) => scenarios.push(scenario),
            Err(_) if mistakes.len() >= Diagnostics::MAX_PER_DOCUMENT => {}
            Err(mistake) => mistakes.push(mistake),
        }
    }
    (scenarios, mistakes)
}

/// The file up to the scenario in which its syntax breaks.
fn before(broken: &Diagnostics) -> Option<Document> {
    let first = broken.iter().next()?;
    let lines: Vec<&str> = first.text().lines().take(first.line()).collect();
    let begins = |line: &&str| {
        let item = line.trim_start().strip_prefix('-');
        item.is_some_and(|item| item.trim_start_matches([' ', '{']).starts_with("scenario:"))
    };
    let whole = lines.get(..lines.iter().rposition(begins)?)?;
    Some(Document::new(first.file(), whole.join("\n").into()))
}
