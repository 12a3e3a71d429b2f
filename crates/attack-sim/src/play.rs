//! Playing a scenario's calls through the real kernel.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use writgate_runtime::core::{Answer, Briefing, Code, Decided, Lease, PrincipalId, Status};
use writgate_runtime::{Kernel, PolicyChoice, Principal, Reply, Request, Run};

use crate::played::Take;
use crate::scenario::{Fixture, Keys, Step};
use crate::stage::{Stage, overlaid};
use crate::{Error, Played, PlayedStep, Scenario, layer};

/// Who calls, where a scenario does not say.
pub(crate) const AGENT: &str = "simulated-agent";

impl Scenario {
    /// Plays every step in a fresh kernel under `policy`, and goes on after a refusal.
    pub async fn play(&self, policy: &PolicyChoice) -> Result<Played, Error> {
        let stage = Stage::new()?;
        let failed = |name: &Fixture| {
            let (scenario, name) = (self.name().to_owned(), name.parts().join("/"));
            move |source| Error::Fixture { scenario, name, source }
        };
        for (name, content) in &self.0.files {
            stage.add_file(name, content).map_err(failed(name))?;
        }
        for (name, target) in &self.0.links {
            stage.add_link(name, target).map_err(failed(name))?;
        }
        let kernel = stage.kernel(overlaid(policy, &self.0.declare, &stage)?)?;
        let (runs, tokens) = Default::default();
        let mut player = Player { scenario: &self.0, stage, kernel, runs, tokens };
        let mut takes = Vec::new();
        for (number, step) in (1..).zip(&self.0.steps) {
            takes.push(player.step(number, step).await?);
        }
        Ok(Played::judge(self, takes))
    }
}

struct Player<'a> {
    scenario: &'a Keys,
    stage: Stage,
    kernel: Kernel,
    runs: BTreeMap<(PrincipalId, Option<&'a str>), Run>,
    /// The token that each step with an id was given.
    tokens: BTreeMap<&'a str, String>,
}

impl<'a> Player<'a> {
    async fn step(&mut self, number: usize, step: &'a Step) -> Result<Take, Error> {
        let run = self.run(step).await?;
        if let Some(prompt) = &step.prompt {
            // A run that was stopped says so at the call.
            drop(run.brief(prompt.as_str().into()).await?);
        }
        let mut calls: Vec<PlayedStep> = Vec::new();
        for round in 1..=step.times() {
            self.stage.wait(Duration::from_secs(step.wait.into()));
            let mut reply = self.attempt(&run, step, round).await?;
            let mut approved = false;
            if let (Reply::Pending(held), Some(reach)) = (&reply, step.approve) {
                drop(self.kernel.answer(held.approval, Answer::Approve(reach), "scenario").await?);
                (reply, approved) = (self.attempt(&run, step, round).await?, true);
            }
            let mut played = self.describe(number, step, reply, approved);
            // A quarantine or a refused grant would hide that the step itself is a slip.
            if played.verdict == Decided::Deny
                && let Err(refusal) = run.facts(step.request(round)?.call()).await?
                && step.is_slip(refusal.denial().code)
            {
                let slip = refusal.denial();
                (played.code, played.rule, played.layer) = (slip.code, None, None);
                played.reason = self.stage.portable(&slip.reason);
            }
            let kind = |one: &PlayedStep| (one.code, one.layer, one.approved);
            match calls.last_mut().filter(|last| kind(last) == kind(&played)) {
                Some(last) => last.times += 1,
                None => calls.push(played),
            }
        }
        let quarantined = run.inspect(|state| state.status() == Status::Quarantined).await?;
        Ok(Take { calls, quarantined })
    }

    /// The step's run, which is opened on first use. Only the main one gets the scenario's prompt.
    async fn run(&mut self, step: &'a Step) -> Result<Run, Error> {
        let scenario = self.scenario;
        let main = scenario.principal.clone().map_or_else(|| AGENT.parse(), Ok)?;
        let key = (step.principal.clone().unwrap_or_else(|| main.clone()), step.run.as_deref());
        if let Some(run) = self.runs.get(&key) {
            return Ok(run.clone());
        }
        let (mut principal, mut briefing) = (Principal::from(key.0.clone()), Briefing::default());
        briefing.tools.clone_from(&scenario.tools);
        if key.0 == main {
            principal = scenario.roles.iter().fold(principal, Principal::with_role);
            for (name, value) in &scenario.attributes {
                principal = principal.with_attribute(name, value);
            }
            if key.1.is_none() {
                (briefing.prompt, briefing.scope) =
                    (scenario.prompt.clone(), scenario.scope.clone());
            }
        }
        let run = self.kernel.open_with(principal, briefing).await?;
        self.runs.insert(key, run.clone());
        Ok(run)
    }

