//! HTTP, decided on the parsed URL and sent only to addresses that the permit has passed.

mod binding;
mod clients;
mod credentials;
mod headers;
mod mask;
mod proxy;
mod redirect;
mod request;
mod resolve;
mod response;
mod secret;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use writgate_core::{
    Call, Capability, Driver, Effect, Facts, Fault, FaultKind, HostFact, Invalid, Payload, Permit,
    Prepared, Refusal,
};

pub use self::binding::{Binding, Placement};
#[cfg(feature = "skill")]
pub(crate) use self::clients::operator_client;
pub(crate) use self::resolve::SystemResolver;
use self::{clients::Clients, credentials::Credentials, mask::Mask, request::Request};
pub use self::{proxy::Proxy, resolve::Resolver, secret::Secret};
use crate::{offer, unheeded};

const UNHEEDED: &[(&[&str], &str)] = &[
    (&["params", "query", "searchParams"], "put them in `url`, after a `?`"),
    (&["json", "data", "form"], "give `body`"),
];

/// Makes HTTP requests: `http.get`, `head`, `options`, `post`, `put`, `patch` and `delete`.
///
/// It takes no proxy from the environment, keeps no cookies and repeats no request. A redirect goes
/// back to the gate as a new call. It needs a tokio runtime with I/O and time enabled.
pub struct HttpDriver {
    capabilities: Vec<Capability>,
    transport: Transport,
}

/// What every request shares.
#[derive(Clone)]
struct Transport {
    resolver: Arc<dyn Resolver>,
    clients: Arc<Clients>,
    timeout: Duration,
    max_response: usize,
    proxy: Option<Arc<Proxy>>,
    credentials: Arc<Credentials>,
    mask: Arc<Mask>,
}

impl HttpDriver {
    /// A driver with the system's resolver and root certificates, which it loads on first use.
    pub fn new() -> Self {
        let capabilities = offer::capabilities(&[
            ("http.get", Effect::Fetch, "Fetch a URL"),
            ("http.head", Effect::Fetch, "Fetch the headers of a URL"),
            ("http.options", Effect::Fetch, "Ask what a URL supports"),
            ("http.post", Effect::Send, "Send data to a URL"),
            ("http.put", Effect::Send, "Replace what is at a URL"),
            ("http.patch", Effect::Send, "Change what is at a URL"),
            ("http.delete", Effect::Delete, "Delete what is at a URL"),
        ]);
        let transport = Transport {
            resolver: Arc::new(SystemResolver),
            clients: Clients::trusting(RootCertStore::empty()).into(),
            timeout: Duration::from_secs(120),
            max_response: 16 << 20,
            proxy: None,
            credentials: Arc::default(),
            mask: Arc::default(),
        };
        Self { capabilities, transport }
    }

    /// Looks names up with `resolver`. Its answers are checked like any others.
    #[must_use]
    pub fn with_resolver(mut self, resolver: impl Resolver + 'static) -> Self {
        self.transport.resolver = Arc::new(resolver);
        self
    }

    /// Trusts the certificates in `pem`, as well as the system's.
    pub fn with_root_certificates(mut self, pem: &[u8]) -> Result<Self, Invalid> {
        let unusable = |why: &dyn std::fmt::Display| {
            Invalid::new(format!(
                "cannot read the root certificates; give PEM text with a CERTIFICATE block: {why}"
            ))
        };
        let mut roots = self.transport.clients.extra_roots().clone();
        let given: Vec<_> = CertificateDer::pem_slice_iter(pem).collect();
        if given.is_empty() {
            return Err(unusable(&"there is none"));
        }
        for certificate in given {
            let certificate = certificate.map_err(|error| unusable(&error))?;
            roots.add(certificate).map_err(|error| unusable(&error))?;
        }
        self.transport.clients = Clients::trusting(roots).into();
        Ok(self)
    }

