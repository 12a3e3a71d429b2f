use std::time::Duration;

use writgate_core::internal::{Budgets, CallBudget};
use writgate_core::{CapabilityId, Cost};

use super::Reader;
use crate::yaml::Node;

const KEYS: &[&str] = &["calls", "callsPerMinute", "seconds", "tokens", "cost", "capabilities"];

impl Reader<'_> {
    /// Lays the file's budgets over the inherited ones, key by key.
    pub(super) fn budgets(&mut self, node: &Node, budgets: &mut Budgets) {
        self.map(node, "`budgets`", KEYS);
        self.calls(node, &mut budgets.all);
        if let Some(node) = node.get("seconds") {
            budgets.time =
                self.amount(node).and_then(|n| Duration::try_from_secs_f64(n.min(1e12)).ok());
        }
        if let Some(node) = node.get("tokens") {
            budgets.tokens = self.number(node, 0..=u32::MAX).map(u64::from);
        }
        if let Some(node) = node.get("cost") {
            budgets.cost = self.amount(node).and_then(|amount| Cost::new(amount).ok());
        }
        let Some(each) = node.get("capabilities") else { return };
        for entry in self.named(each, "capabilities: {http.get: {calls: 20}}") {
            let Some(name) = self.budgeted(&entry.key) else { continue };
            let mut own = CallBudget::default();
            if entry.value.is_map() {
                self.map(&entry.value, "a capability's budget", &["calls", "callsPerMinute"]);
                self.calls(&entry.value, &mut own);
            } else {
                own.calls = self.number(&entry.value, 0..=u32::MAX);
            }
            budgets.capabilities.retain(|(old, _)| *old != name);
            budgets.capabilities.push((name, own));
        }
    }

    fn calls(&mut self, map: &Node, budget: &mut CallBudget) {
        for (key, most) in
            [("calls", &mut budget.calls), ("callsPerMinute", &mut budget.per_minute)]
        {
            if let Some(node) = map.get(key) {
                *most = self.number(node, 0..=u32::MAX);
            }
        }
    }

    /// A capability, or the start of some and a `*`.
    fn budgeted(&mut self, node: &Node) -> Option<String> {
        let Some(start) = self.name(node)?.strip_suffix('*') else {
            return self.capability_id(node).map(|id| id.to_string());
        };
        let parsed = format!("{start}x").parse::<CapabilityId>();
        let id = self.valid(node, "start of a capability", parsed)?;
        id.as_str().strip_suffix('x').map(|start| format!("{start}*"))
    }

    pub(super) fn amount(&mut self, node: &Node) -> Option<f64> {
        let number =
            node.scalar().and_then(|text| text.trim().replace('_', "").parse::<f64>().ok());
        number.filter(|number| number.is_finite() && *number >= 0.0).or_else(|| {
            self.expected(node, "a finite number, 0 or more", "write it as in `2.5`, with no unit")
        })
    }
}
