//! Takes a result out of MCP's envelope, and out of the string that it may have come in.

use std::borrow::Cow;

use serde_json::Value;
use writgate_core::Writer;

use super::parse;
use crate::text::each_text;
use crate::tool::Profile;

const ENVELOPE: &[&str] = &["content", "structuredContent", "isError", "_meta", "resultType"];
const BLOCKS: &[&str] = &["text", "image", "audio", "resource", "resource_link"];

/// The values that `result` stands for.
pub(crate) fn unpack<'a>(profile: &Profile<'_>, result: &'a Value) -> Vec<Cow<'a, Value>> {
    let Some(blocks) = blocks(result) else { return vec![opened(profile, result)] };
    let structured = result.get("structuredContent");
    if result.get("isError") == Some(&Value::Bool(true)) {
        return structured.into_iter().chain(blocks).map(flattened).collect();
    }
    let block = |block: &'a Value| {
        block.get("text").map_or_else(|| flattened(block), |text| opened(profile, text))
    };
    let structured = structured.map(|value| opened(profile, unwrapped(profile, value)));
    structured.into_iter().chain(blocks.iter().map(block)).collect()
}

/// The content blocks of an MCP result, or of a bare list of them.
fn blocks(result: &Value) -> Option<&Vec<Value>> {
    let is_block = |block: &Value| {
        block.get("type").and_then(Value::as_str).is_some_and(|kind| BLOCKS.contains(&kind))
    };
    // A list of records may have a `type` too, but then has more than a block does.
    let is_only_text = |block: &Value| {
        block.as_object().is_some_and(|block| {
            block.len() <= 3 && block.contains_key("text") && !block.contains_key("id")
        })
    };
    let blocks = match result {
        Value::Object(fields) if fields.keys().all(|key| ENVELOPE.contains(&key.as_str())) => {
            fields.get("content")?.as_array()
        }
        other => other.as_array().filter(|blocks| blocks.iter().all(is_only_text)),
    };
    blocks.filter(|blocks| blocks.iter().all(is_block))
}

/// Servers wrap what is no object in one that has a single key.
fn unwrapped<'a>(profile: &Profile<'_>, value: &'a Value) -> &'a Value {
    let is_declared =
        |key: &str| profile.declared.is_some_and(|tool| tool.result.contains_key(key));
    let lone = value.as_object().filter(|fields| fields.len() == 1).and_then(|f| f.iter().next());
    let inner =
        lone.filter(|(key, _)| matches!(key.as_str(), "result" | "content") && !is_declared(key));
    inner.map_or(value, |(_, inner)| inner)
}

/// A string is parsed only where fields are expected, so a page cannot pass itself off as a record.
fn opened<'a>(profile: &Profile<'_>, value: &'a Value) -> Cow<'a, Value> {
    let has_fields = match profile.declared {
        Some(tool) => tool.result.values().any(|writer| *writer != Writer::Text),
        None => !profile.returns_a_document(),
    };
    // A result that is declared as bare values may happen to read as a map.
    let is_bare = profile.declared.is_some_and(|tool| tool.result.keys().all(|key| key == "."));
    let is_flat =
        |value: &Value| value.as_array().is_some_and(|items| !items.iter().any(Value::is_object));
    let parsed = value.as_str().filter(|_| has_fields).and_then(parse::structure);
    parsed.filter(|parsed| !is_bare || is_flat(parsed)).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// All of `value` as plain text.
fn flattened<'a>(value: &Value) -> Cow<'a, Value> {
    let mut lines = Vec::new();
    each_text(value, &mut |text| lines.push(text));
    Cow::Owned(Value::String(lines.join("\n")))
}