    /// Sets the time for one request, from lookup to last byte. The default is two minutes.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout;
        self
    }

    /// Sets how much of a body is kept, as sent and as decompressed. The default is 16 MiB.
    #[must_use]
    pub fn with_max_response(mut self, bytes: usize) -> Self {
        self.transport.max_response = bytes;
        self
    }

    /// Sends requests through `proxy`.
    #[must_use]
    pub fn with_proxy(mut self, proxy: Proxy) -> Self {
        if let Some((user, password)) = &proxy.login {
            let mask = Arc::make_mut(&mut self.transport.mask);
            mask.add(password.expose());
            mask.add(password.basic(Some(user)).expose());
        }
        self.transport.proxy = Some(proxy.into());
        self
    }

    /// Adds `secret` to the requests that `binding` covers, and masks it in every response.
    #[must_use]
    pub fn with_credential(mut self, binding: Binding, secret: Secret) -> Self {
        let Transport { credentials, mask, .. } = &mut self.transport;
        Arc::make_mut(credentials).add(binding, secret, Arc::make_mut(mask));
        self
    }

    fn request(&self, call: &Call) -> Result<(Request, Facts), Refusal> {
        let offered = self.capabilities.iter().find(|one| one.id == *call.capability());
        Request::parse(call, offered.ok_or_else(|| offer::not_offered(call))?.effect)
    }
}

impl Default for HttpDriver {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Driver for HttpDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let (mut request, facts) = self.request(call)?;
        unheeded::refuse(call, UNHEEDED).map_err(|refusal| refusal.with_facts(facts.clone()))?;
        self.transport.credentials.disarm(&mut request);
        Ok(Box::new(Exchange { request, facts, transport: self.transport.clone() }))
    }

    async fn facts(&self, call: &Call) -> Result<Facts, Refusal> {
        self.request(call).map(|(_, facts)| facts)
    }
}

/// A prepared request.
struct Exchange {
    request: Request,
    facts: Facts,
    transport: Transport,
}

impl Exchange {
    async fn run(&self, permit: &Permit<'_>) -> Result<Payload, Fault> {
        let Self { request, transport, .. } = self;
        let response = self.send(permit).await?;
        if let Some(next) = redirect::next(request, &response, &transport.mask)? {
            return Ok(Payload::redirect(next));
        }
        transport.credentials.check_whole(&request.host, &response)?;
        response::read(response, &request.host, transport.max_response, transport.mask.clone())
            .await
    }

    async fn send(&self, permit: &Permit<'_>) -> Result<reqwest::Response, Fault> {
        let Transport { resolver, clients, proxy, credentials, .. } = &self.transport;
        let (host, mut wire) = (&self.request.host, self.request.to_send());
        let has_secret = credentials.attach(&self.request, &mut wire)?;
        let vetted = resolve::vetted(&**resolver, host, permit);
        match proxy.as_ref().filter(|proxy| proxy.carries(host, has_secret)) {
            Some(proxy) if proxy.resolves(host) => proxy.send(clients, host, None, wire).await,
            Some(proxy) => proxy.send(clients, host, Some(vetted.await?), wire).await,
            None => {
                let client = clients.reaching(host, vetted.await?).await?;
                client.execute(wire).await.map_err(|error| fault(host, error))
            }
        }
    }

    /// `fault`, less any secret that a server has worked into it.
    fn masked(&self, fault: Fault) -> Fault {
        let message = self.transport.mask.hide(fault.to_string());
        // A denial is made from the call alone, and must keep its code.
        if fault.kind() == FaultKind::Blocked { fault } else { Fault::new(fault.kind(), message) }
    }
}

#[async_trait]
impl Prepared for Exchange {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let limit = self.transport.timeout;
        let done = tokio::time::timeout(limit, self.run(&permit)).await.unwrap_or_else(|_| {
            let message =
                format!("{} did not answer in full within {limit:?}", self.request.host.name);
            Err(Fault::new(FaultKind::Timeout, message))
        });
        done.map_err(|fault| self.masked(fault))
    }
}

/// Names the host and the innermost cause. The URL is left out, as it may hold a credential.
fn fault(host: &HostFact, error: reqwest::Error) -> Fault {
    let error = error.without_url();
    let cause = innermost(&error);
    let kind = if error.is_timeout() { FaultKind::Timeout } else { FaultKind::Failed };
    let what = if error.is_connect() { "cannot connect to" } else { "the exchange failed with" };
    Fault::new(kind, format!("{what} {}:{}: {cause}", host.name, host.port))
}

/// The message of the last of `error`'s causes.
pub(crate) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&cause| cause.source()).last().unwrap_or(error).to_string()
}

/// Whether `host` is this machine, whatever any name server says.
pub(crate) fn is_loopback(host: &HostFact) -> bool {
    host.address().is_some_and(|address| address.is_loopback())
}
