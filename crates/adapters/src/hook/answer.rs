//! An answer in each host's format.

use serde_json::{Value, json};
use writgate_runtime::core::Args;

use super::event::{Moment, Outcome};
use super::{Event, Host};

const WITHHELD: &str = "[withheld by Writgate]";

/// What the hook has to say, whatever the host.
pub(super) enum Answer {
    /// The host's own prompts stay in place.
    NoObjection,
    /// The same, for the call with this input.
    Rewrite(Args),
    Ask(String, Option<Args>),
    /// Stops a prompt or a call, or withholds a result.
    Deny(String),
    /// Shows this instead of the result.
    Replace(Value),
}

/// What a hook process prints, and its exit status.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// JSON for the host, or nothing.
    pub stdout: String,
    /// The cause of a failure.
    pub stderr: String,
    /// 0, or the 2 that every host takes for a block.
    pub status: u8,
}

impl Response {
    /// The answer to an event that is not [governed](Event::is_governed).
    pub fn no_objection(event: &Event) -> Self {
        Self::of(event, Answer::NoObjection)
    }

    /// A block, because the hook could not decide. `event` is the event if it could be read.
    pub fn failure(host: Host, event: Option<&Event>, why: &str) -> Self {
        let why = format!("it could not decide, and so blocks: {why}. See `writgate doctor`");
        let stderr = format!("{}\n", worded(&why));
        let Some(event) = event else {
            let stdout = format!("{}\n", before(host, Answer::Deny(why)));
            return Self { stdout, stderr, status: 2 };
        };
        // Older Claude Codes read no JSON after a 2, and would show the result that was not filtered.
        let withholds = event.host == Host::ClaudeCode
            && matches!(event.moment, Moment::After(_, Outcome::Result(_)));
        Self { stderr, status: if withholds { 0 } else { 2 }, ..Self::of(event, Answer::Deny(why)) }
    }

    pub(super) fn of(event: &Event, answer: Answer) -> Self {
        let json = match &event.moment {
            Moment::Before(_) => before(event.host, answer),
            Moment::After(_, outcome) => after(event, outcome, answer),
            Moment::Prompt(_) | Moment::Other => prompt(event.host, answer),
        };
        let stdout = if json.is_null() { String::new() } else { format!("{json}\n") };
        Self { stdout, ..Self::default() }
    }
}

fn before(host: Host, answer: Answer) -> Value {
    let (decision, reason, input) = match answer {
        Answer::NoObjection | Answer::Replace(_) => (None, None, None),
        Answer::Rewrite(input) => (None, None, Some(input)),
        Answer::Ask(why, input) => (Some("ask"), Some(worded(&why)), input),
        Answer::Deny(why) => (Some("deny"), Some(worded(&why)), None),
    };
    match host {
        Host::ClaudeCode | Host::Codex if decision.is_none() && input.is_none() => Value::Null,
        Host::ClaudeCode | Host::Codex => json!({"hookSpecificOutput": stated(json!({
            "hookEventName": "PreToolUse",
            // Codex takes new input only beside an allow. In Claude Code that skips the user's prompt.
            "permissionDecision": decision.or((host == Host::Codex).then_some("allow")),
            "permissionDecisionReason": reason,
            "updatedInput": input,
        }))}),
        Host::Cursor => stated(json!({
            "permission": decision.unwrap_or("allow"),
            "user_message": reason,
            "agent_message": reason,
            "updated_input": input,
        })),
        Host::Gemini => stated(json!({
            "decision": decision.map(|_| "deny"),
            "reason": reason,
            "hookSpecificOutput":
                input.map(|input| json!({"hookEventName": "BeforeTool", "tool_input": input})),
        })),
    }
}

fn after(event: &Event, outcome: &Outcome, answer: Answer) -> Value {
    let (reason, shown) = match answer {
        Answer::NoObjection | Answer::Rewrite(_) | Answer::Ask(..) => {
            return if matches!(event.host, Host::Cursor | Host::Gemini) {
                json!({})
            } else {
                Value::Null
            };
        }
        Answer::Replace(shown) => (None, Some(shown)),
        Answer::Deny(why) => {
            let blank =
                if let Outcome::Result(result) = outcome { Some(blank(result)) } else { None };
            (Some(format!("{}. The call ran, and its result is withheld", worded(&why))), blank)
        }
    };
    let in_words = || {
        let shown = shown.as_ref().map(|shown| shown.get("llmContent").unwrap_or(shown));
        let text =
            shown.map(|shown| shown.as_str().map_or_else(|| shown.to_string(), String::from));
        let text = text.unwrap_or_default();
        let masked = format!("The call ran. Its result, with secrets masked by Writgate:\n{text}");
        reason.clone().unwrap_or(masked)
    };
    match event.host {
        Host::ClaudeCode => {
            let replacement = shown.map(|shown| {
                with(json!({"hookEventName": "PostToolUse"}), "updatedToolOutput", Some(shown))
            });
            let said = json!({"decision": reason.as_ref().map(|_| "block"), "reason": reason});
            with(stated(said), "hookSpecificOutput", replacement)
        }
        Host::Codex => json!({"decision": "block", "reason": in_words()}),
        Host::Gemini => json!({"decision": "deny", "reason": in_words()}),
        Host::Cursor => {
            with(stated(json!({"additional_context": reason})), "updated_mcp_tool_output", shown)
        }
    }
}

fn prompt(host: Host, answer: Answer) -> Value {
    let reason = if let Answer::Deny(why) = answer { Some(worded(&why)) } else { None };
    match (host, reason) {
        (Host::ClaudeCode | Host::Codex, None) => Value::Null,
        (Host::ClaudeCode | Host::Codex, Some(why)) => json!({"decision": "block", "reason": why}),
        (Host::Cursor, why) => stated(json!({"continue": why.is_none(), "user_message": why})),
        (Host::Gemini, None) => json!({}),
        (Host::Gemini, Some(why)) => json!({"decision": "deny", "reason": why}),
    }
}

/// A reason quotes what the agent wrote, and the host shows it in a terminal.
fn worded(reason: &str) -> String {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    let inert = |c: char| if is_active(c) { c.escape_default().to_string() } else { c.into() };
    format!("Writgate: {}", reason.chars().map(inert).collect::<String>())
}

/// `object` without its nulls, which some hosts refuse.
fn stated(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    object
}

/// `object` with one more field, if that has a value. `json!` would copy it, and it may be large.
fn with(mut object: Value, key: &str, value: Option<Value>) -> Value {
    if let Some((fields, value)) = object.as_object_mut().zip(value) {
        fields.insert(key.into(), value);
    }
    object
}

/// `result` with no text left in it. Claude Code ignores a replacement of another shape.
fn blank(result: &Value) -> Value {
    match result {
        Value::String(text) if !text.is_empty() => WITHHELD.into(),
        Value::Array(items) => items.iter().map(blank).collect(),
        Value::Object(fields) => {
            let is_tag = |name: &str| name == "type" || name == "mode";
            let each = fields.iter().map(|(name, value)| {
                (name.clone(), if is_tag(name) { value.clone() } else { blank(value) })
            });
            Value::Object(each.collect())
        }
        other => other.clone(),
    }
}
