//! What a host says, in one form for all of them.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use writgate_runtime::core::Args;

use super::Host;
use super::action::Action;
use crate::Error;

/// Events that name a tool, and that neither start nor end its call.
const ASIDES: &[&str] = &["PermissionRequest", "PermissionDenied", "PostToolBatch"];
/// How a host words the failure of a call that a person or a rule kept from starting.
const REFUSALS: &[&str] = &[
    "doesn't want",
    "rejected",
    "user denied",
    "denied by",
    "been denied",
    "was denied",
    "cancel",
];

/// One event of a host.
#[derive(Debug)]
pub struct Event {
    pub(super) host: Host,
    pub(super) name: String,
    pub(super) session: String,
    /// Where relative paths start, if the host says.
    pub(super) cwd: Option<PathBuf>,
    workspace: Option<PathBuf>,
    scratchpad: Option<PathBuf>,
    pub(super) moment: Moment,
}

#[derive(Debug)]
pub(super) enum Moment {
    Prompt(String),
    Before(Tool),
    After(Tool, Outcome),
    Other,
}

/// A call of one of the host's tools.
#[derive(Debug)]
pub(super) struct Tool {
    pub(super) name: String,
    pub(super) id: Option<String>,
    pub(super) input: Args,
    pub(super) action: Action,
}

#[derive(Debug)]
pub(super) enum Outcome {
    Result(Value),
    Failure(String),
    /// It was refused or interrupted, so this is no approval.
    Stopped(String),
}

impl Event {
    /// The most bytes in an event.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Reads what `host` wrote to the hook's input.
    pub fn parse(host: Host, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > Self::MAX_BYTES {
            let limit = Self::MAX_BYTES >> 20;
            return Err(Error::Event(format!("it is over {limit} MiB; do the work in parts")));
        }
        let parsed = crate::json::parse(bytes);
        let Value::Object(mut fields) = parsed.map_err(|why| Error::Event(why.to_string()))? else {
            return Err(Error::Event("it is not a JSON object".into()));
        };
        // Cursor also runs the hooks that it finds in Claude Code's settings.
        let host = if fields.contains_key("cursor_version") { Host::Cursor } else { host };
        let name = needed(&fields, &["hook_event_name"])?;
        let moment = moment(host, &name, &mut fields)?;
        let session = match moment {
            Moment::Other => String::new(),
            _ if host == Host::Cursor => needed(&fields, &["conversation_id", "session_id"])?,
            _ => needed(&fields, &["session_id"])?,
        };
        let cwd = text(&fields, &["cwd"]).map(PathBuf::from);
        let workspace = workspace(host, &fields, cwd.as_deref());
        let (cwd, scratchpad) =
            (cwd.or(workspace.clone()), text(&fields, &["scratchpad_dir"]).map(PathBuf::from));
        Ok(Self { host, name, session, cwd, workspace, scratchpad, moment })
    }

    /// The host that sent it.
    pub fn host(&self) -> Host {
        self.host
    }

    /// Whether there is anything to decide or record.
    pub fn is_governed(&self) -> bool {
        !matches!(self.moment, Moment::Other)
    }

    /// The folder of the project that the host is working on, if it says.
    pub fn folder(&self) -> Option<&Path> {
        self.workspace.as_deref().or(self.cwd.as_deref())
    }

    /// The folder in which the host has the agent keep this session's scratch files. It is none if
    /// a link now leads from there to another kind of place.
    #[doc(hidden)]
    pub fn scratchpad(&self) -> Option<PathBuf> {
        let real = dunce::canonicalize(self.scratchpad.as_ref()?).ok()?;
        (real.is_dir() && real.ends_with(Path::new(&self.session).join("scratchpad")))
            .then_some(real)
    }

    /// Whether the host puts the call to a person when this event is answered with "ask".
    pub(super) fn can_ask(&self) -> bool {
        match self.host {
            Host::ClaudeCode => self.name == "PreToolUse",
            Host::Cursor => matches!(&*self.name, "beforeShellExecution" | "beforeMCPExecution"),
            Host::Codex | Host::Gemini => false,
        }
    }

    /// Whether the host takes other arguments from the answer.
    pub(super) fn can_rewrite(&self) -> bool {
        self.host != Host::Cursor || self.name == "preToolUse"
    }

    pub(super) fn tool(&self) -> Option<&Tool> {
        match &self.moment {
            Moment::Before(tool) | Moment::After(tool, _) => Some(tool),
            Moment::Prompt(_) | Moment::Other => None,
        }
    }
}

impl Outcome {
    /// The result or the error, as the kernel takes it.
    pub(super) fn reported(&self) -> Result<Value, String> {
        match self {
            Self::Result(value) => Ok(value.clone()),
            Self::Failure(text) | Self::Stopped(text) => Err(text.clone()),
        }
    }
}

