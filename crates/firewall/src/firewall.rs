use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;
use writgate_core::{Filtered, Firewall};

use crate::mask::Tally;
use crate::scanner::Scanner;
use crate::walk::Walk;
use crate::{Budget, Detector};

/// Shared, so that a pattern is compiled once in a process however many firewalls it has.
static BUILT_IN: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(&[]));

/// Masks secrets, and then cuts a result down to its [`Budget`].
#[derive(Debug, Default)]
pub struct ContextFirewall {
    budget: Budget,
    added: Vec<Detector>,
    extended: OnceLock<Scanner>,
}

impl ContextFirewall {
    /// The built-in detectors and the default budget. Nothing is compiled until a text needs it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the budget.
    #[must_use]
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// Adds a detector. Where a built-in one finds the same span, this one names the mask.
    #[must_use]
    pub fn with_detector(mut self, detector: Detector) -> Self {
        self.added.push(detector);
        self.extended.take();
        self
    }

    fn scanner(&self) -> &Scanner {
        if self.added.is_empty() {
            return &BUILT_IN;
        }
        self.extended.get_or_init(|| Scanner::new(&self.added))
    }
}

impl Firewall for ContextFirewall {
    fn filter(&self, mut result: Value) -> Filtered {
        // Cutting first could leave half a secret that no detector knows.
        let depth = self.budget.depth();
        let walk = Walk::over(&mut result, self.scanner(), depth);
        let cut = self.budget.fit(&mut result);

        let mut filtered = Filtered::from(result);
        filtered.truncated = cut || walk.too_deep;
        filtered.warnings.extend(walk.tally.warnings());
        if walk.too_deep {
            filtered.warnings.push(format!("cut what was nested deeper than {depth} levels"));
        }
        filtered.warnings.extend(cut.then(|| self.budget.warning()));
        filtered
    }

    fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.scanner().redact(text, &mut Tally::default())
    }

    fn redact(&self, value: &mut Value) {
        Walk::over(value, self.scanner(), Budget::MAX_DEPTH);
    }
}
