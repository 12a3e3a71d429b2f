//! Reads policy files, going on past each mistake so that all of them are reported.

mod budgets;
mod checks;
mod classes;
mod entitlements;
mod hard;
mod lints;
mod matcher;
mod reader;
mod rules;
mod sequences;
mod settings;
mod sharing;
mod tools;

use writgate_core::internal::{Provisions, Variant};
use writgate_core::{Limits, Places, Tracking};

use self::reader::Reader;
use crate::chain::{Chain, Link};
use crate::entitlement::Entitlements;
use crate::matcher::Clause;
use crate::rules::Rule;
use crate::sequence::Sequence;
use crate::yaml::{Node, Tree};
use crate::{Diagnostic, Diagnostics};

const KEYS: &[&str] = &[
    "name",
    "version",
    "description",
    "extends",
    "entitlements",
    "rules",
    "sequences",
    "quarantine",
    "provenance",
    "tools",
    "declarableTools",
    "untrustedPaths",
    "trustedHosts",
    "secretPaths",
    "notSecretPaths",
    "secretMemory",
    "grants",
    "approvals",
    "credentials",
    "http",
    "shell",
    "databases",
    "retrieval",
    "memory",
    "firewall",
    "redaction",
    "sinks",
    "capabilities",
    "requirements",
    "budgets",
    "variant",
    "checks",
    "sharedStores",
    "mode",
];

/// The keys that drivers read for themselves.
const SECTIONS: &[&str] = &[
    "credentials",
    "http",
    "shell",
    "databases",
    "retrieval",
    "memory",
    "firewall",
    "redaction",
    "sinks",
    "capabilities",
];

/// A policy as far as it has been read. Each file is laid over its parent.
#[derive(Default)]
pub(crate) struct Draft {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) entitlements: Entitlements,
    /// A child's rules stand before its parent's.
    pub(crate) rules: Vec<(Rule, Vec<Clause>)>,
    pub(crate) sequences: Vec<Sequence>,
    pub(crate) limits: Limits,
    pub(crate) provisions: Provisions,
    /// The calls that each of the provisions' checks is asked about.
    pub(crate) checked: Vec<Vec<Clause>>,
    pub(crate) tracking: Tracking,
    /// A parent's stand before its child's.
    pub(crate) sections: Vec<(&'static str, Tree)>,
    /// What the files so far have made hard.
    fixed: Vec<hard::Fixed>,
}

/// Reads every file of `chain`, and returns the policy with its warnings.
pub(crate) fn chain(
    chain: Chain,
    places: &Places,
) -> Result<(Draft, Vec<Diagnostic>), Diagnostics> {
    let mut draft = Draft::default();
    let (mut errors, mut warnings) = (chain.broken, Vec::new());
    let last = chain.links.len().saturating_sub(1);
    for (depth, Link { tree, built_in, mistakes }) in chain.links.into_iter().rev().enumerate() {
        let mut reader = Reader { places, built_in, errors: mistakes, warnings: Vec::new() };
        draft.name = tree.source.name.to_string();
        let declared = (!draft.fixed.is_empty()).then(|| draft.tracking.tools.clone());
        reader.policy(&tree.node, &mut draft);
        if let Some(declared) = declared {
            reader.keep_hard(&tree.node, &declared, &draft);
        }
        reader.fix_hard(&tree.source.name, &tree.node, &mut draft);
        let section =
            |key: &&'static str| Some((*key, tree.get(key).filter(|t| !t.node.is_null())?));
        draft.sections.extend(SECTIONS.iter().filter_map(section));
        if depth == last && draft.rules.is_empty() && tree.get("extends").is_none() {
            let help = "add `rules`, or start from a preset with `extends: safe`";
            reader.warn(&tree.node, "there are no rules, so every call is denied", help);
        }
        errors.extend(tree.source.locate(reader.errors));
        warnings.extend(tree.source.locate(reader.warnings));
    }
    Diagnostics::check(errors).map(|()| (draft, warnings))
}

impl Reader<'_> {
    fn policy(&mut self, node: &Node, draft: &mut Draft) {
        let Some(map) = self.map(node, "a policy", KEYS) else { return };
        let given = |key| map.get(key).filter(|node| !node.is_null());
        let name = given("name").and_then(|node| self.prose(node));
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            draft.name = name;
        }
        draft.version = given("version").and_then(|node| self.prose(node));
        draft.description = given("description").and_then(|node| self.prose(node));
        if let Some(node) = map.get("entitlements") {
            draft.entitlements.closed |= map.get("extends").is_none();
            self.entitlements(node, &mut draft.entitlements);
        }
        if let Some(node) = given("rules") {
            self.rules(node, &mut draft.rules);
        }
        if let Some(node) = given("sequences") {
            self.sequences(node, &mut draft.sequences);
        }
        if let Some(node) = given("tools") {
            self.tools(node, &mut draft.tracking.tools);
        }
        let provisions = &mut draft.provisions;
        if let Some(node) = given("capabilities") {
            self.classes(node, &mut provisions.classes);
        }
        if let Some(node) = given("requirements") {
            self.requirements(node, &mut provisions.requirements);
        }
        if let Some(node) = given("budgets") {
            self.budgets(node, &mut provisions.budgets);
        }
        if let Some(node) = given("checks") {
            self.checks(node, &mut provisions.checks, &mut draft.checked);
        }
        if let Some(node) = given("sharedStores") {
            self.sharing(node, &mut provisions.sharing);
        }
        if let Some(node) = given("variant") {
            provisions.variant = self.choice(node, "variant", Variant::ALL);
        }
        if let Some(node) = given("mode") {
            let modes = [("enforce", false), ("observe", true)];
            provisions.observe = self.word(node, "mode", &modes).unwrap_or_default();
            if provisions.observe {
                let help = "use `mode: enforce` once the policy is ready";
                self.warn(node, "in observe mode only hard rules are enforced", help);
            }
        }
        if let Some(node) = given("capabilities") {
            self.unrequired(node, &provisions.requirements);
        }
        self.limits(map, &mut draft.limits);
        self.tracking(map, &mut draft.tracking);
        draft.limits.provenance = draft.tracking.mode;
    }
}
