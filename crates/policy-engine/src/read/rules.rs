use std::collections::{BTreeMap, BTreeSet};

use writgate_core::{Decided, Stance};

use super::Reader;
use super::matcher::Place;
use crate::matcher::Clause;
use crate::rules::Rule;
use crate::spelling::quoted;
use crate::yaml::Node;

const KEYS: &[&str] = &[
    "id",
    "name",
    "description",
    "tags",
    "priority",
    "match",
    "decision",
    "reason",
    "approvalCovers",
    "hard",
];
/// Ahead of every preset's rules, so that a child's own rule wins.
const DEFAULT_PRIORITY: u32 = 100;

pub(super) const DECISIONS: &[(&str, Decided)] = &[
    ("allow", Decided::Allow),
    ("deny", Decided::Deny),
    ("require-approval", Decided::Ask),
    ("ask", Decided::Ask),
];

impl Reader<'_> {
    /// Puts the file's rules ahead of the inherited ones, in place of those with the same ids.
    pub(super) fn rules(&mut self, node: &Node, inherited: &mut Vec<(Rule, Vec<Clause>)>) {
        let mut lines = BTreeMap::new();
        let hard = inherited.iter().filter(|(rule, _)| rule.hard).map(|(rule, _)| rule.id.as_str());
        let hard: BTreeSet<&str> = hard.collect();
        let mut own = self.list(node, |reader, item| {
            let map = reader.map(item, "a rule", KEYS)?;
            let id = reader.required(map, "id", "give each rule an id, which verdicts name");
            let id = id.and_then(|node| Some((node, reader.name(node)?)));
            if let Some((node, id)) = id
                && let Some(line) = lines.insert(id, node.span.line)
            {
                let help = format!("it is also on line {line}: give each rule its own");
                reader.error(node, format!("duplicate rule id {}", quoted(id)), help);
            }
            if let Some((node, id)) = id.filter(|(_, id)| hard.contains(id)) {
                let help = "give this rule another id; it can only add to the hard one";
                reader.error(
                    node,
                    format!("the inherited rule {} is hard, and cannot be replaced", quoted(id)),
                    help,
                );
            }
            reader.rule(map, id.map_or("", |(_, id)| id))
        });
        inherited.retain(|(rule, _)| !lines.contains_key(rule.id.as_str()));
        own.append(inherited);
        *inherited = own;
    }

    fn rule(&mut self, map: &Node, id: &str) -> Option<(Rule, Vec<Clause>)> {
        let mut prose = |key| map.get(key).filter(|n| !n.is_null()).and_then(|n| self.prose(n));
        let [reason, ..] = ["reason", "name", "description"].map(&mut prose);
        let reason = reason.filter(|reason| !reason.is_empty());
        for tag in map.get("tags").into_iter().flat_map(Node::items) {
            self.prose(tag);
        }
        let priority = map.get("priority").and_then(|node| self.number(node, 0..=999));
        let decision = self.required(map, "decision", "add allow, deny or require-approval");
        let quarantines = decision
            .and_then(Node::scalar)
            .is_some_and(|word| word.trim().eq_ignore_ascii_case("quarantine"));
        let words = [DECISIONS, &[("quarantine", Decided::Deny)]].concat();
        let decision = decision.and_then(|node| self.word(node, "decision", &words));
        let hard = map.get("hard").filter(|node| self.truth(node) == Some(true));
        if let Some(node) = hard.filter(|_| decision == Some(Decided::Allow)) {
            self.error(
                node,
                "an allow rule cannot be hard",
                "remove `hard`: any rule may narrow it",
            );
        }
        let stance =
            if decision == Some(Decided::Allow) { Stance::Permit } else { Stance::Restrict };
        let matcher = self.required(map, "match", "write `match: {}` for a rule on every call");
        let matcher = matcher.map(|node| self.matcher(node, stance, Place::Rule));
        let covers = map.get("approvalCovers").and_then(|node| {
            if decision.is_some_and(|decision| decision != Decided::Ask) {
                self.error(node, "this rule asks nobody", "remove `approvalCovers`");
            }
            self.word(node, "extent", &[("call", false), ("rule", true)])
        });
        let rule = Rule {
            id: id.into(),
            priority: priority.unwrap_or(DEFAULT_PRIORITY),
            decision: decision?,
            reason,
            approved_as_a_whole: covers.unwrap_or(false),
            hard: hard.is_some(),
            quarantines,
        };
        Some((rule, matcher?))
    }
}
