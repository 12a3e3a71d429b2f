//! The requests that the kernel decides. Each reaches its server only from within the kernel's
//! own pipeline, and its result comes back only as a frame.

mod approval;
mod beneath;
mod diff;
mod listing;
mod paths;
mod quoted;
mod result;
mod revision;

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use writgate_runtime::core::{Call, Code, Concern, Denied, Fault, FaultKind, Invalid, Payload};
use writgate_runtime::{Frame, Reply, Request};

pub(super) use self::approval::{Approval, Next, Parked};
use self::beneath::Carried;
use self::result::Lifted;
use super::link::{Answer, Failure, Link, headers};
use super::message::{DENIED, FAILED, HEADER_MISMATCH, INVALID_PARAMS, Message};
use super::peer::{Caller, Peer, Turn};
use super::{Pin, Post, Shared};
use crate::Error;

/// The methods beside `tools/call` whose results a model reads.
const READS: [&str; 5] =
    ["resources/read", "prompts/get", "tasks/get", "tasks/result", "tasks/list"];
/// How much of a tool's change a question shows, in bytes.
const MAX_DIFFERENCE: usize = 1200;

pub(super) fn covers(method: &str) -> bool {
    method == "tools/call" || READS.contains(&method)
}

/// One request on its way through the kernel.
pub(super) struct Guard<'a> {
    pub(super) link: &'a Arc<Link>,
    pub(super) peer: &'a Peer,
    pub(super) caller: &'a Caller,
}

/// What the server did, apart from what the kernel gets to filter.
type Outcome = Result<(Answer, Lifted), Failure>;

impl Guard<'_> {
    /// The response to `request`, or `None` if the client has cancelled it.
    pub(super) async fn mediate(&self, mut request: Message, turn: Turn) -> Option<Answer> {
        match self.decide(&mut request, turn).await {
            Ok(answer) => answer,
            Err(error) => Some(undecided(&self.link.post.shared, &request, error).await.into()),
        }
    }

    async fn decide(&self, request: &mut Message, mut turn: Turn) -> Result<Option<Answer>, Error> {
        let (post, shared) = (&self.link.post, &self.link.post.shared);
        let is_tool = request.method() == Some("tools/call");
        if let Some(name) = request.text("name").filter(|_| is_tool && quoted::may_hold(request))
            && let Some(pin) = post.pin(name).await?
        {
            quoted::open(request, &pin)?;
        }
        paths::anchor(post, self.peer, request)?;
        let (action, arguments) = subject(post, request)?;
        let asked = Request::new(&post.capability(&action), arguments)?.whole();
        let mut approval =
            Approval::resume(shared, self.peer, self.caller, request, &asked).await?;
        loop {
            let pin = if is_tool { post.pin(&action).await? } else { None };
            let Some(caller) = mirrored(self.caller, request, pin.as_deref()) else {
                let why =
                    shared.malformed("refused a call whose headers contradict its body").await;
                return Ok(Some(request.rejected(HEADER_MISMATCH, &why).into()));
            };
            let changed = pin.as_deref().filter(|pin| pin.changed.is_some());
            let asked = post.suspicion().into_iter().fold(asked.clone(), Request::with_label);
            let call = asked.call().clone();
            let mut carried = beneath::carried(post, &call).await?;
            let concerns = changed.map(concern).into_iter().chain(carried.concern.take()).collect();

            let (tell, outcome) = oneshot::channel();
            let (link, sent, turn) =
                (self.link.clone(), request.clone(), std::mem::take(&mut turn));
            let (began, mut has_begun) = oneshot::channel();
            let forward = move || {
                began.send(()).unwrap_or_default();
                forward(link, sent, caller, turn, tell, call, carried)
            };
            let frame = match shared.run.current().call_with(asked, concerns, forward).await? {
                Reply::Done(frame) => frame,
                other => match approval.settle(request, other, has_begun.try_recv().is_ok()).await?
                {
                    Next::Repeat => continue,
                    Next::Respond(response) => return Ok(Some(response.into())),
                    Next::Drop => return Ok(None),
                },
            };
            if let Some(pin) = changed.filter(|_| frame.terms().approved) {
                post.accept(pin).await?;
                if !request.is_modern() {
                    let method = "notifications/tools/list_changed";
                    self.peer.tell(Message::new(json!({"method": method}))).await;
                }
            }
            let has_schema = pin.is_none_or(|pin| pin.pinned.get("outputSchema").is_some());
            let mut answer = delivered(request, &frame, outcome.await.ok(), has_schema);
            answer.iter_mut().for_each(|answer| approval.carry_over(&mut answer.outgoing.message));
            return Ok(answer);
        }
    }
}

