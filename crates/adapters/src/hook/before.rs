//! Decides a call that the host is about to make.

use writgate_runtime::core::{Args, CallId, Code, Pending, Reach, Verdict};
use writgate_runtime::{Reply, Run};

use super::action::Action;
use super::answer::Answer;
use super::event::Tool;
use super::trail::{Mark, reach};
use super::{Hook, Host, wrapped, write_back};
use crate::Error;

impl Hook<'_> {
    pub(super) async fn before(&self, run: &Run, tool: &Tool) -> Result<Answer, Error> {
        let mark = Mark::of(&self.kernel, tool);
        if self.has_another_event(run, tool, &mark).await? {
            return Ok(Answer::NoObjection);
        }
        self.note_schedule(tool).await?;
        let mut translated = self.translate(run, tool).await?;
        let restored = write_back::restore(self.kernel.firewall(), tool, &translated.facts);
        let restored = restored.unwrap_or_else(|refusal| {
            translated.refuse(refusal);
            None
        });
        let (facts, advice) = (translated.judged(), self.advice(&translated.facts));
        let request = mark.put(translated.call.into(), &tool.name, self.event.can_ask());
        let input = |call| Ok::<_, Error>(self.wrap(tool, call)?.or(restored));
        Ok(match run.check_with(request, facts).await? {
            Reply::Done(allowed) => {
                input(allowed.call)?.map_or(Answer::NoObjection, Answer::Rewrite)
            }
            Reply::Pending(held) if self.event.can_ask() => {
                let covers = match reach(&held.question) {
                    Reach::Run if held.question.concerns.len() == 1 => {
                        "this call and all such calls for the rest of the session"
                    }
                    Reach::Run => {
                        "this very call however often it is made, and all that the rule says, for the \
                         rest of the session"
                    }
                    _ => "this call only",
                };
                let question = format!("{}. A yes covers {covers}.", held.question.reason());
                Answer::Ask(question, input(held.call)?)
            }
            Reply::Pending(held) => Answer::Deny(self.how_to_approve(&held)),
            Reply::Denied(refused) if refused.denial.code == Code::ProtectedPath => {
                Answer::Deny(refused.denial.reason + advice)
            }
            Reply::Denied(refused) => Answer::Deny(refused.denial.reason),
        })
    }

    /// Cursor has a general event for every tool, and then a special one for some.
    async fn has_another_event(&self, run: &Run, tool: &Tool, mark: &Mark) -> Result<bool, Error> {
        if self.event.host != Host::Cursor {
            return Ok(false);
        }
        if self.event.name == "preToolUse" {
            // Only the special one names the server.
            return Ok(self.installed && matches!(tool.action, Action::Mcp { .. }));
        }
        let latest = mark.find(&self.kernel, run, Some(1)).await?;
        Ok(latest.is_some_and(|found| {
            found.had_id && !found.was_shown && matches!(found.decision, Verdict::Allow(_))
        }))
    }

    fn wrap(&self, tool: &Tool, call: CallId) -> Result<Option<Args>, Error> {
        let (Some(wrapper), Action::Command { line, is_bash: true, .. }, true) =
            (&self.wrapper, &tool.action, self.wraps())
        else {
            return Ok(None);
        };
        let mut input = tool.input.clone();
        let key = if input.contains_key("command") { "command" } else { "cmd" };
        input.insert(key.into(), wrapped::line(wrapper, call, line)?.into());
        Ok(Some(input))
    }

    fn how_to_approve(&self, held: &Pending) -> String {
        let scope = if reach(&held.question) == Reach::Run { " --scope run" } else { "" };
        format!(
            "{}. {} cannot put this to the user, so it is held. Ask the user to run `{} approvals \
             approve {}{scope}` in their own terminal, and then make the same call again.",
            held.question.reason(),
            self.event.host,
            self.operator,
            held.approval,
        )
    }
}
