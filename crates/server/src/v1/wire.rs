//! The kernel's values as JSON.

use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use serde_json::{Value, json};
use writgate_runtime::core::{
    Allowed, ApprovalId, CallId, Cause, Code, Counter, Decided, Issued, RunState, Status, Stop,
    Terms,
};
use writgate_runtime::{Frame, Reply};

use crate::failure::{Failure, merge, respond_with};
use crate::routes::Answered;

/// The schema `Reply`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Said<'a> {
    verdict: Decided,
    code: Code,
    reason: String,
    pub(super) call_id: CallId,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<ApprovalId>,
    /// The fields of a failure or a grant.
    #[serde(flatten)]
    more: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<&'a Frame>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) receipt: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) receipt_error: Option<String>,
}

impl Said<'_> {
    fn new(verdict: Decided, code: Code, reason: String, call_id: CallId) -> Self {
        let (rule, approval_id, more, frame) = (None, None, None, None);
        let (receipt, receipt_error) = (None, None);
        Self {
            verdict,
            code,
            reason,
            call_id,
            rule,
            approval_id,
            more,
            frame,
            receipt,
            receipt_error,
        }
    }

    pub(super) fn send(&self) -> Response {
        respond_with(self.verdict, self)
    }
}

/// Any verdict, as a 200. `done` gives the body of an allow.
pub(super) fn verdict<T>(reply: Reply<T>, done: fn(&T) -> Said<'_>) -> Answered {
    Ok(say(&reply, done).send())
}

/// The body of any verdict.
pub(super) fn say<T>(reply: &Reply<T>, done: fn(&T) -> Said<'_>) -> Said<'_> {
    match reply {
        Reply::Done(value) => done(value),
        Reply::Pending(held) => {
            let (question, id) = (&held.question, held.approval);
            let reason =
                format!("{}. Repeat the call once a person approves {id}", question.reason());
            let said = Said::new(Decided::Ask, question.code(), reason, held.call);
            Said { rule: question.rule(), approval_id: Some(id), ..said }
        }
        Reply::Denied(denied) => {
            let denial = &denied.denial;
            let said = Said::new(Decided::Deny, denial.code, denial.reason.clone(), denied.call);
            Said { rule: denial.rule.as_deref(), ..said }
        }
    }
}

/// What a route that is no call has done. If the run's state forbade it, that is a 409.
pub(crate) fn took_effect<T>(reply: Reply<T>) -> Result<T, Failure> {
    match reply {
        Reply::Done(value) => Ok(value),
        Reply::Denied(denied) => Err(Failure::denied(StatusCode::CONFLICT, denied)),
        Reply::Pending(held) => Err(Failure::new(
            StatusCode::CONFLICT,
            held.question.code().as_str(),
            held.question.reason(),
        )),
    }
}

fn allow(call: CallId, terms: &Terms) -> Said<'_> {
    let said = Said::new(Decided::Allow, Code::Allowed, terms.reason(), call);
    Said { rule: terms.rule.as_deref(), ..said }
}

pub(super) fn checked(allowed: &Allowed) -> Said<'_> {
    allow(allowed.call, &allowed.terms)
}

pub(super) fn framed(frame: &Frame) -> Said<'_> {
    let fault = frame.result().err();
    let more = fault.map(|fault| json!({"error": fault.to_string(), "errorCode": fault.kind()}));
    Said { more, frame: Some(frame), ..allow(frame.call(), frame.terms()) }
}

pub(super) fn granted(issued: &Issued) -> Said<'_> {
    let grant = &issued.grant;
    let more = Some(json!({
        "token": issued.token,
        "grantId": grant.id,
        "maxCalls": grant.max_calls,
        "expiresAt": grant.expires.to_string(),
    }));
    let call = CallId::new(grant.id.run(), grant.id.seq());
    Said { more, ..Said::new(Decided::Allow, Code::Allowed, Terms::default().reason(), call) }
}

/// A run as `GET /v1/runs/{run}` shows it.
pub fn describe_run(state: &RunState) -> Value {
    let run = json!({
        "runId": state.run(),
        "principalId": state.principal().id(),
        "status": state.status(),
        "openedAt": state.opened().to_string(),
        "labels": state.labels(),
        "counters": counters(state),
        "usage": {"tokens": state.usage().tokens, "cost": state.usage().cost.amount()},
    });
    let quarantine = state.stops().iter().find(|stop| stop.status == Status::Quarantined);
    let parent = state.lineage().ancestors.last();
    merge(run, json!({"parentRunId": parent, "quarantine": quarantine.map(describe_stop)}))
}

fn counters(state: &RunState) -> Value {
    json!({
        "requests": state.count(Counter::Requests),
        "allowed": state.count(Counter::Allowed),
        "held": state.count(Counter::Held),
        "denied": state.count(Counter::Denied),
        "grantRequests": state.count(Counter::Leases),
        "secretAttempts": state.count(Counter::Secrets),
        "egressAttempts": state.count(Counter::Egress),
    })
}

fn describe_stop(stop: &Stop) -> Value {
    let cause = match &stop.cause {
        Cause::Threshold => json!({"cause": "denials"}),
        Cause::Sequence(id) => json!({"cause": "sequence", "sequence": id}),
        Cause::Order(by) => json!({"cause": "order", "by": by}),
        Cause::Parent(_) => json!({"cause": "parent"}),
        _ => json!({"cause": "other"}),
    };
    merge(cause, json!({"reason": stop.reason, "at": stop.at.to_string()}))
}
