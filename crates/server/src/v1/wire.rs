//! The kernel's values as JSON.

use axum::http::StatusCode;
use serde_json::{Value, json};
use writgate_runtime::core::{
    Allowed, CallId, Cause, Code, Counter, RunState, Status, Stop, Terms,
};
use writgate_runtime::{Frame, Reply};

use crate::failure::{Failure, merge, respond};
use crate::routes::Answered;

/// Any verdict, as a 200. `done` gives the body of an allow.
pub(super) fn verdict<T>(reply: Reply<T>, done: impl FnOnce(T) -> Value) -> Answered {
    let body = match reply {
        Reply::Done(value) => done(value),
        Reply::Pending(held) => {
            let question = &held.question;
            let reason = format!(
                "{}. Repeat the call once a person approves {}",
                question.reason(),
                held.approval
            );
            let body = json!({"verdict": "ask", "code": question.code(), "reason": reason});
            merge(
                body,
                json!({"callId": held.call, "rule": question.rule(), "approvalId": held.approval}),
            )
        }
        Reply::Denied(denied) => {
            merge(json!({"verdict": "deny", "callId": denied.call}), json!(denied.denial))
        }
    };
    Ok(respond(StatusCode::OK, &body))
}

/// What a route that is no call has done. If the run's state forbade it, that is a 409.
pub(super) fn took_effect<T>(reply: Reply<T>) -> Result<T, Failure> {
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

pub(super) fn allow(call: CallId, terms: &Terms) -> Value {
    let body = json!({"verdict": "allow", "code": Code::Allowed, "reason": terms.reason()});
    merge(body, json!({"callId": call, "rule": terms.rule}))
}

pub(super) fn checked(allowed: Allowed) -> Value {
    allow(allowed.call, &allowed.terms)
}

pub(super) fn framed(frame: Frame) -> Value {
    let fault = frame.result().err();
    let errors =
        json!({"error": fault.map(ToString::to_string), "errorCode": fault.map(|f| f.kind())});
    let mut body = merge(allow(frame.call(), frame.terms()), errors);
    if let Value::Object(body) = &mut body {
        body.insert("frame".into(), json!(frame));
    }
    body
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

pub(crate) fn counters(state: &RunState) -> Value {
    json!({
        "requests": state.count(Counter::Requests),
        "allowed": state.count(Counter::Allowed),
        "held": state.count(Counter::Held),
        "deniedActions": state.count(Counter::Denied),
        "capabilityRequests": state.count(Counter::Leases),
        "sensitiveFileReadAttempts": state.count(Counter::Secrets),
        "externalEgressAttempts": state.count(Counter::Egress),
    })
}

pub(crate) fn describe_stop(stop: &Stop) -> Value {
    // Ari Kernel's clients know only these two triggers.
    let (trigger, more) = match &stop.cause {
        Cause::Threshold => ("threshold", json!({})),
        Cause::Sequence(id) => ("behavioral_rule", json!({"ruleId": id})),
        Cause::Order(by) => ("behavioral_rule", json!({"by": by})),
        _ => ("behavioral_rule", json!({})),
    };
    merge(
        json!({"reason": stop.reason, "triggerType": trigger, "timestamp": stop.at.to_string()}),
        more,
    )
}
