//! Deciding recorded runs again: under their own policies, or under another.

mod doubt;
mod policies;
mod what_if;

use std::sync::Arc;

use serde::Serialize;
use writgate_runtime::core::{
    Decided, Digest, Error as GateError, Ledger, Places, Record, RunId, Status, Stored,
};
use writgate_runtime::{Policy, PolicyChoice, Preset, Replay};

pub(crate) use self::doubt::is_masked;
use self::policies::{Candidate, Known, Policies};
use self::what_if::WhatIf;
use crate::{Cursor, Error, Moment, Narrator};

/// Decides recorded runs again with the kernel's own `step`.
pub struct Replayer {
    narrator: Narrator,
    policies: Policies,
    candidate: Option<Candidate>,
    /// Nothing before a run's first request consults a policy.
    unconsulted: Policy,
    run: Option<Current>,
    totals: Totals,
}

struct Current {
    id: RunId,
    policy: Option<Result<Arc<Known>, String>>,
    /// `None` once nothing more can be said of the run.
    track: Option<Track>,
}

enum Track {
    Same(Box<Replay>),
    Other(Box<WhatIf>),
}

/// One record, decided again.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// What was recorded.
    pub moment: Moment,
    /// What came out otherwise.
    pub difference: Option<Difference>,
}

/// How a record came out otherwise than recorded.
#[derive(Debug)]
#[non_exhaustive]
pub enum Difference {
    /// The run cannot be followed from here on.
    #[non_exhaustive]
    Diverged {
        /// The record's place in the run.
        seq: u64,
        /// Why not.
        why: String,
    },
    /// Another policy gives another verdict, or may.
    Changed(Box<Changed>),
}

/// A request that another policy decides otherwise.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Changed {
    /// The recorded verdict.
    pub was: Decided,
    /// The new one. It is absent where the record lacks a value that it depends on.
    #[serde(serialize_with = "or_unknown")]
    pub now: Option<Decided>,
    /// The new verdict's stable cause.
    pub code: Option<String>,
    /// The rule or sequence that now decides.
    pub rule: Option<String>,
    /// Why, or what is lacking.
    pub reason: String,
    /// The status that the call moved the run to.
    pub stopped: Option<Status>,
    /// The status that it now moves it to.
    pub stops: Option<Status>,
    /// Whether it is the run's first. After that, the agent might have acted otherwise.
    pub exact: bool,
}

fn or_unknown<S: serde::Serializer>(now: &Option<Decided>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&now.map_or_else(|| "unknown".into(), |verdict| verdict.to_string()))
}

/// Counts of a replay.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Totals {
    /// The runs that were read.
    pub runs: u64,
    /// Their records.
    pub records: u64,
    /// The requests among those.
    pub requests: u64,
    /// The runs that could not be followed to their end.
    pub diverged: u64,
    /// The requests whose verdict changes.
    pub changed: u64,
    /// Those of them that are now refused more firmly.
    pub stricter: u64,
    /// Those that are now refused less firmly, or allowed.
    pub looser: u64,
    /// The requests whose new verdict is unknown.
    pub unknown: u64,
}

impl Totals {
    /// Whether every record is known to come out as recorded.
    pub fn is_same(&self) -> bool {
        self.diverged + self.changed + self.unknown == 0
    }

    /// Counts one more record.
    #[doc(hidden)]
    pub fn take(&mut self, replayed: &Replayed) {
        self.records += 1;
        self.requests += u64::from(replayed.moment.capability.is_some());
        match &replayed.difference {
            None => {}
            Some(Difference::Diverged { .. }) => self.diverged += 1,
            Some(Difference::Changed(changed)) => {
                let Some(now) = changed.now else { return self.unknown += 1 };
                self.changed += 1;
                let is_stricter = (now, changed.stops) > (changed.was, changed.stopped);
                *(if is_stricter { &mut self.stricter } else { &mut self.looser }) += 1;
            }
        }
    }
}

impl Replayer {
    /// Replays each record under the policy that it was decided by.
    pub fn new() -> Result<Self, Error> {
        let unconsulted = Policy::preset(Preset::DenyAll, &Places::new("/", None));
        Ok(Self {
            narrator: Narrator::default(),
            policies: Policies::default(),
            candidate: None,
            unconsulted: unconsulted.map_err(writgate_runtime::Error::from)?,
            run: None,
            totals: Totals::default(),
        })
    }

