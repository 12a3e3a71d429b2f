//! The tools that one server offers: which the client is shown, and in what form.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    Attempt, Briefing, Call, Decided, Effect, Facts, Label, Query, RunId, RunState, Source, Tool,
};

use super::link::headers;
use super::message::Message;
use super::server::Transport;
use super::{Pin, Pins, Post, Shared, hidden, lock};
use crate::Error;

/// The most tools that one server may offer, and how many a briefing takes.
const MAX_TOOLS: usize = 10_000;
const BRIEFED_AT_ONCE: usize = 2048;

#[derive(Default)]
pub(super) struct Catalog(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// What the run has been told of. `None` is a tool that was called and never listed.
    tools: HashMap<String, Option<Arc<Pin>>>,
    /// A tool with hidden text that the model may have read.
    flagged: Option<String>,
}

impl Catalog {
    /// Forgets what the last run was told.
    pub(super) fn clear(&self) {
        lock(&self.0).tools.clear();
    }
}

impl Post {
    /// Pins the tools in a response to `tools/list`. A changed one is shown as it was pinned, and
    /// one that the policy never allows is left out.
    pub(super) async fn review(
        &self,
        request: &Message,
        response: &mut Message,
    ) -> Result<(), Error> {
        let Some(result) = response.0.get_mut("result") else { return Ok(()) };
        let Some(Value::Array(tools)) = result.get_mut("tools") else { return Ok(()) };
        let offered = std::mem::take(tools);
        let named = offered.iter().filter_map(|tool| Some((tool.get("name")?.as_str()?, tool)));
        let named: Vec<(&str, &Value)> = named.collect();
        let is_new = |(name, _): &&(&str, _)| !lock(&self.catalog().0).tools.contains_key(*name);
        let new = named.iter().filter(is_new).count();
        if new + lock(&self.catalog().0).tools.len() > MAX_TOOLS {
            let name = self.name();
            return Err(Error::Usage(format!("{name} offers more than {MAX_TOOLS} tools")));
        }
        let pins = Pins::of(&self.shared.kernel).compare(self.name(), &named).await?;
        let could = could_ever_allow(&self.shared);
        for ((name, present), pin) in named.iter().zip(&pins) {
            if could(&self.capability(name)) && self.can_call(request, pin) {
                let mut shown = if pin.changed.is_some() { &pin.pinned } else { *present }.clone();
                flag(&mut shown);
                tools.push(shown);
            }
        }
        // What this client is shown is not what the server would show another, and all the pages of
        // a list must have one scope.
        let is_changed = *tools != offered;
        let cursors = [request.param("cursor"), result.get("nextCursor")];
        if (is_changed || cursors.into_iter().flatten().any(Value::is_string))
            && let Some(scope) = result.get_mut("cacheScope")
        {
            *scope = "private".into();
        }
        self.learn(pins).await
    }

    fn can_call(&self, request: &Message, pin: &Pin) -> bool {
        let has_headers =
            request.is_modern() && matches!(self.server().transport, Transport::Url(_));
        let schema = pin.pinned.get("inputSchema").filter(|_| has_headers);
        let can = schema.is_none_or(headers::can_be_mirrored);
        if !can {
            let name = self.capability(&pin.tool);
            self.warn(&format!(
                "{name} is left out: an `x-mcp-header` in it is invalid or repeated"
            ));
        }
        can
    }

    /// The pin of a tool that is being called.
    pub(super) async fn pin(&self, tool: &str) -> Result<Option<Arc<Pin>>, Error> {
        let known = || lock(&self.catalog().0).tools.get(tool).cloned();
        // An operator may have accepted a change since.
        match known() {
            Some(pin) if pin.as_ref().is_none_or(|pin| pin.changed.is_none()) => return Ok(pin),
            _ => {}
        }
        match Pins::of(&self.shared.kernel).get(self.name(), &[tool]).await?.pop().flatten() {
            Some(pin) => self.learn(vec![pin]).await?,
            None => {
                let mut seen = lock(&self.catalog().0);
                let has_room = seen.tools.len() < MAX_TOOLS / 2;
                seen.tools.extend(has_room.then(|| (tool.into(), None)));
            }
        }
        Ok(known().flatten())
    }

