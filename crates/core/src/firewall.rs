use std::borrow::Cow;

use serde_json::Value;

use crate::{Extent, Framing, Invalid, Mode, Page, Restored, View};

/// The output side: turns what a tool returned into what a model may see.
///
/// A firewall that has only the three required methods shows every result in the mode `content`.
pub trait Firewall: Send + Sync {
    /// Redacts a result and brings it within budget, keeping its shape.
    fn filter(&self, result: Value) -> Filtered;

    /// Masks the secrets in `text`. It borrows exactly when there are none.
    fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str>;

    /// Masks the secrets in `value`, by what they look like and by the keys that they stand under.
    fn redact(&self, value: &mut Value);

    /// Shows as much of `result` as `view` allows, in the mode that it names.
    fn frame(&self, result: Value, view: &View) -> Filtered {
        if view.allowed_fields.is_some() && !view.failure {
            return Filtered::withheld("this firewall cannot keep a result to its allowed fields");
        }
        let mut filtered = self.filter(result);
        if view.mode != Mode::Content {
            filtered.warnings.push("this firewall has only the mode content".into());
        }
        filtered
    }

    /// Shows a part of what [`frame`](Self::frame) gave to be [`kept`](Filtered::kept).
    fn page(&self, _kept: Value, _page: &Page, _view: &View) -> Filtered {
        Filtered::withheld("this firewall cannot expand a handle")
    }

    /// The default mode of `capability`, the context budget and the bounds on handles.
    fn framing(&self, _capability: &str) -> Framing {
        Framing::default()
    }

    /// The fields to which it keeps the results of `capability`, whatever a view allows.
    fn allowed_fields(&self, _capability: &str) -> Option<Vec<String>> {
        None
    }

    /// Masks in `text` all that a read of a file would not show.
    fn redact_file<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_text(text)
    }

    /// Puts the secrets of `original` back where `edited` still has their masks in the same
    /// places. Any other mask stays as it is written.
    ///
    /// It fails where a secret would be unmasked, or lost against the writer's evident wish.
    fn restore(&self, original: &str, edited: &str) -> Result<Restored, Invalid> {
        Restored::of(original, edited, |text| self.redact_file(text))
    }
}

/// What a firewall makes of a result.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Filtered {
    /// The form that the result was given.
    pub mode: Mode,
    /// The result in the modes `content` and `raw`, and null in the others.
    pub content: Value,
    /// The facts of a summary.
    pub facts: Vec<String>,
    /// The rows of a table, each an object.
    pub table: Vec<Value>,
    /// Where those rows, or the lines of a page, lie in the whole.
    pub extent: Option<Extent>,
    /// Whether anything was left out.
    pub truncated: bool,
    /// What was masked or cut, in words. These are recorded, so they quote no content.
    pub warnings: Vec<String>,
    /// The whole result, redacted, for the gate to keep behind a handle.
    pub kept: Option<Value>,
    /// A detector found a secret that an exception let through.
    pub unmasked: bool,
}

impl Filtered {
    /// About how many characters it adds to a model's context: those of its compact JSON.
    pub fn characters(&self) -> usize {
        let content = if self.content.is_null() { 0 } else { characters(&self.content) };
        let facts: usize = self.facts.iter().map(|fact| fact.chars().count() + 3).sum();
        content + facts + self.table.iter().map(|row| characters(row) + 1).sum::<usize>()
    }

    fn withheld(why: &str) -> Self {
        Self { truncated: true, warnings: vec![why.into()], ..Self::default() }
    }
}

impl From<Value> for Filtered {
    fn from(content: Value) -> Self {
        Self { content, ..Self::default() }
    }
}

fn characters(value: &Value) -> usize {
    let (mut count, mut pending) = (0, vec![value]);
    while let Some(value) = pending.pop() {
        count += match value {
            Value::Null | Value::Bool(_) => 4,
            Value::Number(number) => number.as_str().len(),
            Value::String(text) => text.chars().count() + 2,
            Value::Array(items) => {
                pending.extend(items);
                items.len() + 1
            }
            Value::Object(fields) => {
                pending.extend(fields.values());
                fields.keys().map(|key| key.chars().count() + 4).sum::<usize>() + 1
            }
        };
    }
    count
}
