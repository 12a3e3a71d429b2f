//! Puts secrets back into what a host's tool is about to write over them.

use serde_json::Value;
use writgate_runtime::core::internal::Masked;
use writgate_runtime::core::{Access, Args, Facts, Firewall, Refusal};

use super::action::Action;
use super::event::Tool;
use crate::masks::{self, Original};

/// The tool's input with each secret back in its place, if it has masks that stand for any.
pub(super) fn restore(
    firewall: &dyn Firewall,
    tool: &Tool,
    facts: &Facts,
) -> Result<Option<Args>, Refusal> {
    let written = || facts.files().filter(|file| file.access == Access::Write);
    if written().next().is_none() || !tool.input.values().any(masks::is_in) {
        return Ok(None);
    }
    let Some((path, original)) =
        written().find_map(|file| Some((&file.path, Original::at(file.path.as_ref(), firewall)?)))
    else {
        return Ok(None);
    };
    let refusal = |why: &str| {
        Refusal::invalid(format!(
            "this would write a `{}…]` mask over a secret in {path}{why}; change the text around \
             the mask, and leave the mask out of the edit",
            Masked::OPENING
        ))
    };
    let restored =
        |edited: &str| original.restored(edited).map_err(|why| refusal(&format!(" ({why})")));
    let text = |name: &str| tool.input.get(name).and_then(Value::as_str);
    let content = ["content", "contents"].into_iter().find_map(|key| Some((key, text(key)?)));
    let mut input = tool.input.clone();
    match (&tool.action, content, text("old_string").zip(text("new_string"))) {
        // The host might write the secret to the other file.
        _ if written().any(|file| file.path != *path) => return Err(refusal("")),
        (Action::File("file.write", _), Some((key, content)), _) => {
            input.insert(key.into(), restored(content)?.into());
        }
        (Action::File("file.edit", _), _, Some((old, new)))
            if original.shown.matches(old).count() == 1 =>
        {
            input.insert("new_string".into(), restored(&original.shown.replace(old, new))?.into());
            input.insert("old_string".into(), original.text.as_str().into());
        }
        _ => return Err(refusal("")),
    }
    Ok(Some(input).filter(|input| *input != tool.input))
}
