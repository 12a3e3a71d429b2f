//! What a policy tells the stages outside its engine.

use std::time::Duration;

use writgate_core::{Effect, HostPattern, Limits, ProvenanceMode, Scope, Stance, Tracking};

use super::Reader;
use crate::spelling::{nearest, quoted};
use crate::yaml::Node;

const MAX_DENIALS: u32 = 10_000;
const MAX_HOURS: u32 = 365 * 24;
const MAX_SECONDS: u32 = MAX_HOURS * 60 * 60;

impl Reader<'_> {
    pub(super) fn limits(&mut self, policy: &Node, limits: &mut Limits) {
        if let Some(node) = policy.get("quarantine") {
            let denials = self.or_off(node, "`quarantine`", "afterDenials", MAX_DENIALS);
            limits.denials_to_quarantine = denials.unwrap_or(limits.denials_to_quarantine);
        }
        if let Some(node) = policy.get("secretMemory")
            && let Some(hours) = self.or_off(node, "`secretMemory`", "hours", MAX_HOURS)
        {
            limits.secret_memory = hours.map(|hours| Duration::from_hours(hours.into()));
        }
        if let Some(node) = policy.get("grants") {
            self.map(node, "`grants`", &["maxCalls", "ttlSeconds"]);
            let calls = node.get("maxCalls").and_then(|node| self.number(node, 1..=u32::MAX));
            limits.grant_calls = calls.unwrap_or(limits.grant_calls);
            limits.grant_life = self.life(node).unwrap_or(limits.grant_life);
        }
        if let Some(node) = policy.get("approvals") {
            self.map(node, "`approvals`", &["ttlSeconds"]);
            limits.approval_life = self.life(node).unwrap_or(limits.approval_life);
        }
    }

    /// Reads `{key: N}`, `{key: off}` or `off`.
    fn or_off(&mut self, node: &Node, what: &str, key: &str, most: u32) -> Option<Option<u32>> {
        let is_off = |node: &Node| node.truth() == Some(false);
        let value = if is_off(node) { node } else { self.map(node, what, &[key])?.get(key)? };
        if is_off(value) { Some(None) } else { self.number(value, 1..=most).map(Some) }
    }

    fn life(&mut self, map: &Node) -> Option<Duration> {
        let seconds = self.number(map.get("ttlSeconds")?, 1..=MAX_SECONDS)?;
        Some(Duration::from_secs(seconds.into()))
    }

    pub(super) fn tracking(&mut self, policy: &Node, tracking: &mut Tracking) {
        for (key, paths) in [
            ("untrustedPaths", &mut tracking.untrusted_paths),
            ("secretPaths", &mut tracking.secret_paths),
            ("notSecretPaths", &mut tracking.not_secret_paths),
        ] {
            if let Some(node) = policy.get(key).filter(|node| !node.is_null()) {
                paths.extend(self.paths(node, Stance::Restrict));
            }
        }
        if let Some(node) = policy.get("trustedHosts").filter(|node| !node.is_null()) {
            tracking.trusted_hosts.extend(self.list(node, Self::trusted_host));
        }
        if let Some(node) = policy.get("provenance") {
            self.provenance(node, tracking);
        }
    }

    fn trusted_host(&mut self, node: &Node) -> Option<HostPattern> {
        let pattern = self.host(node, Stance::Permit)?;
        if pattern.domain().is_none() {
            self.error(node, "this would trust the whole web", "list each host by name");
            return None;
        }
        Some(pattern)
    }

    fn provenance(&mut self, node: &Node, tracking: &mut Tracking) {
        let mode = match node.scalar() {
            Some(_) => Some(node),
            None => (self.map(node, "`provenance`", &["mode", "self", "appliesTo", "words"]))
                .and_then(|map| map.get("mode")),
        };
        match mode {
            Some(mode) if mode.truth() == Some(false) => tracking.mode = ProvenanceMode::Off,
            Some(mode) => {
                tracking.mode = self.choice(mode, "mode", ProvenanceMode::ALL).unwrap_or_default();
            }
            None if tracking.mode == ProvenanceMode::Off => {
                self.warn(
                    node,
                    "provenance is still off",
                    "add `mode: strict` or `mode: balanced`",
                );
            }
            None => {}
        }
        if let Some(node) = node.get("appliesTo") {
            let words = [("all", false), ("tools", true)];
            tracking.foreign_only = self.word(node, "extent", &words).unwrap_or_default();
        }
        if let Some(node) = node.get("self") {
            tracking.own.extend(self.words(node));
        }
        let Some(words) = node.get("words") else { return };
        for entry in self.named(words, "words: {send: [ping]}") {
            let words = self.words(&entry.value);
            if let Some(scope) = self.scope(&entry.key) {
                tracking.words.entry(scope).or_default().extend(words);
            }
        }
    }

    fn scope(&mut self, node: &Node) -> Option<Scope> {
        let text = self.name(node)?;
        let effects: Vec<&str> = Effect::ALL.iter().map(|effect| effect.as_str()).collect();
        let effect = text.split(':').next().unwrap_or(text);
        match (text.parse(), nearest(effect, &effects).filter(|meant| *meant != effect)) {
            (Err(_), Some(meant)) => {
                let message = format!("unknown effect {}", quoted(effect));
                self.error(node, message, format!("did you mean `{meant}`?"));
                None
            }
            (parsed, _) => self.valid(node, "scope", parsed),
        }
    }
}
