use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use axum::routing::{MethodFilter, get, on};
use serde_json::json;

use crate::failure::{Failure, Shape, respond};
use crate::intake::{Intake, Needs};
use crate::route::Route;
use crate::sidecar::App;
use crate::{ari, openapi, origin, v1};

pub(crate) type Answered = Result<Response, Failure>;

fn table() -> Vec<Route> {
    let own = Route::get("/openapi.json", Needs::Anyone, describe).about("This document");
    [v1::routes(), ari::routes(), vec![own]].into_iter().flatten().collect()
}

pub(crate) fn all(app: Arc<App>) -> Router {
    let handler = |route: Route| {
        let route = Arc::new(route);
        move |State(app): State<Arc<App>>, request: Request| serve(app, request, route.clone())
    };
    let mut router = Router::new().route("/health", get(health));
    for route in table() {
        let method =
            if route.method == Method::GET { MethodFilter::GET } else { MethodFilter::POST };
        router = router.route(route.path, on(method, handler(route)));
    }
    router
        .fallback(handler(Route::get("", Needs::Anyone, no_route)))
        .method_not_allowed_fallback(handler(Route::get("", Needs::Anyone, no_method)))
        .with_state(app)
}

async fn serve(app: Arc<App>, request: Request, route: Arc<Route>) -> Response {
    let answered = async {
        let intake = Intake::read(app, request, route.shape != Shape::V1).await?;
        intake.require(route.needs)?;
        (route.handler)(intake).await
    };
    answered.await.unwrap_or_else(|failure| failure.render(route.shape))
}

async fn health(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    match origin::check(&headers, app.address) {
        // Ari Kernel's Python client refuses a `service` field with any value but its own.
        Ok(()) => respond(StatusCode::OK, &json!({"status": "ok"})),
        Err(failure) => failure.render(Shape::V1),
    }
}

async fn describe(_: Intake) -> Answered {
    Ok(respond(StatusCode::OK, &openapi::document(&table())))
}

async fn no_route(_: Intake) -> Answered {
    Err(Failure::not_found("no such route; open a run with POST /v1/runs"))
}

async fn no_method(_: Intake) -> Answered {
    let message = "this route does not take that method; see the Allow header";
    Err(Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message))
}
