//! Our entries in a host's settings.

use serde_json::{Map, Value, json};

use super::Host;

/// Marks a command as ours, and has the hook ignore the environment.
pub(super) const MARKER: &str = "--installed";
/// A crash or a missing program would otherwise let the call through.
const OR_BLOCK: &str = " || exit 2";
/// The host waits this long, in seconds. The hook gives up long before.
const TIMEOUT: u64 = 60;

/// A hook that a host's settings hold.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installed {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The events that it should get, and does not.
    pub missing: Vec<&'static str>,
    /// The settings turn it off.
    pub is_disabled: bool,
}

impl Installed {
    /// The value that is pinned for `flag`.
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != flag).nth(1).map(String::as_str)
    }

    /// Whether commands run under `writgate exec`.
    pub fn is_sandboxed(&self) -> bool {
        self.words.iter().any(|word| word == "--sandbox")
    }

    pub(super) fn find(host: Host, settings: &Value) -> Option<Self> {
        let hooks = settings.get("hooks")?.as_object()?;
        let line = hooks.values().find_map(|list| ours(list).next())?.get("command")?.as_str()?;
        let words = shlex::split(line.trim_end_matches(OR_BLOCK)).unwrap_or_default();
        // Gemini knows a hook that has no name by its command.
        let by_name = settings.pointer("/hooksConfig/disabled").and_then(Value::as_array);
        let is_disabled = settings.get("disableAllHooks") == Some(&true.into())
            || by_name.is_some_and(|names| names.iter().any(|name| name == line))
            || settings.pointer("/hooksConfig/enabled") == Some(&false.into());
        let mut found = Self { words, missing: Vec::new(), is_disabled };
        let lacks = |event: &&str| hooks.get(*event).is_none_or(|list| ours(list).next().is_none());
        found.missing = events(host, found.is_sandboxed()).into_iter().filter(lacks).collect();
        Some(found)
    }
}

/// Adds a hook that runs `program` with `flags` to `settings`, which have none of ours.
pub(super) fn add(
    host: Host,
    settings: &mut Value,
    program: &str,
    flags: &[String],
) -> Result<(), String> {
    let name = host.to_string();
    let words =
        [program, "hook", &name, MARKER].into_iter().chain(flags.iter().map(String::as_str));
    let command = shlex::try_join(words).map_err(|error| error.to_string())? + OR_BLOCK;
    let top = settings.as_object_mut().ok_or("it is not a JSON object")?;
    if host == Host::Cursor {
        top.entry("version").or_insert(1.into());
    }
    let hooks = top.entry("hooks").or_insert_with(|| Map::new().into());
    let hooks = hooks.as_object_mut().ok_or("`hooks` in it is not an object")?;
    for event in events(host, flags.iter().any(|flag| flag == "--sandbox")) {
        let timeout = if host == Host::Gemini { TIMEOUT * 1000 } else { TIMEOUT };
        let handlers = match host {
            // It blocks on a timeout too, from 2.1.295 on.
            Host::ClaudeCode if !event.starts_with("Post") => json!([
                {"type": "command", "command": command, "timeout": timeout, "onFailure": "block"}
            ]),
            _ => json!([{"type": "command", "command": command, "timeout": timeout}]),
        };
        let entry = match host {
            Host::Cursor => json!({"command": command, "timeout": timeout, "failClosed": true}),
            _ if event.contains("Tool") => json!({"matcher": ".*", "hooks": handlers}),
            _ => json!({"hooks": handlers}),
        };
        let list = hooks.entry(event).or_insert_with(|| json!([])).as_array_mut();
        list.ok_or_else(|| format!("`hooks.{event}` in it is not a list"))?.push(entry);
    }
    Ok(())
}

/// Takes our entries out of `settings`, and each list that held nothing else.
pub(super) fn remove(settings: &mut Value) {
    let Some(top) = settings.as_object_mut() else { return };
    let Some(hooks) = top.get_mut("hooks").and_then(Value::as_object_mut) else { return };
    let had_any = !hooks.is_empty();
    hooks.retain(|_, list| keeps_any(list));
    if had_any && hooks.is_empty() {
        top.shift_remove("hooks");
    }
}

/// Takes our entries out of `list`, and says whether it should stay.
fn keeps_any(list: &mut Value) -> bool {
    let Some(entries) = list.as_array_mut().filter(|entries| !entries.is_empty()) else {
        return true;
    };
    entries.retain_mut(|entry| !is_ours(entry) && entry.get_mut("hooks").is_none_or(keeps_any));
    !entries.is_empty()
}

/// Our handlers in an event's list, with or without a group around them.
fn ours(list: &Value) -> impl Iterator<Item = &Value> {
    let entries = list.as_array().into_iter().flatten();
    let inner = entries.clone().filter_map(|group| group.get("hooks")?.as_array()).flatten();
    entries.chain(inner).filter(|handler| is_ours(handler))
}

fn is_ours(handler: &Value) -> bool {
    let line = handler.get("command").and_then(Value::as_str).unwrap_or_default();
    Host::ALL.iter().any(|host| line.contains(&format!(" hook {host} {MARKER}")))
}

fn events(host: Host, sandboxed: bool) -> Vec<&'static str> {
    let mut events = match host {
        Host::ClaudeCode => {
            vec!["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"]
        }
        Host::Codex => vec!["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        Host::Gemini => vec!["BeforeAgent", "BeforeTool", "AfterTool"],
        Host::Cursor => vec![
            "beforeSubmitPrompt",
            "preToolUse",
            "beforeMCPExecution",
            "beforeReadFile",
            "postToolUse",
            "postToolUseFailure",
        ],
    };
    // It would be shown the wrapper, and not the command.
    events.extend((host == Host::Cursor && !sandboxed).then_some("beforeShellExecution"));
    events
}
