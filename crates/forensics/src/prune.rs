use serde::Serialize;
use writgate_audit::{Archive, Head};
use writgate_runtime::core::{
    ApprovalId, ApprovalState, Commit, LedgerError, RunId, RunState, Stored, Timestamp, Unsealed,
};

use crate::{Cursor, Error, all_runs};

/// A long run is cut in steps of about this many records, so that no writer waits long.
const STEP: u64 = 10_000;
/// How many cuts are signed at once.
const BATCH: usize = 4096;

/// What [`prune`] removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// Records.
    pub records: u64,
    /// The runs that they were in.
    pub runs: u64,
}

/// Removes records from before `before`, or in a `dry_run` only counts them.
/// `progress` is told how many runs are done, and of how many.
///
/// Each run is cut at a snapshot and keeps that, so it keeps its labels, its budgets and any
/// quarantine or halt. Verify first: pruning signs that the removed records were the true ones.
pub async fn prune(
    archive: &dyn Archive,
    before: Timestamp,
    dry_run: bool,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Pruned, Error> {
    let (runs, mut pruned, mut cuts) = (all_runs(archive).await?, Pruned::default(), Vec::new());
    for (done, run) in (1..).zip(&runs) {
        let mut plan = Plan::of(archive, *run, before).await?;
        if let Some((last, state)) = plan.whole.take()
            && (dry_run || snapshot(archive, &last, &state).await?)
        {
            plan.cut(&last);
        }
        if let Some(last) = plan.cuts.last() {
            pruned.records += (last.seq + 1).saturating_sub(plan.first);
            pruned.runs += 1;
        }
        cuts.extend(plan.cuts.into_iter().filter(|_| !dry_run));
        if cuts.len() >= BATCH {
            archive.prune(&std::mem::take(&mut cuts)).await?;
        }
        progress(done, runs.len() as u64);
    }
    if !cuts.is_empty() {
        archive.prune(&cuts).await?;
    }
    Ok(pruned)
}

/// Where one run can be cut.
#[derive(Default)]
struct Plan {
    first: u64,
    cuts: Vec<Head>,
    /// The last record and the state after it, if every record is old.
    whole: Option<(Stored, RunState)>,
}

impl Plan {
    async fn of(archive: &dyn Archive, run: RunId, before: Timestamp) -> Result<Self, Error> {
        let (mut plan, mut cursor) = (Self::default(), Cursor::new(run, 0));
        let (mut last, mut state) = (None::<Stored>, None);
        while let Some(page) = cursor.page(archive).await? {
            for stored in page {
                match &last {
                    None => plan.first = stored.seq,
                    Some(last) if stored.kind == Stored::SNAPSHOT => plan.cut(last),
                    Some(_) => {}
                }
                if stored.at >= before {
                    return Ok(plan);
                }
                if state.is_none() {
                    state = Some(RunState::read(archive, run).await?);
                }
                // The record of a question is needed for as long as it can be answered or used.
                let question = ApprovalId::new(run, stored.seq);
                let stands = state.as_ref().map(|state| state.approval(question, crate::now()));
                if matches!(stands, Some(ApprovalState::Pending | ApprovalState::Approved)) {
                    return Ok(plan);
                }
                last = Some(stored);
            }
        }
        plan.whole = last.zip(state).filter(|(last, state)| {
            last.kind != Stored::SNAPSHOT && state.version() == last.seq + 1
        });
        Ok(plan)
    }

    /// Moves the last cut on to `last`, unless that would make its step too long.
    fn cut(&mut self, last: &Stored) {
        let start = self.cuts.iter().nth_back(1).map_or(self.first, |cut| cut.seq);
        if last.seq.saturating_sub(start) <= STEP {
            self.cuts.pop();
        }
        self.cuts.push(Head { chain: last.run.to_string(), seq: last.seq, hash: last.hash });
    }
}

/// Appends `state`, unless the run has grown meanwhile. It bears the time of the `last` record, as
/// nothing has happened since.
async fn snapshot(archive: &dyn Archive, last: &Stored, state: &RunState) -> Result<bool, Error> {
    let body = serde_json::to_string(state).map_err(std::io::Error::from)?;
    let mut commit = Commit::new(last.run, state.version(), last.at);
    commit.records.push(Unsealed::new(last.at, Stored::SNAPSHOT, body));
    match archive.commit(commit).await {
        Err(LedgerError::Conflict) => Ok(false),
        committed => Ok(committed.map(|_| true)?),
    }
}
