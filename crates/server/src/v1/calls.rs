use std::time::Duration;

use serde_json::{Value, json};
use writgate_runtime::Request;
use writgate_runtime::core::internal::Statement;
use writgate_runtime::core::{Args, CallId, CapabilityId, GrantRequest, Invalid, Lease};

use super::receipts;
use super::wire::{checked, framed, granted, say, took_effect, verdict};
use crate::failure::Failure;
use crate::fields::Fields;
use crate::intake::{Intake, Needs};
use crate::routes::Answered;

pub(crate) async fn call(intake: Intake) -> Answered {
    let (run, wanted) = (intake.run(Needs::Agent).await?, receipts::wanted(&intake)?);
    let reply = run.call(intake.parse(Some(&run), request).await?).await?;
    receipts::send(say(&reply, framed), wanted).await
}

pub(crate) async fn check(intake: Intake) -> Answered {
    let (run, wanted) = (intake.run(Needs::Agent).await?, receipts::wanted(&intake)?);
    let reply = run.check(intake.parse(Some(&run), request).await?).await?;
    receipts::send(say(&reply, checked), wanted).await
}

/// Results vouch for values, so code that the model can influence must not report them.
pub(crate) async fn result(intake: Intake) -> Answered {
    let run = intake.run(Needs::Host).await?;
    let call: CallId = intake.param("call")?;
    if call.run() != run.id() {
        return Err(Failure::not_found("no such call in this run; use the `callId` of its check"));
    }
    let read = |mut fields: Fields| Ok((fields.parsed("mode")?, outcome(fields)?));
    let (mode, outcome) = intake.parse(Some(&run), read).await?;
    let frame = took_effect(run.report_as(call, outcome, mode).await?)?;
    Ok(framed(&frame).send())
}

pub(crate) async fn grant(intake: Intake) -> Answered {
    let run = intake.run(Needs::Agent).await?;
    verdict(run.grant(intake.parse(Some(&run), grant_request).await?).await?, granted)
}

fn request(mut fields: Fields) -> Result<Request, Invalid> {
    let capability: CapabilityId = fields.required("capability")?;
    let mut request = Request::new(capability.as_str(), fields.any("args").unwrap_or_default())?;
    if let Some(token) = fields.text("token")? {
        request = request.with_lease(Lease::Token(token));
    }
    if let Some(mode) = fields.parsed("mode")? {
        request = request.with_mode(mode);
    }
    if let Some(mut constraints) = fields.any("constraints") {
        for (name, camel) in
            Statement::CHANNEL.into_iter().zip(["scope", "nonGoals", "successCriteria"])
        {
            let take = |all: &mut Args| all.remove(name).or_else(|| all.remove(camel));
            if let Some(remark) = constraints.as_object_mut().and_then(take) {
                request = request.with_remark(name, remark);
            }
        }
        let bounds = Fields::of(json!({"constraints": constraints}), "")?.constraints()?;
        request = bounds.into_iter().fold(request, Request::with_constraints);
    }
    for name in ["justification", "intent", "evidence"] {
        if let Some(remark) = fields.any(name) {
            request = request.with_remark(name, remark);
        }
    }
    let request = fields.labels("labels")?.into_iter().fold(request, Request::with_label);
    fields.finish().map(|()| request)
}

fn outcome(mut fields: Fields) -> Result<Result<Value, String>, Invalid> {
    let outcome = match (fields.nullable("result"), fields.any("error")) {
        (None | Some(Value::Null), Some(Value::String(error))) => Err(error),
        (None | Some(Value::Null), Some(error)) => Err(error.to_string()),
        (Some(result), None) => Ok(result),
        (None, None) | (Some(_), Some(_)) => {
            return Err(Invalid::new("send either `result` or `error`"));
        }
    };
    fields.finish().map(|()| outcome)
}

fn grant_request(mut fields: Fields) -> Result<GrantRequest, Invalid> {
    let mut request = GrantRequest::from(fields.required::<CapabilityId>("capability")?);
    request.constraints = fields.constraints()?;
    let calls: Option<u64> = fields.typed("maxCalls", "a whole number, 1 or more")?;
    request.max_calls = calls.map(|calls| calls.try_into().unwrap_or(u32::MAX));
    let seconds: Option<f64> = fields.typed("ttlSeconds", "a number of seconds")?;
    let life = |seconds: f64| Duration::try_from_secs_f64(seconds.min(1e12));
    request.life = seconds
        .map(life)
        .transpose()
        .map_err(|_| Invalid::new("`ttlSeconds` must be more than 0"))?;
    request.args = fields.typed("args", "an object")?;
    request.justification = fields.text("justification")?;
    fields.finish().map(|()| request)
}
