use std::collections::BTreeMap;

use serde::Serialize;
use writgate_runtime::core::{
    Decided, Error as GateError, Labels, Ledger, RunId, RunState, Status,
};

use crate::{Cursor, Error, Moment, Narrator};

/// A stretch of a run, in words.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// The run.
    pub run_id: RunId,
    /// Whose it is. This and the next two are absent if its latest records are damaged.
    pub principal: Option<String>,
    /// Where it stands now.
    pub status: Option<Status>,
    /// What it has taken in.
    pub labels: Option<Labels>,
    /// Where to read on, if there is more.
    pub next: Option<u64>,
    /// What happened.
    pub moments: Vec<Moment>,
}

impl Timeline {
    /// Up to `limit` moments of `run`, starting at the record `from`.
    pub async fn read(
        ledger: &dyn Ledger,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Self, Error> {
        let state = state(ledger, run).await?;
        let mut timeline = Self {
            run_id: run,
            principal: state.as_ref().map(|state| state.principal().id().to_string()),
            status: state.as_ref().map(RunState::status),
            labels: state.as_ref().map(|state| state.labels().clone()),
            next: None,
            moments: Vec::new(),
        };
        let (mut cursor, mut narrator) =
            (Cursor::new(run, from.saturating_sub(1)), Narrator::default());
        while let Some(page) = cursor.page(ledger).await? {
            for stored in &page {
                if stored.seq < from {
                    narrator = Narrator::after(stored);
                } else if timeline.moments.len() >= limit {
                    return Ok(Self { next: Some(stored.seq), ..timeline });
                } else {
                    timeline
                        .moments
                        .extend(Some(narrator.tell(stored)).filter(|m| !m.is_routine()));
                }
            }
        }
        Ok(timeline)
    }
}

/// The state of a run that exists, unless damage hides it.
pub(crate) async fn state(ledger: &dyn Ledger, run: RunId) -> Result<Option<RunState>, Error> {
    match RunState::read(ledger, run).await {
        Err(unknown @ GateError::UnknownRun(_)) => Err(unknown.into()),
        state => Ok(state.ok()),
    }
}

/// Counts of what some records say.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// All records.
    pub records: u64,
    /// Requests that were allowed.
    pub allowed: u64,
    /// Those of them that only observe mode let through.
    pub observed: u64,
    /// Requests that were put to a person.
    pub held: u64,
    /// Requests that were denied.
    pub denied: u64,
    /// Runs that were quarantined.
    pub quarantined: u64,
    /// Records that are damaged.
    pub damaged: u64,
    /// How often each rule or code held or denied a request. Past a hundred, the rest are `others`.
    pub refusals: BTreeMap<String, u64>,
}

impl Summary {
    /// Counts one more.
    pub fn take(&mut self, moment: &Moment) {
        self.records += 1;
        self.observed += u64::from(moment.observed.is_some());
        self.damaged += u64::from(moment.damage.is_some());
        self.quarantined += u64::from(moment.stopped == Some(Status::Quarantined));
        match moment.verdict {
            None => return,
            Some(Decided::Allow) => return self.allowed += 1,
            Some(Decided::Ask) => self.held += 1,
            Some(Decided::Deny) => self.denied += 1,
        }
        let cause = moment.rule.as_deref().or(moment.code.as_deref());
        let has_room =
            |cause: &&str| self.refusals.len() < 100 || self.refusals.contains_key(*cause);
        let cause = cause.filter(has_room).unwrap_or("others").to_owned();
        *self.refusals.entry(cause).or_default() += 1;
    }
}
