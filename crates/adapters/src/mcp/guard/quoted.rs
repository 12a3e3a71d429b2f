//! Lists and objects that a client has written as JSON in a string.
//!
//! Python's SDK parses those, so a path or a URL in one would be used and never judged. They are
//! opened first, and the server gets what was judged.

use serde_json::Value;
use writgate_runtime::core::Invalid;

use crate::mcp::Pin;
use crate::mcp::message::Message;

pub(super) fn may_hold(request: &Message) -> bool {
    let arguments = request.param("arguments").and_then(Value::as_object);
    arguments.is_some_and(|all| all.values().any(|value| bracketed(value).is_some()))
}

/// Parses each such argument for which the tool's schema takes a list or an object.
pub(super) fn open(request: &mut Message, pin: &Pin) -> Result<(), Invalid> {
    let schemas = pin.pinned.pointer("/inputSchema/properties");
    let arguments = request.params_mut().and_then(|all| all.get_mut("arguments")?.as_object_mut());
    for (name, value) in arguments.into_iter().flatten() {
        let is_structure = schemas.and_then(|all| all.get(name)).is_some_and(takes_structure);
        let Some(text) = bracketed(value).filter(|_| is_structure) else { continue };
        match crate::json::parse(text.as_bytes()) {
            Ok(opened) => *value = opened,
            // A more lenient parser could still find a string in it.
            Err(why) if text.contains('"') => {
                return Err(Invalid::new(format!("`{name:.64}` is {why}; give the value itself")));
            }
            Err(_) => {}
        }
    }
    Ok(())
}

fn bracketed(value: &Value) -> Option<&str> {
    let text = value.as_str()?.trim();
    (text.starts_with(['[', '{']) && text.ends_with([']', '}'])).then_some(text)
}

fn takes_structure(schema: &Value) -> bool {
    let listed = |key: &str| {
        let value = schema.get(key);
        value.into_iter().chain(value.and_then(Value::as_array).into_iter().flatten())
    };
    listed("type").any(|kind| kind == "object" || kind == "array")
        || ["$ref", "properties", "items"].iter().any(|key| schema.get(key).is_some())
        || ["anyOf", "oneOf", "allOf"].into_iter().flat_map(listed).any(takes_structure)
}
