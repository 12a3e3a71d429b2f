use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{CapabilityId, Invalid};

/// The most that one run, together with its children, may use. Absent is unlimited.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budgets {
    /// Bounds on all its calls.
    pub all: CallBudget,
    /// Bounds on the calls of a capability, a group such as `http.write`, or a name that ends in `*`.
    pub capabilities: Vec<(String, CallBudget)>,
    /// How long after its opening it may call.
    pub time: Option<Duration>,
    /// The model's tokens, as the host reports them.
    pub tokens: Option<u64>,
    /// Their cost, as the host reports it.
    pub cost: Option<Cost>,
}

/// Bounds on a number of calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallBudget {
    /// In the whole run.
    pub calls: Option<u32>,
    /// In any sixty seconds.
    pub per_minute: Option<u32>,
}

impl Budgets {
    /// The bounds that a call of `capability` counts against, each with its name.
    pub(crate) fn on(&self, capability: &CapabilityId) -> impl Iterator<Item = (&str, CallBudget)> {
        let covers = |name: &str| match name.strip_suffix('*') {
            Some(start) => capability.as_str().starts_with(start),
            None => name.parse::<CapabilityId>().is_ok_and(|id| id.covers(capability)),
        };
        let own = self.capabilities.iter().filter(move |(name, _)| covers(name));
        [("the run", self.all)].into_iter().chain(own.map(|(name, most)| (name.as_str(), *most)))
    }
}

/// What a run's model has used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens.
    pub tokens: u64,
    /// Money, in the currency of the policy's budget.
    pub cost: Cost,
}

impl Usage {
    /// Refuses a cost that is negative, infinite or not a number.
    pub fn new(tokens: u64, cost: f64) -> Result<Self, Invalid> {
        Ok(Self { tokens, cost: Cost::new(cost)? })
    }

    pub(crate) fn plus(self, more: Self) -> Self {
        let cost = Cost(self.cost.0.saturating_add(more.cost.0));
        Self { tokens: self.tokens.saturating_add(more.tokens), cost }
    }

    pub(crate) fn beyond(self, less: Self) -> Self {
        let cost = Cost(self.cost.0.saturating_sub(less.cost.0));
        Self { tokens: self.tokens.saturating_sub(less.tokens), cost }
    }
}

/// An amount of money in billionths, so that sums are exact and 0.1 + 0.2 does not exceed 0.3.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost(u64);

impl Cost {
    /// Refuses an amount that is negative, infinite or not a number. None above zero rounds to it.
    pub fn new(amount: f64) -> Result<Self, Invalid> {
        if !amount.is_finite() || amount < 0.0 {
            return Err(Invalid::new("a cost is a finite number, 0 or more"));
        }
        Ok(Self(((amount * 1e9).round() as u64).max(u64::from(amount > 0.0))))
    }

    /// The amount.
    pub fn amount(self) -> f64 {
        self.0 as f64 / 1e9
    }
}
