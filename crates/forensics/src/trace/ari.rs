//! Ari Kernel's traces. They hold no facts, so their calls are checked by a kernel in memory, which
//! runs none of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::de;
use serde_json::{Map, Value};
use writgate_runtime::core::{
    CapabilityId, Clock, Code, Decided, GrantRequest, Label, Labels, RunState, Status, Timestamp,
};
use writgate_runtime::{Builder, Preset, Principal, Reply, Request, Run};

use crate::text::clip;
use crate::{Changed, Difference, Error, Moment, Narrator, Replayed};

const MAX_EVENTS: usize = 200_000;

/// What could be read of a trace of Ari Kernel's.
#[derive(Default)]
#[non_exhaustive]
pub struct AriTrace {
    /// Its name for the run.
    pub run_id: String,
    /// Whose run it was.
    pub principal: Option<String>,
    /// The preset that it names, if we have one of that name.
    pub preset: Option<Preset>,
    events: Vec<(Moment, Option<Asked>)>,
}

enum Asked {
    Call(Box<Request>),
    Grant(Box<GrantRequest>),
}

impl AriTrace {
    fn moments(&self) -> impl Iterator<Item = &Moment> {
        self.events.iter().map(|(moment, _)| moment)
    }

    /// Decides each event again, by the policy and in the workspace of `kernel`.
    pub async fn replay(self, kernel: Builder) -> Result<Vec<Replayed>, Error> {
        let clock = Arc::new(TraceClock::default());
        let kernel = kernel.offline().clock(clock.clone()).build()?;
        let named = self.principal.and_then(|name| Principal::new(&name).ok());
        clock.set(self.events.first().map(|(moment, _)| moment.at).unwrap_or_default());
        let run = kernel.open(named.map_or_else(|| Principal::new("agent"), Ok)?).await?;
        let (mut replayed, mut exact, mut seen) = (Vec::new(), true, Labels::default());
        for (mut moment, request) in self.events {
            let texts = [&mut moment.title].into_iter().chain(&mut moment.reason);
            texts.chain(&mut moment.notes).for_each(|text| *text = kernel.redact_text(text).into());
            let mut difference = None;
            if let (Some(asked), Some(was)) = (request, moment.verdict) {
                clock.set(moment.at);
                // What the run had taken in by then holds only while it went the same way.
                moment.labels.iter().filter(|_| exact).for_each(|one| seen.insert(one.clone()));
                let seq = decide(&run, asked, &seen).await?;
                let stored = kernel.ledger().records(run.id(), seq, 2).await?;
                // A snapshot may have come first.
                let mut told = stored.iter().map(|one| Narrator::default().tell(one));
                let Some(ours) = told.find(|one| one.verdict.is_some()) else {
                    continue;
                };
                moment.effect = ours.effect;
                if ours.verdict != Some(was) {
                    // Its executors take some arguments that ours do not, which is no verdict.
                    let is_known = ours.code.as_deref() != Some(Code::InvalidArguments.as_str());
                    difference = Some(Difference::Changed(Box::new(Changed {
                        was,
                        now: ours.verdict.filter(|_| is_known),
                        code: ours.code,
                        rule: ours.rule,
                        reason: ours.reason.unwrap_or_default(),
                        stopped: moment.stopped,
                        stops: ours.stopped,
                        exact: std::mem::take(&mut exact),
                    })));
                } else if was == Decided::Allow {
                    // It does not record the label that a result brings.
                    let known = moment.labels.clone();
                    moment.gain(ours.labels.iter().filter(|label| !known.contains(label)));
                }
            }
            replayed.push(Replayed { moment, difference });
        }
        Ok(replayed)
    }

    pub(super) fn push(&mut self, event: Value) -> Result<(), de::value::Error> {
        if self.events.len() >= MAX_EVENTS {
            return Err(de::Error::custom(format!("it has over {MAX_EVENTS} events")));
        }
        let place = self.events.len() as u64;
        let seq = event.get("sequence").and_then(Value::as_u64).unwrap_or(place);
        let earlier = self.events.last().map(|(moment, _)| moment.at).unwrap_or_default();
        let at = text(&event, "/timestamp").and_then(crate::when::iso).unwrap_or(earlier);
        let mut moment = Moment::new(seq, at, "call", "an event that cannot be read".into());
        let request = read(&event, &mut moment);
        moment.damage = request.as_ref().err().map(|why| format!("events[{place}]: {why}"));
        self.events.push((moment, request.ok()));
        Ok(())
    }

