//! From a raw result to a frame: label, filter, commit.

mod framing;

use serde_json::Value;

use self::framing::Finished;
use super::proof::Admitted;
use super::{Frame, Gate, RawResult};
use crate::driver::Body;
use crate::{
    Allowed, CallId, CapabilityId, Code, Completion, Denial, Denied, Effect, Error, Event, Fault,
    FaultKind, Filtered, Invalid, Labels, Mode, Outcome, Payload, Record, Reply, Request,
    Timestamp, Verdict, json,
};

/// How many redirects one request may lead to.
const MAX_REDIRECTS: usize = 10;

/// What comes of releasing a result.
#[must_use]
pub enum Released {
    /// The answer for the caller.
    Reply(Reply),
    /// A redirect, to be prepared and admitted like any request.
    Follow(Request),
}

/// A call with an effect that ran, and was answered with a redirect.
#[derive(Clone)]
pub struct Delivered(Box<(Allowed, CapabilityId, Timestamp, Labels)>);

impl Delivered {
    /// What to tell the caller when the redirect got `reply` and was not followed. A caller
    /// repeats a held call, and that would have the effect twice.
    pub fn stopped_by(self, reply: Reply) -> Reply {
        let told = |why: &str| {
            format!(
                "the request was delivered, so do not repeat it; its redirect was not followed: {why}"
            )
        };
        match reply {
            Reply::Done(frame) => Reply::Done(frame),
            Reply::Denied(mut denied) => {
                denied.denial.reason = told(&denied.denial.reason);
                Reply::Denied(denied)
            }
            Reply::Pending(held) => {
                let (allowed, capability, at, labels) = *self.0;
                let fault = Some(Fault::new(FaultKind::Blocked, told(&held.question.reason())));
                let (shown, succeeded, handle) = (Filtered::default(), false, None);
                Reply::Done(Frame {
                    allowed,
                    capability,
                    at,
                    shown,
                    fault,
                    succeeded,
                    handle,
                    labels,
                })
            }
        }
    }
}

impl Gate {
    /// Opens a driver's result, and commits the end of its call.
    pub async fn release(&self, raw: RawResult) -> Result<Released, Error> {
        let Admitted { allowed, recorded, mut request, claim: _until_the_end } = *raw.admitted;
        let call = allowed.call;
        let unrecorded = |source| {
            super::lock(&self.loose_ends.unrecorded).insert(call);
            Error::Unrecorded { call, source: Box::new(source) }
        };
        let (result, succeeded, labels) = match raw.result {
            Ok(Payload { body: Body::Value { value, succeeded }, labels }) => {
                (Ok(value), succeeded, labels)
            }
            Ok(Payload { body: Body::Redirect(next), .. })
                if request.hops.len() < MAX_REDIRECTS =>
            {
                let event = Event::Complete(Completion::new(call.seq(), Outcome::Redirected));
                self.submit(call.run(), event.into()).await.map_err(unrecorded)?;
                if !matches!(recorded.facts.effect, Effect::Read | Effect::Fetch) {
                    let (at, labels) = (self.parts.clock.now(), recorded.facts.labels);
                    let hop = (allowed, recorded.call.capability, at, labels);
                    request.delivered = Some(Delivered(Box::new(hop)));
                }
                request.call = next;
                request.hops.push(call.seq());
                return Ok(Released::Follow(request));
            }
            Ok(Payload { body: Body::Redirect(_), labels }) => {
                let message = format!("gave up after {MAX_REDIRECTS} redirects");
                (Err(Fault::new(FaultKind::Failed, message)), false, labels)
            }
            Err(fault) => (Err(fault), false, Labels::default()),
        };
        let (mode, whole, expansion) =
            (Mode::among(&request.remarks), request.whole, request.expansion);
        let finished =
            Finished { result, succeeded, labels, reported: false, mode, whole, expansion };
        self.frame(allowed, &recorded, finished).await.map(Released::Reply).map_err(unrecorded)
    }

    /// Takes the result, or the error, of a call that the caller ran after an allowed check.
    ///
    /// The frame is in `mode` if one is given, and else in the mode that the check asked for.
    pub async fn report(
        &self,
        call: CallId,
        result: Result<Value, String>,
        mode: Option<Mode>,
    ) -> Result<Reply, Error> {
        self.take_report(call, result, mode, false).await
    }

    /// The same for a caller with a budget of its own, as [`Request::whole`] describes.
    #[doc(hidden)]
    pub async fn report_whole(
        &self,
        call: CallId,
        result: Result<Value, String>,
    ) -> Result<Reply, Error> {
        self.take_report(call, result, None, true).await
    }

    async fn take_report(
        &self,
        call: CallId,
        result: Result<Value, String>,
        mode: Option<Mode>,
        whole: bool,
    ) -> Result<Reply, Error> {
        if result.as_ref().is_ok_and(|value| json::deeper_than(value, json::MAX_DEPTH)) {
            let limit = json::MAX_DEPTH;
            return Err(
                Invalid::new(format!("a result may nest at most {limit} levels deep")).into()
            );
        }
        let Some(Record { event: Event::Call(recorded), decision: Verdict::Allow(terms), .. }) =
            Record::find(&*self.parts.ledger, call).await?
        else {
            // `step` refuses this, and the refusal belongs on the record.
            let stray =
                Completion { reported: true, ..Completion::new(call.seq(), Outcome::Unknown) };
            let committed = self.submit(call.run(), Event::Complete(stray).into()).await?;
            let denial = Denial::new(Code::NotPending, committed.record.decision.reason());
            return Ok(Reply::Denied(Denied { call: committed.id, denial }));
        };
        let finished = Finished {
            succeeded: result.is_ok(),
            result: result.map_err(|message| Fault::new(FaultKind::Failed, message)),
            labels: Labels::default(),
            reported: true,
            mode: mode.or_else(|| Mode::among(&recorded.remarks)),
            whole,
            expansion: None,
        };
        self.frame(Allowed { call, terms }, &recorded, finished).await
    }
}
