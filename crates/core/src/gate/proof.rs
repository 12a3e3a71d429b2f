//! Values that exist only because a check has passed. None can be built, cloned or deserialised
//! outside this crate.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::claim::Claim;
use super::{Gate, Permit};
use crate::{
    Allowed, Attempt, CallId, CapabilityId, Extent, Fault, FaultKind, Filtered, Handle, Labels,
    Mode, Payload, Prepared, Request, Terms, Timestamp,
};

/// A call that was allowed, and whose record has been committed. It owns the very [`Prepared`]
/// whose facts were judged.
#[must_use = "an admitted call must be executed and released, or it stays unfinished"]
pub struct Authorized<'gate> {
    pub(super) gate: &'gate Gate,
    pub(super) admitted: Box<Admitted>,
    pub(super) prepared: Box<dyn Prepared>,
}

/// What `release` needs to know of the admission.
pub(super) struct Admitted {
    pub(super) allowed: Allowed,
    pub(super) recorded: Box<Attempt>,
    pub(super) request: Request,
    pub(super) claim: Option<Claim>,
}

impl Authorized<'_> {
    /// Carries the call out, once.
    pub async fn execute(self) -> RawResult {
        let permit = Permit { gate: self.gate, admitted: &self.admitted };
        let result = AssertUnwindSafe(async { self.prepared.execute(permit).await })
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err(Fault::new(FaultKind::Failed, "the driver panicked")));
        RawResult { admitted: self.admitted, result }
    }
}

/// What a driver returned. Only [`Gate::release`](crate::Gate::release) can open it.
#[must_use = "a result must be released, or its call stays unfinished"]
pub struct RawResult {
    pub(super) admitted: Box<Admitted>,
    pub(super) result: Result<Payload, Fault>,
}

/// The bounded, redacted result that the model sees. Its labels are already on the run.
#[derive(Debug)]
#[must_use]
pub struct Frame {
    pub(super) allowed: Allowed,
    pub(super) capability: CapabilityId,
    pub(super) at: Timestamp,
    pub(super) shown: Filtered,
    pub(super) fault: Option<Fault>,
    pub(super) succeeded: bool,
    pub(super) handle: Option<Handle>,
    pub(super) labels: Labels,
}

impl Frame {
    /// The record that admitted the call.
    pub fn call(&self) -> CallId {
        self.allowed.call
    }

    /// Why the call was allowed.
    pub fn terms(&self) -> &Terms {
        &self.allowed.terms
    }

    /// What was called.
    pub fn capability(&self) -> &CapabilityId {
        &self.capability
    }

    /// When it was made.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// The form that the result was given, which may be thinner than the one asked for.
    pub fn mode(&self) -> Mode {
        self.shown.mode
    }

    /// The result in its own shape, or the failure of the allowed call. It is null in the modes
    /// other than `content` and `raw`.
    pub fn result(&self) -> Result<&Value, &Fault> {
        self.fault.as_ref().map_or(Ok(&self.shown.content), Err)
    }

    /// The facts of a summary.
    pub fn facts(&self) -> &[String] {
        &self.shown.facts
    }

    /// The rows of a table, each an object.
    pub fn table(&self) -> &[Value] {
        &self.shown.table
    }

    /// Where the rows or lines that it shows lie in the whole.
    pub fn extent(&self) -> Option<Extent> {
        self.shown.extent
    }

    /// The way to what it leaves out.
    pub fn handle(&self) -> Option<&Handle> {
        self.handle.as_ref()
    }

    /// Whether there is a result and it reports no failure of its own, such as a 404.
    pub fn succeeded(&self) -> bool {
        self.succeeded
    }

    /// Whether anything was cut.
    pub fn truncated(&self) -> bool {
        self.shown.truncated
    }

    /// What was masked or cut.
    pub fn warnings(&self) -> &[String] {
        &self.shown.warnings
    }

    /// Where the content came from.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }
}

/// `{mode, content?, facts?, table?, handle?, page?, truncated, warnings, labels}`. A failure is
/// no part of it.
impl Serialize for Frame {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("mode", &self.mode())?;
        match (self.mode(), self.result()) {
            (Mode::Content | Mode::Raw, Ok(content)) => map.serialize_entry("content", content)?,
            (Mode::Summary, _) => map.serialize_entry("facts", self.facts())?,
            (Mode::Table, _) => map.serialize_entry("table", self.table())?,
            (Mode::Content | Mode::Raw | Mode::HandleOnly, _) => {}
        }
        self.handle.iter().try_for_each(|handle| map.serialize_entry("handle", &handle.id))?;
        self.extent().iter().try_for_each(|extent| map.serialize_entry("page", extent))?;
        map.serialize_entry("truncated", &self.truncated())?;
        map.serialize_entry("warnings", self.warnings())?;
        map.serialize_entry("labels", &self.labels)?;
        map.end()
    }
}
