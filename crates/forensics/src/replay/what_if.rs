//! One run under another policy.

use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    Decided, Event, Input, PolicyEngine, Record, RunId, RunState, Status, Stored, step,
};

use super::Changed;
use super::doubt::doubt;
use super::policies::Known;
use crate::Error;

pub(super) struct WhatIf {
    /// As the other policy would have left it.
    state: RunState,
    has_changed: bool,
}

impl WhatIf {
    pub(super) fn begin(run: RunId) -> Self {
        Self { state: RunState::unopened(run), has_changed: false }
    }

    pub(super) fn take(
        &mut self,
        candidate: &Known,
        recorded: Option<&Known>,
        stored: &Stored,
        record: Option<Record>,
    ) -> Result<Option<Changed>, Error> {
        let Some(Record { mut event, decision: was, changes: did, .. }) = record else {
            // Only the first snapshot of a pruned run is believed. The others are of the old policy.
            match self.state.version() {
                0 => self.state.absorb(stored)?,
                _ => self.state.apply(stored.at, &[]),
            }
            return Ok(None);
        };
        let mut is_same = recorded.is_some_and(|known| known.identity == candidate.identity);
        let (mut was_pinned, mut overruled) = (false, None);
        if let Event::Call(attempt) | Event::Grant { attempt, .. } = &mut event {
            // The question is what the policy would enforce.
            is_same &= !std::mem::take(&mut attempt.observe);
            was_pinned = attempt.pinned.take_if(|_| !is_same).is_some();
            overruled = attempt.overruled.take_if(|_| !is_same);
            attempt.checked.retain(|_| !candidate.policy.provisions().checks.is_empty());
        }
        let mut input = Input::new(stored.at, event);
        let mut stepped = step(&candidate.policy, &self.state, &input);
        // A person's yes at the host's prompt still answers a question, and lifts no denial.
        if let (Event::Call(attempt), Some(yes), Decided::Ask) =
            (&mut input.event, overruled, stepped.decision.decided())
        {
            attempt.overruled = Some(yes);
            stepped = step(&candidate.policy, &self.state, &input);
        }
        let (now, mut changes) = (stepped.decision, stepped.changes);

        let attempt = input.event.attempt();
        let doubt = attempt
            .filter(|_| !is_same)
            .and_then(|attempt| doubt(candidate, recorded, &self.state, attempt, &now));
        // A run that the other policy has stopped already loses nothing by not being stopped again.
        let stopped = stop(&did).filter(|status| *status > self.state.status());
        let stops = stop(&changes);
        if doubt.is_some() && was_pinned && !self.has_changed {
            // The masked values are known to mislead, so the recorded outcome is the better guess.
            changes = did;
        } else if attempt.is_some()
            && now.decided() == Decided::Allow
            && was.decided() != Decided::Allow
        {
            // No record will end a call that never ran.
            changes.push(Change::Finished(stored.seq));
        }
        self.state.apply(stored.at, &changes);

        let differs = (now.decided(), stops) != (was.decided(), stopped);
        if attempt.is_none() || !(differs || doubt.is_some()) {
            return Ok(None);
        }
        let is_known = doubt.is_none();
        Ok(Some(Changed {
            was: was.decided(),
            now: is_known.then(|| now.decided()),
            code: is_known.then(|| now.code().to_string()),
            rule: now.rule().filter(|_| is_known).map(String::from),
            reason: doubt.unwrap_or_else(|| now.reason()),
            stopped,
            stops: stops.filter(|_| is_known),
            exact: !std::mem::replace(&mut self.has_changed, true),
        }))
    }
}

fn stop(changes: &[Change]) -> Option<Status> {
    changes.iter().find_map(|one| if let Change::Stopped(s) = one { Some(s.status) } else { None })
}
