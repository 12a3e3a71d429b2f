//! A file that was shown with its secrets masked must not be written back that way.

use std::fs;

use serde_json::Value;
use writgate_runtime::Kernel;
use writgate_runtime::core::{Access, Args, Facts, Refusal};

use super::action::Action;
use super::event::Tool;

const OPENING: &str = "[REDACTED:";
const MAX_BYTES: u64 = 32 << 20;

/// The tool's input with each secret back in its place, if it has masks that stand for any.
pub(super) fn restore(
    kernel: &Kernel,
    tool: &Tool,
    facts: &Facts,
) -> Result<Option<Args>, Refusal> {
    let written = || facts.files().filter(|file| file.access == Access::Write);
    if written().next().is_none() || !tool.input.values().any(has_mask) {
        return Ok(None);
    }
    for file in written() {
        let Some(original) = text_of(&file.path) else { continue };
        let shown = kernel.firewall().redact_text(&original);
        if shown == original {
            continue;
        }
        let refusal = |why: &str| {
            let path = &file.path;
            Refusal::invalid(format!(
                "this would write a `{OPENING}…]` mask over a secret in {path}{why}; change the \
                 text around the mask, and leave the mask out of the edit"
            ))
        };
        let restored = |edited: &str| {
            if edited.contains(OPENING) { Err(refusal("")) } else { Ok(edited.to_owned()) }
        };
        let text = |name: &str| tool.input.get(name).and_then(Value::as_str);
        let content = ["content", "contents"].into_iter().find_map(|key| Some((key, text(key)?)));
        let mut input = tool.input.clone();
        match (&tool.action, content, text("old_string").zip(text("new_string"))) {
            (Action::File("file.write", _), Some((key, content)), _) => {
                input.insert(key.into(), restored(content)?.into());
            }
            (Action::File("file.edit", _), _, Some((old, new)))
                if shown.matches(old).count() == 1 =>
            {
                input.insert("new_string".into(), restored(&shown.replace(old, new))?.into());
                input.insert("old_string".into(), original.as_str().into());
            }
            _ => return Err(refusal("")),
        }
        return Ok(Some(input).filter(|input| *input != tool.input));
    }
    Ok(None)
}

fn has_mask(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(OPENING),
        Value::Array(items) => items.iter().any(has_mask),
        Value::Object(fields) => fields.values().any(has_mask),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

fn text_of(path: &str) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
    fs::read_to_string(path).ok()
}
