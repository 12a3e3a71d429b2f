//! A sandboxed command's one way out: an HTTP proxy that puts each connection to the kernel.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;
use url::{Position, Url};
use writgate_core::internal::lock;
use writgate_core::{
    Access, Call, Decided, Effect, Fact, Facts, HostFact, Labels, Permit, Reply, Terms,
};

use crate::http::{Resolver, SystemResolver};
use crate::site;

const MAX_OPEN: usize = 128;
const MAX_CONNECTIONS: usize = 100_000;
const MAX_HEAD: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(30);
/// Past this many refusals, a closed host is refused without a record of its own.
const RECORDED_REFUSALS: usize = 64;
const MAX_NOTES: usize = 16;

pub(super) struct Proxy<'a> {
    permit: &'a Permit<'a>,
    phase: watch::Sender<Phase>,
    turn: tokio::sync::Mutex<()>,
    seen: Mutex<Seen>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Open,
    /// The run may no longer send, so tunnels are closed.
    Cut,
    /// The command has ended.
    Closed,
}

#[derive(Default)]
struct Seen {
    labels: Labels,
    /// Why each host was refused.
    refused: BTreeMap<String, String>,
    refusals: usize,
}

/// What a client asks for.
struct Opening {
    host: HostFact,
    facts: Facts,
    is_tunnel: bool,
    /// What the server is sent first.
    sent: Vec<u8>,
}

/// A status line's end, and the reason.
type Failure = (&'static str, String);

impl<'a> Proxy<'a> {
    pub(super) fn new(permit: &'a Permit<'a>) -> Self {
        Self {
            permit,
            phase: watch::Sender::new(Phase::Open),
            turn: Default::default(),
            seen: Mutex::default(),
        }
    }

    /// Serves until [`close`](Self::close).
    pub(super) async fn serve(&self, listener: Option<std::net::TcpListener>) {
        let adopt = |own: std::net::TcpListener| {
            own.set_nonblocking(true).and_then(|()| TcpListener::from_std(own))
        };
        let Some(Ok(listener)) = listener.map(adopt) else { return };
        let (mut open, mut accepted) = (FuturesUnordered::new(), 0);
        while accepted < MAX_CONNECTIONS {
            tokio::select! {
                () = self.reaches(Phase::Closed) => break,
                Some(()) = open.next() => {}
                client = listener.accept(), if open.len() < MAX_OPEN => {
                    accepted += 1;
                    open.extend(client.ok().map(|(client, _)| self.connection(client)));
                }
            }
        }
        drop(listener);
        while open.next().await.is_some() {}
    }

    pub(super) fn cut(&self) {
        self.phase.send_modify(|phase| *phase = Phase::Cut.max(*phase));
    }

    pub(super) fn close(&self) {
        self.phase.send_replace(Phase::Closed);
    }

    /// Waits for `time`, unless the command ends first.
    pub(super) async fn is_open_after(&self, time: Duration) -> bool {
        timeout(time, self.reaches(Phase::Closed)).await.is_err()
    }

    /// The labels of what was reached, and why anything was not.
    pub(super) fn finish(self) -> (Labels, Vec<String>) {
        let seen = self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        (seen.labels, seen.refused.into_values().collect())
    }

    async fn connection(&self, mut client: TcpStream) {
        let Err((status, reason)) = self.relay(&mut client).await else { return };
        let length = reason.len() + 11;
        let answer = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\n\
             Connection: close\r\n\r\nwritgate: {reason}\n"
        );
        // Closing on an unread body would reset the connection, and the answer be lost.
        let part = async {
            client.write_all(answer.as_bytes()).await?;
            client.shutdown().await?;
            tokio::io::copy(&mut client, &mut tokio::io::sink()).await
        };
        self.before(Phase::Closed, timeout(Duration::from_secs(2), part)).await;
    }

    async fn relay(&self, client: &mut TcpStream) -> Result<(), Failure> {
        let Some(Ok(opening)) = self.before(Phase::Closed, timeout(PATIENCE, read(client))).await
        else {
            return Ok(());
        };
        let opening = opening.map_err(|reason| ("400 Bad Request", reason))?;
        let terms =
            self.decide(&opening).await.map_err(|reason| self.refuse(&opening.host, reason))?;
        let carry = async {
            let unreachable = |why: &dyn std::fmt::Display| {
                ("502 Bad Gateway", format!("cannot reach {}: {why}", opening.host.name))
            };
            let addresses = resolve(&opening.host).await.map_err(|error| unreachable(&error))?;
            if let Some(address) = addresses
                .iter()
                .find(|at| terms.check_address(&opening.host.name, at.ip()).is_err())
            {
                let reason = format!(
                    "{} is at {}, which is not public; to let commands reach it, add that to the \
                     allowedNetworks of the shell entitlement",
                    opening.host.name,
                    address.ip()
                );
                return Err(self.refuse(&opening.host, reason));
            }
            let server = timeout(PATIENCE, TcpStream::connect(addresses.as_slice())).await;
            let server = server
                .map_err(|error| unreachable(&error))?
                .map_err(|error| unreachable(&error))?;
            // Either side hanging up is how a tunnel ends.
            drop(join(client, server, &opening).await);
            Ok(())
        };
        self.before(Phase::Cut, carry).await.unwrap_or(Ok(()))
    }

    async fn decide(&self, Opening { host, facts, .. }: &Opening) -> Result<Terms, String> {
        let call = Call::new("shell.connect", json!({"host": host.name, "port": host.port}));
        let (call, name) = (call.map_err(|error| error.to_string())?, name_of(host));
        // One at a time, or a burst of connections would all be recorded.
        let _turn = self.turn.lock().await;
        if self.seen().refusals >= RECORDED_REFUSALS {
            let sieve = self.permit.sieve().await.map_err(|fault| fault.to_string())?;
            if sieve.judge(call.clone(), facts.clone()).await.decided != Decided::Allow {
                return Err(format!("{name} is not open to this command"));
            }
        }
        let reason = match self
            .permit
            .relay(call, facts.clone())
            .await
            .map_err(|fault| fault.to_string())?
        {
            Reply::Done(allowed) => {
                self.seen().labels.join(&facts.labels);
                return Ok(allowed.terms);
            }
            Reply::Pending(held) => format!("{} ({})", held.question.reason(), held.approval),
            Reply::Denied(refused) => refused.denial.reason,
        };
        self.seen().refusals += 1;
        Err(reason)
    }

    fn refuse(&self, host: &HostFact, reason: String) -> Failure {
        let mut seen = self.seen();
        if seen.refused.len() < MAX_NOTES {
            seen.refused.entry(name_of(host)).or_insert_with(|| reason.clone());
        }
        ("403 Forbidden", reason)
    }

    async fn before<T>(&self, phase: Phase, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.reaches(phase) => None,
            done = work => Some(done),
        }
    }

    async fn reaches(&self, phase: Phase) {
        drop(self.phase.subscribe().wait_for(|now| *now >= phase).await);
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        lock(&self.seen)
    }
}

