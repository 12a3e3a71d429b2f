use std::io;
use std::net::{IpAddr, Ipv6Addr};

use async_trait::async_trait;
use writgate_core::{Fault, FaultKind, HostFact, Permit};

/// Looks up host names, and is asked only once a call has been allowed.
///
/// A closure from `&str` to `io::Result<Vec<IpAddr>>` is one.
#[async_trait]
pub trait Resolver: Send + Sync {
    /// The addresses of `name`, which is lower-case ASCII with no final dot, best first.
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

#[async_trait]
impl<F: Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync> Resolver for F {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self(name)
    }
}

/// The operating system's resolver.
pub(super) struct System;

#[async_trait]
impl Resolver for System {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((name, 0)).await?.map(|socket| socket.ip()).collect())
    }
}

/// The addresses of `host`. One that the permit refuses stops the call, whatever the others are.
pub(super) async fn vetted(
    resolver: &dyn Resolver,
    host: &HostFact,
    permit: &Permit<'_>,
) -> Result<Vec<IpAddr>, Fault> {
    let name = &host.name;
    let unresolved = |why| Fault::new(FaultKind::Failed, format!("cannot resolve {name}: {why}"));
    let mut addresses = match host.address() {
        Some(known) => vec![known],
        None => resolver.resolve(name).await.map_err(|error| unresolved(error.to_string()))?,
    };
    if addresses.is_empty() {
        return Err(unresolved("it has no address".into()));
    }
    addresses.iter().try_for_each(|address| permit.check_address(name, *address))?;

    // Some servers on `localhost` listen on IPv6 alone, so that is tried too where it is allowed.
    let other_loopback = Ipv6Addr::LOCALHOST.into();
    if name.rsplit('.').next() == Some("localhost")
        && permit.check_address(name, other_loopback).is_ok()
    {
        addresses.push(other_loopback);
    }
    Ok(addresses.iter().map(IpAddr::to_canonical).collect())
}
