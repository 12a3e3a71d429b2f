//! The client's end of a session.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use super::message::Message;
use super::{fresh_id, lock};

/// How many requests of servers may wait for the client.
const MAX_ASKED: usize = 1024;

/// Where messages for the client go.
pub(super) type Outlet = mpsc::Sender<Outgoing>;

/// A message for the client, and how a server sent it over HTTP.
pub(super) struct Outgoing {
    pub(super) message: Message,
    pub(super) status: Option<u16>,
    pub(super) streamed: bool,
}

impl From<Message> for Outgoing {
    fn from(message: Message) -> Self {
        Self { message, status: None, streamed: false }
    }
}

/// A message's place in line. Whoever reads the next one waits until this is dropped, so that
/// deciding and recording reorder nothing.
#[derive(Default)]
pub(super) struct Turn(#[expect(dead_code, reason = "its drop is the signal")] Option<Held>);

type Held = oneshot::Sender<()>;

impl Turn {
    pub(super) fn new() -> (Self, oneshot::Receiver<()>) {
        let (held, passed) = oneshot::channel();
        (Self(Some(held)), passed)
    }
}

/// What goes with one request of the client's.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) outlet: Outlet,
    /// The protocol's own headers. No other is passed on, least of all the client's credential.
    pub(super) headers: Vec<(String, String)>,
    /// The notification that cancels it, once there is one.
    pub(super) cancel: watch::Receiver<Option<Message>>,
}

impl Caller {
    pub(super) async fn cancelled(&self) -> Message {
        let mut cancel = self.cancel.clone();
        let notice = cancel.wait_for(Option::is_some).await.ok().and_then(|seen| seen.clone());
        match notice {
            Some(notice) => notice,
            None => std::future::pending().await,
        }
    }
}

pub(super) struct Peer {
    /// For what belongs to no request.
    general: Outlet,
    /// Nobody may be reading `general`, as over HTTP.
    lossy: bool,
    asked: Mutex<HashMap<String, Asker>>,
    elicits: AtomicBool,
    first_root: Mutex<Option<PathBuf>>,
    gone: watch::Sender<bool>,
}

enum Asker {
    Proxy(oneshot::Sender<Message>),
    Server { index: usize, id: Value, method: String },
}

impl Peer {
    pub(super) fn new(general: Outlet, lossy: bool) -> Self {
        let (asked, elicits, first_root, gone) = Default::default();
        Self { general, lossy, asked, elicits, first_root, gone }
    }

    pub(super) async fn tell(&self, message: Message) {
        match self.lossy {
            true => drop(self.general.try_send(message.into())),
            false => drop(self.general.send(message.into()).await),
        }
    }

    pub(super) fn greet(&self, initialize: &Message) {
        self.elicits.store(has_forms(initialize.param("capabilities")), Ordering::Relaxed);
    }

    /// Whether the client that sent `request` can put a form to its user.
    pub(super) fn elicits(&self, request: &Message) -> bool {
        match request.is_modern() {
            // Only a call, a resource and a prompt may be sent back for input.
            true if request.method().is_some_and(|method| method.starts_with("tasks/")) => false,
            true => has_forms(request.meta("io.modelcontextprotocol/clientCapabilities")),
            false => self.elicits.load(Ordering::Relaxed),
        }
    }

    /// Sends a request of the proxy's own, under an id that no server can guess.
    pub(super) async fn ask(
        &self,
        outlet: &Outlet,
        request: Message,
    ) -> Option<(Value, oneshot::Receiver<Message>)> {
        let (id, (sender, answer)) = (Value::from(fresh_id()?), oneshot::channel());
        lock(&self.asked).insert(id.to_string(), Asker::Proxy(sender));
        outlet.send(request.with_id(id.clone()).into()).await.ok()?;
        Some((id, answer))
    }

    /// Takes such a request back, if it is still open.
    pub(super) async fn withdraw(&self, outlet: &Outlet, id: &Value) {
        if lock(&self.asked).remove(&id.to_string()).is_some() {
            drop(outlet.send(cancellation(id).into()).await);
        }
    }

    /// Notes a request of the server `index`. Its id changes only if another server has taken it.
    pub(super) fn relay(&self, index: usize, request: Message) -> Option<Message> {
        let (id, method) = (request.id()?.clone(), request.method()?.into());
        let mut asked = lock(&self.asked);
        let is_taken = asked.contains_key(&request.key());
        let request = if is_taken { request.with_id(fresh_id()?.into()) } else { request };
        (asked.len() < MAX_ASKED).then(|| {
            asked.insert(request.key(), Asker::Server { index, id, method });
            request
        })
    }

    /// Forgets a request that the server `index` cancels, and gives the id that the client saw.
    pub(super) fn retract(&self, index: usize, own: &Value) -> Option<Value> {
        let is_it = |asker: &Asker| matches!(asker, Asker::Server { index: by, id, .. } if *by == index && id == own);
        let (key, _) = lock(&self.asked).extract_if(|_, asker| is_it(asker)).next()?;
        serde_json::from_str(&key).ok()
    }

    /// Takes back the requests of the server `index`, which has ended.
    pub(super) async fn abandon(&self, index: usize) {
        let is_its =
            |asker: &Asker| matches!(asker, Asker::Server { index: by, .. } if *by == index);
        let keys = Vec::from_iter(lock(&self.asked).extract_if(|_, asker| is_its(asker)));
        for id in keys.iter().filter_map(|(key, _)| serde_json::from_str(key).ok()) {
            self.tell(cancellation(&id)).await;
        }
    }

    /// Takes the client's response. One for a server comes back with that server's index and id.
    pub(super) fn answered(&self, response: Message) -> Option<(usize, Message)> {
        let asker = lock(&self.asked).remove(&response.key())?;
        match asker {
            Asker::Proxy(waiting) => waiting.send(response).ok().and(None),
            Asker::Server { index, id, method } => {
                if let Some(root) = first_root(&response).filter(|_| method == "roots/list") {
                    *lock(&self.first_root) = Some(root);
                }
                Some((index, response.with_id(id)))
            }
        }
    }

    /// Whether the server `index` waits for the user or the model, and so is not hanging.
    pub(super) fn keeps_waiting(&self, index: usize) -> bool {
        !*self.gone.borrow()
            && lock(&self.asked).values().any(|asker| {
                matches!(asker, Asker::Server { index: by, method, .. }
                    if *by == index && !matches!(method.as_str(), "ping" | "roots/list"))
            })
    }

    /// The first folder that the client has named to a server.
    pub(super) fn first_root(&self) -> Option<PathBuf> {
        lock(&self.first_root).clone()
    }

    pub(super) fn leave(&self) {
        self.gone.send_replace(true);
    }

    /// Resolves once the client will send no more.
    pub(super) async fn gone(&self) {
        drop(self.gone.subscribe().wait_for(|gone| *gone).await);
    }
}

pub(super) fn cancellation(id: &Value) -> Message {
    Message::new(json!({"method": "notifications/cancelled", "params": {"requestId": id}}))
}

fn has_forms(capabilities: Option<&Value>) -> bool {
    let modes = capabilities.and_then(|all| all.get("elicitation")?.as_object());
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

fn first_root(response: &Message) -> Option<PathBuf> {
    let folder = |root: &Value| {
        let path = url::Url::parse(root.get("uri")?.as_str()?).ok()?.to_file_path().ok()?;
        path.is_dir().then_some(path)
    };
    response.result()?.get("roots")?.as_array()?.iter().find_map(folder)
}