fn name_of(host: &HostFact) -> String {
    Fact::Host(host.clone()).to_string()
}

async fn resolve(host: &HostFact) -> io::Result<Vec<SocketAddr>> {
    let addresses = match host.address() {
        Some(known) => vec![known],
        None => SystemResolver.resolve(&host.name).await?,
    };
    Ok(addresses.iter().map(|address| SocketAddr::new(address.to_canonical(), host.port)).collect())
}

async fn join(client: &mut TcpStream, mut server: TcpStream, opening: &Opening) -> io::Result<()> {
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    if opening.is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    }
    server.write_all(&opening.sent).await?;
    copy_bidirectional(client, &mut server).await.map(drop)
}

async fn read(client: &mut TcpStream) -> Result<Opening, String> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() <= MAX_HEAD {
        if client.read_buf(&mut bytes).await.unwrap_or(0) == 0 {
            return Err("the request ended early".into());
        }
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        let parsed =
            request.parse(&bytes).map_err(|error| format!("this is an HTTP proxy: {error}"))?;
        if let httparse::Status::Complete(length) = parsed {
            return opening(&request, bytes.get(length..).unwrap_or_default());
        }
    }
    Err(format!("a request's head may take at most {MAX_HEAD} bytes"))
}

fn opening(request: &httparse::Request<'_, '_>, rest: &[u8]) -> Result<Opening, String> {
    let (method, target) = (request.method.unwrap_or_default(), request.path.unwrap_or_default());
    let is_tunnel = method == "CONNECT";
    if !is_tunnel && !target.starts_with("http://") {
        return Err("ask for a whole http:// URL, or CONNECT to a host and port".into());
    }
    let text = if is_tunnel { format!("https://{target}") } else { target.into() };
    let (url, host, facts) = site::parse(&text, Effect::Send, Access::Write)
        .map_err(|refusal| refusal.denial().reason.clone())?;
    let mut sent = if is_tunnel { Vec::new() } else { head(request, &url) };
    sent.extend(rest);
    Ok(Opening { host, facts, is_tunnel, sent })
}

/// The request as its server expects it. A connection serves one request, as the client's next
/// may be for another host.
fn head(request: &httparse::Request<'_, '_>, url: &Url) -> Vec<u8> {
    let (method, version) = (request.method.unwrap_or_default(), request.version.unwrap_or(1));
    let (host, path) = (
        &url[Position::BeforeHost..Position::AfterPort],
        &url[Position::BeforePath..Position::AfterQuery],
    );
    let mut head =
        format!("{method} {path} HTTP/1.{version}\r\nHost: {host}\r\nConnection: close\r\n")
            .into_bytes();
    for header in request.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !["host", "connection", "keep-alive"].contains(&name.as_str())
            && !name.starts_with("proxy-")
        {
            head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    head
}
