//! One client's connection: sends each of its messages where it belongs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use tokio::sync::{Semaphore, oneshot, watch};

use super::guard::{self, Guard};
use super::hub::Hub;
use super::link::{Answer, Failure, Link};
use super::message::{FAILED, INVALID_REQUEST, Message};
use super::peer::{Caller, Outlet, Peer, Turn, cancellation};
use super::{Post, Shared, builtin, lock};
use crate::Error;

/// How many requests of one client may be open at once.
const MAX_OPEN: u32 = 1024;

pub(super) struct Session {
    pub(super) shared: Arc<Shared>,
    pub(super) peer: Arc<Peer>,
    pub(super) links: Vec<Arc<Link>>,
    pub(super) hub: Hub,
    /// Many clients use it, so their ids may be alike.
    is_common: bool,
    open: Mutex<HashMap<String, Cancel>>,
    room: Arc<Semaphore>,
}

/// Cancels one request.
#[derive(Clone, Default)]
pub(super) struct Cancel(watch::Sender<Option<Message>>);

impl Cancel {
    pub(super) fn send(&self, notice: Message) {
        self.0.send_replace(Some(notice));
    }
}

impl Session {
    pub(super) fn new(shared: &Arc<Shared>, peer: Peer, is_common: bool) -> Arc<Self> {
        let peer = Arc::new(peer);
        let links = Post::all(shared).map(|post| Arc::new(Link::new(post, peer.clone()))).collect();
        let (room, shared) = (Arc::new(Semaphore::new(MAX_OPEN as usize)), shared.clone());
        Arc::new(Self {
            shared,
            peer,
            links,
            hub: Hub::default(),
            is_common,
            open: Mutex::default(),
            room,
        })
    }

    pub(super) async fn start(&self) -> Result<(), Error> {
        for link in &self.links {
            link.start().await?;
        }
        Ok(())
    }

    /// Begins a request. Wait for the receiver before passing on the client's next message.
    pub(super) fn request(
        self: &Arc<Self>,
        request: Message,
        outlet: Outlet,
        headers: Vec<(String, String)>,
    ) -> (Cancel, oneshot::Receiver<()>) {
        let (cancel, (turn, passed), session) = (Cancel::default(), Turn::new(), self.clone());
        let caller = Caller { outlet, headers, cancel: cancel.0.subscribe() };
        let (key, mut open) = (request.key(), lock(&self.open));
        let room = match self.room.clone().try_acquire_owned() {
            Ok(_) if !self.is_common && open.contains_key(&key) => {
                Err("another open request has this id".into())
            }
            Ok(room) => Ok(room),
            Err(_) => Err(format!("at most {MAX_OPEN} requests may be open at once")),
        };
        open.extend(room.is_ok().then(|| (key.clone(), cancel.clone())));
        tokio::spawn(async move {
            let answer = match &room {
                Ok(_) => Box::pin(session.respond(request, &caller, turn)).await,
                Err(why) => Some(Answer { turn, ..request.rejected(INVALID_REQUEST, why).into() }),
            };
            if room.is_ok() {
                lock(&session.open).remove(&key);
            }
            if let Some(Answer { outgoing, turn }) = answer {
                drop(caller.outlet.send(outgoing).await);
                drop(turn);
            }
        });
        (cancel, passed)
    }

    /// Passes on a notification or a response.
    pub(super) async fn relay(&self, message: Message) {
        let Some(method) = message.method() else {
            if let Some((index, response)) = self.peer.answered(message)
                && let Some(link) = self.links.get(index)
            {
                link.send(&response).await;
            }
            return;
        };
        if guard::covers(method) {
            // A lenient server would run it.
            self.shared.malformed(&format!("refused a {method} that has no id")).await;
        } else if method == "notifications/cancelled" {
            let key = message.param("requestId").map(ToString::to_string).unwrap_or_default();
            let cancel = lock(&self.open).get(&key).cloned();
            match cancel {
                Some(cancel) => cancel.send(message),
                None => self.broadcast(&message).await,
            }
        } else {
            self.broadcast(&message).await;
        }
    }

    /// Waits until every open request has been answered. The client will send no more.
    pub(super) async fn drain(&self) {
        self.peer.leave();
        drop(self.room.acquire_many(MAX_OPEN).await);
    }

    pub(super) async fn close(&self) {
        self.peer.leave();
        lock(&self.open).values().for_each(|one| one.send(cancellation(&serde_json::Value::Null)));
        // Their ends belong on the record, but a client that no longer reads must not hold us.
        drop(tokio::time::timeout(std::time::Duration::from_secs(1), self.drain()).await);
        join_all(self.links.iter().map(|link| link.close())).await;
    }

    async fn broadcast(&self, message: &Message) {
        join_all(self.links.iter().map(|link| link.send(message))).await;
    }

    async fn respond(&self, request: Message, caller: &Caller, turn: Turn) -> Option<Answer> {
        if request.method() == Some("initialize") && !self.is_common {
            self.peer.greet(&request);
        }
        match self.links.as_slice() {
            [] => builtin::respond(self, request, caller, turn).await.map(Answer::from),
            [link] => self.through(link, request, caller, turn).await,
            _ => self.fan_out(request, caller, turn).await,
        }
    }

    /// The only way from a client's request to a server.
    pub(super) async fn through(
        &self,
        link: &Arc<Link>,
        request: Message,
        caller: &Caller,
        turn: Turn,
    ) -> Option<Answer> {
        if request.method().is_some_and(guard::covers) {
            return Guard { link, peer: &self.peer, caller }.mediate(request, turn).await;
        }
        let mut answer = match link.request(request.clone(), caller, turn).await {
            Ok(answer) => answer,
            Err(Failure::Cancelled) => return None,
            Err(Failure::TimedOut(why) | Failure::Broken(why)) => {
                return Some(request.rejected(FAILED, &format!("Writgate: {why}")).into());
            }
        };
        let response = &mut answer.outgoing.message;
        link.post.mask_failure(response);
        if request.method() == Some("tools/list")
            && let Err(error) = link.post.review(&request, response).await
        {
            *response = guard::undecided(&self.shared, &request, error).await;
        }
        Some(answer)
    }
}
