//! Goes through runs a page at a time, and on as they grow.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use writgate_forensics::{Cursor, Moment};
use writgate_runtime::core::{Ledger, RunId, RunState, Status, Stored};

use super::output::Output;
use super::progress::Progress;
use super::select::Which;
use crate::Error;
use crate::screen::{self, BAD, Screen};

const POLL: Duration = Duration::from_millis(250);
/// When no run is named, this many of the latest are followed.
const WATCHED: usize = 256;
/// Up to this many runs, it is cheap to measure progress in records.
const MEASURED: usize = 256;

pub(super) struct Walk<'a> {
    ledger: &'a dyn Ledger,
    waiting: VecDeque<RunId>,
    /// The last record that was read of each run, for as long as more may come.
    places: BTreeMap<RunId, Place>,
    follow: Option<Follow<'a>>,
    pub(super) progress: Progress,
    runs: u64,
    records: Option<(u64, u64)>,
    /// Some run could not be read to its end.
    pub(super) is_damaged: bool,
}

struct Place {
    cursor: Cursor,
    last: Option<Stored>,
}

#[derive(Clone, Copy)]
enum Follow<'a> {
    One(RunId),
    Latest(&'a Which),
}

/// Some records of one run, and the one before them.
pub(super) struct Page {
    pub(super) before: Option<Stored>,
    pub(super) records: Vec<Stored>,
}

impl<'a> Walk<'a> {
    pub(super) async fn over(ledger: &'a dyn Ledger, runs: &[RunId], doing: &'static str) -> Self {
        let mut records = Some((0, 0_u64)).filter(|_| runs.len() <= MEASURED);
        if let Some((_, total)) = &mut records {
            for run in runs {
                *total = total.saturating_add(last(ledger, *run).await.map_or(0, |end| end.seq));
            }
        }
        let (waiting, progress) = (runs.iter().copied().collect(), Progress::new(doing));
        let (places, runs) = (BTreeMap::new(), runs.len() as u64);
        Self { ledger, waiting, places, follow: None, progress, runs, records, is_damaged: false }
    }

    /// For records that are written to `out`: the bar gives way if that is the same terminal.
    pub(super) fn writing_to(self, out: &Output) -> Self {
        if out.is_stdout() {
            self.progress.yield_to_stdout();
        }
        self
    }

    /// Goes on until the one run ends.
    pub(super) fn follow_one(&mut self) {
        self.follow = self.waiting.front().copied().map(Follow::One);
        self.progress.end();
    }

    /// Goes on for good, with whatever the latest runs of `which` add from now on.
    pub(super) async fn follow_latest(&mut self, which: &'a Which) -> Result<(), Error> {
        for run in self.ledger.runs(None, WATCHED).await? {
            if !self.waiting.contains(&run) {
                let last = last(self.ledger, run).await;
                let from = last.as_ref().map_or(0, |last| last.seq.saturating_add(1));
                self.places.insert(run, Place { cursor: Cursor::new(run, from), last });
            }
        }
        self.follow = Some(Follow::Latest(which));
        self.progress.end();
        Ok(())
    }

    pub(super) async fn next(&mut self, screen: &mut Screen) -> Result<Option<Page>, Error> {
        loop {
            while let Some(run) = self.waiting.front().copied() {
                let fresh = || Place { cursor: Cursor::new(run, 0), last: None };
                let place = self.places.entry(run).or_insert_with(fresh);
                match place.cursor.page(self.ledger).await {
                    Ok(Some(records)) => {
                        let before = std::mem::replace(&mut place.last, records.last().cloned());
                        self.advance(records.len() as u64);
                        return Ok(Some(Page { before, records }));
                    }
                    Ok(None) => {}
                    Err(why) if self.follow.is_some() => return Err(why.into()),
                    Err(why) => {
                        let from = place.last.as_ref().map_or(0, |last| last.seq.saturating_add(1));
                        self.progress.end();
                        screen::note(BAD, "damaged", &format!("{run}, from record {from}: {why}"));
                        self.is_damaged = true;
                    }
                }
                self.waiting.pop_front();
                self.places.retain(|_, _| self.follow.is_some());
            }
            let Some(follow) = self.follow else {
                self.progress.end();
                return Ok(None);
            };
            screen.flush()?;
            tokio::time::sleep(POLL).await;
            self.look_again(follow).await?;
        }
    }

    /// Says on stderr what is wrong with a record, if anything is.
    pub(super) fn report_damage(&mut self, stored: &Stored, moment: &Moment) {
        if let Some(damage) = &moment.damage {
            self.progress.end();
            screen::note(
                BAD,
                "damaged",
                &format!("{}, record {}: {damage}", stored.run, stored.seq),
            );
            self.is_damaged = true;
        }
    }

    async fn look_again(&mut self, follow: Follow<'_>) -> Result<(), Error> {
        match follow {
            Follow::One(run) => {
                let state = RunState::read(self.ledger, run).await?;
                self.follow.take_if(|_| matches!(state.status(), Status::Halted | Status::Ended));
                self.waiting.push_back(run);
            }
            Follow::Latest(which) => {
                let latest = self.ledger.runs(None, WATCHED).await?;
                self.places.retain(|run, _| latest.contains(run));
                for run in latest.into_iter().rev() {
                    let mut ahead =
                        self.places.get(&run).map_or(Cursor::new(run, 0), |p| p.cursor.clone());
                    if ahead.page(self.ledger).await?.is_some()
                        && which.admits(self.ledger, run).await
                    {
                        self.waiting.push_back(run);
                    }
                }
            }
        }
        Ok(())
    }

    fn advance(&mut self, more: u64) {
        match &mut self.records {
            Some((read, total)) => {
                *read += more;
                self.progress.set(*read, Some(*total));
            }
            None => {
                let done = self.runs.saturating_sub(self.waiting.len() as u64);
                self.progress.set(done, Some(self.runs));
            }
        }
    }
}

/// The last record of `run`, by bisection: its tail may be long if a snapshot was lost.
async fn last(ledger: &dyn Ledger, run: RunId) -> Option<Stored> {
    let (mut found, mut stride) = (ledger.records(run, 0, 1).await.ok()?.pop()?, 1_u64);
    while stride > 0 {
        let later = ledger.records(run, found.seq.saturating_add(stride), 1).await.ok()?.pop();
        match later.filter(|later| later.seq > found.seq) {
            Some(later) => (found, stride) = (later, stride.saturating_mul(2)),
            None => stride /= 2,
        }
    }
    Some(found)
}
