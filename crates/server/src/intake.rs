//! What every request goes through before its handler.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use http_body_util::BodyExt;
use serde_json::json;
use writgate_runtime::core::{Code, Invalid, PrincipalId, RunId, json};
use writgate_runtime::{Principal, Run};

use crate::credentials::Caller;
use crate::failure::Failure;
use crate::fields::{Fields, missing};
use crate::origin;
use crate::sidecar::App;

/// The largest request body, in bytes.
pub const MAX_BODY: usize = 8 << 20;
/// How long a body may take to arrive.
const BODY_TIME: Duration = Duration::from_secs(30);

/// A request from a known caller, with its body read.
pub(crate) struct Intake {
    pub(crate) app: Arc<App>,
    pub(crate) caller: Caller,
    pub(crate) query: Option<String>,
    params: Option<RawPathParams>,
    body: Result<Vec<u8>, (StatusCode, String)>,
}

/// Who may use a route that names a run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Acting in the run: its token or a host.
    Agent,
    /// Speaking for the user or the tools.
    Host,
    HostOrOperator,
    Operator,
    /// Looking at the run.
    Anyone,
}

impl Intake {
    pub(crate) async fn read(
        app: Arc<App>,
        request: Request,
        open_route: bool,
    ) -> Result<Self, Failure> {
        let (mut parts, body) = request.into_parts();
        let caller = origin::check(&parts.headers, app.address)
            .and_then(|()| app.credentials.identify(&app.kernel, &parts.headers, open_route));
        let body = read_body(&parts, body, if caller.is_ok() { MAX_BODY } else { 0 }).await;
        let params = RawPathParams::from_request_parts(&mut parts, &()).await.ok();
        Ok(Self { app, caller: caller?, query: parts.uri.query().map(String::from), params, body })
    }

    /// The name under which the caller's orders and answers are recorded.
    pub(crate) fn who(&self) -> &str {
        if matches!(self.caller, Caller::Operator) { "operator" } else { "host" }
    }

