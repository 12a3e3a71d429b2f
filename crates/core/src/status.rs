use serde::{Deserialize, Serialize};

use crate::words::words;
use crate::{RunId, Timestamp};

words! {
    /// Where a run stands. It only ever moves down this list.
    Status, "a run's status" {
        /// Calls are decided by the policy.
        Active = "active",
        /// It may still read local data that is no secret, and nothing else.
        Quarantined = "quarantined",
        /// An operator stopped it.
        Halted = "halted",
        /// It is over.
        Ended = "ended",
    }
}

/// A run's move to a later [`Status`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stop {
    /// Where it moved to.
    pub status: Status,
    /// What moved it.
    pub cause: Cause,
    /// Why, in words.
    pub reason: String,
    /// When.
    pub at: Timestamp,
}

/// What stopped a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// Too many different calls were denied.
    Threshold,
    /// It completed the sequence with this id.
    Sequence(String),
    /// The operator or host with this name said so.
    Order(String),
    /// The run that delegated to it was stopped.
    Parent(RunId),
}