    /// Decides each request under `policy` instead. Its relative paths resolve in the workspace
    /// that each run had, or else `here`.
    pub fn what_if(policy: PolicyChoice, here: Places) -> Result<Self, Error> {
        Ok(Self { candidate: Some(Candidate::new(policy, here)?), ..Self::new()? })
    }

    /// Decides all of `run` again, and shows `each` every record with what came of it.
    pub async fn read(
        &mut self,
        ledger: &dyn Ledger,
        run: RunId,
        mut each: impl FnMut(&Stored, Replayed),
    ) -> Result<(), Error> {
        (self.narrator, self.run) = (Narrator::default(), None);
        let mut cursor = Cursor::new(run, 0);
        while let Some(page) = cursor.page(ledger).await? {
            self.fetch(ledger, &page).await?;
            page.iter().for_each(|stored| each(stored, self.take(stored)));
        }
        if self.run.is_some() { Ok(()) } else { Err(GateError::UnknownRun(run).into()) }
    }

    /// Resolves the paths of the other policy `here` for every run.
    #[must_use]
    #[doc(hidden)]
    pub fn rooted_here(mut self) -> Self {
        self.candidate.iter_mut().for_each(Candidate::stay_here);
        self
    }

    /// Reads from `ledger` the policies that `page` names. Do so before taking its records.
    #[doc(hidden)]
    pub async fn fetch(&mut self, ledger: &dyn Ledger, page: &[Stored]) -> Result<(), Error> {
        self.policies.make_room();
        for digest in page.iter().filter_map(Replay::policy_named) {
            if !self.policies.holds(digest) {
                self.hold(digest, Replay::stored_policy(ledger, digest).await?.as_deref());
            }
        }
        Ok(())
    }

    /// Takes a policy as a ledger or a trace stores it.
    #[doc(hidden)]
    pub fn hold(&mut self, digest: Digest, text: Option<&str>) {
        self.policies.hold(digest, text);
    }

    /// Whose run the last record was in.
    #[doc(hidden)]
    pub fn principal(&self) -> &str {
        self.narrator.principal()
    }

    /// The counts so far.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// Decides the next record again.
    #[doc(hidden)]
    pub fn take(&mut self, stored: &Stored) -> Replayed {
        let (moment, record) = self.narrator.read(stored);
        let mut run = self.run.take().filter(|run| run.id == stored.run).unwrap_or_else(|| {
            self.totals.runs += 1;
            let track = match self.candidate {
                Some(_) => Track::Other(Box::new(WhatIf::begin(stored.run))),
                None => Track::Same(Box::new(Replay::begin(stored.run))),
            };
            Current { id: stored.run, policy: None, track: Some(track) }
        });
        if let Some(digest) = Replay::policy_named(stored) {
            run.policy = Some(self.policies.get(digest));
        }
        let mut difference = self
            .decide(&mut run, stored, &moment, record)
            .unwrap_or_else(|why| Some(Difference::Diverged { seq: stored.seq, why }));
        if let (None, Some(_), Some(damage)) = (&difference, &run.track, &moment.damage) {
            difference = Some(Difference::Diverged { seq: stored.seq, why: damage.clone() });
        }
        run.track.take_if(|_| matches!(difference, Some(Difference::Diverged { .. })));
        self.run = Some(run);
        let replayed = Replayed { moment, difference };
        self.totals.take(&replayed);
        replayed
    }

    fn decide(
        &mut self,
        run: &mut Current,
        stored: &Stored,
        moment: &Moment,
        record: Option<Option<Record>>,
    ) -> Result<Option<Difference>, String> {
        let (Some(track), Some(record)) = (&mut run.track, record) else { return Ok(None) };
        match (track, &mut self.candidate) {
            (Track::Same(replay), _) => {
                let known = run.policy.clone().transpose()?;
                let policy = known.as_ref().map_or(&self.unconsulted, |known| &known.policy);
                replay.take(policy, stored, record).map_err(|error| error.to_string())?;
                Ok(replay
                    .divergence
                    .take()
                    .map(|at| Difference::Diverged { seq: at.seq, why: at.difference }))
            }
            (Track::Other(what_if), Some(candidate)) if moment.damage.is_none() => {
                let recorded = run.policy.as_ref().and_then(|known| known.as_deref().ok());
                let candidate = candidate.beside(recorded).map_err(|error| error.to_string())?;
                let changed = what_if.take(&candidate, recorded, stored, record);
                let changed = changed.map_err(|error| error.to_string())?;
                Ok(changed.map(|changed| Difference::Changed(changed.into())))
            }
            (Track::Other(_), _) => Ok(None),
        }
    }
}