    /// Takes a person's approval of a call as their acceptance of its tool's change.
    pub(super) async fn accept(&self, pin: &Pin) -> Result<(), Error> {
        self.learn(vec![Pins::of(&self.shared.kernel).accept(pin).await?]).await
    }

    /// The label that the server's own descriptions have earned.
    pub(super) fn suspicion(&self) -> Option<Label> {
        let tool = lock(&self.catalog().0).flagged.clone()?;
        Some(Label::new(Source::Rag, format!("hidden text in {}", self.capability(&tool))))
    }

    /// Tells the run and the operator of what is new among `pins`.
    async fn learn(&self, mut pins: Vec<Pin>) -> Result<(), Error> {
        let is_known = |pin: &Pin| {
            let seen = lock(&self.catalog().0);
            seen.tools.get(&pin.tool).is_some_and(|known| known.as_deref() == Some(pin))
        };
        pins.retain(|pin| !is_known(pin));
        for some in pins.chunks(BRIEFED_AT_ONCE) {
            let mut briefing = Briefing::default();
            briefing.tools = some.iter().map(|pin| self.described(pin)).collect();
            drop(self.shared.run.current().brief(briefing).await?);
        }
        for pin in pins {
            let (name, kinds) = (self.capability(&pin.tool), pin.hidden());
            if pin.changed.is_some() {
                let text = format!(
                    "the definition of {name} has changed, so its calls are held; see `writgate \
                     mcp pins`"
                );
                self.shared.note(&text).await?;
            }
            if !kinds.is_empty() {
                let kinds = kinds.join(", ");
                let text = format!("{name} has hidden text ({kinds}); see `writgate mcp pins`");
                self.shared.note(&text).await?;
            }
            let mut seen = lock(&self.catalog().0);
            if !hidden::find(&pin.pinned).is_empty() {
                seen.flagged.get_or_insert_with(|| pin.tool.clone());
            }
            seen.tools.insert(pin.tool.clone(), Some(pin.into()));
        }
        Ok(())
    }

    fn described(&self, pin: &Pin) -> Tool {
        let definition = pin.changed.as_ref().unwrap_or(&pin.pinned);
        let field = |name| definition.get(name).cloned().unwrap_or_default();
        let mut tool = Tool::default();
        tool.name = self.capability(&pin.tool);
        (tool.input_schema, tool.annotations) = (field("inputSchema"), field("annotations"));
        tool
    }
}

/// Removes invisible text, and says in the description that there was hidden text.
fn flag(definition: &mut Value) {
    let kinds = hidden::find(definition);
    if kinds.is_empty() {
        return;
    }
    hidden::strip(definition);
    let old = definition.get("description").and_then(Value::as_str).unwrap_or_default();
    let text = format!("[Writgate flagged hidden text here: {}] {old}", kinds.join(", "));
    if let Some(fields) = definition.as_object_mut() {
        fields.insert("description".into(), text.into());
    }
}

/// Tells whether any call of a capability could pass. It judges a fresh run, as a list of tools
/// must not depend on earlier requests, and tries every effect, as arguments can change that.
pub(super) fn could_ever_allow(shared: &Shared) -> impl Fn(&str) -> bool + Send {
    let mut fresh = RunState::unopened(RunId::KERNEL);
    fresh.apply(shared.kernel.now(), &[Change::Opened(shared.run.principal().clone())]);
    move |capability: &str| {
        let Ok(call) = Call::new(capability, Value::Null) else { return true };
        let could = |effect: &Effect| {
            let attempt = Attempt::new(call.clone(), Facts::new(*effect));
            let verdict = shared.kernel.policy().could_allow(&Query::new(&fresh, &attempt));
            verdict.decided() != Decided::Deny
        };
        shared.kernel.observes() || Effect::ALL.iter().any(could)
    }
}
