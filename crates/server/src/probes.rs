//! What a supervisor and a monitor ask.

use axum::http::StatusCode;
use serde_json::json;

use crate::failure::{Failure, respond, respond_as};
use crate::intake::{Intake, Needs};
use crate::metrics;
use crate::route::{Field, Route};
use crate::routes::Answered;

pub(crate) fn routes() -> Vec<Route> {
    const STATUS: &[Field] = &[("status", "string", "ok")];
    vec![
        Route::get("/health", Needs::Nothing, health)
            .about("Whether the process is alive")
            .gives_fields(200, STATUS),
        Route::get("/ready", Needs::Nothing, ready)
            .about("Whether the ledger can commit; 503 if not")
            .gives_fields(200, STATUS),
        Route::get("/metrics", Needs::Nothing, count)
            .about("Prometheus text. From another machine it needs a host's or an operator's token")
            .gives_text("text/plain"),
    ]
}

async fn health(_: Intake) -> Answered {
    // Ari Kernel's Python client refuses a `service` field with any value but its own.
    Ok(respond(StatusCode::OK, &json!({"status": "ok"})))
}

async fn ready(intake: Intake) -> Answered {
    let station = &intake.app.station;
    if station.is_stopping() {
        return Err(Failure::stopping());
    }
    station.readiness.probe().await?;
    health(intake).await
}

async fn count(intake: Intake) -> Answered {
    if intake.client.is_some_and(|address| !address.is_loopback()) {
        intake.require(Needs::HostOrOperator)?;
    }
    let mut text = String::new();
    // Writing to a string cannot fail.
    metrics::write(&mut text, &intake.app).ok();
    Ok(respond_as(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text))
}
