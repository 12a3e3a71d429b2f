//! Requests through the operator's proxy.
//!
//! reqwest would hand the proxy a name to look up, so the tunnel to a vetted address is made here.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use reqwest::header::{ACCEPT, HOST, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use reqwest::{Body, Method, Response, StatusCode};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use url::{Position, Url};
use writgate_core::{Access, Fault, FaultKind, HostFact, HostPattern, Invalid, Stance};

use super::clients::{AGENT, CONNECT_TIME, Clients};
use super::{Secret, credentials, innermost, is_loopback};

/// How many of a name's addresses the proxy is asked for before the call fails.
const MAX_TUNNELS: usize = 4;

type Failure = Box<dyn std::error::Error + Send + Sync>;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// An outbound HTTP proxy. It is asked for addresses that the permit has passed, never for names.
#[derive(Debug, Clone)]
pub struct Proxy {
    host: HostFact,
    pub(super) login: Option<(String, Secret)>,
    bypass: Vec<HostPattern>,
    resolves_names: bool,
}

impl Proxy {
    /// The proxy at `url`, as in `http://proxy.example.org:3128`.
    pub fn new(url: &str) -> Result<Self, Invalid> {
        let malformed =
            || Invalid::new("a proxy's URL is like \"http://proxy.example.org:3128\", or https");
        let url = Url::parse(url).map_err(|_| malformed())?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Invalid::new(
                "a proxy's URL holds no login, as the policy is stored in the ledger; give `user` \
                 and `password`",
            ));
        }
        let bare = matches!(url.scheme(), "http" | "https") && &url[Position::BeforePath..] == "/";
        let host =
            HostFact::from_url(&url, Access::Write).filter(|_| bare).ok_or_else(malformed)?;
        Ok(Self { host, login: None, bypass: Vec::new(), resolves_names: false })
    }

    /// Logs in with Basic credentials.
    #[must_use]
    pub fn with_login(mut self, user: impl Into<String>, password: Secret) -> Self {
        self.login = Some((user.into(), password));
        self
    }

    /// Reaches `host` directly. A pattern with no port covers every port.
    pub fn bypassing(mut self, host: &str) -> Result<Self, Invalid> {
        self.bypass.push(HostPattern::parse(host, Stance::Restrict)?);
        Ok(self)
    }

    /// Lets the proxy look names up. An allowed name can then lead to any address that the proxy
    /// will reach, private ones included.
    #[must_use]
    pub fn dangerous_resolve_names(mut self) -> Self {
        self.resolves_names = true;
        self
    }

    /// Whether a request to `host`, with a secret in it or not, goes through this proxy.
    pub(super) fn carries(&self, host: &HostFact, has_secret: bool) -> bool {
        // To a proxy on another machine, loopback is that machine.
        let misses = is_loopback(host) && !is_loopback(&self.host);
        let exposes = has_secret && host.scheme != "https";
        !(misses || exposes || self.bypass.iter().any(|pattern| pattern.matches(host)))
    }

    /// Whether the proxy is left to find the addresses of `host`.
    pub(super) fn resolves(&self, host: &HostFact) -> bool {
        self.resolves_names && host.address().is_none()
    }

    /// Sends `request` to one of `vetted`, or with none, to wherever the proxy finds `host`.
    pub(super) async fn send(
        &self,
        clients: &Clients,
        host: &HostFact,
        vetted: Option<Vec<IpAddr>>,
        request: reqwest::Request,
    ) -> Result<Response, Fault> {
        self.relay(clients, host, vetted, request).await.map_err(|error| {
            let (proxy, cause) = (&self.host, innermost(&*error));
            let late = error.is::<tokio::time::error::Elapsed>();
            let message = format!(
                "cannot reach {}:{} through the proxy {}:{}: {cause}",
                host.name, host.port, proxy.name, proxy.port
            );
            Fault::new(if late { FaultKind::Timeout } else { FaultKind::Failed }, message)
        })
    }

    async fn relay(
        &self,
        clients: &Clients,
        host: &HostFact,
        vetted: Option<Vec<IpAddr>>,
        mut request: reqwest::Request,
    ) -> Result<Response, Failure> {
        let mut wire = hyper::Request::new(request.body_mut().take().unwrap_or_default());
        *wire.method_mut() = request.method().clone();
        *wire.headers_mut() = std::mem::take(request.headers_mut());
        let (url, headers) = (request.url(), wire.headers_mut());
        headers.insert(HOST, url[Position::BeforeHost..Position::AfterPort].parse()?);
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));

        // Many proxies tunnel only to port 443, so plain HTTP is forwarded wherever the URL alone
        // says where it may go.
        let secure = host.scheme == "https";
        let is_literal = url.domain().is_none();
        let response = if !secure && (is_literal || vetted.is_none()) {
            *wire.uri_mut() = url[..Position::AfterQuery].parse()?;
            self.ask(clients, wire).await?
        } else {
            let targets = match vetted {
                Some(all) => {
                    all.iter().map(|one| SocketAddr::new(*one, host.port).to_string()).collect()
                }
                None => vec![format!("{}:{}", host.name, host.port)],
            };
            let tunnel = self.tunnel(clients, &targets).await?;
            *wire.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse()?;
            exchange(secured(clients, host, tunnel).await?, wire).await?
        };
        Ok(response.map(Body::wrap).into())
    }

    async fn tunnel(
        &self,
        clients: &Clients,
        targets: &[String],
    ) -> Result<Box<dyn Stream>, Failure> {
        let mut refusal = String::new();
        for target in targets.iter().take(MAX_TUNNELS) {
            let connect = hyper::Request::builder().method(Method::CONNECT).uri(target);
            let connect = connect.header(HOST, target).header(USER_AGENT, AGENT);
            let response = self.ask(clients, connect.body(Body::default())?).await?;
            if response.status().is_success() {
                return Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)));
            }
            refusal =
                format!("it answered {} when asked for a tunnel to {target}", response.status());
        }
        if !self.resolves_names {
            refusal += "; if it accepts only names, see http.proxy.dangerousResolveNames";
        }
        Err(refusal.into())
    }

    /// Puts `request` to the proxy itself, on a new connection.
    async fn ask(
        &self,
        clients: &Clients,
        mut request: hyper::Request<Body>,
    ) -> Result<hyper::Response<Incoming>, Failure> {
        if let Some((user, password)) = &self.login {
            let login = credentials::sensitive("Basic ", &password.basic(Some(user)))?;
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        let connect = TcpStream::connect((bare_name(&self.host), self.host.port));
        let stream = tokio::time::timeout(CONNECT_TIME, connect).await??;
        stream.set_nodelay(true)?;
        let response =
            exchange(secured(clients, &self.host, Box::new(stream)).await?, request).await?;
        if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err("it wants a login; check `user` and `password` under http.proxy".into());
        }
        Ok(response)
    }
}

/// `stream`, inside TLS if the scheme of `host` calls for it.
async fn secured(
    clients: &Clients,
    host: &HostFact,
    stream: Box<dyn Stream>,
) -> Result<Box<dyn Stream>, Failure> {
    if host.scheme != "https" {
        return Ok(stream);
    }
    let connector = TlsConnector::from(Arc::new(clients.tls().await?.clone()));
    let name = ServerName::try_from(bare_name(host).to_owned())?;
    Ok(Box::new(connector.connect(name, stream).await?))
}

async fn exchange(
    stream: Box<dyn Stream>,
    request: hyper::Request<Body>,
) -> Result<hyper::Response<Incoming>, Failure> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // The task ends when the response is read or dropped.
    tokio::spawn(connection.with_upgrades());
    Ok(sender.send_request(request).await?)
}

fn bare_name(host: &HostFact) -> &str {
    host.name.trim_matches(['[', ']'])
}