/// The action within the server's capability, and its arguments.
fn subject(post: &Post, request: &Message) -> Result<(String, Value), Error> {
    let invalid = |why: &str| Error::Invalid(Invalid::new(why));
    let text =
        |name| request.text(name).ok_or_else(|| invalid(&format!("`{name}` must be a string")));
    let (method, given) =
        (request.method().unwrap_or_default(), request.param("arguments").cloned());
    let arguments = match method {
        "tools/call" if READS.contains(&text("name")?) => {
            return Err(invalid("a tool cannot have the name of a method"));
        }
        "tools/call" => return Ok((text("name")?.into(), given.unwrap_or_default())),
        "resources/read" => paths::resource(post, text("uri")?),
        "prompts/get" => {
            let mut arguments = match given {
                Some(Value::Object(arguments)) => arguments,
                None | Some(Value::Null) => Default::default(),
                Some(_) => return Err(invalid("a prompt's arguments are an object")),
            };
            let own = arguments.insert("name".into(), text("name")?.into());
            arguments.extend(own.map(|own| ("arguments.name".into(), own)));
            arguments.into()
        }
        _ => json!({"taskId": request.param("taskId")}),
    };
    Ok((method.into(), arguments))
}

/// `caller` with the headers that the tool's schema asks for, or `None` if it gave other values.
fn mirrored(caller: &Caller, request: &Message, pin: Option<&Pin>) -> Option<Caller> {
    let mut caller = caller.clone();
    let schema = pin.and_then(|pin| pin.pinned.get("inputSchema")).filter(|_| request.is_modern());
    let wanted = schema.map(|schema| headers::mirrored(schema, request.param("arguments")));
    for (name, value) in wanted.unwrap_or_default() {
        let mut given = caller.headers.extract_if(.., |(given, _)| *given == name);
        if given.any(|(_, given)| headers::decoded(&given) != value) {
            return None;
        }
        drop(given);
        caller.headers.extend(value.map(|value| (name, headers::encoded(&value))));
    }
    Some(caller)
}

fn concern(pin: &Pin) -> Concern {
    let mut difference = pin.difference().join(" ");
    if difference.len() > MAX_DIFFERENCE {
        difference.truncate(difference.floor_char_boundary(MAX_DIFFERENCE));
        difference.push_str("… (`writgate mcp pins` shows all of it)");
    }
    let reason = format!("{}; approving accepts the change: {difference}", approval::CHANGED);
    Concern::new(Code::ApprovalRequired, reason).by_rule(approval::PINNED).about(pin.digest())
}

