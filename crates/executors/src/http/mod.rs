//! HTTP, decided on the parsed URL and sent only to addresses that the permit has passed.

mod clients;
mod headers;
mod redirect;
mod request;
mod resolve;
mod response;

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use writgate_core::{
    Call, Capability, Driver, Effect, Facts, Fault, FaultKind, HostFact, Payload, Permit, Prepared,
    Refusal,
};

pub use self::resolve::Resolver;
use self::{clients::Clients, request::Request};
use crate::{Error, offer};

/// Makes HTTP requests: `http.get`, `head`, `options`, `post`, `put`, `patch` and `delete`.
///
/// It uses no proxy, keeps no cookies and repeats no request. A redirect goes back to the gate as
/// a new call. It needs a tokio runtime with I/O and time enabled.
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
            resolver: Arc::new(resolve::System),
            clients: Clients::trusting(RootCertStore::empty()).into(),
            timeout: Duration::from_secs(120),
            max_response: 16 << 20,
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
    pub fn with_root_certificates(mut self, pem: &[u8]) -> Result<Self, Error> {
        let mut roots = self.transport.clients.extra_roots().clone();
        let given: Vec<_> = CertificateDer::pem_slice_iter(pem).collect();
        if given.is_empty() {
            return Err(Error::RootCertificate("there is none".into()));
        }
        for certificate in given {
            let certificate = certificate.map_err(|error| Error::RootCertificate(error.into()))?;
            roots.add(certificate).map_err(|error| Error::RootCertificate(error.into()))?;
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
        let offered = self.capabilities.iter().find(|one| one.id == *call.capability());
        let (request, facts) =
            Request::parse(call, offered.ok_or_else(|| offer::not_offered(call))?.effect)?;
        Ok(Box::new(Exchange { request, facts, transport: self.transport.clone() }))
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
        let addresses = resolve::vetted(&*transport.resolver, &request.host, permit).await?;
        let client = transport.clients.reaching(&request.host, addresses).await?;
        let response =
            client.execute(request.to_send()).await.map_err(|error| fault(&request.host, error))?;
        match redirect::next(request, &response)? {
            Some(next) => Ok(Payload::redirect(next)),
            None => response::read(response, &request.host, transport.max_response).await,
        }
    }
}

#[async_trait]
impl Prepared for Exchange {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let limit = self.transport.timeout;
        tokio::time::timeout(limit, self.run(&permit)).await.unwrap_or_else(|_| {
            let message =
                format!("{} did not answer in full within {limit:?}", self.request.host.name);
            Err(Fault::new(FaultKind::Timeout, message))
        })
    }
}

/// Names the host and the innermost cause. The URL is left out, as it may hold a credential.
fn fault(host: &HostFact, error: reqwest::Error) -> Fault {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let cause = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
    let kind = if error.is_timeout() { FaultKind::Timeout } else { FaultKind::Failed };
    let what = if error.is_connect() { "cannot connect to" } else { "the exchange failed with" };
    Fault::new(kind, format!("{what} {}:{}: {cause}", host.name, host.port))
}
