//! Finds the rows or the text in a result, whatever wraps them.

use std::borrow::Cow;

use serde_json::{Map, Value};
use writgate_core::json;

/// The keys under which results usually hold their rows, and those of the objects around them.
const LISTS: &[&str] = &["rows", "documents", "entries", "matches", "items", "results", "records"];
const WRAPPERS: &[&str] = &["structuredContent", "body", "data", "result"];

/// The key of the body of a file, a response or a command, known by the keys beside it.
pub(crate) fn body_key(fields: &Map<String, Value>) -> Option<&'static str> {
    let shapes = [("content", "path"), ("body", "headers"), ("stdout", "exitCode")];
    let fits =
        |(body, beside): &(&str, &str)| fields.contains_key(*body) && fields.contains_key(*beside);
    shapes.into_iter().find(fits).map(|(body, _)| body)
}

/// Whether `fields` are the result of an MCP tool: a list of typed blocks under `content`.
pub(crate) fn has_blocks(fields: &Map<String, Value>) -> bool {
    let is_block = |block: &Value| block.get("type").is_some_and(Value::is_string);
    let known =
        |key: &String| matches!(&**key, "content" | "structuredContent" | "isError" | "_meta");
    fields.get("content").and_then(Value::as_array).is_some_and(|all| all.iter().all(is_block))
        && fields.keys().all(known)
}

/// The text that `value` is, or is about.
pub(crate) fn text(value: &Value) -> Option<Cow<'_, str>> {
    let Some(fields) = value.as_object() else { return value.as_str().map(Cow::Borrowed) };
    if let Some(key) = body_key(fields) {
        return fields.get(key)?.as_str().map(Cow::Borrowed);
    }
    let blocks = fields.get("content").filter(|_| has_blocks(fields))?.as_array()?;
    let texts = blocks.iter().map(|block| block.get("text")?.as_str());
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n").into())
}

/// The list or object that `text` spells in JSON, or the list that it spells in JSON Lines.
pub(crate) fn parse(text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let one = |text: &str| {
        text.starts_with(['[', '{']).then(|| json::parse(text.as_bytes()).ok()).flatten()
    };
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty()).map(one).collect();
    one(text).or_else(|| text.starts_with('{').then(lines).flatten().map(Value::Array))
}

/// The rows of `value`, unless it is one thing.
pub(crate) fn rows(value: &Value) -> Option<&[Value]> {
    let Some(fields) = value.as_object() else { return value.as_array().map(Vec::as_slice) };
    let listed = || LISTS.iter().find_map(|key| fields.get(*key)?.as_array()).map(Vec::as_slice);
    let wrapped = || WRAPPERS.iter().find_map(|key| rows(fields.get(*key)?));
    let only = || {
        let of_objects = |list: &&Vec<Value>| list.first().is_some_and(Value::is_object);
        let mut lists = fields.values().filter_map(Value::as_array).filter(of_objects);
        // A record with an id has lists of its own, and is still one row.
        let wraps = !fields.contains_key("id") && !has_blocks(fields);
        lists.next().filter(|_| wraps && lists.next().is_none()).map(Vec::as_slice)
    };
    listed().or_else(wrapped).or_else(only)
}

/// The field `name` of `row`. Unless a key is spelt so, a dot reaches inside another field.
pub(crate) fn field<'v>(row: &'v Value, name: &str) -> Option<&'v Value> {
    if !row.is_object() {
        return Some(row).filter(|_| name == "value");
    }
    row.get(name).or_else(|| name.split('.').try_fold(row, |inner, key| inner.get(key)))
}
