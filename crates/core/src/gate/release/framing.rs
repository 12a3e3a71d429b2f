//! Works out what the caller may see, has the firewall show that, and commits the call's end.

use serde_json::Value;

use crate::frame::Expansion;
use crate::gate::handles::Keepsake;
use crate::gate::lane::Draft;
use crate::gate::{Frame, Gate};
use crate::{
    Allowed, Attempt, Completion, Denial, Denied, Error, Event, Fault, Filtered, Framing, Handle,
    Label, Labels, Mode, Observation, Outcome, Reply, RunId, RunState, Source, View,
};

/// A finished call, before the firewall.
pub(super) struct Finished {
    pub(super) result: Result<Value, Fault>,
    pub(super) succeeded: bool,
    pub(super) labels: Labels,
    pub(super) reported: bool,
    pub(super) mode: Option<Mode>,
    pub(super) whole: bool,
    pub(super) expansion: Option<Box<Expansion>>,
}

impl Gate {
    pub(super) async fn frame(
        &self,
        allowed: Allowed,
        attempt: &Attempt,
        done: Finished,
    ) -> Result<Reply, Error> {
        let (call, capability) = (allowed.call, attempt.call.capability.as_str());
        let mut seen = match &done.expansion {
            // The tracker saw all of it when the handle was made.
            Some(_) => Observation::default(),
            None => {
                let whole = done.result.as_ref().map_err(|fault| fault.message.as_str());
                self.parts.tracker.observe(&self.recall(call.run()).await?, attempt, whole).await?
            }
        };
        seen.labels.join(&done.labels);

        let mut view = match &done.expansion {
            Some(expansion) => View { mode: Mode::Content, ..expansion.custody.view.clone() },
            None => View { whole: done.whole, ..View::new(capability, Mode::Content) },
        };
        view.narrow(&allowed.terms);
        let framing = self.parts.firewall.framing(&view.capability);
        let has_choice = done.result.is_ok() && done.expansion.is_none() && !done.whole;
        let asked = has_choice.then(|| done.mode.unwrap_or(framing.mode));
        let notes = self.settle(call.run(), &mut view, asked, &framing).await?;

        let (mut shown, fault) = self.show(done.result, done.expansion.as_deref(), &view);
        shown.warnings.splice(..0, notes);
        if shown.unmasked {
            seen.labels.insert(Label::secret(Source::ToolOutput, &view.capability));
        }
        let revealed = self.scrubber().labels(&seen.labels);
        let mut labels = attempt.facts.labels.clone();
        labels.join(&revealed);

        let at = self.parts.clock.now();
        let kept = shown.kept.take().filter(|_| fault.is_none()).and_then(|result| {
            let (id, expires) = (call.into(), at.after(framing.handle_life));
            let handle =
                Handle { id, capability: capability.into(), created: at, expires, bytes: 0 };
            Keepsake::new(handle, &result, &framing).map_err(|why| shown.warnings.push(why)).ok()
        });
        let expanded = done.expansion.map(|expansion| expansion.custody.handle);
        let mut handle = kept.as_ref().map(|kept| kept.handle.clone()).or(expanded);
        let outcome = match &fault {
            Some(fault) => Outcome::Fault(fault.kind),
            None if done.succeeded => Outcome::Succeeded,
            None => Outcome::Unsuccessful,
        };
        let event = Event::Complete(Completion {
            reported: done.reported,
            labels: revealed,
            warnings: shown.warnings.clone(),
            memos: seen.memos.len() as u64,
            mode: (shown.mode != Mode::Content).then(|| shown.mode.to_string()),
            handle: handle.as_ref().map(|handle| handle.id.to_string()),
            chars: shown.characters() as u64,
            ..Completion::new(call.seq(), outcome)
        });
        let committed =
            self.submit(call.run(), Draft { memos: seen.memos, ..event.into() }).await?;
        if let Err(refused) = committed.reply().done() {
            return Ok(*refused);
        }

        // Only now, since a handle's name can be guessed and would open a result that is withheld.
        if let Some(kept) = kept
            && self.keep(kept, view, labels.clone(), &framing).await.is_err()
        {
            handle = None;
            shown.warnings.push("the ledger could not store a handle for the rest".into());
        }
        if let Some(Fault { code: Some(code), message, .. }) = fault {
            return Ok(Reply::Denied(Denied { call, denial: Denial::new(code, message) }));
        }
        let (capability, succeeded) = (attempt.call.capability.clone(), done.succeeded);
        Ok(Reply::Done(Frame { allowed, capability, at, shown, fault, succeeded, handle, labels }))
    }

    /// Sets the mode and the room of `view`, and says why the mode is not the one `asked` for.
    async fn settle(
        &self,
        run: RunId,
        view: &mut View,
        asked: Option<Mode>,
        framing: &Framing,
    ) -> Result<Vec<String>, Error> {
        let mut notes = Vec::new();
        (view.mode, view.room) = (asked.unwrap_or_default(), None);
        if view.mode != Mode::Raw && framing.context.is_none() {
            return Ok(notes);
        }
        let look = |state: &RunState| (state.principal().has_role("admin"), state.context_used());
        let (is_admin, used) = self.inspect(run, look).await?;
        if view.mode == Mode::Raw && !is_admin {
            view.mode = Mode::Summary;
            notes.push("the mode raw needs the role admin, so this is a summary".into());
        }
        let Some(total) = framing.context else { return Ok(notes) };
        let left = total.saturating_sub(used);
        let mode = view.mode.affordable(left, total);
        if asked.is_some() && mode != view.mode {
            notes.push(format!(
                "{left} of the run's {total} characters of context are left, so the mode is {mode}"
            ));
            view.mode = mode;
        }
        view.room = Some(usize::try_from(left).unwrap_or(usize::MAX));
        Ok(notes)
    }

    /// The result as the firewall shows it, or the fault with its message filtered likewise.
    fn show(
        &self,
        result: Result<Value, Fault>,
        expansion: Option<&Expansion>,
        view: &View,
    ) -> (Filtered, Option<Fault>) {
        let firewall = &self.parts.firewall;
        match (result, expansion) {
            (Ok(kept), Some(expansion)) => (firewall.page(kept, &expansion.page, view), None),
            (Ok(value), None) => (firewall.frame(value, view), None),
            (Err(fault), _) => {
                // The message is how a model learns what to do next, so its start always shows.
                let room = view.room.map(|left| left.max(512));
                let view = View { failure: true, room, ..view.clone() };
                let shown = firewall.frame(fault.message.into(), &view);
                let message = shown.content.as_str().unwrap_or("the call failed").into();
                (shown, Some(Fault { message, ..fault }))
            }
        }
    }
}
