use serde::Serialize;
use writgate_audit::{GENESIS, Hash};
use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    Decided, Effect, Enforcement, Error as GateError, Event, Label, Record, RunId, RunState,
    Source, Status, Stored, Timestamp,
};

use crate::reading::is_linked;
use crate::words;

/// One record in words. Agents wrote much of its text, which is not escaped yet.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Moment {
    /// Its place in the run.
    pub seq: u64,
    /// When it was decided.
    #[serde(serialize_with = "crate::when::as_iso")]
    pub at: Timestamp,
    /// The record's kind.
    pub kind: String,
    /// What happened.
    pub title: String,
    /// The verdict on a request, or on anything that was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Decided>,
    /// The verdict that observe mode set aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Decided>,
    /// What was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    /// What that does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// How the verdict was made to hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enforcement: Option<Enforcement>,
    /// The verdict's stable cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The rule or sequence that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Why, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Further detail: what the call touches, and what its caller said.
    pub notes: Vec<String>,
    /// The labels that the run gained, apart from `model-generated`.
    pub labels: Vec<Label>,
    /// The status that the run moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Status>,
    /// What is wrong with the record or its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
}

impl Moment {
    pub(crate) fn new(seq: u64, at: Timestamp, kind: &str, title: String) -> Self {
        Self {
            seq,
            at,
            kind: kind.into(),
            title,
            verdict: None,
            observed: None,
            capability: None,
            effect: None,
            enforcement: None,
            code: None,
            rule: None,
            reason: None,
            notes: Vec::new(),
            labels: Vec::new(),
            stopped: None,
            damage: None,
        }
    }

    /// Whether it is only the ledger's own bookkeeping.
    #[doc(hidden)]
    pub fn is_routine(&self) -> bool {
        self.kind == Stored::SNAPSHOT && self.damage.is_none() && self.notes.is_empty()
    }

    /// Each label that was gained, in words.
    #[doc(hidden)]
    pub fn gains(&self) -> impl Iterator<Item = String> {
        self.labels.iter().map(|label| format!("took in {}", words::label(label)))
    }

    fn of(stored: &Stored, record: &Record) -> Self {
        let Record { event, decision, changes, .. } = record;
        let mut moment = Self::new(stored.seq, stored.at, &stored.kind, words::title(event));
        if let Some(attempt) = event.attempt() {
            moment.capability = Some(attempt.call.capability().to_string());
            (moment.effect, moment.enforcement) =
                (Some(attempt.facts.effect), Some(attempt.enforcement));
            moment.notes = words::notes(attempt);
        }
        if event.attempt().is_some() || decision.decided() != Decided::Allow {
            moment.verdict = Some(decision.decided());
            let observed = decision.terms().and_then(|terms| terms.observed.as_deref());
            moment.observed = observed
                .map(|it| if it.quarantines { Decided::Deny } else { it.decision.decided() });
            moment.code = Some(decision.code().to_string());
            moment.rule = decision.rule().map(String::from);
            moment.reason = Some(decision.reason());
        }
        moment.notes.extend(record.policy.map(|digest| format!("judged by the policy {digest}")));
        for change in changes {
            if let Change::Labelled(labels) = change {
                moment.gain(labels.iter());
            } else if let Change::Stopped(stop) = change {
                moment.stopped = Some(stop.status);
            }
        }
        moment
    }

    pub(crate) fn gain<'a>(&mut self, labels: impl Iterator<Item = &'a Label>) {
        self.labels.extend(labels.filter(|one| one.source != Source::ModelGenerated).cloned());
    }
}

/// Puts records into words, each run's in order, and checks each against the one before.
#[derive(Debug, Default)]
pub struct Narrator {
    last: Option<(RunId, u64, Hash)>,
    principal: String,
}

impl Narrator {
    /// One that starts in the middle of a run, after the record `before`.
    pub fn after(before: &Stored) -> Self {
        Self { last: Some((before.run, before.seq, before.hash)), ..Self::default() }
    }

    /// Whose run the last record was in. It is empty if the record that says so is lost.
    pub fn principal(&self) -> &str {
        &self.principal
    }

    /// The next record in words.
    pub fn tell(&mut self, stored: &Stored) -> Moment {
        self.read(stored).0
    }

    /// The next record in words, and what [`Record::read`] makes of it, if it can be read.
    pub(crate) fn read(&mut self, stored: &Stored) -> (Moment, Option<Option<Record>>) {
        let last = self.last.replace((stored.run, stored.seq, stored.hash));
        let last = last.filter(|(run, ..)| *run == stored.run);
        if last.is_none() {
            self.principal.clear();
        }
        let (next, previous) = last.map_or((0, GENESIS), |(_, n, h)| (n.saturating_add(1), h));
        let plain = |title: &str| Moment::new(stored.seq, stored.at, &stored.kind, title.into());
        let record = Record::read(stored);
        let mut moment = match &record {
            Ok(Some(record)) => Moment::of(stored, record),
            Ok(None) => plain("a snapshot of the run's state"),
            Err(error) => {
                let why = match error {
                    GateError::Unreadable { source, .. } => source.to_string(),
                    other => other.to_string(),
                };
                let damage = Some(format!("it cannot be read: {why}"));
                Moment { damage, ..plain("a record that cannot be read") }
            }
        };
        if let Ok(Some(Record { event: Event::Open { principal, .. }, .. })) = &record {
            self.principal = principal.id().to_string();
        }
        if last.is_none() && stored.seq > 0 && matches!(record, Ok(None)) {
            self.resume(stored, &mut moment);
        } else if stored.seq > next {
            moment.damage = Some(match stored.seq - 1 {
                only if only == next => format!("record {next} is missing before it"),
                end => format!("records {next} to {end} are missing before it"),
            });
        } else if stored.seq < next {
            moment.damage = Some("it is repeated or out of order".into());
        } else if moment.damage.is_none() && !is_linked(stored, &previous) {
            moment.damage = Some("it does not match its hash, so it was edited".into());
        }
        (moment, record.ok())
    }

    /// Takes up a run that begins with a snapshot, as pruning leaves one.
    fn resume(&mut self, snapshot: &Stored, moment: &mut Moment) {
        let mut state = RunState::unopened(snapshot.run);
        if state.absorb(snapshot).is_err() {
            moment.damage = Some("it cannot be read, and all before it is gone".into());
            return;
        }
        self.principal = state.principal().id().to_string();
        moment.title = format!("the run of {} as pruning left it", self.principal);
        moment.notes.push("`audit verify` shows whether the pruning had signed leave".into());
        moment.gain(state.labels().iter());
        moment.stopped = state.stops().last().map(|stop| stop.status);
    }
}
