//! Several servers behind one proxy, offered as one. Tools and prompts are `<server>__<name>`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Map, Value, json};

use super::builtin::identity;
use super::link::{Answer, Link};
use super::lock;
use super::message::{FAILED, INVALID_PARAMS, MODERN, Message, NO_SUCH_METHOD};
use super::peer::{Caller, Turn};
use super::session::Session;

const MAX_PAGES: usize = 256;
/// How many resources and tasks are remembered. Past that, they are learnt afresh.
const MAX_OWNED: usize = 100_000;
/// A server that is silent this long on `server/discover` is taken to need a handshake.
const PROBE: Duration = Duration::from_secs(5);
const MERGED: [&str; 5] = ["tools", "resources", "prompts", "logging", "completions"];

/// Which server each URI, start of a URI template, or task belongs to.
#[derive(Default)]
pub(super) struct Hub(Mutex<HashMap<Owned, usize>>);

#[derive(PartialEq, Eq, Hash)]
enum Owned {
    Uri(String),
    Template(String),
    Task(String),
    /// A URI that a result has named. It counts only if no server lists it.
    Link(String),
}

impl Hub {
    fn note(&self, owned: Owned, index: usize) {
        let mut all = lock(&self.0);
        if all.len() >= MAX_OWNED {
            all.clear();
        }
        all.entry(owned).or_insert(index);
    }

    fn owner_of(&self, uri: &str) -> Option<usize> {
        let all = lock(&self.0);
        let templates = all.iter().filter_map(|(owned, index)| match owned {
            Owned::Template(start) if uri.starts_with(start) => Some((start.len(), *index)),
            _ => None,
        });
        all.get(&Owned::Uri(uri.into())).copied().or_else(|| Some(templates.max()?.1))
    }
}

impl Session {
    pub(super) async fn fan_out(
        &self,
        mut request: Message,
        caller: &Caller,
        turn: Turn,
    ) -> Option<Answer> {
        let method = request.method()?.to_owned();
        let owner = match method.as_str() {
            "initialize" => return Some(self.initialize(&request, caller).await.into()),
            "server/discover" => return Some(self.discover(&request, caller).await.into()),
            "ping" => return Some(request.answered(json!({})).into()),
            "logging/setLevel" => {
                self.ask_all(&request, caller).await;
                return Some(request.answered(json!({})).into());
            }
            "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" => {
                return Some(request.answered_uncached(self.list(&request, caller).await).into());
            }
            "tools/call" | "prompts/get" => request.params_mut().and_then(|all| self.by_name(all)),
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => {
                self.by_uri(request.text("uri"), &request, caller).await
            }
            "completion/complete" => match request.param("ref").and_then(|one| one.get("uri")) {
                Some(uri) => self.by_uri(uri.as_str(), &request, caller).await,
                None => (request.params_mut())
                    .and_then(|all| self.by_name(all.get_mut("ref")?.as_object_mut()?)),
            },
            _ => match request.text("taskId") {
                Some(task) => lock(&self.hub.0).get(&Owned::Task(task.into())).copied(),
                None => return Some(request.rejected(NO_SUCH_METHOD, "Method not found").into()),
            },
        };
        let Some(link) = owner.and_then(|index| self.links.get(index)) else {
            let why = "no server behind this proxy offers that; list what there is, and try again";
            return Some(request.rejected(INVALID_PARAMS, why).into());
        };
        let answer = self.through(link, request, caller, turn).await?;
        let task =
            answer.outgoing.message.result().map(|result| result.get("task").unwrap_or(result));
        if let Some(task) = task.and_then(|task| task.get("taskId")?.as_str()) {
            self.hub.note(Owned::Task(task.into()), link.post.index);
        }
        // A server need not list the resources that its results link to.
        let content = answer.outgoing.message.result().and_then(|result| result.get("content"));
        let blocks = content.and_then(Value::as_array).into_iter().flatten();
        let uris = blocks.filter_map(|block| block.get("uri").or(block.pointer("/resource/uri")));
        for uri in uris.filter_map(Value::as_str) {
            self.hub.note(Owned::Link(uri.into()), link.post.index);
        }
        Some(answer)
    }

    /// Takes the server's part off the `name` in `fields`.
    fn by_name(&self, fields: &mut Map<String, Value>) -> Option<usize> {
        let whole = fields.get("name")?.as_str()?;
        let split = |link: &Arc<Link>| {
            let own = whole.strip_prefix(link.post.name())?.strip_prefix("__")?;
            Some((own.len(), link.post.index, own.to_owned()))
        };
        let (_, index, own) = self.links.iter().filter_map(split).min()?;
        fields.insert("name".into(), own.into());
        Some(index)
    }

    async fn by_uri(&self, uri: Option<&str>, request: &Message, caller: &Caller) -> Option<usize> {
        if self.hub.owner_of(uri?).is_none() {
            for method in ["resources/list", "resources/templates/list"] {
                let mut list =
                    Message::new(json!({"id": request.id(), "method": method, "params": {}}));
                list.set_param("_meta", request.param("_meta").cloned());
                self.list(&list, caller).await;
            }
        }
        let linked = Owned::Link(uri?.into());
        self.hub.owner_of(uri?).or_else(|| lock(&self.hub.0).get(&linked).copied())
    }

