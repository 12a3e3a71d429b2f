//! Writgate's values in the shapes of weaver-spec's contracts, version 0.2.
//!
//! Each object names its schema in the extra field `contract`. What a schema has no field for goes
//! under `metadata`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use writgate_core::internal::Change;
use writgate_core::{
    CallId, Capability, Completion, Decided, Error, Event, Frame, Grant, GrantId, Handle, Mode,
    Outcome, Record, RunId, Stored, Timestamp,
};

/// A `frame`. Its `summary` is the facts of a summary, and otherwise says what it holds.
pub fn frame(frame: &Frame) -> Value {
    let (summary, data) = match (frame.mode(), frame.result()) {
        (_, Err(fault)) => (format!("The call failed: {fault}"), Value::Null),
        (Mode::Summary, _) if !frame.facts().is_empty() => (frame.facts().join("\n"), Value::Null),
        (Mode::Table, _) => {
            (format!("A table of {} rows", frame.table().len()), json!({"rows": frame.table()}))
        }
        (Mode::Content | Mode::Raw, Ok(content)) => {
            let data =
                if content.is_object() { content.clone() } else { json!({"value": content}) };
            (format!("The result of {}", frame.capability()), data)
        }
        _ => (format!("A handle to the result of {}", frame.capability()), Value::Null),
    };
    json!({
        "contract": "frame",
        "frame_id": frame.call(),
        "capability_id": frame.capability(),
        "summary": summary,
        "structured_data": data,
        "handle_refs": Vec::from_iter(frame.handle().map(|handle| handle.id)),
        "redaction_notes": frame.warnings().join("; "),
        "created_at": frame.at().to_string(),
        "metadata": {"mode": frame.mode(), "truncated": frame.truncated(), "labels": frame.labels()},
    })
}

/// A `handle`.
pub fn handle(handle: &Handle) -> Value {
    let known = json!({"expires_at": instant(handle.expires), "byte_size": handle.bytes});
    merged(bare_handle(&handle.id.to_string(), &handle.capability, handle.created), known)
}

/// A `capability_token` for `grant`, which was issued `at`. It holds no signature, and so cannot
/// be spent.
pub fn token(grant: &Grant, at: Timestamp) -> Value {
    json!({
        "contract": "capability_token",
        "token_id": grant.id,
        "principal": grant.principal,
        "scope": grant.capability.members(),
        "issued_at": at.to_string(),
        "expires_at": instant(grant.expires),
        "single_use": grant.max_calls == 1,
        "issuer": "writgate",
        "metadata": {"run_id": grant.id.run(), "max_calls": grant.max_calls, "constraints": grant.constraints},
    })
}

/// A `capability`.
pub fn capability(capability: &Capability) -> Value {
    let Capability { id, description, tags, .. } = capability;
    json!({
        "contract": "capability",
        "id": id,
        "name": id,
        "version": "1",
        "description": if description.is_empty() { id.as_str() } else { description },
        "tags": tags,
        "metadata": {"effect": capability.effect, "class": capability.class, "input_schema": capability.schema},
    })
}

/// Turns records into decisions, events, tokens, frames and handles.
///
/// The ledger holds no result, so these frames say only how much was shown.
#[derive(Debug, Default)]
pub struct Exporter {
    runs: BTreeMap<RunId, Known>,
}

/// What a run's later records rely on its earlier ones to say.
#[derive(Debug, Default)]
struct Known {
    principal: Option<String>,
    /// The capability of each call that has not completed.
    open: BTreeMap<u64, String>,
}

impl Exporter {
    /// The objects that `stored` gives. Pass each run's records in order.
    pub fn export(&mut self, stored: &Stored) -> Result<Vec<Value>, Error> {
        let known = self.runs.entry(stored.run).or_default();
        let Some(record) = Record::read(stored)? else {
            // After a pruned start, only a snapshot says whose run it is.
            let state: Value = serde_json::from_str(&stored.body).unwrap_or_default();
            known.principal =
                state.pointer("/principal/id").and_then(Value::as_str).map(Into::into);
            return Ok(Vec::new());
        };
        for change in &record.changes {
            if let Change::Opened(principal) = change {
                known.principal = Some(principal.id().to_string());
            }
        }
        let principal = known.principal.clone().unwrap_or_else(|| "unknown".into());
        let mut out = Objects { stored, principal, all: Vec::new() };
        let took_effect = record.decision.decided() == Decided::Allow;
        match (&record.event, record.event.attempt()) {
            (event, Some(attempt)) => {
                let capability = attempt.call.capability().as_str();
                if took_effect && matches!(event, Event::Call(_)) {
                    known.open.insert(stored.seq, capability.into());
                }
                out.decision(&record, capability);
            }
            (Event::Complete(done), _) if took_effect => {
                out.completion(
                    done,
                    &known.open.remove(&done.call).unwrap_or_else(|| "unknown".into()),
                );
            }
            _ => {}
        }
        out.tokens(&record);
        Ok(out.all)
    }
}