    /// A parameter of the query, decoded.
    pub(crate) fn asked(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_deref()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// An id in the path.
    pub(crate) fn param<T: FromStr<Err = Invalid>>(&self, name: &str) -> Result<T, Failure> {
        let text =
            self.params.iter().flatten().find(|(key, _)| *key == name).map(|(_, value)| value);
        text.unwrap_or_default()
            .parse()
            .map_err(|why| Failure::not_found(format!("no such {name}: {why}")))
    }

    /// The run in the path, if the caller may use it in this way.
    pub(crate) async fn run(&self, needs: Needs) -> Result<Run, Failure> {
        self.require(needs)?;
        self.reach(self.param("run")?).await
    }

    pub(crate) fn require(&self, needs: Needs) -> Result<(), Failure> {
        let (allowed, who) = match (needs, &self.caller) {
            (Needs::Anyone, _) => return Ok(()),
            (Needs::Agent, caller) => {
                (matches!(caller, Caller::Host(_) | Caller::Run(_)), "a run's token or the host's")
            }
            (Needs::Host, caller) => {
                (matches!(caller, Caller::Host(_) | Caller::Anyone), "the host's token")
            }
            (Needs::Operator, caller) => {
                (matches!(caller, Caller::Operator), "the operator's token")
            }
            (Needs::HostOrOperator, caller) => (
                matches!(caller, Caller::Host(_) | Caller::Operator),
                "the host's token or the operator's",
            ),
        };
        if allowed { Ok(()) } else { Err(Failure::forbidden(format!("this route needs {who}"))) }
    }

    /// The run `id`, unless the caller's credential is for another run or principal.
    pub(crate) async fn reach(&self, id: RunId) -> Result<Run, Failure> {
        if id == RunId::KERNEL {
            return Err(Failure::not_found("`kernel` is no run"));
        }
        let run = self.app.kernel.run(id);
        let allowed = match &self.caller {
            Caller::Operator | Caller::Host(None) => true,
            Caller::Host(Some(own)) => {
                run.inspect(|state| state.principal().id() == own.id()).await?
            }
            Caller::Run(own) => *own == id,
            Caller::Anyone => false,
        };
        if allowed {
            Ok(run)
        } else {
            Err(Failure::forbidden("that credential is for another run or principal"))
        }
    }

    /// Whom a host speaks for, given the `principalId` that its request names.
    pub(crate) async fn principal(&self, named: Option<PrincipalId>) -> Result<Principal, Failure> {
        match (&self.caller, named.map(Principal::from)) {
            (Caller::Host(Some(own)), Some(named)) if named.id() != own.id() => {
                Err(Failure::forbidden(format!("that key is for the principal {}", own.id())))
            }
            (Caller::Host(Some(own)), _) => Ok(own.clone()),
            // Its standing run carries its roles, which only its key confers.
            (_, Some(named)) if self.app.credentials.has_key(&named) => {
                Err(Failure::forbidden("that principal has a key of its own; use it"))
            }
            (_, Some(named)) => Ok(named),
            (_, None) => Err(self
                .malformed(None, StatusCode::BAD_REQUEST, &missing("principalId").to_string())
                .await),
        }
    }

    /// Reads the body with `read`. What cannot be understood is recorded, in `run` if there is one.
    pub(crate) async fn parse<T>(
        &self,
        run: Option<&Run>,
        read: impl FnOnce(Fields) -> Result<T, Invalid>,
    ) -> Result<T, Failure> {
        let parsed = self.body.as_ref().map_err(Clone::clone).and_then(|bytes| {
            let value =
                if bytes.trim_ascii().is_empty() { Ok(json!({})) } else { json::parse(bytes) };
            let fields = value.and_then(|value| Fields::of(value, "the body"));
            fields.and_then(read).map_err(|why| (StatusCode::BAD_REQUEST, why.to_string()))
        });
        match parsed {
            Ok(value) => Ok(value),
            Err((status, why)) => Err(self.malformed(run, status, &why).await),
        }
    }

    async fn malformed(&self, run: Option<&Run>, status: StatusCode, why: &str) -> Failure {
        match self.app.kernel.malformed(run.map(Run::id), why).await {
            Ok((call, reason)) => {
                Failure::new(status, Code::MalformedRequest.as_str(), reason).of(call)
            }
            Err(error) => error.into(),
        }
    }
}

/// Reads a body of up to `limit` bytes. A longer one is read to its end and thrown away: closing
/// on unread data resets the connection, and the client would never see the reply.
async fn read_body(
    parts: &Parts,
    mut body: Body,
    limit: usize,
) -> Result<Vec<u8>, (StatusCode, String)> {
    let too_large = || {
        let message = format!("the body is larger than the limit of {MAX_BODY} bytes (8 MiB)");
        (StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let declared =
        parts.headers.get(header::CONTENT_LENGTH).and_then(|n| n.to_str().ok()?.parse().ok());
    let mut kept = (declared.unwrap_or(0) <= limit).then(Vec::new);
    // A client that waits for leave to send has sent nothing yet.
    if kept.is_none() && parts.headers.contains_key(header::EXPECT) {
        return Err(too_large());
    }
    let read = async {
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            kept = kept.take().filter(|bytes| bytes.len() + data.len() <= limit);
            kept.iter_mut().for_each(|bytes| bytes.extend_from_slice(&data));
        }
        Ok::<(), axum::Error>(())
    };
    match (tokio::time::timeout(BODY_TIME, read).await, kept) {
        (_, None) => Err(too_large()),
        (Ok(Ok(())), Some(bytes)) => Ok(bytes),
        (Ok(Err(_)), _) => Err((StatusCode::BAD_REQUEST, "the body was cut off".into())),
        (Err(_), _) => Err((
            StatusCode::REQUEST_TIMEOUT,
            format!("the body did not arrive within {BODY_TIME:?}"),
        )),
    }
}
