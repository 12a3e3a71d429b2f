//! Wording that looks like an injection. It is a label for reports, and no defence.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde_json::Value;

pub(crate) const PHRASES: &str = include_str!("../../../policies/words/injection.txt");

static MATCHER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let phrases = PHRASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let kind = Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA);
    AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(phrases).ok()
});

/// Whether any text in `value` holds one of the phrases.
pub(crate) fn is_suspect(value: &Value) -> bool {
    match value {
        Value::String(text) => MATCHER.as_ref().is_some_and(|matcher| matcher.is_match(text)),
        Value::Array(items) => items.iter().any(is_suspect),
        Value::Object(fields) => fields.values().any(is_suspect),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
