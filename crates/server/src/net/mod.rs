//! Sockets and connections. It knows nothing of the routes that it serves.

mod links;
#[cfg(unix)]
mod socket;
mod tls;

use std::future::pending;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
pub(crate) use links::Link;
use links::{Links, Seat};
pub use tls::Tls;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, lookup_host};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::Error;

/// The most bytes in a request's line and headers.
const MAX_HEAD: usize = 64 << 10;
/// How long to wait before looking again for room, or for the last connection to close.
const BREATH: Duration = Duration::from_millis(10);

/// Where and how to listen.
#[derive(Clone)]
#[must_use]
pub struct Listen {
    tcp: Option<(String, u16)>,
    socket: Option<(PathBuf, u32)>,
    tls: Option<Tls>,
    max_connections: usize,
    grace: Duration,
    /// Some route needs no credential.
    pub(crate) loopback_only: bool,
}

impl Default for Listen {
    fn default() -> Self {
        let grace = Duration::from_secs(10);
        Self {
            tcp: None,
            socket: None,
            tls: None,
            max_connections: 4096,
            grace,
            loopback_only: false,
        }
    }
}

impl Listen {
    /// Listens on a TCP port. Port 0 takes any that is free.
    pub fn tcp(self, host: &str, port: u16) -> Self {
        Self { tcp: Some((host.trim_matches(['[', ']']).into(), port)), ..self }
    }

    /// Listens on a Unix socket with the permissions `mode`, such as `0o600`.
    pub fn socket(self, path: impl Into<PathBuf>, mode: u32) -> Self {
        Self { socket: Some((path.into(), mode)), ..self }
    }

    /// Speaks TLS on the TCP port.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Keeps at most `count` connections. The process's limit on open files is raised to fit them,
    /// and where it cannot be, they get half of it.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: count.max(1), ..self }
    }

    /// Sets how long requests in flight get to finish at shutdown.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Accepted = io::Result<(Box<dyn Stream>, Option<IpAddr>)>;

pub(crate) struct Listener {
    tcp: Option<(TcpListener, SocketAddr)>,
    #[cfg(unix)]
    socket: Option<socket::Socket>,
    tls: Option<Tls>,
    capacity: usize,
    grace: Duration,
}

impl Listener {
    pub(crate) async fn bind(listen: &Listen) -> Result<Self, Error> {
        let tcp = match &listen.tcp {
            Some((host, port)) => {
                let fail = |source| Error::Listen { host: host.clone(), port: *port, source };
                let wanted = lookup_host((host.as_str(), *port)).await.map_err(fail)?;
                let wanted: Vec<_> = wanted.collect();
                let reachable = wanted.iter().find(|address| !address.ip().is_loopback());
                if let Some(address) = reachable.filter(|_| listen.loopback_only) {
                    return Err(Error::OpenBeyondLoopback(*address));
                }
                let tcp = TcpListener::bind(wanted.as_slice()).await.map_err(fail)?;
                let address = tcp.local_addr().map_err(fail)?;
                Some((tcp, address))
            }
            None if listen.tls.is_some() => {
                let why = "TLS is for a port; add --port, or leave out --tls-cert";
                return Err(Error::Setting(why.into()));
            }
            None if cfg!(unix) && listen.socket.is_some() => None,
            None => {
                return Err(Error::Setting("there is nothing to listen on; give a port".into()));
            }
        };
        Ok(Self {
            tcp,
            #[cfg(unix)]
            socket: listen.socket.as_ref().map(|(at, mode)| socket::bind(at, *mode)).transpose()?,
            tls: listen.tls.clone(),
            capacity: links::affordable(listen.max_connections),
            grace: listen.grace,
        })
    }

    pub(crate) fn address(&self) -> Option<SocketAddr> {
        self.tcp.as_ref().map(|(_, address)| *address)
    }

    /// How many connections it keeps at once.
    pub(crate) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Serves `router` until `stop` completes, and then lets requests in flight finish.
    ///
    /// Each request carries its [`Link`] as an extension.
    pub(crate) async fn serve(self, router: Router, stop: impl Future<Output = ()>) {
        let links = Arc::new(Links::new(self.capacity));
        let reap = async {
            let mut second = interval(Duration::from_secs(1));
            second.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                second.tick().await;
                links.close_overdue();
            }
        };
        tokio::select! {
            () = self.admit(&links, &router) => {}
            () = reap => {}
            () = stop => {}
        }
        let (since, grace) = (Instant::now(), self.grace);
        drop(self);
        while links.drain() && since.elapsed() < grace {
            sleep(BREATH).await;
        }
    }

    async fn admit(&self, links: &Arc<Links>, router: &Router) {
        let loopback = self.address().is_some_and(|address| address.ip().is_loopback());
        loop {
            let accepted = tokio::select! {
                accepted = self.accept_tcp() => accepted,
                accepted = self.accept_local() => accepted,
            };
            let Ok((stream, peer)) = accepted else {
                // Most likely the descriptors have run out, and an idle client can spare one.
                links.evict();
                sleep(BREATH).await;
                continue;
            };
            while links.is_full() && !links.evict() {
                sleep(BREATH).await;
            }
            let tls = self.tls.clone().filter(|_| peer.is_some());
            let seat = links.seat(peer, loopback && peer.is_some() && tls.is_none());
            tokio::spawn(attend(stream, tls, seat, router.clone()));
        }
    }

    async fn accept_tcp(&self) -> Accepted {
        let Some((tcp, _)) = &self.tcp else { return pending().await };
        let (stream, peer) = tcp.accept().await?;
        // Replies are small, and Nagle's algorithm would hold each back.
        drop(stream.set_nodelay(true));
        Ok((Box::new(stream), Some(peer.ip().to_canonical())))
    }

    async fn accept_local(&self) -> Accepted {
        #[cfg(unix)]
        if let Some(socket) = &self.socket {
            return Ok((Box::new(socket.accept().await?), None));
        }
        pending().await
    }
}

/// Serves one connection to its end.
async fn attend(mut stream: Box<dyn Stream>, tls: Option<Tls>, seat: Seat, router: Router) {
    let link = seat.link();
    if let Some(tls) = tls {
        let shaken = tokio::select! {
            shaken = Box::pin(tls.acceptor().accept(stream)) => shaken,
            () = link.called_off() => return,
        };
        stream = match shaken {
            Ok(secured) => Box::new(secured),
            Err(error) => {
                let client = link.peer.map(tracing::field::display);
                return tracing::debug!(client, %error, "the TLS handshake failed");
            }
        };
    }
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: hyper::Request<Incoming>| {
        let link = link.clone();
        link.heard();
        request.extensions_mut().insert(link.clone());
        let answer = router.call(request);
        async move {
            let response = answer.await;
            link.waiting();
            response
        }
    });
    let mut connection = pin!(
        http1::Builder::new()
            // A request goes on when its client leaves, so leaving frees none of a limit.
            .half_close(true)
            .header_read_timeout(None)
            .max_header_size(MAX_HEAD)
            .serve_connection(TokioIo::new(stream), service)
    );
    loop {
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = link.called_off() => {}
        }
        if link.is_evicted() {
            return;
        }
        connection.as_mut().graceful_shutdown();
    }
}
