//! Capabilities that are decided on, and that the caller carries out.

mod database;
mod programs;
mod shell;
mod split;
mod sql;

use async_trait::async_trait;
use writgate_core::{
    Access, Call, Capability, CapabilityId, Driver, Effect, Facts, Fault, FaultKind, Label,
    Payload, Permit, Prepared, Refusal, Source,
};

use crate::{offer, site};

/// Gives the facts of `shell.*`, `database.*`, `retrieval.*` and `browser.*` calls, and runs none.
///
/// Rules, labels and sequences apply as to any call. Ask for a check, and on an allow carry the
/// call out yourself.
#[derive(Debug)]
pub struct Undriven {
    capabilities: Vec<Capability>,
}

impl Undriven {
    /// Offers all four classes.
    pub fn new() -> Self {
        let capabilities = offer::capabilities(&[
            ("shell.exec", Effect::Execute, "Run a command"),
            ("database.query", Effect::Read, "Read from a database"),
            ("database.exec", Effect::Modify, "Run a statement that changes a database"),
            ("database.mutate", Effect::Modify, "Insert, update or delete rows"),
            ("retrieval.search", Effect::Read, "Search a source of documents"),
            ("retrieval.retrieve", Effect::Read, "Get documents from a source"),
            ("browser.navigate", Effect::Fetch, "Open a page in a browser"),
            ("browser.click", Effect::Send, "Click on a page"),
            ("browser.fill", Effect::Send, "Type into a page"),
            ("browser.submit", Effect::Send, "Submit a form"),
        ]);
        Self { capabilities }
    }
}

impl Default for Undriven {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Driver for Undriven {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let offered = self.capabilities.iter().find(|one| one.id == *call.capability());
        let Capability { id, effect, .. } = offered.ok_or_else(|| offer::not_offered(call))?;
        let facts = match id.class() {
            "shell" => shell::facts(call),
            "database" => database::facts(call, *effect),
            "retrieval" => retrieval(call),
            "browser" => browser(call, *effect),
            _ => Err(offer::not_offered(call)),
        }?;
        Ok(Box::new(Described { capability: id.clone(), facts }))
    }
}

struct Described {
    capability: CapabilityId,
    facts: Facts,
}

#[async_trait]
impl Prepared for Described {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, _permit: Permit<'_>) -> Result<Payload, Fault> {
        let message = format!(
            "{} is allowed, but this kernel has no driver to run it; ask for a check instead, and \
             run it yourself",
            self.capability
        );
        Err(Fault::new(FaultKind::Unsupported, message))
    }
}

fn retrieval(call: &Call) -> Result<Facts, Refusal> {
    let source = name(call, "source")?.unwrap_or("default");
    Ok(Facts::new(Effect::Read).labelled(Label::new(Source::Rag, source)))
}

fn browser(call: &Call, effect: Effect) -> Result<Facts, Refusal> {
    let (url, access) = match effect {
        Effect::Fetch => (Some(call.text("url")?), Access::Read),
        _ => (call.optional_text("url")?, Access::Write),
    };
    match url {
        Some(url) => site::parse(url, effect, access).map(|(_, _, facts)| facts),
        None => Ok(Facts::new(effect).labelled(Label::new(Source::Web, "browser"))),
    }
}

/// An argument that names something, and so is kept in the run's state or its record.
fn name<'a>(call: &'a Call, argument: &str) -> Result<Option<&'a str>, Refusal> {
    const MAX_NAME: usize = 1024;
    match call.optional_text(argument)? {
        Some(name) if name.len() > MAX_NAME => {
            Err(Refusal::invalid(format!("`{argument}` may take at most {MAX_NAME} bytes")))
        }
        name => Ok(name.filter(|name| !name.is_empty())),
    }
}
