//! A server that is reached over streamable HTTP.

use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use tokio::task::AbortHandle;

use super::exchange::{Exchange, Via};
use super::headers::{self, PARAMETER, REVISION, SESSION};
use super::sse::Events;
use crate::Error;
use crate::mcp::lock;
use crate::mcp::message::{MAX_BYTES, Message, Unreadable};
use crate::mcp::server::{Address, is_loopback};

/// For connecting, and for a message that gets no answer.
const BRIEFLY: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Remote {
    client: Client,
    address: Address,
    exchange: Arc<Exchange>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<String>,
    /// What the handshake settled on.
    revision: Option<String>,
    listener: Option<AbortHandle>,
}

impl Remote {
    pub(super) fn new(address: &Address, exchange: Arc<Exchange>) -> Result<Arc<Self>, Error> {
        let client = address.client()?;
        Ok(Arc::new(Self { client, address: address.clone(), exchange, state: Mutex::default() }))
    }

    pub(super) fn session(&self) -> Option<String> {
        lock(&self.state).session.clone()
    }

    /// Posts `request`, and feeds what comes back to the exchange.
    pub(super) fn request(
        self: &Arc<Self>,
        request: &Message,
        given: &[(String, String)],
    ) -> AbortHandle {
        let (remote, key, post) = (self.clone(), request.key(), self.post(request, given));
        let is_greeting = request.method() == Some("initialize");
        let task = tokio::spawn(async move {
            if let Err(why) = remote.follow(post, &key, is_greeting).await {
                remote.exchange.fail(&key, why);
            }
        });
        task.abort_handle()
    }

    pub(super) async fn send(self: &Arc<Self>, message: &Message) -> Result<(), String> {
        let response = self.post(message, &[]).timeout(BRIEFLY).send().await.map_err(unreached)?;
        if message.method() == Some("notifications/initialized") {
            let listener = tokio::spawn(self.clone().listen()).abort_handle();
            lock(&self.state).listener.replace(listener).inspect(AbortHandle::abort);
        }
        response.status().is_success().then_some(()).ok_or_else(|| refused(response.status()))
    }

    pub(super) async fn close(&self) {
        lock(&self.state).listener.take().inspect(AbortHandle::abort);
        if self.session().is_some() {
            drop(self.begin(Method::DELETE, None).timeout(RETRY).send().await);
        }
    }

    async fn follow(&self, post: RequestBuilder, key: &str, greets: bool) -> Result<(), String> {
        let mut response = post.send().await.map_err(unreached)?;
        let status = response.status();
        if greets {
            lock(&self.state).session = header(&response, SESSION).map(String::from);
        } else if status == StatusCode::NOT_FOUND && self.session().is_some() {
            self.exchange.end("has ended its session; the next request opens another");
        }
        let streamed = is_stream(&response);
        let via = Via { request: Some(key), status: Some(status.as_u16()), streamed };
        if !streamed {
            let body = whole(&mut response).await?;
            let parsed = Message::parse(&body);
            let is_login = matches!(status.as_u16(), 401 | 407);
            if is_login || parsed.is_err() && (!status.is_success() || body.is_empty()) {
                return Err(refused(status));
            }
            self.deliver(parsed, via, greets).await;
            return Err("answered with no response to the request".into());
        }
        let mut events = Events::default();
        loop {
            self.read(response, &mut events, via, greets).await?;
            if !self.exchange.awaits(key) || events.last_id.is_none() {
                return Err("closed the stream before it answered".into());
            }
            tokio::time::sleep(pause(&events)).await;
            response = self.get(&events).await?;
        }
    }

    /// Reads the stream of what belongs to no request, for as long as the server offers one.
    async fn listen(self: Arc<Self>) -> Result<(), String> {
        let (mut events, via) = (Events::default(), Via { streamed: true, ..Via::default() });
        while !self.exchange.has_ended() {
            self.read(self.get(&events).await?, &mut events, via, false).await?;
            tokio::time::sleep(pause(&events)).await;
        }
        Ok(())
    }