fn moment(host: Host, name: &str, fields: &mut Args) -> Result<Moment, Error> {
    use Host::{ClaudeCode, Codex, Cursor, Gemini};
    Ok(match (host, name) {
        (ClaudeCode | Codex, "UserPromptSubmit")
        | (Cursor, "beforeSubmitPrompt")
        | (Gemini, "BeforeAgent") => match fields.remove("prompt") {
            Some(Value::String(prompt)) => Moment::Prompt(prompt),
            _ => return Err(Error::Event("it has no text under `prompt`".into())),
        },
        (ClaudeCode | Codex, "PreToolUse")
        | (
            Cursor,
            "preToolUse" | "beforeShellExecution" | "beforeMCPExecution" | "beforeReadFile",
        )
        | (Gemini, "BeforeTool") => Moment::Before(tool(name, fields)?),
        (ClaudeCode | Codex, "PostToolUse")
        | (Cursor, "postToolUse" | "afterShellExecution" | "afterMCPExecution")
        | (Gemini, "AfterTool") => {
            let names = ["tool_response", "tool_output", "result_json", "output"];
            let result = names.iter().find_map(|name| fields.remove(*name)).unwrap_or_default();
            let result = if host == Cursor { decoded(result) } else { result };
            Moment::After(tool(name, fields)?, Outcome::Result(result))
        }
        (ClaudeCode | Codex, "PostToolUseFailure") | (Cursor, "postToolUseFailure") => {
            Moment::After(tool(name, fields)?, failure(fields))
        }
        _ if !ASIDES.contains(&name)
            && ["tool_name", "command"].iter().any(|key| fields.contains_key(*key)) =>
        {
            let why =
                format!("{host} has no event {name:.64?}; check the host that the hook names");
            return Err(Error::Event(why));
        }
        _ => Moment::Other,
    })
}

fn tool(event: &str, fields: &mut Args) -> Result<Tool, Error> {
    let (name, input) = match event {
        "beforeShellExecution" | "afterShellExecution" => {
            ("Shell".into(), json!({"command": fields.get("command")}))
        }
        "beforeReadFile" => ("Read".into(), json!({"file_path": fields.get("file_path")})),
        _ => (needed(fields, &["tool_name"])?, fields.remove("tool_input").unwrap_or_default()),
    };
    let input = match decoded(input) {
        Value::Object(input) => input,
        Value::Null => Args::new(),
        other => Args::from_iter([("input".into(), other)]),
    };
    let context = fields.get("mcp_context").and_then(Value::as_object);
    let server = text(context.unwrap_or(fields), &["server_name", "mcp_server_name"]);
    let action = if server.is_some() || event.contains("MCP") {
        let own = context.and_then(|context| text(context, &["tool_name"]));
        Action::mcp(server, own.as_deref().unwrap_or(&name))
    } else if let Some((server, own)) = of_named_server(&name, fields) {
        Action::mcp(Some(server.into()), own)
    } else {
        Action::of(&name, &input)
    };
    Ok(Tool { name, id: text(fields, &["tool_use_id"]), input, action })
}

/// Splits `mcp__SERVER__TOOL` where the event says, as either part may hold `__`.
fn of_named_server<'a>(name: &'a str, fields: &'a Args) -> Option<(&'a str, &'a str)> {
    let server = fields.get("mcp_server")?.get("name")?.as_str()?;
    Some((server, name.strip_prefix("mcp__")?.strip_prefix(server)?.strip_prefix("__")?))
}

fn failure(fields: &Args) -> Outcome {
    let error = text(fields, &["error", "error_message"]).unwrap_or_default();
    let first = error.lines().next().unwrap_or_default().to_lowercase();
    let stopped = fields.get("is_interrupt") == Some(&Value::Bool(true))
        || fields.get("failure_type").is_some_and(|kind| kind == "permission_denied")
        || REFUSALS.iter().any(|words| first.contains(words));
    if stopped { Outcome::Stopped(error) } else { Outcome::Failure(error) }
}

/// The project that the host names, if `cwd` lies in it.
fn workspace(host: Host, fields: &Args, cwd: Option<&Path>) -> Option<PathBuf> {
    let holds = |folder: &PathBuf| cwd.is_none_or(|cwd| cwd.starts_with(folder));
    let variable = match host {
        Host::ClaudeCode => "CLAUDE_PROJECT_DIR",
        Host::Gemini => "GEMINI_PROJECT_DIR",
        Host::Codex => return None,
        Host::Cursor => {
            let roots = fields.get("workspace_roots")?.as_array()?.iter();
            let mut roots = roots.filter_map(Value::as_str).map(PathBuf::from);
            return roots.clone().find(holds).or(roots.next());
        }
    };
    env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute()).filter(holds)
}

/// Cursor sends some objects as JSON inside a string.
fn decoded(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| crate::json::parse(text.as_bytes()).ok());
    inner.filter(|inner| inner.is_object() || inner.is_array()).unwrap_or(value)
}

/// The first of `names` that holds a text which is not empty.
pub(super) fn text(fields: &Args, names: &[&str]) -> Option<String> {
    let mut texts = names.iter().filter_map(|name| fields.get(*name)?.as_str());
    texts.find(|text| !text.is_empty()).map(String::from)
}

fn needed(fields: &Args, names: &[&str]) -> Result<String, Error> {
    let name = names.first().unwrap_or(&"");
    text(fields, names).ok_or_else(|| Error::Event(format!("it has no text under `{name}`")))
}
