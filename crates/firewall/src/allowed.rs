//! Keeps a result to a list of allowed fields.

use serde_json::{Map, Value};

use crate::shape;

pub(crate) const WITHHELD: &str = "[withheld: only the allowed fields of JSON rows are shown]";
/// What a wrapper says of the call, and not of the data.
const STATUS: &[&str] = &["path", "status", "exitCode", "isError"];

/// Drops from `value` all but the fields `allowed` of its rows, and says how much it dropped.
///
/// `value` must be of bounded depth.
pub(crate) fn keep(value: &mut Value, allowed: &[String]) -> usize {
    let allowed: Vec<&str> = allowed.iter().map(String::as_str).collect();
    let mut sift = Sift { dropped: 0, texts: 0 };
    sift.result(value, &allowed);
    sift.dropped
}

struct Sift {
    dropped: usize,
    /// How many layers of JSON text have been opened.
    texts: usize,
}

impl Sift {
    /// A list of rows, one row, a wrapper of either, or any of these as JSON text.
    fn result(&mut self, value: &mut Value, allowed: &[&str]) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Array(_) => self.row(value, allowed),
            Value::Object(fields) if shape::has_blocks(fields) => self.blocks(fields, allowed),
            Value::Object(fields) => match shape::body_key(fields) {
                Some(body) => self.wrapper(fields, allowed, |key, _| key == body, STATUS),
                None if fields.keys().any(|key| is_named(key, allowed)) => self.row(value, allowed),
                None => {
                    let holds_rows = |_: &str, inner: &Value| inner.is_array() || inner.is_object();
                    self.wrapper(fields, allowed, holds_rows, &[]);
                }
            },
            Value::String(text) if text.is_empty() => {}
            Value::String(_) | Value::Number(_) => {
                match value.as_str().filter(|_| self.texts < 2).and_then(shape::parse) {
                    Some(mut inner) => {
                        self.texts += 1;
                        self.result(&mut inner, allowed);
                        self.texts -= 1;
                        *value = inner.to_string().into();
                    }
                    None => self.withhold(value),
                }
            }
        }
    }

    fn wrapper(
        &mut self,
        fields: &mut Map<String, Value>,
        allowed: &[&str],
        holds_rows: impl Fn(&str, &Value) -> bool,
        kept: &[&str],
    ) {
        fields.retain(|key, inner| {
            if holds_rows(key, inner) {
                self.result(inner, allowed);
                return true;
            }
            let keeps = kept.contains(&key.as_str()) || key == "truncated" && inner.is_boolean();
            self.dropped += usize::from(!keeps);
            keeps
        });
    }

    /// An MCP tool's result must stay one, so its blocks keep their type.
    fn blocks(&mut self, fields: &mut Map<String, Value>, allowed: &[&str]) {
        let mut blocks = fields.shift_remove("content").unwrap_or_default();
        self.wrapper(fields, allowed, |key, _| key == "structuredContent", STATUS);
        for block in blocks.as_array_mut().into_iter().flatten() {
            let mut text = block.get_mut("text").map_or_else(|| WITHHELD.into(), Value::take);
            self.result(&mut text, allowed);
            *block = serde_json::json!({"type": "text", "text": text});
        }
        fields.insert("content".into(), blocks);
    }

    fn row(&mut self, row: &mut Value, allowed: &[&str]) {
        match row {
            Value::Null => {}
            Value::Array(rows) => rows.iter_mut().for_each(|row| self.row(row, allowed)),
            Value::Object(fields) => fields.retain(|key, inner| {
                let inside: Vec<&str> = within(key, allowed).collect();
                let whole = allowed.contains(&key.as_str());
                if !whole && !inside.is_empty() {
                    self.row(inner, &inside);
                }
                self.dropped += usize::from(!whole && inside.is_empty());
                whole || !inside.is_empty()
            }),
            _ => self.withhold(row),
        }
    }

    fn withhold(&mut self, value: &mut Value) {
        self.dropped += 1;
        *value = WITHHELD.into();
    }
}

fn is_named(key: &str, allowed: &[&str]) -> bool {
    allowed.contains(&key) || within(key, allowed).next().is_some()
}

/// The allowed fields inside the field `key`.
fn within<'a>(key: &str, allowed: &[&'a str]) -> impl Iterator<Item = &'a str> {
    allowed.iter().filter_map(move |name| name.strip_prefix(key)?.strip_prefix('.'))
}
