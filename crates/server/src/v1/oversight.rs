//! What operators look at: every run, what happened in it, and the ledger's integrity.

use axum::http::StatusCode;
use serde_json::json;
use writgate_forensics::{Flow, Timeline};
use writgate_runtime::core::{Error as GateError, RunId, Status};

use super::wire::describe_run;
use crate::console;
use crate::failure::{Failure, respond};
use crate::intake::{Intake, Needs};
use crate::route::Route;
use crate::routes::Answered;

/// The most runs that one request reads.
const SCAN: usize = 1000;
/// The most moments that one request shows.
const MOMENTS: usize = 5000;

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/runs", Needs::Operator, runs)
            .about("List runs, latest opened first")
            .query(&[
                ("status?", "active|quarantined|halted|ended", "Only these"),
                ("principalId?", "string", "Only this principal's"),
                ("limit?", "integer", "How many to show; 50 by default"),
                ("after?", "string", "The `next` of the page before"),
            ])
            .gives_fields(
                200,
                &[
                    ("runs", "Run[]", "Those among the next 1,000 that match"),
                    ("next", "string?", "Where to go on, or null at the end"),
                ],
            ),
        Route::get("/v1/runs/{run}/timeline", Needs::Operator, timeline)
            .about("Tell what happened in a run")
            .query(&[
                ("from?", "integer", "The record to start at"),
                ("last?", "integer", "Or start this many records before the end"),
                ("limit?", "integer", "How many moments to show, at most 5,000"),
            ])
            .gives_fields(
                200,
                &[
                    (
                        "moments",
                        "object[]",
                        "{seq, at, kind, title, verdict?, reason?, notes, labels}",
                    ),
                    ("next", "integer?", "The `from` of the next page, or null"),
                ],
            ),
        Route::get("/v1/runs/{run}/flow", Needs::Operator, flow)
            .about("Draw what a run read and what it then tried")
            .gives_text("image/svg+xml"),
        Route::get("/v1/ledger/integrity", Needs::Operator, integrity)
            .about("Check every chain against its hashes and the signed checkpoints")
            .gives_fields(
                200,
                &[
                    ("intact", "boolean", "Whether no damage was found"),
                    ("summary", "string", "What that shows, and what it does not"),
                    ("findings", "object[]", "The damage"),
                ],
            ),
    ]
}

async fn runs(intake: Intake) -> Answered {
    let kernel = &intake.app.kernel;
    let (status, principal) = (intake.word::<Status>("status")?, intake.asked("principalId"));
    let limit = intake.number("limit")?.unwrap_or(50).max(1);
    let ids = kernel.ledger().runs(intake.word("after")?, SCAN).await?;
    let epoch = kernel.epoch().await?;
    let was_halted = epoch.halted || epoch.number > 0;
    let (mut runs, mut next) = (Vec::new(), ids.get(SCAN - 1).copied());
    for &id in ids.iter().filter(|id| **id != RunId::KERNEL) {
        let run = kernel.run(id);
        if was_halted {
            // A run takes in a halt of the kernel only when it is next used.
            drop(run.catch_up().await);
        }
        let shown = run.inspect(|state| {
            let wanted = status.is_none_or(|status| status == state.status())
                && principal.as_ref().is_none_or(|name| name == state.principal().id().as_str());
            wanted.then(|| describe_run(state))
        });
        match shown.await {
            Ok(shown) => runs.extend(shown),
            // Damage is the verifier's to report. It must not hide the other runs.
            Err(writgate_runtime::Error::Gate(
                GateError::Unreadable { .. } | GateError::UnknownRun(_),
            )) => {}
            Err(other) => return Err(other.into()),
        }
        if runs.len() >= limit {
            next = next.map(|_| id).or((ids.last() != Some(&id)).then_some(id));
            break;
        }
    }
    Ok(respond(StatusCode::OK, &json!({"runs": runs, "next": next})))
}

async fn timeline(intake: Intake) -> Answered {
    let run = intake.run(Needs::Operator).await?;
    let from = match intake.number("last")? {
        Some(last) => run.inspect(|state| state.version().saturating_sub(last as u64)).await?,
        None => intake.number("from")?.unwrap_or(0) as u64,
    };
    let limit = intake.number("limit")?.unwrap_or(MOMENTS).min(MOMENTS);
    // Ledgers store a record's place as a signed number.
    let from = from.min(i64::MAX.unsigned_abs());
    let timeline = Timeline::read(intake.app.kernel.ledger(), run.id(), from, limit).await?;
    Ok(respond(StatusCode::OK, &json!(timeline)))
}

async fn flow(intake: Intake) -> Answered {
    let run = intake.run(Needs::Operator).await?;
    console::guarded("image/svg+xml", Flow::read(intake.app.kernel.ledger(), run.id()).await?.svg())
}

async fn integrity(intake: Intake) -> Answered {
    let station = &intake.app.station;
    let home = station.options.home.as_ref().ok_or_else(|| {
        Failure::unsupported("this sidecar cannot check its ledger; use `writgate audit verify`")
    })?;
    let _alone = station.verifying.lock().await;
    let report = home.verify().await.map_err(|why| {
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, "unverified", why.to_string())
    })?;
    let (intact, summary) = (report.is_intact(), report.shown());
    let body = json!({"intact": intact, "summary": summary, "findings": report.findings});
    Ok(respond(StatusCode::OK, &body))
}
