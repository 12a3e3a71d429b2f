//! Arguments that other tools take and a driver here does not.
//!
//! To pass over a `workdir` would run the command in another folder than the one that was meant.
//! A host that carries the call out itself may heed them, so a check does not come here.

use serde_json::Value;
use writgate_core::{Call, Refusal};

/// Refuses `call` if it gives a value to any name in `table`, with the fix that stands beside it.
pub(crate) fn refuse(call: &Call, table: &[(&[&str], &str)]) -> Result<(), Refusal> {
    let says_something = |value: &Value| match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::Number(number) => number.as_u64() != Some(0),
        Value::Bool(flag) => *flag,
        Value::Null => false,
    };
    for (names, fix) in table {
        if let Some(name) = names.iter().find(|name| call.arg(name).is_some_and(says_something)) {
            let capability = call.capability();
            return Err(Refusal::invalid(format!("{capability} takes no `{name}` here; {fix}")));
        }
    }
    Ok(())
}
