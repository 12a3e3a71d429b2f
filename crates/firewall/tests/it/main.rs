//! The firewall, through its public interface. Every secret here is made up.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests may panic")]

mod budgets;
mod escapes;
mod modes;
mod personal;
mod properties;
mod restoring;
mod streams;
mod texts;
mod values;

use writgate_core::Firewall;
use writgate_firewall::ContextFirewall;

fn redacted(text: &str) -> String {
    ContextFirewall::new().redact_text(text).into_owned()
}

/// Credentials are put together at run time, so that no scanner takes this source for a leak.
fn fake(length: usize) -> String {
    "Fk3aQ9zX7mB2".chars().cycle().take(length).collect()
}

fn parsed(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap()
}