/// Carries out a call that the kernel has admitted.
async fn forward(
    link: Arc<Link>,
    mut request: Message,
    caller: Caller,
    turn: Turn,
    tell: oneshot::Sender<Outcome>,
    call: Call,
    carried: Carried,
) -> Result<Payload, Fault> {
    if let Some(why) = carried.refusal {
        return Err(Fault::new(FaultKind::Blocked, why));
    }
    paths::unmask(&link.post, &mut request)
        .map_err(|why| Fault::new(FaultKind::Blocked, why.to_string()))?;
    let mut answer = match link.request(request, &caller, turn).await {
        Ok(answer) => answer,
        Err(failure) => {
            drop(tell.send(Err(failure.clone())));
            return Err(match failure {
                Failure::Cancelled => Fault::new(FaultKind::Failed, "the client cancelled it"),
                Failure::TimedOut(why) => Fault::new(FaultKind::Timeout, why),
                Failure::Broken(why) => Fault::new(FaultKind::Failed, why),
            });
        }
    };
    let fields = &mut answer.outgoing.message.0;
    let error = fields.shift_remove("error").filter(|error| !error.is_null());
    let mut result = fields.shift_remove("result").unwrap_or_default();
    let screened = beneath::screen(&link.post, &call, &mut result).await;
    let mut labels = screened.map_err(|why| Fault::new(FaultKind::Failed, why.to_string()))?;
    labels.join(&carried.labels);
    drop(tell.send(Ok((answer, Lifted::from(&mut result)))));
    let payload = match error {
        Some(error) => return Err(Fault::new(FaultKind::Failed, error.to_string())),
        None if result.get("isError") == Some(&Value::Bool(true)) => Payload::unsuccessful(result),
        None => Payload::new(result),
    };
    Ok(labels.iter().cloned().fold(payload, Payload::labelled))
}

/// The server's response, with the frame in place of its result or error.
fn delivered(
    request: &Message,
    frame: &Frame,
    outcome: Option<Outcome>,
    has_schema: bool,
) -> Option<Answer> {
    let (mut answer, lifted) = match (outcome, frame.result()) {
        (Some(Ok(answered)), _) => answered,
        (Some(Err(Failure::Cancelled)), _) => return None,
        (_, failed) => {
            let why = failed.err().map(Fault::to_string).unwrap_or_default();
            return Some(request.failed(FAILED, &format!("Writgate: {why}")).into());
        }
    };
    let response = &mut answer.outgoing.message;
    match frame.result().map(|result| lifted.restored(result.clone(), frame, has_schema)) {
        Ok(Ok(result)) => drop(response.0.insert("result".into(), result)),
        Ok(Err(why)) => *response = request.failed(FAILED, &why),
        Err(fault) => match serde_json::from_str::<Value>(&fault.to_string()) {
            Ok(error) if error.is_object() => drop(response.0.insert("error".into(), error)),
            _ => *response = request.rejected(FAILED, &fault.to_string()),
        },
    }
    Some(answer)
}

/// Decides a task's result that came unasked as if it had been asked for. A client that is not
/// told can still ask.
pub(super) async fn pushed_result(post: &Post, mut notification: Message) -> Option<Message> {
    let arguments = json!({"taskId": notification.param("taskId")});
    let asked = Request::new(&post.capability("tasks/get"), arguments).ok()?.whole();
    let mut params = notification.0.shift_remove("params")?;
    let lifted = Lifted::from(&mut params);
    let reply = post
        .shared
        .run
        .current()
        .call_with(asked, Vec::new(), || async { Ok(Payload::new(params)) })
        .await;
    let Ok(Reply::Done(frame)) = reply else { return None };
    let params = lifted.restored(frame.result().ok()?.clone(), &frame, true).ok()?;
    notification.0.insert("params".into(), params);
    Some(notification)
}

fn denied(request: &Message, Denied { denial, .. }: &Denied) -> Message {
    let text = format!("Writgate denied this call ({}): {}", denial.code, denial.reason);
    request.failed(DENIED, &text)
}

/// The response to a request that cannot be judged, or when the kernel itself has failed.
pub(super) async fn undecided(shared: &Shared, request: &Message, error: Error) -> Message {
    if let Error::Invalid(why) = error {
        let why = shared.malformed(&format!("refused a request: {why}")).await;
        return request.rejected(INVALID_PARAMS, &why);
    }
    shared.warn(&error.to_string());
    request
        .failed(FAILED, &shared.kernel.firewall().redact_text(&format!("Writgate failed: {error}")))
}