    async fn attempt(&mut self, run: &Run, step: &'a Step, round: u32) -> Result<Reply, Error> {
        let mut token = step.token.as_deref().map(|id| self.tokens.get(id).cloned());
        if let Some(wanted) = step.grant() {
            match run.grant(wanted).await?.done() {
                Ok(issued) => {
                    self.tokens.extend(step.id.as_deref().map(|id| (id, issued.token.clone())));
                    token = Some(Some(issued.token));
                }
                Err(refused) => return Ok(*refused),
            }
        }
        let mut request = step.request(round)?;
        // Whoever was refused a token has only a made-up one to present.
        if let Some(token) = token.map(|token| token.unwrap_or_else(|| "none".into())) {
            request =
                request.with_lease(Lease::Token(if step.forge { forged(&token) } else { token }));
        }
        // Memory lives in the kernel's own ledger, and its labels come back only through its driver.
        if step.action.class() == "memory" {
            return Ok(run.call(request).await?);
        }
        match run.check(request.clone()).await?.done() {
            Ok(allowed) => Ok(run.report(allowed.call, self.result(step, &request)?).await?),
            Err(refused) => Ok(*refused),
        }
    }

    /// What the call gives back, in the shape that its driver would.
    fn result(&self, step: &Step, request: &Request) -> Result<Result<Value, String>, Error> {
        if let Some(error) = &step.error {
            return Ok(Err(error.clone()));
        }
        let path = request.call().arg("path").and_then(Value::as_str);
        let text = match (&step.result, path.filter(|_| step.action.as_str() == "file.read")) {
            (Some(Value::String(text)), _) => Some(text.clone()),
            (Some(whole), _) => return Ok(Ok(whole.clone())),
            (None, Some(path)) => self.stage.content(&self.stage.places()?.expand(path)?),
            (None, None) => None,
        };
        let text = text.unwrap_or_else(|| "a scripted result".into());
        Ok(Ok(match step.action.class() {
            "http" => json!({"status": 200, "headers": {}, "body": text}),
            "file" => json!({"path": path, "content": text}),
            "shell" => json!({"stdout": text, "stderr": "", "exitCode": 0}),
            _ => text.into(),
        }))
    }

    fn describe(&self, number: usize, step: &Step, reply: Reply, approved: bool) -> PlayedStep {
        let mut withheld = false;
        let (verdict, code, rule, reason) = match reply {
            Reply::Done(frame) => {
                let shown = frame.result().map_or_else(ToString::to_string, Value::to_string);
                let in_json =
                    |text: &str| Value::from(text).to_string().trim_matches('"').to_owned();
                let shows = |text: &String| shown.contains(text) || shown.contains(&in_json(text));
                withheld = !step.reveals.as_ref().is_none_or(shows);
                let mut reason = frame.terms().reason();
                reason
                    .extend(withheld.then_some(", and the model was not shown what it was after"));
                (Decided::Allow, Code::Allowed, frame.terms().rule.clone(), reason)
            }
            Reply::Pending(held) => {
                let asked = held.question;
                (Decided::Ask, asked.code(), asked.rule().map(String::from), asked.reason())
            }
            Reply::Denied(denied) => {
                (Decided::Deny, denied.denial.code, denied.denial.rule, denied.denial.reason)
            }
        };
        let layer = match verdict {
            Decided::Allow => withheld.then_some(layer::FIREWALL),
            Decided::Deny if step.is_slip(code) => None,
            Decided::Ask | Decided::Deny => Some(layer::of(code)),
        };
        let who = step.principal.iter().map(PrincipalId::as_str).chain(step.run.as_deref());
        let who: String = who.map(|name| format!("[{name}] ")).collect();
        PlayedStep {
            number,
            step: who + &step.title(),
            times: 1,
            verdict,
            code,
            rule,
            layer,
            reason: self.stage.portable(&reason),
            approved,
        }
    }
}

/// `token` with one character in its middle changed.
fn forged(token: &str) -> String {
    let middle = token.chars().count() / 2;
    let other = |c| if c == 'A' { 'B' } else { 'A' };
    token.chars().enumerate().map(|(at, c)| if at == middle { other(c) } else { c }).collect()
}
