//! Values that exist only because a check has passed. None can be built, cloned or deserialised
//! outside this crate.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;

use super::{Gate, Permit};
use crate::{
    Allowed, Attempt, CallId, Fault, FaultKind, Labels, Payload, Prepared, Request, Terms,
};

/// A call that was allowed, and whose record has been committed. It owns the very [`Prepared`]
/// whose facts were judged.
#[must_use = "an admitted call must be executed and released, or it stays unfinished"]
pub struct Authorized<'gate> {
    pub(super) gate: &'gate Gate,
    pub(super) admitted: Admitted,
    pub(super) prepared: Box<dyn Prepared>,
}

/// What `release` needs to know of the admission.
pub(super) struct Admitted {
    pub(super) allowed: Allowed,
    pub(super) recorded: Box<Attempt>,
    pub(super) request: Request,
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
    pub(super) admitted: Admitted,
    pub(super) result: Result<Payload, Fault>,
}

/// The bounded, redacted result that the model sees. Its labels are already on the run.
#[derive(Debug)]
#[must_use]
pub struct Frame {
    pub(super) allowed: Allowed,
    pub(super) result: Result<Value, Fault>,
    pub(super) succeeded: bool,
    pub(super) truncated: bool,
    pub(super) warnings: Vec<String>,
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

    /// The result in its own shape, or the failure of the allowed call.
    pub fn result(&self) -> Result<&Value, &Fault> {
        self.result.as_ref()
    }

    /// Whether there is a result and it reports no failure of its own, such as a 404.
    pub fn succeeded(&self) -> bool {
        self.succeeded
    }

    /// Whether anything was cut.
    pub fn truncated(&self) -> bool {
        self.truncated
    }

    /// What was masked or cut.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Where the content came from.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }
}
