//! The keys `capabilities` and `requirements`.

use std::collections::BTreeMap;

use writgate_core::internal::{Requirement, Requirements};
use writgate_core::{CapabilityId, Class, Safety};

use super::Reader;
use crate::matcher::CLASSES;
use crate::spelling::{quoted, suggest};
use crate::yaml::Node;

const CLASS: &[&str] = &["safety", "sensitivity", "allowedFields", "description", "tags", "schema"];
const NEEDS: &[&str] =
    &["roles", "attributes", "justification", "callsPerMinute", "maxRows", "onlyWrites"];

impl Reader<'_> {
    pub(super) fn classes(&mut self, node: &Node, all: &mut BTreeMap<CapabilityId, Class>) {
        for entry in self.named(node, "capabilities: {get_customer: {sensitivity: pii}}") {
            let map = self.map(&entry.value, "a capability", CLASS);
            let (Some(id), Some(map)) = (self.capability_id(&entry.key), map) else { continue };
            let class = all.entry(id).or_default();
            if let Some(node) = map.get("safety") {
                class.safety = self.choice(node, "safety class", Safety::ALL);
            }
            if let Some(node) = map.get("sensitivity") {
                let words = self.words(node).into_iter().map(|word| word.to_lowercase());
                class.sensitivity = words.filter(|word| word != "none").collect();
            }
            if let Some(node) = map.get("allowedFields") {
                class.allowed_fields = Some(self.words(node));
            }
        }
    }

    /// Warns of each sensitivity that denies for want of a requirement.
    pub(super) fn unrequired(&mut self, classes: &Node, requirements: &Requirements) {
        let written = classes.entries().iter().filter_map(|entry| entry.value.get("sensitivity"));
        for node in written.flat_map(Node::items) {
            let word = node.scalar().unwrap_or_default().trim().to_lowercase();
            if word != "none" && !requirements.each.contains_key(&word) {
                let message =
                    format!("{} has no requirement, so its calls are denied", quoted(&word));
                self.warn(
                    node,
                    message,
                    "add one under `requirements`, or use pii, pci or secrets",
                );
            }
        }
    }

    /// Lays the file's requirements over the inherited ones, key by key.
    pub(super) fn requirements(&mut self, node: &Node, all: &mut Requirements) {
        for entry in self.named(node, "requirements: {write: {roles: [editor]}}") {
            let (word, value) = (entry.name().to_lowercase(), &entry.value);
            match entry.name() {
                "appliesTo" => {
                    let words = [("classified", false), ("all", true)];
                    all.for_all = self.word(value, "extent", &words).unwrap_or_default();
                }
                "serviceFactor" => all.service_factor = self.number(value, 1..=1000).unwrap_or(1),
                _ if value.is_null() || value.truth() == Some(false) => {
                    drop(all.each.remove(&word))
                }
                _ => self.requirement(value, all.each.entry(word).or_default()),
            }
        }
    }

    fn requirement(&mut self, node: &Node, needs: &mut Requirement) {
        self.map(node, "a requirement", NEEDS);
        for (key, names) in [("roles", &mut needs.roles), ("attributes", &mut needs.attributes)] {
            if let Some(node) = node.get(key) {
                *names = self.words(node);
            }
        }
        for (key, most) in
            [("callsPerMinute", &mut needs.calls_per_minute), ("maxRows", &mut needs.max_rows)]
        {
            if let Some(node) = node.get(key) {
                let on = node.truth() != Some(false);
                *most = on.then(|| self.number(node, 1..=u32::MAX)).flatten();
            }
        }
        if let Some(node) = node.get("justification") {
            needs.justification = self.number(node, 0..=4096).unwrap_or_default();
        }
        if let Some(node) = node.get("onlyWrites") {
            needs.only_writes = self.truth(node).unwrap_or_default();
        }
    }

    /// A capability's id, or the bare name of a host's tool.
    pub(super) fn capability_id(&mut self, node: &Node) -> Option<CapabilityId> {
        let name = self.name(node)?;
        if CLASSES.iter().any(|class| class.name.eq_ignore_ascii_case(name)) {
            let help = format!("name an action too, or write `tool.{name}` for a host's tool");
            return self.expected(node, "a capability", &help);
        }
        let whole = if name.contains('.') { name.into() } else { format!("tool.{name}") };
        let id = self.valid(node, "capability", whole.parse::<CapabilityId>())?;
        match CLASSES.iter().find(|class| class.name == id.class()) {
            Some(class) if !class.actions.is_empty() && !class.actions.contains(&id.action()) => {
                let message = format!("{} has no action {}", class.name, quoted(id.action()));
                self.error(node, message, suggest(id.action(), class.actions));
                None
            }
            _ => Some(id),
        }
    }
}
