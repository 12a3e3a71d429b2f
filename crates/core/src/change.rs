use serde::{Deserialize, Serialize};

use crate::words::words;
use crate::{
    ApprovalState, Digest, Epoch, Grant, Labels, Lineage, Principal, Stop, Timestamp, Usage,
};

/// One change to a run's state.
///
/// Records hold these, so a state can be rebuilt with no policy at hand, and a later policy cannot
/// undo what an earlier one decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Change {
    /// The run is this principal's.
    Opened(Principal),
    /// Each of these counters goes up by one.
    Counted(Vec<Counter>),
    /// The run gains labels.
    Labelled(Labels),
    /// A stage sets a note.
    Noted(String, u64),
    /// The denial of the call with this digest counts toward quarantine.
    Struck(Digest),
    /// The run moves to a later status.
    Stopped(Stop),
    /// A grant is issued.
    Granted(Box<Grant>),
    /// One use is spent of the grant that this record issued.
    Spent(u64),
    /// The call counts against the rate limit with this name.
    Metered(String),
    /// The call is put to a person.
    #[non_exhaustive]
    Held {
        /// The call's digest.
        digest: Digest,
        /// What the person is shown, a digest for each concern.
        concerns: Vec<Digest>,
        /// When the question lapses.
        expires: Timestamp,
    },
    /// The question that a record asked moves on.
    #[non_exhaustive]
    Settled {
        /// The record that asked.
        asked: u64,
        /// Where it now stands.
        state: ApprovalState,
        /// When that lapses.
        expires: Timestamp,
    },
    /// These concerns no longer ask, for the rest of the run.
    Cleared(Vec<Digest>),
    /// The call is admitted, to be run by this opening of the ledger or else by the caller.
    Began(Option<String>),
    /// The call that this record admitted is over.
    Finished(u64),
    /// The tracker leaves this many memos.
    Memoed(u64),
    /// The run is a child, or is opened in a later epoch than the first.
    Descended(Lineage),
    /// The model has used this much more.
    Used(Usage),
    /// A frame of this many characters is shown.
    Shown(u64),
    /// The grant that this record issued is revoked.
    Revoked(u64),
    /// The kernel is halted, or a new epoch opens.
    Epoch(Epoch),
}

words! {
    /// Something that a run counts.
    Counter, "a counter" {
        /// Calls, checks and requests for grants.
        Requests = "requests",
        /// Calls and checks that were allowed.
        Allowed = "allowed",
        /// Calls and checks that were put to a person.
        Held = "held",
        /// Requests that were denied, retries included.
        Denied = "denied",
        /// Grants that were asked for, outright or by calling without one.
        Leases = "leases",
        /// Attempts on a secret file.
        Secrets = "secrets",
        /// Attempts at egress.
        Egress = "egress",
    }
}