    async fn read(
        &self,
        mut response: Response,
        events: &mut Events,
        via: Via<'_>,
        greets: bool,
    ) -> Result<(), String> {
        events.restart();
        loop {
            // Reading on to the end lets the connection be used again.
            let chunk = match via.request.is_some_and(|key| !self.exchange.awaits(key)) {
                true => tokio::time::timeout(RETRY, response.chunk()).await.unwrap_or(Ok(None)),
                false => response.chunk().await,
            };
            let Ok(Some(chunk)) = chunk else { return Ok(()) };
            for data in events.feed(&chunk).ok_or_else(too_long)? {
                self.deliver(Message::parse(&data), via, greets).await;
            }
        }
    }

    async fn deliver(&self, parsed: Result<Message, Unreadable>, via: Via<'_>, greets: bool) {
        let result = parsed.as_ref().ok().and_then(Message::result).filter(|_| greets);
        if let Some(revision) = result.and_then(|result| result.get("protocolVersion")?.as_str()) {
            lock(&self.state).revision = Some(revision.into());
        }
        self.exchange.receive(parsed, via).await;
    }

    async fn get(&self, events: &Events) -> Result<Response, String> {
        let get = self.begin(Method::GET, None).header("accept", "text/event-stream");
        let get = events.last_id.iter().fold(get, |get, id| get.header("last-event-id", id));
        let response = get.send().await.map_err(unreached)?;
        match response.status().is_success() && is_stream(&response) {
            true => Ok(response),
            false => Err(refused(response.status())),
        }
    }

    fn post(&self, message: &Message, given: &[(String, String)]) -> RequestBuilder {
        let stated = given.iter().find(|(name, _)| name == REVISION).map(|(_, value)| &**value);
        let mut post = self
            .begin(Method::POST, message.revision().or(stated))
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        for (name, value) in headers::standard(message) {
            if message.is_modern() && name != REVISION {
                post = post.header(name, headers::encoded(&value));
            }
        }
        let mirrored = given.iter().filter(|(name, _)| name.starts_with(PARAMETER));
        mirrored.fold(post, |post, (name, value)| post.header(name, value)).body(message.line())
    }

    fn begin(&self, method: Method, revision: Option<&str>) -> RequestBuilder {
        let state = lock(&self.state);
        let own = [
            (SESSION, state.session.as_deref()),
            (REVISION, revision.or(state.revision.as_deref())),
        ];
        let request = self.client.request(method, self.address.url.clone());
        own.into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(request, |request, (name, value)| request.header(name, value))
            .headers(self.address.headers.clone())
    }
}

impl Address {
    fn client(&self) -> Result<Client, Error> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::Usage(format!(
                "cannot set up the HTTP client: {cause}; check the proxy variables"
            ))
        };
        let tls = writgate_connect::tls_for(self.url.scheme()).map_err(|error| unusable(&error))?;
        // `/mcp` often leads to `/mcp/`. Anywhere else would get the operator's headers.
        let origin = self.url.origin();
        let redirects = reqwest::redirect::Policy::custom(move |hop| {
            let keeps_body = matches!(hop.status().as_u16(), 307 | 308);
            match keeps_body && hop.url().origin() == origin && hop.previous().len() < 4 {
                true => hop.follow(),
                false => hop.stop(),
            }
        });
        let builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .retry(reqwest::retry::never())
            .redirect(redirects)
            .referer(false)
            .connect_timeout(BRIEFLY);
        let builder = if is_loopback(&self.url) { builder.no_proxy() } else { builder };
        builder.build().map_err(|error| unusable(&error))
    }
}

async fn whole(response: &mut Response) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreached)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(too_long());
        }
    }
    Ok(body)
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_stream(response: &Response) -> bool {
    header(response, "content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
}

fn pause(events: &Events) -> Duration {
    events.retry.unwrap_or(RETRY).clamp(RETRY / 20, BRIEFLY)
}

fn too_long() -> String {
    format!("sent a message of more than {} MiB", MAX_BYTES >> 20)
}

fn refused(status: StatusCode) -> String {
    let fix = match status.as_u16() {
        401 | 403 => "; give its credential with --header",
        300..=399 => "; give the URL that it leads to",
        404 | 405 => "; give the URL of its streamable HTTP endpoint, which often ends in /mcp",
        _ => "",
    };
    format!("answered with HTTP {status}{fix}")
}

/// The URL is left out, as it may hold a credential.
fn unreached(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    format!("cannot be reached: {}", cause.map_or_else(|| error.to_string(), ToString::to_string))
}
