use std::io;

use serde_json::{Value, json};
use writgate_forensics::{Difference, Replayed, Replayer, Totals};
use writgate_runtime::core::{RunId, Stored};

use super::progress::Progress;
use super::view::Viewer;
use crate::screen::{self, BAD, GOOD, PLAIN, Screen, WARY, count};
use crate::{Error, Outcome};

/// JSON holds this many divergences, pieces of damage and moments. Changes are not limited.
pub(super) const MOST: usize = 10_000;

/// Shows a replay as it goes, and sums it up.
pub(super) struct Report {
    pub(super) viewer: Viewer,
    progress: Progress,
    pub(super) is_what_if: bool,
    /// Whether a difference is a finding. It is not if the policy was only a guess.
    pub(super) is_binding: bool,
    totals: Totals,
    run: Option<RunId>,
    name: String,
    listed: u64,
    divergences: Vec<Value>,
    timeline: Vec<Value>,
    pub(super) damage: Vec<String>,
}

impl Report {
    pub(super) fn new(viewer: Viewer, is_what_if: bool, progress: Progress) -> Self {
        let (totals, run, name, divergences, timeline, damage) = Default::default();
        let (is_binding, listed) = (true, 0);
        Self {
            viewer,
            progress,
            is_what_if,
            is_binding,
            totals,
            run,
            name,
            listed,
            divergences,
            timeline,
            damage,
        }
    }

    pub(super) fn begin(
        &mut self,
        name: String,
        principal: String,
        screen: &mut Screen,
    ) -> io::Result<()> {
        self.totals.runs += 1;
        self.name.clone_from(&name);
        self.viewer.begin(name, principal, screen)
    }

    pub(super) fn record(
        &mut self,
        replayer: &mut Replayer,
        stored: &Stored,
        screen: &mut Screen,
    ) -> io::Result<()> {
        let replayed = replayer.take(stored);
        if self.run.replace(stored.run) != Some(stored.run) {
            self.begin(stored.run.to_string(), replayer.principal().into(), screen)?;
        }
        self.take(&replayed, screen)
    }

    pub(super) fn take(&mut self, replayed: &Replayed, screen: &mut Screen) -> io::Result<()> {
        let Replayed { moment, difference, .. } = replayed;
        if self.viewer.has_quit {
            return Ok(());
        }
        self.totals.take(replayed);
        let changed = match difference {
            Some(Difference::Changed(changed)) => Some(&**changed),
            _ => None,
        };
        if self.viewer.take(moment, changed, screen)? {
            self.progress.yield_to_stdout();
            if screen.is_json() && self.viewer.shows_timeline && self.timeline.len() < MOST {
                self.timeline.push(json!(moment));
            }
            if let Some(changed) = changed.filter(|_| screen.is_json()) {
                let Value::Object(mut change) = json!(changed) else { return Ok(()) };
                let place = [
                    ("runId", json!(self.name)),
                    ("seq", json!(moment.seq)),
                    ("title", json!(moment.title)),
                ];
                change.extend(place.map(|(key, value)| (key.into(), value)));
                let before = if self.listed == 0 { "{\"changes\":[\n" } else { ",\n" };
                screen.raw_json(&format!("{before}{}", Value::from(change)))?;
                self.listed += 1;
            }
        }
        if let Some(Difference::Diverged { seq, why, .. }) = difference {
            self.progress.yield_to_stdout();
            let place = format!(" at record {seq} of {}: {why}", self.name);
            screen.parts(&[(BAD, &"diverges"), (PLAIN, &place)])?;
            let divergence = json!({"runId": self.name, "seq": seq, "difference": why});
            self.divergences.extend((self.divergences.len() < MOST).then_some(divergence));
        }
        Ok(())
    }

    pub(super) fn finish(mut self, screen: &mut Screen) -> Result<Outcome, Error> {
        self.progress.end();
        self.viewer.finish(screen)?;
        self.damage.iter().for_each(|what| screen::note(BAD, "damaged", what));
        let is_whole = self.damage.is_empty() && self.viewer.summary.damaged == 0;
        let Totals { runs, records, requests, changed, stricter, looser, unknown, .. } =
            self.totals;
        let of = if runs == 1 { self.name.clone() } else { count(runs, "run") };
        if !self.is_what_if && self.totals.is_same() {
            let (style, word) = if is_whole {
                (GOOD, "the same")
            } else {
                (WARY, "the same, as far as it can be read")
            };
            screen.parts(&[
                (style, &word),
                (PLAIN, &format!(": {} of {of}", count(records, "record"))),
            ])?;
        } else if self.is_what_if {
            let style = if self.totals.is_same() { GOOD } else { WARY };
            let change = format!("{} of {} changed", changed, count(requests, "verdict"));
            let rest = format!(" in {of}: {stricter} stricter, {looser} looser; {unknown} unknown");
            screen.parts(&[(style, &change), (PLAIN, &rest)])?;
        }
        if screen.is_json() {
            let is_one = runs == 1;
            let mut rest = json!({
                "runId": is_one.then_some(&self.name),
                "same": self.totals.is_same() && is_whole,
                "records": records,
                "totals": self.totals,
                "summary": self.viewer.summary,
                "divergence": self.divergences.first(),
                "divergences": self.divergences,
                "damage": self.damage,
                "timeline": self.viewer.shows_timeline.then_some(self.timeline),
                "graph": (self.viewer.shows_graph && is_one).then_some(&self.viewer.flow),
            })
            .to_string();
            rest.replace_range(..1, if self.listed == 0 { "{\"changes\":[]," } else { "\n]," });
            screen.raw_json(&(rest + "\n"))?;
        }
        Ok(Outcome::fine_if(is_whole && (self.totals.is_same() || !self.is_binding)))
    }
}
