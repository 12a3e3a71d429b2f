use std::collections::{BTreeSet, VecDeque};
use std::net::{IpAddr, SocketAddr};
use std::sync::Mutex;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder};
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::OnceCell;
use writgate_core::internal::lock;
use writgate_core::{Fault, FaultKind, HostFact};

use crate::blocking::off_thread;

/// With [`IDLE_CONNECTIONS`], this bounds the descriptors that idle connections hold.
const ROUTES: usize = 32;
const IDLE_CONNECTIONS: usize = 8;
/// Shorter than the five seconds after which common servers hang up, as nothing is sent twice.
const IDLE_TIME: Duration = Duration::from_secs(4);
pub(super) const CONNECT_TIME: Duration = Duration::from_secs(30);
pub(super) const AGENT: &str = concat!("writgate/", env!("CARGO_PKG_VERSION"));

/// A client, and so a pool of connections, for each host and set of vetted addresses.
///
/// One pool keyed by name would hand a call a connection that was opened under another permit,
/// to an address that this one refuses.
pub(super) struct Clients {
    extra_roots: RootCertStore,
    tls: OnceCell<ClientConfig>,
    /// The most recently used is last.
    recent: Mutex<VecDeque<(Route, Client)>>,
}

#[derive(PartialEq)]
struct Route {
    secure: bool,
    name: String,
    port: u16,
    addresses: BTreeSet<IpAddr>,
}

impl Clients {
    /// Clients that trust `extra_roots` and the system's.
    pub(super) fn trusting(extra_roots: RootCertStore) -> Self {
        Self { extra_roots, tls: OnceCell::new(), recent: Mutex::default() }
    }

    pub(super) fn extra_roots(&self) -> &RootCertStore {
        &self.extra_roots
    }

    /// A client for `host` that can connect to `addresses` and to nothing else.
    pub(super) async fn reaching(
        &self,
        host: &HostFact,
        addresses: Vec<IpAddr>,
    ) -> Result<Client, Fault> {
        let route = Route {
            secure: host.scheme == "https",
            name: host.name.clone(),
            port: host.port,
            addresses: addresses.iter().copied().collect(),
        };
        let tls = if route.secure { Some(self.tls().await?) } else { None };

        let mut recent = lock(&self.recent);
        let known = recent.iter().rposition(|(known, _)| *known == route);
        let client = match known.and_then(|place| recent.remove(place)) {
            Some((_, client)) => client,
            None => {
                let tls = tls.cloned().map_or_else(|| tls_config(RootCertStore::empty()), Ok)?;
                client(tls, Fixed(addresses))?
            }
        };
        if recent.len() == ROUTES {
            recent.pop_front();
        }
        recent.push_back((route, client.clone()));
        Ok(client)
    }

    pub(super) async fn tls(&self) -> Result<&ClientConfig, Fault> {
        let load = || {
            let extra = self.extra_roots.clone();
            off_thread(move || {
                let mut roots = writgate_connect::system_roots();
                roots.extend(extra.roots);
                if roots.is_empty() {
                    return Err(unusable(
                        "this system has no root certificates; install them, or set SSL_CERT_FILE",
                    ));
                }
                tls_config(roots)
            })
        };
        self.tls.get_or_try_init(load).await
    }
}

fn tls_config(roots: RootCertStore) -> Result<ClientConfig, Fault> {
    let mut config = writgate_connect::tls(roots).map_err(unusable)?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

/// The start of a client for what the operator fetches, which no permit bounds.
#[cfg(feature = "skill")]
pub(crate) fn operator_client() -> Result<ClientBuilder, Fault> {
    Ok(plain_client(tls_config(writgate_connect::system_roots())?))
}

fn client(tls: ClientConfig, addresses: Fixed) -> Result<Client, Fault> {
    plain_client(tls)
        .dns_resolver(addresses)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .pool_idle_timeout(IDLE_TIME)
        .pool_max_idle_per_host(IDLE_CONNECTIONS)
        .build()
        .map_err(unusable)
}

/// Everything is switched off by name, since another crate in the build can enable its feature.
fn plain_client(tls: ClientConfig) -> ClientBuilder {
    Client::builder()
        .tls_backend_preconfigured(tls)
        .retry(reqwest::retry::never())
        .referer(false)
        .no_gzip()
        .no_deflate()
        .no_brotli()
        .no_zstd()
        .http1_only()
        .user_agent(AGENT)
        .connect_timeout(CONNECT_TIME)
}

fn unusable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Failed, format!("cannot set up the HTTP client: {cause}"))
}

/// Answers with the addresses that were vetted, so that no second lookup can rebind the name.
struct Fixed(Vec<IpAddr>);

impl Resolve for Fixed {
    fn resolve(&self, _: Name) -> Resolving {
        // Port 0 stands for the URL's.
        let sockets = self.0.clone().into_iter().map(|address| SocketAddr::new(address, 0));
        Box::pin(std::future::ready(Ok(Box::new(sockets) as Addrs)))
    }
}
