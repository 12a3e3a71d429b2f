//! The kernel's own drivers as MCP tools: `file.read` is the tool `file_read`.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use writgate_runtime::core::{Capability, Effect, Invalid};
use writgate_runtime::{Document, Frame, Reply, Request, yaml};

use super::Shared;
use super::catalog::could_ever_allow;
use super::guard::{self, Approval, Next};
use super::message::{FAILED, MODERN, Message, NO_SUCH_METHOD};
use super::peer::{Caller, Turn};
use super::session::Session;
use crate::Error;

/// The revisions with a handshake, latest first.
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_REVISION: i64 = -32022;
/// Gives the rest of a result that was cut.
const EXPAND: &str = "expand_result";

type Arguments = BTreeMap<String, BTreeMap<String, String>>;

pub(super) fn identity() -> Value {
    json!({"name": "writgate", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) async fn respond(
    session: &Session,
    mut request: Message,
    caller: &Caller,
    turn: Turn,
) -> Option<Message> {
    drop(turn);
    if let Some(revision) = request.revision().filter(|revision| *revision != MODERN) {
        let data = json!({"supported": [MODERN], "requested": revision});
        let error = json!({"code": UNSUPPORTED_REVISION, "message": "Unsupported protocol version", "data": data});
        return Some(Message::new(json!({"id": request.id(), "error": error})));
    }
    let capabilities = json!({"tools": {}});
    Some(match request.method()? {
        "initialize" => {
            let asked = request.text("protocolVersion").filter(|asked| LEGACY.contains(asked));
            let revision = asked.or(LEGACY.first().copied());
            request.answered(json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": identity()}))
        }
        "server/discover" => request.answered_uncached(json!({
            "supportedVersions": [MODERN],
            "capabilities": capabilities,
            "_meta": {"io.modelcontextprotocol/serverInfo": identity()},
        })),
        "ping" => request.answered(json!({})),
        "tools/list" => request.answered_uncached(json!({"tools": tools(&session.shared)})),
        "tools/call" => match call(session, &mut request, caller).await {
            Ok(response) => response?,
            Err(error) => guard::undecided(&session.shared, &request, error).await,
        },
        _ => request.rejected(NO_SUCH_METHOD, "Method not found"),
    })
}

async fn call(
    session: &Session,
    request: &mut Message,
    caller: &Caller,
) -> Result<Option<Message>, Error> {
    let shared = &session.shared;
    let (name, arguments) = (request.text("name").unwrap_or_default(), request.param("arguments"));
    let mut arguments = arguments.cloned().unwrap_or_default();
    let mut expansion = None;
    let capability = if name == EXPAND {
        let handle = arguments.as_object_mut().and_then(|all| all.shift_remove("handle"));
        let handle = handle.as_ref().and_then(Value::as_str).map(String::from);
        let parsed = handle.zip(serde_json::from_value(arguments.clone()).ok());
        expansion =
            Some(parsed.ok_or_else(|| {
                Invalid::new("give a `handle`, and perhaps `offset` and `limit`")
            })?);
        "handle.expand"
    } else {
        let is_it = |one: &&Capability| one.id.as_str() == name || tool_name(one) == name;
        let offered = offered(shared).find(is_it);
        offered.ok_or_else(|| Invalid::new("there is no such tool; see tools/list"))?.id.as_str()
    };
    let asked = Request::new(capability, arguments)?;
    let mut approval = Approval::resume(shared, &session.peer, caller, request, &asked).await?;
    loop {
        let run = shared.run.current();
        let was_active = run.inspect(|state| state.stops().is_empty()).await?;
        let reply = match expansion.clone() {
            Some((handle, page)) => run.expand(&handle, page).await?,
            None => run.call(asked.clone()).await?,
        };
        match reply {
            Reply::Done(frame) => return Ok(Some(shown(request, &frame))),
            other => match approval.settle(request, other, was_active).await? {
                Next::Repeat => {}
                Next::Respond(response) => return Ok(Some(response)),
                Next::Drop => return Ok(None),
            },
        }
    }
}

fn shown(request: &Message, frame: &Frame) -> Message {
    let value = match frame.result() {
        Ok(Value::Null) => serde_json::to_value(frame).unwrap_or_default(),
        Ok(value) => value.clone(),
        Err(fault) => return request.failed(FAILED, &fault.to_string()),
    };
    let rest =
        frame.handle().map(|handle| format!("{EXPAND} gives more of the handle {}", handle.id));
    let notes: Vec<String> = frame.warnings().iter().cloned().chain(rest).collect();
    let notes = (!notes.is_empty()).then(|| format!("Writgate: {}", notes.join("; ")));
    let block = |text| json!({"type": "text", "text": text});
    let content: Value = [value.to_string()].into_iter().chain(notes).map(block).collect();
    let mut result = Map::from_iter([
        ("content".into(), content),
        ("isError".into(), (!frame.succeeded()).into()),
    ]);
    result.extend(value.is_object().then(|| ("structuredContent".into(), value)));
    request.answered(result.into())
}

/// A browser is only ever judged, and a host's tool is the host's to run.
fn offered(shared: &Shared) -> impl Iterator<Item = &Capability> {
    shared.kernel.capabilities().filter(|one| one.id.class() != "browser" && !one.id.is_foreign())
}

fn tool_name(capability: &Capability) -> String {
    capability.id.as_str().replace('.', "_")
}

fn tools(shared: &Shared) -> Vec<Value> {
    let (could, known) = (could_ever_allow(shared), arguments());
    let tool = |one: &Capability| {
        let own = known.get(one.id.as_str()).or(known.get(one.id.class()));
        json!({
            "name": tool_name(one),
            "description": one.description,
            "inputSchema": one.schema.clone().unwrap_or_else(|| schema(own)),
            "annotations": {"readOnlyHint": matches!(one.effect, Effect::Read | Effect::Fetch)},
        })
    };
    let expand = json!({
        "name": EXPAND,
        "description": "Get more of a result that was cut",
        "inputSchema": schema(known.get(EXPAND)),
        "annotations": {"readOnlyHint": true},
    });
    offered(shared).filter(|one| could(one.id.as_str())).map(tool).chain([expand]).collect()
}

fn arguments() -> Arguments {
    let document = Document::new("builtin.yaml", include_str!("builtin.yaml").into());
    yaml::from_document(&document).unwrap_or_default()
}

fn schema(arguments: Option<&BTreeMap<String, String>>) -> Value {
    let all = || arguments.into_iter().flatten();
    let property = |(name, text): (&String, &String)| {
        let property = match text.split_once(": ")? {
            ("any", meaning) => json!({"description": meaning}),
            ("array", meaning) => json!({"type": "array", "items": {}, "description": meaning}),
            (kind, meaning) => json!({"type": kind, "description": meaning}),
        };
        Some((name.trim_end_matches('!').to_owned(), property))
    };
    let required: Value = all().filter_map(|(name, _)| name.strip_suffix('!')).collect();
    json!({"type": "object", "properties": all().filter_map(property).collect::<Value>(), "required": required})
}
