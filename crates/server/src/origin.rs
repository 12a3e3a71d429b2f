//! Where a request comes from.
//!
//! Web pages are kept out: one can make a browser send requests to loopback, and with DNS
//! rebinding read the replies too.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};
use ipnet::IpNet;
use writgate_runtime::core::Invalid;

use crate::failure::Failure;
use crate::net::Link;

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

/// The address of a reverse proxy, or a range of them such as `10.0.0.0/24`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Proxy(IpNet);

impl FromStr for Proxy {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range
            .map(Self)
            .map_err(|_| Invalid::new("a proxy is an IP address, or a range as in 10.0.0.0/24"))
    }
}

fn is_proxy(proxies: &[Proxy], address: Option<IpAddr>) -> bool {
    address.is_some_and(|address| proxies.iter().any(|proxy| proxy.0.contains(&address)))
}

fn all(headers: &HeaderMap, name: HeaderName) -> impl DoubleEndedIterator<Item = &str> {
    headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default())
}

/// The client's address: the last in `X-Forwarded-For` that a trusted proxy vouches for. Whatever
/// stands before that, the client wrote itself.
pub(crate) fn client(headers: &HeaderMap, link: &Link, proxies: &[Proxy]) -> Option<IpAddr> {
    let mut client = link.peer;
    if is_proxy(proxies, client) {
        for hop in all(headers, FORWARDED_FOR).rev().flat_map(|line| line.rsplit(',')) {
            let hop = hop.trim();
            let address = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|at| at.ip()));
            // A client that the proxy could not name must not pass for the proxy's own machine.
            client = Some(address.unwrap_or(IpAddr::from([0; 4])).to_canonical());
            if !is_proxy(proxies, client) {
                break;
            }
        }
    }
    client
}

/// `linkable` says that another site may link to the page, which then holds nothing private.
pub(crate) fn check(
    headers: &HeaderMap,
    link: &Link,
    proxies: &[Proxy],
    linkable: bool,
) -> Result<(), Failure> {
    let proxied = is_proxy(proxies, link.peer);
    // Elsewhere the sidecar's names are not known, and every route that acts needs a credential.
    if link.rebindable && !proxied && !all(headers, header::HOST).all(is_loopback) {
        return Err(Failure::forbidden(
            "the Host header must name loopback, as in 127.0.0.1, unless a --trusted-proxy sends it",
        ));
    }
    let is_own = |origin: &str| {
        let forwarded = all(headers, FORWARDED_HOST).filter(|_| proxied);
        let name = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        all(headers, header::HOST).take(1).chain(forwarded).any(|host| Some(host) == name)
    };
    let foreign = !all(headers, header::ORIGIN).all(is_own)
        || all(headers, FETCH_SITE).any(|site| site == "cross-site");
    if foreign && !linkable {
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
