use std::sync::Arc;

use serde_json::Value;
use writgate_core::internal::{Checker, ExternalCheck, Provisions};
use writgate_core::{Limits, PolicyEngine, Query, Ruling, Stage, Verdict, async_trait};
use writgate_policy_engine::Policy;

/// The policy under a custom engine that was given no other: every built-in guard, and no opinion
/// of its own on any call inside the root.
pub(crate) const NO_RULES: &str = "
name: custom-engine
rules:
  - {id: custom-engine, priority: 998, match: {}, decision: allow}
";

/// A user's engine on top of a policy. The stricter wins, so the engine can only narrow it.
pub(crate) struct Narrowed {
    pub(crate) engine: Arc<dyn PolicyEngine>,
    pub(crate) policy: Policy,
}

impl PolicyEngine for Narrowed {
    fn name(&self) -> &str {
        self.engine.name()
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        // The policy goes second, so that its sequences see the engine's denials.
        let first = self.engine.judge(query);
        let second = self.policy.judge(&query.after(first.decision.decided()));
        first.meet(second)
    }

    fn could_allow(&self, query: &Query<'_>) -> Verdict {
        self.engine.could_allow(query).meet(self.policy.could_allow(query))
    }

    fn judge_hard(&self, query: &Query<'_>) -> Ruling {
        self.engine.judge_hard(query).meet(self.policy.judge_hard(query))
    }

    fn stages(&self, query: &Query<'_>) -> Vec<(Stage, Verdict)> {
        let so_far = self.engine.judge(query).decision.decided();
        [self.engine.stages(query), self.policy.stages(&query.after(so_far))].concat()
    }

    fn checks(&self, query: &Query<'_>) -> Vec<&ExternalCheck> {
        self.policy.checks(query)
    }

    fn provisions(&self) -> &Provisions {
        self.policy.provisions()
    }

    fn limits(&self) -> Limits {
        self.policy.limits()
    }

    fn resolved(&self) -> String {
        serde_json::json!({"engine": self.engine.resolved(), "policy": self.policy.resolved()})
            .to_string()
    }
}

/// Stands in for every external check in a simulation.
pub(crate) struct NoObjection;

#[async_trait]
impl Checker for NoObjection {
    async fn ask(&self, _: &ExternalCheck, _: &Value) -> Verdict {
        Verdict::allow()
    }
}
