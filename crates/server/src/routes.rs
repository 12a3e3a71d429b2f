use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, get, on};
use serde_json::json;

use crate::failure::{Failure, Shape, respond};
use crate::intake::Intake;
use crate::sidecar::App;
use crate::v1::{approvals, calls, runs};
use crate::{ari, origin};

pub(crate) type Answered = Result<Response, Failure>;

pub(crate) fn all(app: Arc<App>) -> Router {
    const GET: MethodFilter = MethodFilter::GET;
    const POST: MethodFilter = MethodFilter::POST;
    use Shape::{AriExecute, AriGrant, AriStatus, V1};

    Router::new()
        .route("/health", get(health))
        .route("/v1/runs", route(POST, V1, runs::open))
        .route("/v1/runs/{run}", route(GET, V1, runs::show))
        .route("/v1/runs/{run}/turns", route(POST, V1, runs::turn))
        .route("/v1/runs/{run}/end", route(POST, V1, runs::end))
        .route("/v1/runs/{run}/quarantine", route(POST, V1, runs::quarantine))
        .route("/v1/runs/{run}/halt", route(POST, V1, runs::halt))
        .route("/v1/runs/{run}/calls", route(POST, V1, calls::call))
        .route("/v1/runs/{run}/checks", route(POST, V1, calls::check))
        .route("/v1/runs/{run}/calls/{call}/result", route(POST, V1, calls::result))
        .route("/v1/runs/{run}/grants", route(POST, V1, calls::grant))
        .route("/v1/approvals", route(GET, V1, approvals::list))
        .route("/v1/approvals/{approval}", route(GET, V1, approvals::show))
        .route("/v1/approvals/{approval}", route(POST, V1, approvals::answer))
        .route("/execute", route(POST, AriExecute, ari::execute))
        .route("/request-capability", route(POST, AriGrant, ari::request_capability))
        .route("/status", route(POST, AriStatus, ari::status))
        .fallback(|State(app), request| serve(app, request, V1, no_route))
        .method_not_allowed_fallback(|State(app), request| serve(app, request, V1, no_method))
        .with_state(app)
}

fn route<F>(method: MethodFilter, shape: Shape, handle: fn(Intake) -> F) -> MethodRouter<Arc<App>>
where
    F: Future<Output = Answered> + Send + 'static,
{
    on(method, move |State(app), request| serve(app, request, shape, handle))
}

async fn serve<F>(
    app: Arc<App>,
    request: Request,
    shape: Shape,
    handle: fn(Intake) -> F,
) -> Response
where
    F: Future<Output = Answered>,
{
    let answered = async { handle(Intake::read(app, request, shape != Shape::V1).await?).await };
    answered.await.unwrap_or_else(|failure| failure.render(shape))
}

async fn health(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    match origin::check(&headers, app.address) {
        // Ari Kernel's Python client refuses a `service` field with any value but its own.
        Ok(()) => respond(StatusCode::OK, &json!({"status": "ok"})),
        Err(failure) => failure.render(Shape::V1),
    }
}

async fn no_route(_: Intake) -> Answered {
    Err(Failure::not_found("no such route; open a run with POST /v1/runs"))
}

async fn no_method(_: Intake) -> Answered {
    let message = "this route does not take that method; see the Allow header";
    Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message))
}
