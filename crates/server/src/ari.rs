//! The routes that Ari Kernel's clients call. Each principal has one standing run.
//!
//! Those clients send fields that mean nothing here, so unknown ones are ignored.

use axum::http::StatusCode;
use serde_json::{Value, json};
use writgate_runtime::core::{
    CapabilityId, Cause, Code, Counter, Decided, GrantRequest, Invalid, Labels, Lease, Mode,
    RunState, Source, Status, Stop, Timestamp,
};
use writgate_runtime::{Principal, Reply, Request, Run};

use crate::failure::{Failure, Shape, merge, respond, respond_with};
use crate::fields::{Fields, missing, recorded};
use crate::intake::{Intake, Needs};
use crate::route::{Field, Route};
use crate::routes::Answered;

const PRINCIPAL: Field = ("principalId?", "string", "Needed with the shared token");

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post("/execute", Needs::Host, execute)
            .shaped(Shape::AriExecute)
            .about("Ari Kernel: make a call in the principal's standing run")
            .takes(&[
                PRINCIPAL,
                ("toolClass", "string", "Such as file"),
                ("action", "string", "Such as read"),
                ("params?", "object", "The arguments"),
                ("taint?", "object[]", "Labels to add"),
                ("grantId?", "string", "A grant to spend"),
                ("capabilityToken?", "string", "Or its signed form"),
            ])
            .gives_fields(
                200,
                &[
                    ("allowed", "boolean", "True; a denial is a 403"),
                    ("success", "boolean", "Whether the call worked"),
                    ("result?", "any", "Its result"),
                    ("error?", "string", "Its failure"),
                    ("resultTaint", "object[]", "The result's labels"),
                    ("callId", "string", "Its record"),
                ],
            ),
        Route::post("/request-capability", Needs::Host, request_capability)
            .shaped(Shape::AriGrant)
            .about("Ari Kernel: ask for a grant")
            .takes(&[
                PRINCIPAL,
                ("capabilityClass", "string", "Such as http.read"),
                ("constraints?", "object", "Narrower bounds"),
                ("justification?", "string", "Why it is needed"),
            ])
            .gives_fields(
                200,
                &[
                    ("granted", "boolean", "True; a denial is a 403"),
                    ("grantId", "string", "The grant"),
                    ("capabilityToken", "string", "Its signed form"),
                    ("reason", "string", "Its limits"),
                ],
            ),
        Route::post("/status", Needs::HostOrOperator, status)
            .shaped(Shape::AriStatus)
            .about("Ari Kernel: look at the principal's standing run")
            .takes(&[PRINCIPAL])
            .gives_fields(
                200,
                &[
                    ("principalId", "string", "Whose it is"),
                    ("restricted", "boolean", "Whether it is quarantined or halted"),
                    ("runId", "string", "The run"),
                    ("counters", "object", "Its calls, by outcome"),
                    ("quarantine?", "object", "Why and when"),
                ],
            ),
    ]
}

async fn execute(intake: Intake) -> Answered {
    let (run, request) = in_standing_run(&intake, request).await?;
    let frame = allowed(run.call(request).await?)?;
    let error = match frame.result() {
        Err(fault) => Some(fault.to_string()),
        Ok(_) => (!frame.succeeded()).then(|| "the call reported a failure; see the result".into()),
    };
    let body = merge(
        json!({"allowed": true, "success": frame.succeeded(), "callId": frame.call()}),
        json!({
            "result": frame.result().ok(),
            "error": error,
            "resultTaint": labels(frame.labels(), intake.app.kernel.now()),
            "warnings": Some(frame.warnings()).filter(|warnings| !warnings.is_empty()),
        }),
    );
    Ok(respond_with(Decided::Allow, &body))
}

async fn request_capability(intake: Intake) -> Answered {
    let read = |mut fields: Fields| {
        let mut request = GrantRequest::from(fields.required::<CapabilityId>("capabilityClass")?);
        request.constraints = fields.constraints()?;
        request.justification = fields.text("justification")?;
        Ok(request)
    };
    let (run, request) = in_standing_run(&intake, read).await?;
    let issued = allowed(run.grant(request).await?)?;
    let grant = &issued.grant;
    let reason = format!(
        "granted for {} calls until {}; each is still decided",
        grant.max_calls, grant.expires
    );
    let body = json!({"granted": true, "grantId": grant.id, "capabilityToken": issued.token, "reason": reason});
    Ok(respond_with(Decided::Allow, &body))
}

