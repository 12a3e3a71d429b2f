//! The call that a redirect asks for, after the Fetch standard's "HTTP-redirect fetch".

use reqwest::header::LOCATION;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use writgate_core::{Args, Call, Fault, FaultKind};

use super::mask::{MARK, Mask};
use super::request::Request;
use super::{credentials, headers};

/// The headers that may follow a redirect to another origin. Any other could hold a credential.
const PORTABLE: &[&str] = &[
    "accept",
    "accept-charset",
    "accept-language",
    "cache-control",
    "content-language",
    "content-type",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "pragma",
    "range",
    "user-agent",
];

/// The next call, if `response` is a redirect that says where to.
pub(super) fn next(
    request: &Request,
    response: &Response,
    mask: &Mask,
) -> Result<Option<Call>, Fault> {
    let becomes_get = match response.status().as_u16() {
        301 | 302 => request.method == Method::POST,
        303 => true,
        307 | 308 => false,
        _ => return Ok(None),
    };
    let Some(location) = response.headers().get(LOCATION) else { return Ok(None) };
    let unusable = |why: &dyn std::fmt::Display| {
        let host = &request.host.name;
        Fault::new(FaultKind::Failed, format!("cannot follow the redirect from {host}: {why}"))
    };
    // The next call is recorded and may go anywhere, so no secret goes into it. A parameter that
    // was one is added again wherever its binding covers the new URL.
    let location = mask.hide(String::from_utf8_lossy(location.as_bytes()).into_owned());
    let mut url = request.url.join(&location).map_err(|error| unusable(&error))?;
    credentials::remove_parameters(&mut url, |_, value| value == MARK);
    if mask.hide(url.to_string()) != url.as_str() {
        return Err(unusable(&"it holds a credential"));
    }

    let same_origin = url.origin() == request.url.origin();
    let headers = headers::to_json(&request.headers, |name| {
        (same_origin || PORTABLE.contains(&name)) && !(becomes_get && name.starts_with("content-"))
    });
    let mut args = Args::from_iter([("url".into(), json!(url.as_str()))]);
    if !headers.is_empty() {
        args.insert("headers".into(), headers.into());
    }
    if let Some(body) = request.body.as_ref().filter(|_| !becomes_get) {
        let body = if body.is_json {
            serde_json::from_slice(&body.bytes).map_err(|error| unusable(&error))?
        } else {
            Value::from(String::from_utf8_lossy(&body.bytes))
        };
        args.insert("body".into(), body);
    }
    let method = match &request.method {
        method if becomes_get && method != Method::HEAD => "get",
        method => method.as_str(),
    };
    Call::new(&format!("http.{method}"), args.into()).map(Some).map_err(|error| unusable(&error))
}
