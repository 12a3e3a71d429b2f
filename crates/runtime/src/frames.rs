//! The output side, as the policy sets it up and as callers reach it.

mod settings;
pub mod weaver;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use writgate_core::{CallId, Firewall, Invalid, Mode, Page, Released, Reply, Restored};
use writgate_firewall::ContextFirewall;
use writgate_policy_engine::{Diagnostics, Policy};

use crate::kernel::Shared;
use crate::{Error, Kernel, Run};

/// The firewall that the policy's `firewall` and `redaction` describe.
pub(crate) fn firewall(policy: &Policy) -> Result<Arc<dyn Firewall>, Error> {
    Ok(Arc::new(settings::read(policy)?))
}

/// The policy's detectors, with none of its exceptions, budgets or lists of fields.
pub(crate) fn detectors_only(policy: &Policy) -> Result<Arc<dyn Firewall>, Error> {
    let mut sections = policy.section("redaction");
    Ok(Arc::new(sections.try_fold(ContextFirewall::new(), settings::detectors)?))
}

pub(crate) fn check(policy: &Policy) -> Result<(), Diagnostics> {
    settings::read(policy).map(drop)
}

impl Run {
    /// Shows a part of what `handle` holds. This is the call `handle.expand`: it is decided,
    /// recorded and filtered like any other.
    pub async fn expand(&self, handle: &str, page: Page) -> Result<Reply, Error> {
        let (run, handle) = (self.id, handle.to_owned());
        let expand = async move |shared: Arc<Shared>| {
            let gate = &shared.gate;
            let (request, prepared) = gate.expansion(run, &handle, page).await?;
            let authorized = match gate.admit(run, request, prepared).await?.done() {
                Ok(authorized) => authorized,
                Err(refused) => return Ok(*refused),
            };
            match gate.release(authorized.execute().await).await? {
                Released::Reply(reply) => Ok(reply),
                Released::Follow(_) => Err(Invalid::new("a handle does not redirect").into()),
            }
        };
        self.kernel.detached(expand).await
    }

    /// [`report`](Self::report), in `mode` if one is given, and else in that of the check.
    pub async fn report_as(
        &self,
        call: CallId,
        result: Result<Value, String>,
        mode: Option<Mode>,
    ) -> Result<Reply, Error> {
        if call.run() != self.id {
            let why = format!("{call} belongs to another run than {}", self.id);
            return Err(Invalid::new(why).into());
        }
        let report =
            async move |shared: Arc<Shared>| Ok(shared.gate.report_as(call, result, mode).await?);
        self.kernel.detached(report).await
    }
}

impl Kernel {
    /// `text` as a read of a file would show it.
    pub fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.firewall().redact_file(text)
    }

    /// For a host's own write tool: `edited`, with the secrets of `original` back where their masks
    /// still stand. Give the outcome to that tool alone, and refuse the write if this fails.
    pub fn restore(&self, original: &str, edited: &str) -> Result<Restored, Invalid> {
        self.firewall().restore(original, edited)
    }
}
