//! Tests on a call's arguments.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;
use writgate_core::{Args, Stance};

use super::JsRegex;
use crate::index::{Axis, Handle, Key, Search};

/// What `parameters` asks of one argument.
#[derive(Debug, Default)]
pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) pattern: Option<JsRegex>,
    pub(crate) among: Option<BTreeSet<String>>,
    pub(crate) not_among: Option<BTreeSet<String>>,
}

impl Argument {
    /// A list passes a test that permits if every item does, and one that restricts if any does.
    /// What cannot be read as text never permits, and is never among the values of a `notIn`.
    pub(super) fn holds(&self, value: Option<&Value>, stance: Stance) -> bool {
        let items = match value {
            Some(Value::Array(items)) => items.as_slice(),
            Some(value) => std::slice::from_ref(value),
            None => &[],
        };
        let passes = |item: &Value| text_of(item).map(|text| self.passes(&text, stance));
        match stance {
            Stance::Permit => !items.is_empty() && items.iter().all(|i| passes(i) == Some(true)),
            Stance::Restrict if self.pattern.is_none() && self.among.is_none() => {
                items.is_empty() || items.iter().any(|item| passes(item) != Some(false))
            }
            Stance::Restrict => value.is_some_and(|value| {
                any_text(value, &mut |text| self.passes(text, stance)) || self.passes_whole(value)
            }),
        }
    }

    pub(crate) fn passes(&self, text: &str, stance: Stance) -> bool {
        self.among.as_ref().is_none_or(|values| values.contains(text))
            && self.not_among.as_ref().is_none_or(|values| !values.contains(text))
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(text).unwrap_or(stance == Stance::Restrict))
    }

    /// A pattern may be written for a list as JavaScript prints it, or for the JSON of a body.
    fn passes_whole(&self, value: &Value) -> bool {
        let whole = match value {
            _ if self.among.is_some() => return false,
            Value::Array(items) => items.iter().filter_map(text_of).collect::<Vec<_>>().join(","),
            Value::Object(_) => value.to_string(),
            _ => return false,
        };
        self.passes(&whole, Stance::Restrict)
    }

    pub(super) fn handle(&self) -> Option<Handle> {
        let name = Key::whole(Axis::Argument, &self.name);
        match (&self.among, &self.pattern) {
            (Some(values), _) => Some(values.iter().map(|value| name.and(value)).collect()),
            (None, Some(_)) => Some(vec![name]),
            (None, None) => None,
        }
    }

    pub(super) fn offer(args: &Args, search: &mut Search<'_>) {
        if !search.wants(Axis::Argument) {
            return;
        }
        for (name, value) in args {
            let name = Key::whole(Axis::Argument, name);
            search.key(name);
            any_text(value, &mut |text| {
                search.key(name.and(text));
                false
            });
        }
    }
}

/// Whether any value at any depth passes `test`.
fn any_text(value: &Value, test: &mut dyn FnMut(&str) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(fields) => fields.values().any(|field| any_text(field, test)),
        _ => text_of(value).is_some_and(|text| test(&text)),
    }
}

fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(number) => Some(number_text(number.as_str())),
        Value::Bool(truth) => Some(if *truth { "true" } else { "false" }.into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// One spelling for each number, so that `1.0` and `1e0` do not dodge a test for `1`.
pub(crate) fn number_text(text: &str) -> Cow<'_, str> {
    let inexact = text.contains(['.', 'e', 'E']) || text == "-0";
    let number = inexact.then(|| text.parse::<f64>().ok()).flatten().filter(|n| n.is_finite());
    number.map_or(text.into(), |number| (number + 0.0).to_string().into())
}
