use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{HostPattern, PathPattern, PrincipalId, RunId, Timestamp};

/// The stores that principals share, and how what passes through them is watched.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sharing {
    /// Shared files.
    pub paths: Vec<PathPattern>,
    /// Databases of which every table is shared.
    pub databases: Vec<String>,
    /// Shared tables, as `table` or `database.table`.
    pub tables: Vec<String>,
    /// How long a write by the holder of a secret marks a store.
    pub mark_life: Duration,
    /// How close together two principals' calls must be to raise an alert.
    pub window: Duration,
    /// Hosts that principals are expected to have in common.
    pub expected_hosts: Vec<HostPattern>,
    /// Quarantine every run that an alert names.
    pub quarantine_on_alert: bool,
}

impl Default for Sharing {
    fn default() -> Self {
        Self {
            paths: Vec::new(),
            databases: Vec::new(),
            tables: Vec::new(),
            mark_life: Duration::from_hours(1),
            window: Duration::from_mins(5),
            expected_hosts: Vec::new(),
            quarantine_on_alert: false,
        }
    }
}

/// A sign that principals together do what none of them may alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// The rule's id, such as `cross-principal-sensitive-exfil`.
    pub rule: String,
    /// What happened.
    pub reason: String,
    /// Who took part, the caller first.
    pub principals: Vec<PrincipalId>,
    /// Their runs, in the same order.
    pub runs: Vec<RunId>,
    /// When.
    pub at: Timestamp,
}