impl crate::Run {
    /// The objects of up to `limit` of its records, starting at `from`, and where to go on from.
    pub async fn weaver(
        &self,
        from: u64,
        limit: usize,
    ) -> Result<(Vec<Value>, Option<u64>), crate::Error> {
        let (principal, end) =
            self.inspect(|s| (s.principal().id().to_string(), s.version())).await?;
        let known = Known { principal: Some(principal), ..Known::default() };
        let mut exporter = Exporter { runs: [(self.id, known)].into() };
        // A call is named only in the record that admitted it, which may lie before the page.
        let start = from.min(end).saturating_sub(limit as u64);
        let wanted = limit.saturating_add(usize::try_from(from.min(end) - start).unwrap_or(0));
        let (mut objects, mut next) = (Vec::new(), end);
        for stored in self.kernel.ledger().records(self.id, start, wanted).await? {
            objects.extend(exporter.export(&stored)?.into_iter().filter(|_| stored.seq >= from));
            next = stored.seq + 1;
        }
        Ok((objects, Some(next).filter(|next| *next < end)))
    }
}

/// The objects of one record.
struct Objects<'a> {
    stored: &'a Stored,
    principal: String,
    all: Vec<Value>,
}

impl Objects<'_> {
    fn id(&self) -> CallId {
        CallId::new(self.stored.run, self.stored.seq)
    }

    fn event(&mut self, kind: &str, more: Value) {
        let event = json!({
            "contract": "trace_event",
            "event_id": format!("{}/{}", self.id(), self.all.len()),
            "event_type": kind,
            "timestamp": self.stored.at.to_string(),
            "principal": self.principal,
            "outcome": "success",
            "metadata": {"run_id": self.stored.run, "seq": self.stored.seq},
        });
        self.all.push(merged(event, more));
    }

    /// The contract has no third verdict. A call that waits for a person has not been allowed.
    fn decision(&mut self, record: &Record, capability: &str) {
        let (verdict, id) = (&record.decision, self.id());
        let allowed = verdict.decided() == Decided::Allow;
        let token = record.changes.iter().find_map(|change| match change {
            Change::Spent(seq) => Some(GrantId::new(id.run(), *seq)),
            Change::Granted(grant) => Some(grant.id),
            _ => None,
        });
        self.all.push(json!({
            "contract": "policy_decision",
            "decision_id": id,
            "decision": if allowed { "allow" } else { "deny" },
            "capability_id": capability,
            "principal": self.principal,
            "token_id": token,
            "reason": verdict.reason(),
            "timestamp": self.stored.at.to_string(),
            "metadata": {"run_id": id.run(), "verdict": verdict.decided(), "code": verdict.code(), "rule": verdict.rule()},
        }));
        let about = json!({"capability_id": capability, "decision_id": id});
        if allowed {
            self.event("capability_authorized", about);
        } else {
            let why = json!({"outcome": "failure", "error_message": verdict.reason()});
            self.event("capability_denied", merged(about, why));
        }
    }

    fn completion(&mut self, done: &Completion, capability: &str) {
        let call = CallId::new(self.stored.run, done.call);
        let about = |more| merged(json!({"capability_id": capability, "decision_id": call}), more);
        let (outcome, error) = match done.outcome {
            Outcome::Succeeded => ("success", None),
            Outcome::Unsuccessful => ("failure", None),
            Outcome::Fault(kind) => ("failure", Some(kind.as_str())),
            _ => ("partial", None),
        };
        self.event(
            "capability_executed",
            about(json!({"outcome": outcome, "error_message": error})),
        );
        if outcome == "partial" {
            return;
        }
        let mode = done.mode.as_deref().unwrap_or(Mode::Content.as_str());
        self.all.push(json!({
            "contract": "frame",
            "frame_id": call,
            "capability_id": capability,
            "summary": format!("{} characters were shown in the mode {mode}", done.chars),
            "handle_refs": Vec::from_iter(&done.handle),
            "redaction_notes": done.warnings.join("; "),
            "created_at": self.stored.at.to_string(),
            "metadata": {"mode": mode, "labels": done.labels},
        }));
        self.event("firewall_applied", about(json!({"frame_id": call})));
        let Some(handle) = &done.handle else { return };
        let about = about(json!({"frame_id": call, "handle_id": handle}));
        if capability == "handle.expand" {
            return self.event("handle_resolved", about);
        }
        self.all.push(bare_handle(handle, capability, self.stored.at));
        self.event("handle_created", about);
    }

    fn tokens(&mut self, record: &Record) {
        for change in &record.changes {
            if let Change::Granted(grant) = change {
                self.all.push(token(grant, self.stored.at));
                let about = json!({"capability_id": grant.capability, "decision_id": self.id(), "token_id": grant.id});
                self.event("token_issued", about);
            } else if let Change::Revoked(seq) = change {
                self.event(
                    "token_invalidated",
                    json!({"token_id": GrantId::new(self.stored.run, *seq)}),
                );
            }
        }
    }
}

fn bare_handle(id: &str, capability: &str, at: Timestamp) -> Value {
    json!({
        "contract": "handle",
        "handle_id": id,
        "capability_id": capability,
        "artifact_type": "application/json",
        "created_at": at.to_string(),
        "access_policy": "only the run and the principal that made it",
    })
}

/// RFC 3339 ends with the year 9999.
fn instant(at: Timestamp) -> String {
    at.min(Timestamp::from_millis(253_370_764_800_000)).to_string()
}

fn merged(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}