    /// Takes the fields beside the events.
    pub(super) fn describe(&mut self, fields: &Map<String, Value>) -> Result<(), Error> {
        let fields = Value::Object(fields.clone());
        let version = fields.get("traceVersion").map(|v| v.to_string().replace('"', ""));
        if version.is_some_and(|version| version.split('.').next() != Some("1")) {
            return Err(Error::unusable("only version 1 of Ari Kernel's traces can be read"));
        }
        self.run_id = clip(text(&fields, "/runId").unwrap_or("a run with no id"), 200);
        self.principal = text(&fields, "/metadata/principal").map(|name| clip(name, 200));
        self.preset = text(&fields, "/metadata/preset").and_then(|name| name.parse().ok());

        let first = fields.pointer("/quarantines/0");
        let seq = first.and_then(|one| one.get("triggeredAtSequence")?.as_u64());
        let is_there = seq.is_some_and(|seq| self.moments().any(|moment| moment.seq == seq));
        let (mut is_stopped, mut seen) = (false, Labels::default());
        for (moment, _) in &mut self.events {
            let stops = if is_there { Some(moment.seq) == seq } else { moment.stopped.is_some() };
            moment.stopped = (stops && !is_stopped).then_some(Status::Quarantined);
            if let Some(first) = first.filter(|_| moment.stopped.is_some()) {
                let said = ["/ruleId", "/reason"].iter().filter_map(|key| text(first, key));
                moment.notes.extend(said.map(|text| clip(text, 2048)));
            }
            is_stopped |= stops;
            // Each event repeats all the labels of the run.
            moment.labels.retain(|label| {
                let before = seen.clone();
                seen.insert(label.clone());
                seen != before
            });
        }
        Ok(())
    }
}

/// Fills `moment` in from `event`, and returns its request.
fn read(event: &Value, moment: &mut Moment) -> Result<Asked, String> {
    let needed = |key| text(event, key).ok_or(format!("it has no text at {key}"));
    let (class, action) = (needed("/request/toolClass")?, needed("/request/action")?);
    let server = if class == "mcp" && !action.contains('.') { "server." } else { "" };
    let capability = format!("{class}.{server}{action}");
    let args = event.pointer("/request/parameters").cloned().unwrap_or_default();
    moment.title = clip(&format!("{capability} {args}"), 2048);
    moment.capability = Some(clip(&capability, 200));
    moment.reason = text(event, "/decision/reason").map(|reason| clip(reason, 2048));
    let rule = ["/decision/matchedRule", "/decision/matchedRule/id"].map(|key| text(event, key));
    moment.rule = rule.into_iter().flatten().next().map(|rule| clip(rule, 200));
    let is_held = moment.reason.as_ref().is_some_and(|why| why.starts_with("Approval required"));
    moment.verdict = Some(match needed("/decision/verdict")?.to_lowercase().as_str() {
        "allow" => Decided::Allow,
        "require-approval" => Decided::Ask,
        "deny" if is_held => Decided::Ask,
        "deny" => Decided::Deny,
        "quarantine" => {
            moment.stopped = Some(Status::Quarantined);
            Decided::Deny
        }
        _ => return Err("its verdict is none of allow, deny and quarantine".into()),
    });
    let given = labels(event.pointer("/request/taintLabels"));
    moment.gain(given.iter().chain(labels(event.pointer("/decision/taintLabels")).iter()));
    let is_bare = args.as_object().is_none_or(Map::is_empty);
    let class = text(event, "/capabilityClass").filter(|_| is_bare && class != "mcp");
    if let Some(class) = class.and_then(|class| class.parse::<CapabilityId>().ok()) {
        moment.title = format!("a grant of {class}");
        return Ok(Asked::Grant(Box::new(class.into())));
    }
    let request = Request::new(&capability, args).map_err(|why| why.to_string())?;
    Ok(Asked::Call(Box::new(given.iter().cloned().fold(request, Request::with_label))))
}

fn labels(list: Option<&Value>) -> Labels {
    let label = |one: &Value| {
        let source = one.as_str().or(text(one, "/source"))?.parse().ok()?;
        Some(Label::new(source, clip(text(one, "/origin").unwrap_or("somewhere"), 256)))
    };
    list.and_then(Value::as_array).into_iter().flatten().filter_map(label).collect()
}

fn text<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

/// Decides what was `asked`, ends an allowed call with an empty result, and returns its record.
async fn decide(run: &Run, asked: Asked, seen: &Labels) -> Result<u64, Error> {
    let seq = run.inspect(RunState::version).await?;
    match asked {
        Asked::Grant(grant) => drop(run.grant(*grant).await?),
        Asked::Call(request) => {
            let request = seen.iter().cloned().fold(*request, Request::with_label);
            if let Reply::Done(allowed) = run.check(request).await? {
                drop(run.report(allowed.call, Ok(Value::Null)).await?);
            }
        }
    }
    Ok(seq)
}

#[derive(Default)]
struct TraceClock(AtomicI64);

impl TraceClock {
    fn set(&self, now: Timestamp) {
        self.0.store(now.millis(), Ordering::Relaxed);
    }
}

impl Clock for TraceClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::Relaxed))
    }
}
