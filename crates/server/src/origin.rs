//! Keeps web pages out. A page can make a browser send requests to loopback, and with DNS
//! rebinding read the replies too.

use std::net::{IpAddr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};

use crate::failure::Failure;

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

pub(crate) fn check(headers: &HeaderMap, listening: SocketAddr) -> Result<(), Failure> {
    let all =
        |name| headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
    // Beyond loopback the sidecar's names are not known, and every route needs a credential.
    if listening.ip().is_loopback() && !all(header::HOST).all(is_loopback) {
        return Err(Failure::forbidden("the Host header must name loopback, as in 127.0.0.1"));
    }
    let host = all(header::HOST).next();
    let is_own =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|rest| Some(rest) == host);
    if !all(header::ORIGIN).all(is_own) || all(FETCH_SITE).any(|site| site == "cross-site") {
        return Err(Failure::forbidden(
            "requests from web pages are refused; send no Origin header",
        ));
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    !host.contains('@')
        && (name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
}
