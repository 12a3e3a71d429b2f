//! Keeps an extending policy from changing what an inherited hard rule reads.
//!
//! A rule on `effect: send` or on a `path` would be idle if a child could declare a tool to be a
//! plain read with no files.

use std::collections::BTreeMap;

use writgate_core::{Declaration, Seen, Source};

use super::{Draft, Reader};
use crate::matcher::{Clause, Flag, Names, Subject, Test};
use crate::spelling::quoted;
use crate::yaml::Node;

/// The hard rules and sequences of one file.
pub(super) struct Fixed {
    file: String,
    /// Each alternative of their matchers, with its rule's or sequence's id.
    clauses: Vec<(String, Clause)>,
    /// The tools that the file leaves to its children to declare all the same.
    declarable: Names,
}

impl Reader<'_> {
    /// Refuses each key of `policy` that an inherited hard rule rests on. `declared` are the
    /// inherited declarations, and `draft` holds the file's own.
    pub(super) fn keep_hard(
        &mut self,
        policy: &Node,
        declared: &BTreeMap<String, Declaration>,
        draft: &Draft,
    ) {
        for entry in policy.entries().iter().filter(|entry| !entry.value.is_null()) {
            let key = entry.name();
            let reads = |_: &Fixed, clause: &Clause| {
                clause.tests().any(|test| rests_on_key(test, key, &entry.value))
            };
            if let Some((file, id)) = first(&draft.fixed, reads) {
                let message = format!("`{key}` could weaken {id}, which is hard");
                self.error(&entry.key, message, format!("move this to {file}"));
            }
        }
        for entry in policy.get("tools").into_iter().flat_map(Node::entries) {
            let Some(tool) = self.tool_name(&entry.key) else { continue };
            let reads = |fixed: &Fixed, clause: &Clause| {
                !fixed.declarable.cover(&tool) && rests_on_tool(clause, &tool)
            };
            let is_changed = declared.get(&tool) != draft.tracking.tools.get(&tool);
            if let Some((file, id)) = first(&draft.fixed, reads).filter(|_| is_changed) {
                let message = format!("declaring {tool} could weaken {id}, which is hard");
                let help = format!("declare it in {file}, or list it in `declarableTools` there");
                self.error(&entry.key, message, help);
            }
        }
    }

    /// Notes what the file named `file` has made hard, for its children.
    pub(super) fn fix_hard(&mut self, file: &str, policy: &Node, draft: &mut Draft) {
        let listed = policy.get("declarableTools").filter(|node| !node.is_null());
        let patterns = listed.map(|node| self.list(node, Self::tool_pattern)).unwrap_or_default();
        let is_new = |id: &String| {
            draft.fixed.iter().flat_map(|fixed| &fixed.clauses).all(|(old, _)| old != id)
        };
        let rules = draft.rules.iter().filter(|(rule, _)| rule.hard).flat_map(|(rule, matcher)| {
            matcher.iter().map(|clause| (format!("the rule {}", quoted(&rule.id)), clause))
        });
        let sequences = draft.sequences.iter().filter(|one| one.hard).flat_map(|one| {
            one.clauses().map(|clause| (format!("the sequence {}", quoted(&one.id)), clause))
        });
        let own = rules.chain(sequences).filter(|(id, _)| is_new(id));
        let clauses: Vec<_> = own.map(|(id, clause)| (id, clause.clone())).collect();
        if !clauses.is_empty() {
            let declarable = Names::Capabilities(patterns.into_iter().flatten().collect());
            draft.fixed.push(Fixed { file: file.into(), clauses, declarable });
        } else if let Some(node) = listed {
            let help = "it belongs in the file whose hard rules it makes an exception to";
            self.warn(node, "this file has no hard rule, so the key does nothing", help);
        }
    }
}

/// The file and the id of the first clause that `reads` something.
fn first(all: &[Fixed], reads: impl Fn(&Fixed, &Clause) -> bool) -> Option<(&str, &str)> {
    all.iter().find_map(|fixed| {
        let (id, _) = fixed.clauses.iter().find(|(_, clause)| reads(fixed, clause))?;
        Some((fixed.file.as_str(), id.as_str()))
    })
}

/// Whether giving the top-level `key` this `value` could make `test` hold of fewer calls.
fn rests_on_key(test: &Test, key: &str, value: &Node) -> bool {
    match (key, test) {
        ("notSecretPaths", Test::Flag(Flag::Secret, true))
        | ("secretPaths", Test::Flag(Flag::Secret, false))
        | ("provenance", Test::Flag(Flag::Cleared, _)) => true,
        ("notSecretPaths", Test::Seen(kinds)) => kinds.iter().any(|kind| *kind != Seen::Untrusted),
        ("notSecretPaths", Test::Sources(sources)) => sources.contains(&Source::File),
        ("redaction" | "capabilities", Test::Seen(kinds)) => kinds.contains(&Seen::Secret),
        ("databases" | "trustedHosts", _) => test.is_on_input(),
        ("sharedStores", Test::Sources(sources)) => sources.contains(&Source::DerivedSensitive),
        ("entitlements", Test::Flag(Flag::NewUrl, _)) => {
            value.items().iter().any(|one| one.get("constraints").is_some_and(lists_hosts))
        }
        _ => false,
    }
}

fn lists_hosts(constraints: &Node) -> bool {
    constraints.get("allowedHosts").is_some()
}

/// Whether `clause` reads what a declaration of `tool` decides: the call's effect and facts, or
/// the labels of its result.
fn rests_on_tool(clause: &Clause, tool: &str) -> bool {
    let names = |name: &str| {
        clause.tests().all(|test| !matches!(test, Test::Names(names) if !names.cover(name)))
    };
    let on_facts = |test: &Test| {
        !matches!(test, Test::Names(_) | Test::Principal(_) | Test::Role(_) | Test::Argument(_))
    };
    clause.tests().any(Test::is_on_input)
        || match names(tool) {
            true => clause.tests().any(on_facts),
            false => Subject::EQUIVALENTS.iter().any(|name| names(name)),
        }
}
