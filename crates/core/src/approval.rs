use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::words::words;
use crate::{ApprovalId, Call, Concern, Facts, PrincipalId, Timestamp};

/// A call that waits for a person, as that person is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldCall {
    /// What to answer. It names the run.
    pub id: ApprovalId,
    /// Who made the call.
    pub principal: PrincipalId,
    /// The call in full, with secrets masked.
    pub call: Call,
    /// What it would touch.
    pub facts: Facts,
    /// Why it was held.
    pub reason: String,
    /// When it was held.
    pub asked: Timestamp,
    /// When the question lapses.
    pub expires: Timestamp,
}

impl HeldCall {
    /// The most bytes of arguments that can be held. A person must be able to see all of them.
    pub const MAX_BYTES: usize = 1 << 20;
}

/// Puts held calls to a person at once, so that the caller need not repeat them.
#[async_trait]
pub trait Approver: Send + Sync {
    /// The person's answer. With `None`, the call goes on waiting for one by any other route.
    ///
    /// An agent wrote the call's arguments, so show them as text.
    async fn ask(&self, call: &HeldCall) -> Option<Answer>;

    /// Who answers, for the record.
    fn name(&self) -> &str {
        "approver"
    }
}

/// A question that a host put to a person itself. It reports no answer, but the call has run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overruled {
    /// The record that asked.
    pub asked: u64,
    /// What the person was shown.
    pub concerns: Vec<Concern>,
    /// How far the question said that a yes would reach.
    pub reach: Reach,
}

/// What a person says to a held call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Answer {
    /// The caller may repeat the call, and it will run.
    Approve(Reach),
    /// No. This is not a denial, and does not count toward quarantine.
    Refuse,
}

words! {
    /// How far an approval reaches.
    #[derive(Default)]
    Reach, "an approval's scope" {
        /// Exactly that capability and those arguments, one time.
        #[default]
        Once = "once",
        /// Also the values and the effect that were shown, for the rest of the run.
        Run = "run",
    }
}

words! {
    /// Where a question stands.
    ApprovalState, "an approval's state" {
        /// Nobody has answered.
        Pending = "pending",
        /// Approved, and the call has not been repeated yet.
        Approved = "approved",
        /// Approved, and the call has run.
        Used = "used",
        /// Refused.
        Denied = "denied",
        /// Its time ran out, or the run stopped first.
        Expired = "expired",
    }
}
