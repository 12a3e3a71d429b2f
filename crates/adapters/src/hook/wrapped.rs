//! A host's command, run in the sandbox and in the run of its session.

use std::path::Path;

use serde_json::Value;
use writgate_runtime::core::{
    Answer, ApprovalState, CallId, Invalid, Question, Reach, Record, Verdict,
};
use writgate_runtime::{Builder, Kernel, Reply, Request};

use super::Host;
use super::facts::command_args;
use super::trail::{Found, Mark, reach};
use crate::Error;

/// The other half of [`Hook::sandboxed`](super::Hook::sandboxed).
pub struct Wrapped {
    kernel: Kernel,
    root: String,
}

/// What the host runs instead of `command`, which the hook decided as `call`.
pub(super) fn line(wrapper: &[String], call: CallId, command: &str) -> Result<String, Invalid> {
    let call = call.to_string();
    let ours = ["--for", &call, "--", "bash", "-c", command];
    shlex::try_join(wrapper.iter().map(String::as_str).chain(ours))
        .map_err(|_| Invalid::new("a command cannot hold a NUL character"))
}

impl Wrapped {
    /// Builds the kernel, with the hosts' settings hidden from commands.
    pub fn new(builder: Builder) -> Result<Self, Error> {
        let places = builder.places()?;
        let settings = Host::all_settings(places.root().as_ref(), places.home().map(Path::new));
        let kernel = settings.into_iter().fold(builder, Builder::protect).build()?;
        Ok(Self { kernel, root: places.root().into() })
    }

    /// Decides `command` again and carries it out in `cwd`. If it was held as `call` and the host
    /// asked a person, then its being run is their yes, once.
    pub async fn run(&self, call: CallId, command: &str, cwd: &Path) -> Result<Reply, Error> {
        let (kernel, run) = (&self.kernel, self.kernel.run(call.run()));
        let found = self.decided(call, command).await?;
        let mut approved = None;
        if let Verdict::Allow(terms) = &found.decision {
            let is_first = matches!(run.report(call, Ok(Value::Null)).await?, Reply::Done(_));
            approved = (is_first && terms.approved).then_some(Reach::Once);
        }
        let request = Request::new("shell.exec", command_args(command, cwd, &self.root))?.whole();
        let reply = run.call(request.clone()).await?;
        let Reply::Pending(held) = &reply else { return Ok(reply) };
        if let Some((id, shown)) = found.shown()
            && covers(shown, &held.question)
            && kernel.approval(id).await? == Some(ApprovalState::Pending)
        {
            approved = Some(reach(shown));
        }
        let Some(reach) = approved else { return Ok(reply) };
        drop(kernel.answer(held.approval, Answer::Approve(reach), "the user, in the host").await?);
        Ok(run.call(request).await?)
    }

    async fn decided(&self, call: CallId, command: &str) -> Result<Found, Error> {
        let record = Record::find(self.kernel.ledger(), call).await?;
        let found =
            record.and_then(|one| Mark::command(&self.kernel, command, None).read(call, one));
        let found = found.filter(|found| !matches!(found.decision, Verdict::Deny(_)));
        Ok(found.ok_or_else(|| Invalid::new(format!("no hook let this command run as {call}")))?)
    }
}

fn covers(shown: &Question, asked: &Question) -> bool {
    let was_shown =
        |code, rule| shown.concerns.iter().any(|one| (one.code, &one.rule) == (code, rule));
    asked.concerns.iter().all(|one| was_shown(one.code, &one.rule))
}
