//! The way to one server. A server that has died is started again for the next request.

mod exchange;
pub(super) mod headers;
mod process;
mod remote;
pub(super) mod sse;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use self::exchange::{Event, Exchange};
use self::process::Process;
use self::remote::Remote;
use super::message::Message;
use super::peer::{Caller, Outgoing, Peer, Turn, cancellation};
use super::server::Transport;
use super::{Post, lock};
use crate::Error;

/// How long a request still waits after rubbish that may have been its answer.
const GRACE: Duration = Duration::from_secs(5);
/// A launcher such as `npx` may download the server first.
const START: Duration = Duration::from_secs(300);

pub(super) struct Link {
    pub(super) post: Post,
    peer: Arc<Peer>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    /// The client's `initialize`, once the server has accepted it.
    greeting: Mutex<Option<Message>>,
}

/// A server's response. The server's next message waits for its turn.
pub(super) struct Answer {
    pub(super) outgoing: Outgoing,
    pub(super) turn: Turn,
}

impl From<Message> for Answer {
    fn from(message: Message) -> Self {
        Self { outgoing: message.into(), turn: Turn::default() }
    }
}

#[derive(Clone)]
pub(super) enum Failure {
    Cancelled,
    TimedOut(String),
    Broken(String),
}

struct Connection {
    exchange: Arc<Exchange>,
    wire: Wire,
}

enum Wire {
    Process(Process),
    Remote(Arc<Remote>),
}

impl Link {
    pub(super) fn new(post: Post, peer: Arc<Peer>) -> Self {
        Self { post, peer, connection: Default::default(), greeting: Mutex::default() }
    }

    /// Starts the server now, so that a wrong command shows at once.
    pub(super) async fn start(&self) -> Result<(), Error> {
        *self.connection.lock().await = Some(self.open()?);
        Ok(())
    }

    pub(super) async fn request(
        &self,
        request: Message,
        caller: &Caller,
        turn: Turn,
    ) -> Result<Answer, Failure> {
        let greeting = (request.method() == Some("initialize")).then(|| request.clone());
        let connection = self.connected(caller, greeting.is_none()).await?;
        let answer = connection.request(request, caller, turn).await?;
        if greeting.is_some() && answer.outgoing.message.result().is_some() {
            *lock(&self.greeting) = greeting;
        }
        Ok(answer)
    }

    /// Sends a notification or a response.
    pub(super) async fn send(&self, message: &Message) {
        let connection = self.connection.lock().await.clone();
        if let Some(connection) = connection {
            connection.send(message).await;
        }
    }

    /// The id that a remote server gave its session.
    pub(super) async fn session(&self) -> Option<String> {
        match &self.connection.lock().await.as_ref()?.wire {
            Wire::Remote(remote) => remote.session(),
            Wire::Process(_) => None,
        }
    }

    pub(super) async fn close(&self) {
        let connection = self.connection.lock().await.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }

    async fn connected(&self, caller: &Caller, greets: bool) -> Result<Arc<Connection>, Failure> {
        let mut current = self.connection.lock().await;
        if let Some(live) = current.as_ref().filter(|one| !one.exchange.has_ended()) {
            return Ok(live.clone());
        }
        if let Some(dead) = current.take() {
            dead.close().await;
            self.peer.abandon(self.post.index).await;
        }
        let fresh = self.open().map_err(|error| Failure::Broken(error.to_string()))?;
        let greeting = lock(&self.greeting).clone().filter(|_| greets);
        if let Some(greeting) = greeting {
            drop(fresh.request(greeting, caller, Turn::default()).await?);
            fresh.send(&Message::new(json!({"method": "notifications/initialized"}))).await;
        }
        Ok(current.insert(fresh).clone())
    }

    fn open(&self) -> Result<Arc<Connection>, Error> {
        let exchange = Arc::new(Exchange::new(self.post.clone(), self.peer.clone()));
        let wire = match &self.post.server().transport {
            Transport::Command(command) => Wire::Process(Process::start(command, &exchange)?),
            Transport::Url(address) => Wire::Remote(Remote::new(address, exchange.clone())?),
        };
        Ok(Arc::new(Connection { exchange, wire }))
    }
}

