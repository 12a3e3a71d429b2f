//! The control plane's routes, and what every request to them goes through.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use serde_json::json;
use writgate_runtime::Reply;
use writgate_runtime::core::{Allowed, Invalid};

use super::plane::{Current, Plane};
use super::{decision, taint};
use crate::body::{MAX_BODY, Read};
use crate::credentials::Caller;
use crate::failure::{Failure, Shape, respond, respond_as};
use crate::fields::{self, Fields};
use crate::net::Link;
use crate::readiness;
use crate::routes::Answered;
use crate::v1::wire::took_effect;

/// How long a sidecar that has the latest bundle waits for the next.
pub(super) const LONG_POLL: Duration = Duration::from_secs(20);

/// A request from a caller who may use its route.
pub(super) struct Asked {
    pub(super) plane: Arc<Plane>,
    pub(super) current: Arc<Current>,
    operator: Option<Arc<str>>,
    query: Option<String>,
    body: Read,
}

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Fleet,
    Operator,
}

pub(super) fn all(plane: Arc<Plane>) -> Router {
    const GET: MethodFilter = MethodFilter::GET;
    const POST: MethodFilter = MethodFilter::POST;
    let no_route =
        || Failure::not_found("a control plane has no such route; calls go to a sidecar");
    Router::new()
        .route("/health", get(async || respond(StatusCode::OK, &json!({"status": "ok"}))))
        .route("/ready", get(ready))
        .route("/v1/bundle", route(GET, Needs::Fleet, bundle))
        .route("/v1/fleet", route(GET, Needs::Fleet, describe))
        .route("/v1/halt", route(POST, Needs::Operator, halt))
        .route("/v1/epochs", route(POST, Needs::Operator, new_epoch))
        .route("/decision", route(POST, Needs::Fleet, decision::decide))
        .route("/taint/register", route(POST, Needs::Fleet, taint::register))
        .route("/taint/query", route(POST, Needs::Fleet, taint::query))
        .fallback(move || async move { no_route().render(Shape::V1) })
        .method_not_allowed_fallback(async || Failure::no_method().render(Shape::V1))
        .with_state(plane)
}

fn route<F>(method: MethodFilter, needs: Needs, handle: fn(Asked) -> F) -> MethodRouter<Arc<Plane>>
where
    F: Future<Output = Answered> + Send + 'static,
{
    on(method, move |State(plane), request| async move {
        let answered = async { handle(Asked::read(plane, request, needs).await?).await };
        answered.await.unwrap_or_else(|failure| failure.render(Shape::V1))
    })
}

impl Asked {
    async fn read(plane: Arc<Plane>, request: Request, needs: Needs) -> Result<Self, Failure> {
        let ((parts, body), current) = (request.into_parts(), plane.current());
        let known = plane.credentials.identify(&current.kernel, &parts.headers, false);
        let known = known.and_then(|(caller, operator)| match (&caller, needs) {
            (Caller::Operator, _) | (Caller::Host(None), Needs::Fleet) => Ok((caller, operator)),
            (_, Needs::Fleet) => Err(Failure::forbidden("this route needs the fleet's token")),
            (_, Needs::Operator) => {
                Err(Failure::forbidden("this route needs the operator's token"))
            }
        });
        let (caller, limit) =
            known.as_ref().map_or((&Caller::Stranger, 0), |(caller, _)| (caller, MAX_BODY));
        let body = plane.buffers.read(caller, &parts.headers, body, limit).await;
        let (operator, link) = (known?.1, parts.extensions.get::<Arc<Link>>());
        if link.is_some_and(|link| !link.working()) {
            return Err(Failure::stopping());
        }
        Ok(Self { plane, current, operator, query: parts.uri.query().map(String::from), body })
    }

    /// Reads the body with `read`. What cannot be understood is recorded.
    pub(super) async fn parse<T>(
        &self,
        read: impl FnOnce(Fields) -> Result<T, Invalid>,
    ) -> Result<T, Failure> {
        fields::parse(&self.current.kernel, None, &self.body, read).await
    }

    /// Who gives an order, and why.
    async fn order(&self) -> Result<(&str, String), Failure> {
        Ok((self.operator.as_deref().unwrap_or("operator"), self.parse(Fields::reason).await?))
    }
}

async fn ready(State(plane): State<Arc<Plane>>) -> Response {
    match readiness::try_commit(&plane.current().kernel).await {
        Ok(()) => respond(StatusCode::OK, &json!({"status": "ok"})),
        Err(_) => readiness::unready().render(Shape::V1),
    }
}

/// With `?after=SERIAL` it waits for another bundle than that one.
async fn bundle(asked: Asked) -> Answered {
    let mut pairs = asked.query.iter().flat_map(|query| query.split('&'));
    let after: Option<u64> = pairs.find_map(|pair| pair.strip_prefix("after=")?.parse().ok());
    let mut signed = asked.plane.signed.subscribe();
    let differs =
        |now: &Option<(u64, _)>| now.as_ref().is_none_or(|(serial, _)| Some(*serial) != after);
    let waited = tokio::time::timeout(LONG_POLL, signed.wait_for(differs)).await;
    match waited.map(|found| found.ok().and_then(|found| found.clone())) {
        Ok(Some((_, bytes))) => Ok(respond_as(StatusCode::OK, "application/json", bytes)),
        Ok(None) => Err(Failure::stopping()),
        Err(_) => Ok(StatusCode::NO_CONTENT.into_response()),
    }
}

async fn describe(asked: Asked) -> Answered {
    let Current { kernel, rules, hash } = &*asked.current;
    let epoch = kernel.epoch().await?;
    let body = json!({
        "policy": rules.name(),
        "policyVersion": rules.version(),
        "policyHash": hash,
        "serial": asked.plane.signed.borrow().as_ref().map(|(serial, _)| *serial),
        "epoch": epoch.number,
        "halted": epoch.halted,
        "publicKey": asked.plane.key.public(),
    });
    Ok(respond(StatusCode::OK, &body))
}

async fn halt(asked: Asked) -> Answered {
    let (by, reason) = asked.order().await?;
    let reply = asked.current.kernel.halt(by, &reason).await?;
    announce(asked, reply).await
}

async fn new_epoch(asked: Asked) -> Answered {
    let (by, reason) = asked.order().await?;
    let reply = asked.current.kernel.new_epoch(by, &reason).await?;
    announce(asked, reply).await
}

async fn announce(asked: Asked, reply: Reply<Allowed>) -> Answered {
    took_effect(reply)?;
    asked.plane.publish().await.map_err(|why| Failure::unavailable(why.to_string()))?;
    describe(asked).await
}
