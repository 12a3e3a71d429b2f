//! JSON or YAML inside a string. Whatever could be read two ways stays text.

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};
use writgate_core::json;

/// The longest string that is parsed, in bytes.
const MAX_TEXT: usize = 8 << 20;

/// The list or map that the whole of `text` is.
pub(crate) fn structure(text: &str) -> Option<Value> {
    let text =
        Some(text.trim_matches(['\n', '\r', '\u{feff}'])).filter(|text| text.len() <= MAX_TEXT)?;
    let fenced = ["```json\n", "```yaml\n", "```\n"].iter().find_map(|f| text.strip_prefix(f));
    let text = fenced.and_then(|rest| rest.strip_suffix("\n```")).unwrap_or(text);
    let bracketed = text.trim_start().starts_with(['{', '[']);
    let as_json = bracketed.then(|| json::parse(text.as_bytes()).ok()).flatten();
    as_json.or_else(|| yaml(text)).filter(|value| value.is_array() || value.is_object())
}

enum Open {
    List(Vec<Value>),
    /// With the key whose value comes next.
    Map(Map<String, Value>, Option<String>),
}

/// One document with no tag, comment or repeated key. An alias is left empty, and never expanded.
///
/// Those are the marks of text that an outsider wrote into a template, and of no serialiser.
fn yaml(text: &str) -> Option<Value> {
    let (mut open, mut root, mut hashes) = (Vec::new(), None, 0);
    for event in Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::SequenceStart(_, None) | Event::MappingStart(_, None)
                if open.len() >= json::MAX_DEPTH =>
            {
                return None;
            }
            Event::SequenceStart(_, None) => {
                open.push(Open::List(Vec::new()));
                continue;
            }
            Event::MappingStart(_, None) => {
                open.push(Open::Map(Map::new(), None));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop()? {
                Open::List(items) => Value::Array(items),
                Open::Map(fields, _) => Value::Object(fields),
            },
            // Python writes a quote in a string as `\'`, where YAML would see the string end.
            Event::Scalar(text, ScalarStyle::SingleQuoted, ..) if text.ends_with('\\') => {
                return None;
            }
            Event::Scalar(text, style, _, None) => {
                hashes += text.matches('#').count();
                let is_key = matches!(open.last(), Some(Open::Map(_, None)));
                match text.as_ref() {
                    _ if is_key || style != ScalarStyle::Plain => Value::String(text.into()),
                    "" | "~" | "null" | "None" => Value::Null,
                    flag @ ("true" | "false" | "True" | "False") => Value::Bool(flag.len() == 4),
                    _ => Value::String(text.into()),
                }
            }
            Event::Alias(_) => Value::Null,
            Event::DocumentStart(_) if root.is_none() => continue,
            Event::StreamStart | Event::StreamEnd | Event::DocumentEnd | Event::Nothing => continue,
            _ => return None,
        };
        match open.last_mut() {
            None => root = Some(value),
            Some(Open::List(items)) => items.push(value),
            Some(Open::Map(fields, pending)) => match pending.take() {
                None => *pending = Some(value.as_str()?.into()),
                Some(key) if fields.contains_key(&key) => return None,
                Some(key) => drop(fields.insert(key, value)),
            },
        }
    }
    root.filter(|_| hashes == text.matches('#').count())
}