async fn status(intake: Intake) -> Answered {
    let principal = match intake.require(Needs::Operator) {
        Ok(()) => intake.parse(None, |mut fields| fields.required("principalId")).await?,
        Err(_) => principal(&intake).await?.0.id().clone(),
    };
    let run = intake.app.kernel.find_standing(&principal).await?;
    let run = run.ok_or_else(|| Failure::not_found("that principal has made no call yet"))?;
    run.catch_up().await?;
    let body = run.inspect(|state| {
        let body = json!({
            "principalId": principal,
            "restricted": state.status() != Status::Active,
            "runId": state.run(),
            "counters": counters(state),
        });
        merge(body, json!({"quarantine": state.stops().first().map(describe_stop)}))
    });
    Ok(respond(StatusCode::OK, &body.await?))
}

fn counters(state: &RunState) -> Value {
    json!({
        "deniedActions": state.count(Counter::Denied),
        "capabilityRequests": state.count(Counter::Leases),
        "sensitiveFileReadAttempts": state.count(Counter::Secrets),
        "externalEgressAttempts": state.count(Counter::Egress),
    })
}

fn describe_stop(stop: &Stop) -> Value {
    // These clients know only two triggers.
    let (trigger, rule) = match &stop.cause {
        Cause::Threshold => ("threshold", None),
        Cause::Sequence(id) => ("behavioral_rule", Some(id)),
        _ => ("behavioral_rule", None),
    };
    merge(
        json!({"reason": stop.reason, "triggerType": trigger, "timestamp": stop.at.to_string()}),
        json!({"ruleId": rule}),
    )
}

/// Whom the caller speaks for, and the rest of its request.
async fn principal(intake: &Intake) -> Result<(Principal, Fields), Failure> {
    let read = |mut fields: Fields| Ok((fields.parsed("principalId")?, fields));
    let (named, fields) = intake.parse(None, read).await?;
    Ok((intake.principal(named).await?, fields))
}

/// The caller's standing run, and its request. One that is malformed is recorded in that run.
async fn in_standing_run<T: Send>(
    intake: &Intake,
    read: impl FnOnce(Fields) -> Result<T, Invalid>,
) -> Result<(Run, T), Failure> {
    let (principal, fields) = principal(intake).await?;
    let run = intake.app.kernel.standing(principal.clone()).await?;
    intake.check_standing(run.id(), &principal).await?;
    match read(fields).map_err(|why| why.to_string()) {
        Ok(request) => Ok((run, request)),
        Err(why) => {
            Err(recorded(&intake.app.kernel, Some(run.id()), StatusCode::BAD_REQUEST, &why).await)
        }
    }
}

fn request(mut fields: Fields) -> Result<Request, Invalid> {
    let mut word = |name| fields.text(name)?.ok_or_else(|| missing(name));
    let capability = format!("{}.{}", word("toolClass")?, word("action")?);
    let args = fields.any("params").or_else(|| fields.any("parameters")).unwrap_or_default();
    let labels = [fields.labels("taint")?, fields.labels("taintLabels")?].concat();
    let request = labels
        .into_iter()
        .fold(Request::new(&capability, args)?.with_mode(Mode::Content), Request::with_label);
    let token = fields.text("capabilityToken")?.map(Lease::Token);
    Ok(token
        .or(fields.text("grantId")?.map(Lease::GrantId))
        .into_iter()
        .fold(request, Request::with_lease))
}

fn allowed<T>(reply: Reply<T>) -> Result<T, Failure> {
    match reply {
        Reply::Done(value) => Ok(value),
        Reply::Pending(held) => {
            let (id, why) = (held.approval, held.question.reason());
            let message =
                format!("Approval required: {why}. Repeat the call once a person approves {id}");
            Err(Failure::new(StatusCode::FORBIDDEN, held.question.code().as_str(), message)
                .of(held.call)
                .standing_for(Decided::Ask))
        }
        Reply::Denied(denied) => {
            let status = match denied.denial.code {
                Code::InvalidArguments => StatusCode::BAD_REQUEST,
                Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::FORBIDDEN,
            };
            Err(Failure::denied(status, denied).standing_for(Decided::Deny))
        }
    }
}

/// Labels, less those whose source these clients do not know.
pub(crate) fn labels(all: &Labels, now: Timestamp) -> Vec<Value> {
    let known = all.iter().filter(|label| label.source != Source::File);
    known
        .map(|one| json!({"source": one.source, "origin": one.origin, "confidence": 1, "addedAt": now.to_string()}))
        .collect()
}
