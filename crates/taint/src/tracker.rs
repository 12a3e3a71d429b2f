use serde_json::Value;
use writgate_core::{
    Attempt, Briefing, Call, Effect, Examination, Facts, Label, LedgerError, Memo, Observation,
    Outline, Recall, Source, Tracker, Tracking, async_trait,
};

use crate::paths::Paths;
use crate::scan;

/// Finds out where data comes from, as a policy's [`Tracking`] describes.
pub struct TaintTracker {
    tracking: Tracking,
    paths: Paths,
}

impl TaintTracker {
    /// A tracker for `tracking`. Nothing is compiled until a call needs it.
    pub fn new(mut tracking: Tracking) -> Self {
        Self { paths: Paths::take(&mut tracking), tracking }
    }
}

#[async_trait]
impl Tracker for TaintTracker {
    async fn brief(&self, _: &Recall<'_>, _: &Briefing) -> Result<Vec<Memo>, LedgerError> {
        Ok(Vec::new())
    }

    async fn outline(&self, _: &Recall<'_>, call: &Call) -> Result<Outline, LedgerError> {
        let name = call.capability().as_str();
        let declared = self.tracking.tools.get(name);
        let mut facts = Facts::new(declared.map_or(Effect::Unknown, |tool| tool.effect));
        facts.remote = declared.is_none();
        let source = declared.and_then(|tool| tool.source).unwrap_or(Source::Rag);
        facts.labels.insert(Label::new(source, name));
        if declared.is_some_and(|tool| tool.secret) {
            facts.labels.insert(Label::secret(Source::ToolOutput, name));
        }
        Ok(facts.into())
    }

    async fn examine(
        &self,
        _: &Recall<'_>,
        _: &Call,
        facts: &mut Facts,
    ) -> Result<Examination, LedgerError> {
        self.paths.mark(facts);
        Ok(Examination::default())
    }

    async fn observe(
        &self,
        _: &Recall<'_>,
        attempt: &Attempt,
        result: Result<&Value, &str>,
    ) -> Result<Observation, LedgerError> {
        let mut seen = Observation::default();
        if let Ok(value) = result {
            seen.labels = Paths::read_after_all(&attempt.facts);
            if scan::is_suspect(value) {
                let origin = attempt.call.capability().as_str();
                seen.labels.insert(Label::new(Source::ContentScan, origin));
            }
        }
        Ok(seen)
    }
}
