use std::borrow::Cow;

use serde_json::Value;

/// The output side: turns what a tool returned into what a model may see.
pub trait Firewall: Send + Sync {
    /// Redacts a result and brings it within budget, keeping its shape.
    fn filter(&self, result: Value) -> Filtered;

    /// Masks the secrets in `text`. It borrows exactly when there are none.
    fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str>;

    /// Masks the secrets in `value`, by what they look like and by the keys that they stand under.
    fn redact(&self, value: &mut Value);
}

/// What a firewall makes of a result.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Filtered {
    /// The result, redacted and within budget.
    pub content: Value,
    /// Whether anything was cut.
    pub truncated: bool,
    /// What was masked or cut, in words. These are recorded, so they quote no content.
    pub warnings: Vec<String>,
}

impl From<Value> for Filtered {
    fn from(content: Value) -> Self {
        Self { content, truncated: false, warnings: Vec::new() }
    }
}
