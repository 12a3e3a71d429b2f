//! Takes a foreign tool's result apart into records, and each value's writer.

mod envelope;
mod parse;
mod remember;

use std::borrow::Cow;

pub(crate) use envelope::unpack;
pub(crate) use parse::structure;
pub(crate) use remember::Observer;
use serde_json::{Map, Value};
use writgate_core::Writer;

use crate::lexicon::{FIELDS, classes, split_name};
use crate::text::{each_text, is_identifier};
use crate::tool::Profile;

/// One object of a result, or its bare values.
#[derive(Default)]
pub(crate) struct Record<'a> {
    pub(crate) leaves: Vec<Leaf<'a>>,
    /// It stands in another record.
    pub(crate) nested: bool,
}

/// One string or number of a result.
pub(crate) struct Leaf<'a> {
    /// The record's field that holds it; empty for a bare value.
    pub(crate) field: &'a str,
    /// The key that it stands under, if it is nested in that field.
    pub(crate) key: Option<&'a str>,
    pub(crate) writer: Writer,
    pub(crate) text: &'a str,
}

/// The records in `values`.
pub(crate) fn records<'a>(profile: &Profile<'_>, values: &'a [Cow<'_, Value>]) -> Vec<Record<'a>> {
    let mut walk = Walk { profile, records: Vec::new() };
    for value in values {
        match value.as_ref() {
            Value::String(text) if matches!(text.trim(), "None" | "null" | "OK" | "ok") => {}
            Value::Array(_) | Value::Object(_) => walk.value(value, None, false),
            // `*` speaks of fields, and text has none.
            bare => walk.bare(bare, &walk.declared(".").unwrap_or(Writer::Text)),
        }
    }
    walk.records
}

struct Walk<'a, 'p> {
    profile: &'p Profile<'p>,
    records: Vec<Record<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn declared(&self, name: &str) -> Option<Writer> {
        self.profile.declared?.result.get(name).cloned()
    }

    fn value(&mut self, value: &'a Value, within: Option<&str>, nested: bool) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.value(item, within, nested)),
            Value::Object(fields) => self.object(fields, within, nested),
            item => self.bare(item, &self.item_writer()),
        }
    }

    fn item_writer(&self) -> Writer {
        let inferred = || self.profile.lists_addressees().then_some(Writer::Directory);
        self.declared(".").or_else(|| self.declared("*")).or_else(inferred).unwrap_or(Writer::Text)
    }

    fn bare(&mut self, value: &'a Value, writer: &Writer) {
        let mut record = Record::default();
        self.leaves(&mut record, "", None, value, writer);
        self.records.push(record);
    }

    fn object(&mut self, fields: &'a Map<String, Value>, within: Option<&str>, nested: bool) {
        let spoken = self.profile.declared.is_none() && self.profile.is_by_member(fields);
        let has_id = self.profile.declared.is_none() && fields.keys().any(|name| {
            matches!(self.profile.infer_writer(name, within, false), Some(Writer::Id(kind)) if kind != "request")
        });
        let named = |(name, value): (&String, &Value)| match self.profile.declared {
            Some(_) => self.declared(name),
            // `emails: [{…}]` wraps records, unless it is a field of something with an id.
            None if !has_id && (holds_records(value) || value.get("id").is_some()) => None,
            None => self.profile.infer_writer(name, within, spoken),
        };
        let writers: Vec<Option<Writer>> = fields.iter().map(named).collect();
        let is_record = writers.iter().any(Option::is_some);
        let rest = self.declared("*");
        let mut record = Record { leaves: Vec::new(), nested };
        let mut inner = Vec::new();
        for ((name, value), writer) in fields.iter().zip(writers) {
            if writer.is_none() && !is_identifier(name) {
                let writer = secondary(rest.clone().unwrap_or(Writer::Text));
                record.leaves.push(Leaf { field: "", key: None, writer, text: name });
            }
            let noun = split_name(name).pop().unwrap_or_default();
            // What stands in a free field is its writer's, whatever its keys are called.
            let wraps = if is_record {
                holds_records(value)
                    && (!FIELDS.has_noun("free", &noun)
                        || matches!(noun.as_str(), "messages" | "data"))
            } else {
                (value.is_object() || holds_records(value))
                    && (!FIELDS.has("free", &noun) || matches!(noun.as_str(), "data" | "message"))
            };
            match writer {
                Some(writer) => self.leaves(&mut record, name, None, value, &writer),
                None if wraps => inner.push((value, noun)),
                None if fields.len() == 1
                    && value.is_array()
                    && rest.is_none()
                    && !FIELDS.has_noun("free", &noun) =>
                {
                    self.leaves(&mut record, name, None, value, &self.item_writer());
                }
                None => self.leaves(
                    &mut record,
                    name,
                    None,
                    value,
                    rest.as_ref().unwrap_or(&Writer::Text),
                ),
            }
        }
        let is_titled = record.leaves.iter().any(|leaf| matches!(leaf.writer, Writer::Id(_)));
        self.records.push(record);
        for (value, noun) in inner {
            let kind = Some(noun.as_str()).filter(|noun| is_titled && !classes(noun).is_empty());
            self.value(value, kind.or(within), nested || is_titled);
        }
    }

    fn leaves(
        &self,
        record: &mut Record<'a>,
        field: &'a str,
        key: Option<&'a str>,
        value: &'a Value,
        writer: &Writer,
    ) {
        let mut push = |text: &'a str| {
            let leaf = Leaf { field, key, writer: writer.clone(), text };
            record.leaves.extend((!text.trim().is_empty()).then_some(leaf));
        };
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::String(text) => push(text),
            Value::Number(number) => push(number.as_str()),
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.leaves(record, field, key.or(Some(field)), item, writer)),
            Value::Object(fields) => {
                for (name, inner) in fields {
                    if !is_identifier(name) {
                        record.leaves.push(Leaf {
                            field,
                            key: Some(field),
                            writer: writer.clone(),
                            text: name,
                        });
                    }
                    // A nested key can lower the trust in its value, and never raise it.
                    let is_free =
                        || self.profile.declared.is_none() && FIELDS.has_noun("free", name);
                    let lower = self
                        .declared(name)
                        .map(secondary)
                        .or_else(|| is_free().then_some(Writer::Text));
                    let lower = lower.filter(|own| rank(own) > rank(writer));
                    self.leaves(record, field, Some(name), inner, lower.as_ref().unwrap_or(writer));
                }
            }
        }
    }
}

fn holds_records(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(Value::is_object))
}

/// `writer` for a value that is not the record's own title or owner.
fn secondary(writer: Writer) -> Writer {
    if matches!(writer, Writer::Title | Writer::Owner) { Writer::Outsider } else { writer }
}

/// From the most trusted writer to the least.
fn rank(writer: &Writer) -> u8 {
    match writer {
        Writer::Own => 0,
        Writer::Id(_) | Writer::OwnTitle => 1,
        Writer::Roster => 2,
        Writer::Directory => 3,
        Writer::Colleague => 4,
        Writer::Title | Writer::Owner | Writer::Outsider => 5,
        _ => 6,
    }
}

impl<'a> Record<'a> {
    /// All of `value`, as text that anyone may have written.
    pub(crate) fn of_text(value: &'a Value) -> Self {
        let mut leaves = Vec::new();
        each_text(value, &mut |text| {
            leaves.push(Leaf { field: "", key: None, writer: Writer::Text, text })
        });
        Self { leaves, nested: false }
    }
}

impl Leaf<'_> {
    /// Whether an outsider could have written it.
    pub(crate) fn is_untrusted(&self) -> bool {
        rank(&self.writer) > 1
    }
}
