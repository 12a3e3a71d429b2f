//! The least that a gate needs around it.

use std::borrow::Cow;
use std::sync::Mutex;

use serde_json::Value;
use writgate_core::*;

/// Allows whatever lies within its constraints.
pub(crate) struct Within(pub(crate) Constraints);

impl PolicyEngine for Within {
    fn name(&self) -> &str {
        "within"
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        let mut terms = Terms::default();
        terms.networks = self.0.allowed_networks.clone();
        let checked = query.facts().touches.iter().try_for_each(|f| self.0.check(f, "the policy"));
        Verdict::from(checked).meet(Verdict::Allow(terms)).into()
    }

    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.denials_to_quarantine = None;
        limits
    }
}

/// A ledger of one run, with no entries.
#[derive(Default)]
pub(crate) struct Records(Mutex<Vec<Stored>>);

#[async_trait]
impl Ledger for Records {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let mut all = self.0.lock().unwrap();
        let numbered = commit.records.into_iter().zip(commit.version..);
        let new: Vec<_> = numbered.map(|(one, seq)| one.seal(commit.run, seq, [0; 32])).collect();
        all.extend(new.clone());
        Ok(new)
    }

    async fn records(&self, _: RunId, from: u64, limit: usize) -> Result<Vec<Stored>, LedgerError> {
        Ok(self.0.lock().unwrap().iter().skip(from as usize).take(limit).cloned().collect())
    }

    async fn tail(&self, _: RunId) -> Result<Vec<Stored>, LedgerError> {
        Ok(self.0.lock().unwrap().clone())
    }

    async fn runs(&self, _: Option<RunId>, _: usize) -> Result<Vec<RunId>, LedgerError> {
        Ok(Vec::new())
    }

    async fn get(&self, keys: &[String], _: Timestamp) -> Result<Vec<Option<String>>, LedgerError> {
        Ok(vec![None; keys.len()])
    }

    async fn list(
        &self,
        _: &str,
        _: Option<&str>,
        _: usize,
        _: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        Ok(Vec::new())
    }

    fn instance(&self) -> &str {
        "test"
    }

    async fn is_live(&self, _: &str) -> Result<bool, LedgerError> {
        Ok(true)
    }
}

/// Every other part. It changes nothing, so tests see exactly what a driver gave.
pub(crate) struct Inert;

impl Firewall for Inert {
    fn filter(&self, result: Value) -> Filtered {
        result.into()
    }

    fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }

    fn redact(&self, _: &mut Value) {}
}

#[async_trait]
impl Tracker for Inert {
    async fn brief(&self, _: &Recall<'_>, _: &Briefing) -> Result<Vec<Memo>, LedgerError> {
        Ok(Vec::new())
    }

    async fn outline(&self, _: &Recall<'_>, _: &Call) -> Result<Outline, LedgerError> {
        Err(LedgerError::unavailable("there are no foreign tools here"))
    }

    async fn examine(
        &self,
        _: &Recall<'_>,
        _: &Call,
        _: &mut Facts,
    ) -> Result<Examination, LedgerError> {
        Ok(Examination::default())
    }

    async fn observe(
        &self,
        _: &Recall<'_>,
        _: &Attempt,
        _: Result<&Value, &str>,
    ) -> Result<Observation, LedgerError> {
        Ok(Observation::default())
    }
}

impl TokenProvider for Inert {
    fn sign(&self, grant: &Grant) -> String {
        grant.id.to_string()
    }

    fn verify(&self, _: &str) -> Result<Grant, TokenError> {
        Err(TokenError::UnknownKey)
    }
}

impl Clock for Inert {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(0)
    }
}
