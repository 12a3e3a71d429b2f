use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use writgate_runtime::core::{CallId, Code, Denied, Error as GateError};

/// A request that got no verdict, or whose route has no way to carry one.
pub(crate) struct Failure {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// The record of it, where there is one.
    call: Option<CallId>,
}

/// What a route adds to the body of a failure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    V1,
    AriExecute,
    AriGrant,
    AriStatus,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), call: None }
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub(crate) fn denied(status: StatusCode, denied: Denied) -> Self {
        Self::new(status, denied.denial.code.as_str(), denied.denial.reason).of(denied.call)
    }

    pub(crate) fn of(self, call: CallId) -> Self {
        Self { call: Some(call), ..self }
    }

    pub(crate) fn render(self, shape: Shape) -> Response {
        let shaped = match shape {
            Shape::AriExecute => json!({"allowed": false}),
            Shape::AriGrant => json!({"granted": false, "reason": self.message}),
            Shape::V1 | Shape::AriStatus => json!({}),
        };
        let body =
            merge(shaped, json!({"error": self.message, "code": self.code, "callId": self.call}));
        let mut response = respond(self.status, &body);
        let extra = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "60")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<writgate_runtime::Error> for Failure {
    fn from(error: writgate_runtime::Error) -> Self {
        use writgate_runtime::Error::Gate;
        let (message, unavailable) = (error.to_string(), StatusCode::SERVICE_UNAVAILABLE);
        match error {
            Gate(GateError::UnknownRun(_)) => Self::not_found(message),
            Gate(GateError::Invalid(_)) => {
                Self::new(StatusCode::BAD_REQUEST, Code::MalformedRequest.as_str(), message)
            }
            Gate(GateError::Unrecorded { call, .. }) => {
                Self::new(unavailable, "unrecorded", message).of(call)
            }
            _ => Self::new(unavailable, "unavailable", message),
        }
    }
}

pub(crate) fn respond(status: StatusCode, body: &Value) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let headers = headers.map(|(name, value)| (name, HeaderValue::from_static(value)));
    (status, headers, format!("{body}\n")).into_response()
}

/// The fields of `base`, then those of `more` that are not null.
pub(crate) fn merge(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    base
}
