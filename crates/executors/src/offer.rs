//! What a driver offers, and its answer to anything else.

use writgate_core::{Call, Capability, Code, Effect, Refusal};

/// The capabilities in a table of names, effects and descriptions.
pub(crate) fn capabilities(table: &[(&str, Effect, &str)]) -> Vec<Capability> {
    table.iter().flat_map(|(id, effect, about)| Capability::new(id, *effect, about)).collect()
}

/// Refuses a call that was routed to the wrong driver.
pub(crate) fn not_offered(call: &Call) -> Refusal {
    let reason = format!("this driver does not offer {}", call.capability());
    Refusal::new(Code::UnknownCapability, reason)
}
