//! What an agent remembers from one run to the next, with the labels that it had when it wrote.

mod settings;
mod store;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use writgate_core::{
    Call, Capability, Code, Denial, Driver, Effect, Facts, Fault, Label, Labels, Payload, Permit,
    Prepared, Refusal, RunState, Seen, Source, Status,
};

use crate::{offer, unheeded};
pub use settings::{AccessRule, Operation, Settings};
use store::{Draft, Indexes, Store};

const MAX_KEY: usize = 256;
const MAX_VALUE: usize = 1 << 20;
const PAGE: usize = 1000;

/// Offers `memory.read`, `write`, `delete` and `list`, on the calling principal's own keys.
pub struct MemoryDriver {
    capabilities: Vec<Capability>,
    shared: Arc<Shared>,
}

struct Shared {
    settings: Settings,
    indexes: Indexes,
}

impl MemoryDriver {
    /// A driver that keeps values in the ledger of the kernel that calls it.
    pub fn new(settings: Settings) -> Self {
        let capabilities = offer::capabilities(&[
            ("memory.read", Effect::Read, "Recalls the value of a key"),
            ("memory.write", Effect::Modify, "Remembers a value under a key"),
            ("memory.delete", Effect::Delete, "Forgets a key"),
            ("memory.list", Effect::Read, "Lists the keys that begin with a prefix"),
        ]);
        Self { capabilities, shared: Arc::new(Shared { settings, indexes: Indexes::default() }) }
    }

    fn ask(&self, call: &Call) -> Result<(String, Ask), Refusal> {
        let text = |name| Ok::<_, Refusal>(call.optional_text(name)?.unwrap_or_default().into());
        let ask = match call.capability().action() {
            "list" => return Ok((text("prefix")?, Ask::List { after: text("after")? })),
            "read" => Ask::Read,
            "delete" => Ask::Delete,
            _ => self.write(call)?,
        };
        Ok((key(call)?.into(), ask))
    }

    fn write(&self, call: &Call) -> Result<Ask, Refusal> {
        let lives = ["ttlSeconds", "ttl_seconds", "expires", "expiresAt", "expiresIn"];
        unheeded::refuse(call, &[(&lives, "give `ttl`, in seconds")])?;
        let settings = &self.shared.settings;
        let value = call.args().get("value").map(Value::to_string);
        let value = value
            .ok_or_else(|| Refusal::invalid("memory.write needs the argument `value`, any JSON"))?;
        let room = MAX_VALUE.min(settings.bytes().saturating_sub(key(call)?.len()));
        if value.len() > room {
            let reason = format!("`value` may take at most {room} bytes as JSON; store less");
            return Err(Refusal::invalid(reason));
        }
        let seconds = |ttl: &Value| {
            let span = ttl.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            span.filter(|span| span.as_millis() > 0)
                .ok_or_else(|| Refusal::invalid("`ttl` must be a number of seconds above zero"))
        };
        Ok(Ask::Write { value, life: settings.life(call.arg("ttl").map(seconds).transpose()?) })
    }
}

#[async_trait]
impl Driver for MemoryDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let effect = match call.capability().as_str() {
            "memory.read" | "memory.list" => Effect::Read,
            "memory.write" => Effect::Modify,
            "memory.delete" => Effect::Delete,
            _ => return Err(offer::not_offered(call)),
        };
        let facts = Facts::new(effect).with_content_args(&["value"]).with_private_args(&["value"]);
        let (key, ask) = self.ask(call).map_err(|refusal| refusal.with_facts(facts.clone()))?;
        Ok(Box::new(Ready { shared: self.shared.clone(), facts, key, ask }))
    }
}

/// A key is never a path here, but one that reads like a way out of a prefix misleads a reviewer.
fn key(call: &Call) -> Result<&str, Refusal> {
    let key = call.text("key")?;
    if key.is_empty() || key.chars().nth(MAX_KEY).is_some() {
        return Err(Refusal::invalid(format!("`key` must have 1 to {MAX_KEY} characters")));
    }
    let odd = |c: char| c.is_control() || c == '\\' || (c.is_whitespace() && c != ' ');
    if key.contains("..") || key.contains("::") || key.contains(odd) || key.trim() != key {
        return Err(Refusal::invalid(
            "`key` may not hold `..`, `::`, a backslash or a control character, nor begin or end \
             with a space; use a key such as \"notes/today\"",
        ));
    }
    Ok(key)
}

enum Ask {
    Read,
    Write { value: String, life: Option<Duration> },
    Delete,
    List { after: String },
}

struct Ready {
    shared: Arc<Shared>,
    facts: Facts,
    /// For a listing, the prefix.
    key: String,
    ask: Ask,
}

#[async_trait]
impl Prepared for Ready {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let Self { shared, key, ask, .. } = *self;
        let look = |run: &RunState| (run.principal().clone(), run.status(), lasting(run.labels()));
        let (principal, status, labels) = permit.inspect(look).await?;
        let closed = |held: &Labels| status != Status::Active && held.find(Seen::Secret).is_some();
        let operation = match ask {
            Ask::Read => Operation::Read,
            Ask::Write { .. } => Operation::Write,
            Ask::Delete => Operation::Delete,
            Ask::List { .. } => Operation::List,
        };
        let reach = shared.settings.reach(&principal, operation);
        reach.check(&key)?;

        let index = shared.indexes.of(principal.id());
        let store = Store::open(&permit, &shared.settings, &index).await?;
        let (result, labels) = match ask {
            Ask::Read => match store.read(&key).await? {
                Some((_, labels)) if closed(&labels) => {
                    let reason = "the run is quarantined, and this value was written by a run \
                                  that had read a secret";
                    return Err(Denial::new(Code::RunQuarantined, reason).into());
                }
                Some((value, held)) => (json!({"key": key, "found": true, "value": value}), held),
                None => (json!({"key": key, "found": false, "value": null}), Labels::default()),
            },
            Ask::Write { value, life } => {
                let expires = life.map(|life| permit.now().after(life));
                let evicted = store.write(Draft { key: &key, value, labels, expires }).await?;
                let expires = expires.map(|at| at.to_string());
                (json!({"key": key, "expiresAt": expires, "evicted": evicted}), Labels::default())
            }
            Ask::Delete => {
                (json!({"key": key, "deleted": store.delete(&key).await?}), Labels::default())
            }
            Ask::List { after } => {
                let shown = |name: &str, held: &Labels| {
                    name.starts_with(&key) && *name > *after && reach.covers(name) && !closed(held)
                };
                let found = store.list(shown).await?;
                let page = || found.iter().take(PAGE);
                let keys: Vec<_> = page().map(|(name, _)| name).collect();
                let labels = page().flat_map(|(_, held)| held.iter().cloned()).collect();
                (json!({"keys": keys, "truncated": found.len() > PAGE}), labels)
            }
        };
        Ok(labels.iter().cloned().fold(Payload::new(result), Payload::labelled))
    }
}

/// The labels that warn. Those that vouch must not pass to text that the model wrote.
fn lasting(labels: &Labels) -> Labels {
    let warns = |label: &&Label| {
        label.is(Seen::Untrusted)
            || label.is(Seen::Secret)
            || matches!(label.source, Source::ContentScan | Source::DerivedSensitive)
    };
    labels.iter().filter(warns).cloned().collect()
}
