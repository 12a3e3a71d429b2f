//! A file of servers, changed with as little else as possible.

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use toml_edit::{DocumentMut, Item};
use writgate_runtime::core::json;

use super::entry::Entry;

/// The keys under which clients list servers.
const LISTS: [&str; 3] = ["mcpServers", "servers", "mcp_servers"];

#[derive(Clone)]
pub(super) struct Text {
    original: String,
    document: Document,
    is_changed: bool,
}

#[derive(Clone)]
enum Document {
    Json(Value),
    Toml(DocumentMut),
}

impl Text {
    /// No error quotes the file, as it may hold credentials.
    pub(super) fn parse(bytes: Vec<u8>, is_toml: bool) -> Result<Self, String> {
        let original = String::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as that")?;
        let text = original.trim_start_matches('\u{feff}');
        let document = if is_toml {
            Document::Toml(text.parse().map_err(|error: toml_edit::TomlError| {
                let before =
                    error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
                format!(
                    "not TOML at line {}: {}",
                    before.matches('\n').count() + 1,
                    error.message()
                )
            })?)
        } else if text.trim().is_empty() {
            Document::Json(Value::Null)
        } else {
            let fix = "comments and trailing commas cannot be kept, so take out any first";
            Document::Json(json::parse(text.as_bytes()).map_err(|error| format!("{error}; {fix}"))?)
        };
        Ok(Self { original, document, is_changed: false })
    }

    pub(super) fn value(&self) -> Value {
        match &self.document {
            Document::Json(value) => value.clone(),
            Document::Toml(document) => from_toml(document.as_item()),
        }
    }

    /// Each server, with the keys that lead to it.
    pub(super) fn entries(&self) -> Vec<(Vec<String>, Entry)> {
        let top = self.value();
        // Claude Code keeps a list for each project, and VS Code's settings one under `mcp`.
        let projects = top.get("projects").and_then(Value::as_object).into_iter().flatten();
        let holders = projects.map(|(name, project)| (vec!["projects", name], project));
        let holders = [(vec![], &top)]
            .into_iter()
            .chain(top.get("mcp").map(|mcp| (vec!["mcp"], mcp)))
            .chain(holders);
        let mut entries = Vec::new();
        for (keys, holder) in holders {
            for list in LISTS {
                for (name, entry) in
                    holder.get(list).and_then(Value::as_object).into_iter().flatten()
                {
                    let place =
                        keys.iter().copied().chain([list, name]).map(String::from).collect();
                    entries.extend(entry.as_object().map(|entry| (place, entry.clone())));
                }
            }
        }
        entries
    }

    pub(super) fn set(&mut self, place: &[String], entry: &Entry) {
        self.is_changed = true;
        match &mut self.document {
            Document::Json(top) => {
                let old = place.iter().try_fold(top, |value, key| value.get_mut(key));
                old.into_iter().for_each(|old| *old = entry.clone().into());
            }
            Document::Toml(document) => {
                let old =
                    place.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key));
                let Some(table) = old.and_then(Item::as_table_like_mut) else { return };
                let keys: Vec<String> = table.iter().map(|(key, _)| key.into()).collect();
                keys.iter()
                    .filter(|key| !entry.contains_key(*key))
                    .for_each(|key| drop(table.remove(key)));
                for (key, value) in entry {
                    if table.get(key).map(from_toml).as_ref() != Some(value) {
                        table.insert(key, Item::Value(to_toml(value)));
                    }
                }
            }
        }
    }

    pub(super) fn rendered(&self) -> String {
        let text = match &self.document {
            _ if !self.is_changed => return self.original.clone(),
            Document::Toml(document) => document.to_string(),
            Document::Json(value) => {
                let indented = self.original.lines().find(|line| line.starts_with([' ', '\t']));
                let indent = indented.and_then(|line| line.strip_suffix(line.trim_start()));
                let format = PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
                let mut writer = Serializer::with_formatter(Vec::new(), format);
                drop(value.serialize(&mut writer));
                format!("{}\n", String::from_utf8_lossy(&writer.into_inner()))
            }
        };
        match self.original.contains("\r\n") {
            true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => text,
        }
    }
}

fn from_toml(item: &Item) -> Value {
    let each = |value: &toml_edit::Value| from_toml(&Item::Value(value.clone()));
    if let Some(table) = item.as_table_like() {
        table.iter().map(|(key, inner)| (key, from_toml(inner))).collect()
    } else if let Some(items) = item.as_array() {
        items.iter().map(each).collect()
    } else {
        let plain = item.as_str().map(Value::from).or(item.as_bool().map(Value::from));
        plain.unwrap_or_else(|| item.to_string().trim().into())
    }
}

/// For what wrapping writes: text, lists and tables.
fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, inner)| (key, to_toml(inner))).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