impl Connection {
    async fn request(
        &self,
        request: Message,
        caller: &Caller,
        turn: Turn,
    ) -> Result<Answer, Failure> {
        let expected = self.exchange.expect(request, caller.outlet.clone());
        let (request, serial, events) =
            expected.map_err(|why| Failure::Broken(self.blame(&why)))?;
        let posting = match &self.wire {
            Wire::Process(process) => {
                process
                    .send(&request)
                    .unwrap_or_else(|why| self.exchange.fail(&request.key(), why));
                None
            }
            Wire::Remote(remote) => Some(remote.request(&request, &caller.headers)),
        };
        drop(turn);
        let mut open = Open { connection: self, request: &request, serial, posting, notice: None };
        self.wait(&request, events, caller, &mut open.notice).await
    }

    /// Waits for the answer. If the client cancels instead, its notification is left in `notice`.
    async fn wait(
        &self,
        request: &Message,
        mut events: UnboundedReceiver<Event>,
        caller: &Caller,
        notice: &mut Option<Message>,
    ) -> Result<Answer, Failure> {
        let Exchange { post, peer, .. } = &*self.exchange;
        let method = request.method().unwrap_or_default();
        let is_first = matches!(method, "initialize" | "server/discover");
        let is_endless = matches!(method, "subscriptions/listen" | "tasks/result");
        let patience = post.shared.timeout.unwrap_or(if is_first { START } else { super::TIMEOUT });
        let (mut deadline, mut disturbed) = (Instant::now() + patience, None);
        let failure = loop {
            tokio::select! {
                biased;
                event = events.recv() => match event {
                    Some(Event::Answered(answer)) => return Ok(answer),
                    Some(Event::Progressed) => {
                        (deadline, disturbed) = (Instant::now() + patience, None);
                    }
                    Some(Event::Disturbed(why)) => {
                        // Launchers print banners while a server starts.
                        let grace = if is_first { super::TIMEOUT / 3 } else { GRACE };
                        (deadline, disturbed) = (deadline.min(Instant::now() + grace), Some(why));
                    }
                    Some(Event::Failed(why)) => break Failure::Broken(self.blame(&why)),
                    None => break Failure::Cancelled,
                },
                given = caller.cancelled() => {
                    *notice = Some(given);
                    break Failure::Cancelled;
                }
                () = peer.gone(), if is_endless => break Failure::Cancelled,
                () = sleep_until(deadline), if !is_endless => {
                    if peer.keeps_waiting(post.index) {
                        deadline = Instant::now() + patience;
                        continue;
                    }
                    break Failure::TimedOut(self.blame(&match disturbed {
                        Some(why) => format!("{why}, and then no answer"),
                        None => format!(
                            "timed out: no answer or progress in {patience:?} (see --timeout)"
                        ),
                    }));
                }
            }
        };
        Err(failure)
    }

    fn blame(&self, what: &str) -> String {
        format!("the MCP server {} {what}", self.exchange.post.name())
    }

    async fn send(&self, message: &Message) {
        let sent = match &self.wire {
            Wire::Process(process) => process.send(message),
            Wire::Remote(remote) => remote.send(message).await,
        };
        sent.unwrap_or_else(|why| self.exchange.post.warn(&self.blame(&why)));
    }

    async fn close(&self) {
        self.exchange.end("was stopped");
        match &self.wire {
            Wire::Process(process) => process.close().await,
            Wire::Remote(remote) => remote.close().await,
        }
    }
}

/// A request in flight. If it is given up, for whatever reason, the server is told.
struct Open<'a> {
    connection: &'a Connection,
    request: &'a Message,
    serial: u64,
    posting: Option<AbortHandle>,
    notice: Option<Message>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let Self { connection, request, .. } = *self;
        if !connection.exchange.forget(&request.key(), self.serial) {
            return;
        }
        self.posting.iter().for_each(AbortHandle::abort);
        let mut notice = self.notice.take().unwrap_or_else(|| cancellation(&Value::Null));
        notice.set_param("requestId", request.id().cloned());
        match (&connection.wire, tokio::runtime::Handle::try_current()) {
            _ if request.method() == Some("initialize") => {}
            (Wire::Process(process), _) => drop(process.send(&notice)),
            // Closing its stream has cancelled a modern request.
            (Wire::Remote(remote), Ok(runtime)) if !request.is_modern() => {
                let remote = remote.clone();
                runtime.spawn(async move { remote.send(&notice).await });
            }
            (Wire::Remote(_), _) => {}
        }
    }
}
