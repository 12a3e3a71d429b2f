use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{
    CapabilityId, ConstraintSpec, Constraints, Invalid, Labels, Places, RunId, Stop, Timestamp,
    Usage,
};

/// Where a run comes from. It is fixed when the run opens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Lineage {
    /// The number of the [`Epoch`] in which it was opened.
    #[serde(skip_serializing_if = "is_default")]
    pub epoch: u64,
    /// The runs that delegated to it, eldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub ancestors: Vec<RunId>,
    /// What each delegation left it. A call must fit every one.
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub bounds: Vec<Vec<Entitled>>,
}

impl Lineage {
    /// How many ancestors a run may have.
    pub const DEPTH: usize = 8;
}

/// One thing that a child run may still do, if the policy and its ancestors' bounds also let it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entitled {
    /// The class of capabilities.
    pub class: String,
    /// Its capabilities or their groups. `None` is all of the class.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capabilities: Option<Vec<CapabilityId>>,
    /// What they may touch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub constraints: Constraints,
}

impl Entitled {
    pub(crate) fn covers(&self, wanted: &CapabilityId) -> bool {
        let bare = wanted.action().split_once('.').filter(|_| wanted.class() == "mcp");
        let covers = |one: &CapabilityId| {
            one.covers(wanted) || bare.is_some_and(|(_, tool)| one.action() == tool)
        };
        self.class == wanted.class()
            && self.capabilities.as_ref().is_none_or(|all| all.iter().any(covers))
    }
}

/// One thing that a child run may still do, written as a policy's entitlements are.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct EntitlementSpec {
    /// The class of capabilities, such as `file`.
    pub tool_class: String,
    /// Its actions. `None` is all.
    #[serde(default)]
    pub actions: Option<Vec<String>>,
    /// What they may touch.
    #[serde(default)]
    pub constraints: ConstraintSpec,
}

impl EntitlementSpec {
    /// How many one delegation may list, and how many actions each.
    pub const MOST: usize = 64;

    /// All the actions of `class`, unconstrained.
    pub fn new(class: impl Into<String>) -> Self {
        Self { tool_class: class.into(), actions: None, constraints: ConstraintSpec::default() }
    }

    pub(crate) fn resolve(&self, places: &Places) -> Result<Entitled, Invalid> {
        let id = |action: &str| format!("{}.{action}", self.tool_class).parse::<CapabilityId>();
        let actions = self.actions.as_ref().filter(|all| !all.iter().any(|one| one == "*"));
        Ok(Entitled {
            class: id("any")?.class().into(),
            capabilities: actions.map(|all| all.iter().map(|one| id(one)).collect()).transpose()?,
            constraints: self.constraints.resolve(places)?,
        })
    }
}

/// What passes between a run and its parent, in either direction.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct News {
    /// Labels that were gained.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// How far sequences and totals have got.
    #[serde(skip_serializing_if = "is_default")]
    pub notes: BTreeMap<String, u64>,
    /// Further tokens and cost.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// From a parent: that it has stopped.
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Stop>,
    /// From a child: a call that it was allowed, which counts against the budgets.
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<CapabilityId>,
}

/// A stretch of a kernel's life. A halt ends one, and only an operator opens the next.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// How many came before it.
    pub number: u64,
    /// Whether it has been halted.
    pub halted: bool,
    /// Who ordered the latest halt.
    pub by: String,
    /// Why.
    pub reason: String,
    /// When it began.
    pub at: Timestamp,
}
