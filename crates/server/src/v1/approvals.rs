use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use writgate_runtime::core::{Answer, ApprovalId, ApprovalState, Code, HeldCall};

use super::wire::took_effect;
use crate::failure::{Failure, respond};
use crate::fields::{Fields, missing};
use crate::intake::{Intake, Needs};
use crate::route::Route;
use crate::routes::Answered;

/// The longest that one request waits for an answer.
const MAX_WAIT: f64 = 300.0;
/// The answer may come from another process, so the ledger is the only place to look.
const POLL: Duration = Duration::from_millis(100);

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/approvals", Needs::Operator, list).about("List the calls that wait"),
        Route::get("/v1/approvals/{approval}", Needs::Anyone, show)
            .about("Look at an approval, or wait for its answer")
            .query(&[("wait?", "number", "Seconds to wait, at most 300")])
            .gives(200, "Approval"),
        Route::post("/v1/approvals/{approval}", Needs::Operator, answer)
            .about("Answer an approval")
            .takes(&[
                ("approve", "boolean", "Yes or no"),
                ("scope?", "once|run", "How far it reaches"),
            ])
            .gives(200, "Approval"),
    ]
}

pub(crate) async fn list(intake: Intake) -> Answered {
    intake.require(Needs::Operator)?;
    let held: Vec<Value> = intake.app.kernel.held().await?.iter().map(describe_held).collect();
    Ok(respond(StatusCode::OK, &json!({"approvals": held})))
}

pub(crate) async fn show(intake: Intake) -> Answered {
    let id: ApprovalId = intake.param("approval")?;
    intake.reach(id.run()).await?;
    let deadline = Instant::now() + wait(intake.asked("wait").as_deref())?;
    loop {
        let state = state(&intake, id).await?;
        if state != ApprovalState::Pending
            || Instant::now() >= deadline
            || *intake.app.stopping.borrow()
        {
            return Ok(respond(StatusCode::OK, &describe(id, state)));
        }
        sleep(POLL).await;
    }
}

pub(crate) async fn answer(intake: Intake) -> Answered {
    intake.require(Needs::Operator)?;
    let id: ApprovalId = intake.param("approval")?;
    state(&intake, id).await?;
    let read = |mut fields: Fields| {
        let approve =
            fields.typed("approve", "true or false")?.ok_or_else(|| missing("approve"))?;
        let reach = fields.parsed("scope")?.unwrap_or_default();
        fields.finish().map(|()| if approve { Answer::Approve(reach) } else { Answer::Refuse })
    };
    let answer = intake.parse(None, read).await?;
    took_effect(intake.app.kernel.answer(id, answer, intake.who()).await?)?;
    Ok(respond(StatusCode::OK, &describe(id, state(&intake, id).await?)))
}

async fn state(intake: &Intake, id: ApprovalId) -> Result<ApprovalState, Failure> {
    intake.app.kernel.approval(id).await?.ok_or_else(|| Failure::not_found("no such approval"))
}

fn wait(given: Option<&str>) -> Result<Duration, Failure> {
    let seconds = given.map_or(Some(0.0), |text| text.parse::<f64>().ok().filter(|s| !s.is_nan()));
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(MAX_WAIT)).ok()).ok_or_else(
        || {
            let message = "`wait` is a number of seconds, 0 or more";
            Failure::new(StatusCode::BAD_REQUEST, Code::MalformedRequest.as_str(), message)
        },
    )
}

fn describe(id: ApprovalId, state: ApprovalState) -> Value {
    json!({"approvalId": id, "runId": id.run(), "state": state})
}

/// A held call as `GET /v1/approvals` lists it.
pub fn describe_held(held: &HeldCall) -> Value {
    json!({
        "approvalId": held.id,
        "runId": held.id.run(),
        "state": ApprovalState::Pending,
        "principalId": held.principal,
        "capability": held.call.capability(),
        "args": held.call.args(),
        "facts": held.facts,
        "reason": held.reason,
        "askedAt": held.asked.to_string(),
        "expiresAt": held.expires.to_string(),
    })
}
