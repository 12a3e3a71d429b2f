//! Takes in what a call gave back.

use serde_json::Value;
use writgate_runtime::core::{CallId, Code, Effect, Facts, Label, Source, Verdict, View};
use writgate_runtime::{Frame, Mode, Reply, Request, Run};

use super::action::Action;
use super::answer::Answer;
use super::event::{Outcome, Tool};
use super::trail::{Mark, reach};
use super::{Hook, Host};
use crate::Error;

/// The call whose record says that the model was shown a secret.
const UNMASKED: &str = "tool.read_unmasked_result";

/// Where a result stands with the kernel.
enum Standing {
    /// The call waits for it.
    Awaited(CallId),
    /// There is no call to report it to, and nothing against showing it.
    Loose,
    /// The call should not have run.
    Denied(String),
}

impl Hook<'_> {
    pub(super) async fn after(
        &self,
        run: &Run,
        tool: &Tool,
        outcome: &Outcome,
    ) -> Result<Answer, Error> {
        let failure;
        let shown = match outcome {
            Outcome::Result(value) => value,
            Outcome::Failure(text) | Outcome::Stopped(text) => {
                failure = Value::from(text.as_str());
                &failure
            }
        };
        let frame = match self.standing(run, tool, outcome).await? {
            Standing::Denied(reason) => return Ok(Answer::Deny(reason)),
            Standing::Loose => None,
            // The model wrote it, or the calls that it came from were labelled, so it vouches for
            // nothing and adds no label.
            Standing::Awaited(call) if matches!(tool.action, Action::Bookkeeping(_)) => {
                drop(run.report(call, Ok(Value::Null)).await?);
                None
            }
            Standing::Awaited(call) => match run.report_whole(call, outcome.reported()).await? {
                Reply::Done(frame) => Some(frame),
                Reply::Denied(refused) if refused.denial.code != Code::NotPending => {
                    return Ok(Answer::Deny(refused.denial.reason));
                }
                Reply::Pending(_) | Reply::Denied(_) => None,
            },
        };
        let Some(filtered) = self.changed(shown, frame) else { return Ok(Answer::NoObjection) };
        if self.can_replace(tool, outcome) {
            return Ok(Answer::Replace(filtered));
        }
        self.note_secret(run, tool).await?;
        Ok(Answer::NoObjection)
    }

    /// What the model may see of `result`, unless that is all of it.
    fn changed(&self, result: &Value, frame: Option<Frame>) -> Option<Value> {
        let firewall = self.kernel.firewall();
        let filtered = match frame.as_ref().and_then(|frame| Some((frame, frame.result().ok()?))) {
            // The host has a budget of its own, and a cut would ruin an image. All else holds.
            Some((frame, _)) if frame.truncated() => {
                let (mut view, terms) =
                    (View::new(frame.capability().as_str(), Mode::Raw), frame.terms());
                view.personal = terms.personal;
                view.allowed_fields.clone_from(&terms.allowed_fields);
                firewall.frame(result.clone(), &view).content
            }
            Some((_, filtered)) => return (filtered != result).then(|| filtered.clone()),
            None => {
                let mut masked = result.clone();
                firewall.redact(&mut masked);
                masked
            }
        };
        (filtered != *result).then_some(filtered)
    }

    async fn standing(&self, run: &Run, tool: &Tool, outcome: &Outcome) -> Result<Standing, Error> {
        // The wrapper has recorded the call and its end.
        if self.wrapper.is_some() && matches!(tool.action, Action::Command { is_bash: true, .. }) {
            return Ok(Standing::Loose);
        }
        let mark = Mark::of(&self.kernel, tool);
        let found = mark.find(&self.kernel, run, None).await?;
        let has_run = !matches!(outcome, Outcome::Stopped(_));
        let reply = match &found {
            Some(found) if found.is_finished => return Ok(Standing::Loose),
            Some(found) if matches!(found.decision, Verdict::Allow(_)) => {
                return Ok(Standing::Awaited(found.call));
            }
            _ if !has_run => return Ok(Standing::Loose),
            Some(found) if let Some((_, question)) = found.shown() => {
                run.approved_by_host(found.call, reach(question)).await?
            }
            Some(_) if !matches!(outcome, Outcome::Result(_)) => return Ok(Standing::Loose),
            // No decision let it run, and what it brought in counts all the same.
            Some(_) | None => {
                let translated = self.translate(run, tool).await?;
                let (facts, labels) = (translated.judged(), translated.facts.labels);
                let request =
                    labels.iter().cloned().fold(translated.call.into(), Request::with_label);
                run.check_with(mark.put(request, &tool.name, false), facts).await?
            }
        };
        Ok(match reply {
            Reply::Done(allowed) => Standing::Awaited(allowed.call),
            Reply::Denied(refused) if refused.denial.code.counts_toward_quarantine() => {
                Standing::Denied(refused.denial.reason)
            }
            Reply::Pending(_) | Reply::Denied(_) => Standing::Loose,
        })
    }

    fn can_replace(&self, tool: &Tool, outcome: &Outcome) -> bool {
        let is_mcp = self.event.name == "postToolUse" && matches!(tool.action, Action::Mcp { .. });
        matches!(outcome, Outcome::Result(_)) && (self.event.host != Host::Cursor || is_mcp)
    }

    /// The model is about to see a secret that this host gives no way to mask.
    async fn note_secret(&self, run: &Run, tool: &Tool) -> Result<(), Error> {
        let label = Label::secret(Source::ToolOutput, &tool.name);
        let request = Request::new(UNMASKED, Value::Null)?.with_label(label);
        drop(run.check_with(request, Ok(Facts::new(Effect::Read))).await?);
        Ok(())
    }
}