    async fn initialize(&self, request: &Message, caller: &Caller) -> Message {
        let results = self.ask_all(request, caller).await;
        let revisions = results.iter().filter_map(|(_, one)| one.get("protocolVersion")?.as_str());
        let Some(revision) = revisions.max() else {
            return request.rejected(FAILED, "Writgate: no server behind this proxy answered");
        };
        let mut merged = merged(&results, true);
        merged.extend([
            ("protocolVersion".into(), revision.into()),
            ("serverInfo".into(), identity()),
        ]);
        request.answered(merged.into())
    }

    async fn discover(&self, request: &Message, caller: &Caller) -> Message {
        let results =
            tokio::time::timeout(PROBE, self.ask_all(request, caller)).await.unwrap_or_default();
        let is_modern = |(_, result): &&(_, Value)| {
            let revisions = result.get("supportedVersions").and_then(Value::as_array);
            revisions.is_some_and(|all| all.iter().any(|revision| revision == MODERN))
        };
        if results.iter().filter(is_modern).count() == self.links.len() {
            let mut merged = merged(&results, false);
            merged.insert("supportedVersions".into(), json!([MODERN]));
            return request.answered_uncached(merged.into());
        }
        // A server that has answered the probe may refuse the handshake that the others need.
        let probed = self.links.iter().filter(|link| {
            results.is_empty() || results.iter().any(|(name, _)| *name == link.post.name())
        });
        join_all(probed.map(|link| link.close())).await;
        request.rejected(NO_SUCH_METHOD, "a server behind this proxy needs `initialize`")
    }

    /// Every page of every server's list.
    async fn list(&self, request: &Message, caller: &Caller) -> Value {
        let key = match request.method() {
            Some("resources/templates/list") => "resourceTemplates",
            other => other.unwrap_or_default().trim_end_matches("/list"),
        };
        let pages = async |link: &Arc<Link>| {
            let (mut request, mut items) = (request.clone(), Vec::new());
            request.0.entry("params").or_insert(json!({}));
            for _ in 0..MAX_PAGES {
                let Some(mut page) = self.ask(link, &request, caller).await else { break };
                items.extend(page.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take));
                let Some(next) = page.get("nextCursor").filter(|next| !next.is_null()) else {
                    break;
                };
                request.set_param("cursor", Some(next.clone()));
            }
            items.concat()
        };
        let mut all = Vec::new();
        for (link, items) in self.links.iter().zip(join_all(self.links.iter().map(pages)).await) {
            all.extend(items.into_iter().filter_map(|item| self.adopt(link, key, item)));
        }
        json!({key: all})
    }

    fn adopt(&self, link: &Link, key: &str, mut item: Value) -> Option<Value> {
        let text = |name| item.get(name)?.as_str();
        let index = link.post.index;
        match key {
            "resources" => self.hub.note(Owned::Uri(text("uri")?.into()), index),
            "resourceTemplates" => {
                self.hub
                    .note(Owned::Template(text("uriTemplate")?.split('{').next()?.into()), index);
            }
            _ => *item.get_mut("name")? = format!("{}__{}", link.post.name(), text("name")?).into(),
        }
        Some(item)
    }

    /// The result of each server that gives one, with its name.
    async fn ask_all(&self, request: &Message, caller: &Caller) -> Vec<(&str, Value)> {
        let results = join_all(self.links.iter().map(|link| self.ask(link, request, caller))).await;
        self.links
            .iter()
            .zip(results)
            .filter_map(|(link, one)| Some((link.post.name(), one?)))
            .collect()
    }

    async fn ask(&self, link: &Arc<Link>, request: &Message, caller: &Caller) -> Option<Value> {
        let answer = self.through(link, request.clone(), caller, Turn::default()).await?;
        let mut response = answer.outgoing.message.0;
        let is_missing =
            |error: &&Value| error.get("code").is_some_and(|code| *code == NO_SUCH_METHOD);
        if let Some(error) = response.get("error").filter(|error| !is_missing(error)) {
            let (name, method) = (link.post.name(), request.method()?);
            self.shared.warn(&format!("{name} is left out of {method}: {error}"));
        }
        response.shift_remove("result")
    }
}

/// The capabilities and instructions of all. Only a handshake's session `notifies` of changes.
fn merged(results: &[(&str, Value)], notifies: bool) -> Map<String, Value> {
    let mut capabilities = Map::new();
    for kind in MERGED {
        let offers: Vec<_> =
            results.iter().filter_map(|(_, one)| one.get("capabilities")?.get(kind)).collect();
        let switches = offers.iter().filter_map(|offer| offer.as_object()).flatten();
        let on = switches.filter(|(_, on)| notifies && **on == true);
        let on: Value = on.map(|(name, on)| (name.clone(), on.clone())).collect();
        capabilities.extend((!offers.is_empty()).then(|| (kind.into(), on)));
    }
    let told = |(name, one): &(&str, Value)| {
        Some(format!("{name}: {}", one.get("instructions")?.as_str()?))
    };
    let instructions: Vec<String> = results.iter().filter_map(told).collect();
    let mut merged = Map::from_iter([("capabilities".into(), capabilities.into())]);
    merged.extend(
        (!instructions.is_empty())
            .then(|| ("instructions".into(), instructions.join("\n\n").into())),
    );
    merged
}
