use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::{Attempt, Budgets, CapabilityId, Class, Requirements, Sharing, Variant, Verdict};

/// What a policy tells the stages outside its engine, beside its [`Limits`](crate::Limits).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Provisions {
    /// The capabilities that the policy classifies.
    pub classes: BTreeMap<CapabilityId, Class>,
    /// What each class asks of a caller.
    pub requirements: Requirements,
    /// What a run may use.
    pub budgets: Budgets,
    /// What a request must say about itself.
    pub variant: Option<Variant>,
    /// The user's own programs that have a say.
    pub checks: Vec<ExternalCheck>,
    /// What is watched between principals.
    pub sharing: Option<Sharing>,
    /// Let calls through, and record what the verdict would have been.
    pub observe: bool,
}

impl Provisions {
    /// What the driver and the policy say of the capability. Both hold.
    pub(crate) fn classes_of<'a>(
        &'a self,
        attempt: &'a Attempt,
    ) -> impl Iterator<Item = &'a Class> + Clone {
        let id = attempt.call.capability();
        let groups = id.groups().filter_map(|group| self.classes.get(&group));
        attempt.facts.class.as_deref().into_iter().chain(self.classes.get(id)).chain(groups)
    }
}

/// A program that is asked about some calls.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExternalCheck {
    /// Its name in verdicts.
    pub id: String,
    /// The program, then its arguments.
    pub command: Vec<String>,
    /// What it may read, beside the system's folders and the files that the command names.
    pub reads: Vec<String>,
    /// How long it has to answer.
    pub timeout: Duration,
}

impl ExternalCheck {
    /// A check that runs `command`, and has five seconds.
    pub fn new(id: impl Into<String>, command: Vec<String>) -> Self {
        Self { id: id.into(), command, reads: Vec::new(), timeout: Duration::from_secs(5) }
    }
}

/// Runs external checks. Their answers go into the record, so replay runs nothing.
#[async_trait]
pub trait Checker: Send + Sync {
    /// What `check` says of the call that `question` describes. A failure must be a denial.
    async fn ask(&self, check: &ExternalCheck, question: &Value) -> Verdict;
}
