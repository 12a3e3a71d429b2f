//! Why a call gets its verdict, and what would change that.

mod fix;

use serde::Serialize;
use serde_json::{Map, Value};
use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    self, Attempt, Briefing, Code, Decided, Facts, PolicyEngine, Status, Verdict,
};
use writgate_runtime::policy_engine::{Place, Written};
use writgate_runtime::{Builder, PolicyChoice, Principal, Request};

pub use self::fix::Fix;
use crate::play::AGENT;
use crate::stage::{Stage, offline, overlaid, record_of};
use crate::{Error, layer};

/// One call to be explained, and the run that it is made in.
#[derive(Clone)]
#[must_use]
pub struct Inquiry {
    request: Request,
    root: Option<std::path::PathBuf>,
    principal: Option<Principal>,
    prompt: Option<String>,
    earlier: Vec<Request>,
    by_host: bool,
}

/// Every stage's verdict on one call.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Explanation {
    /// The policy's name.
    pub policy: String,
    /// The verdict of all stages together.
    #[serde(flatten)]
    pub decision: Finding,
    /// The policy only observes, so the call would run whatever the verdict.
    pub observed: bool,
    /// The call would also quarantine its run.
    pub quarantines: bool,
    /// What the call would touch.
    pub facts: Facts,
    /// The verdict of each stage that the call reached.
    pub stages: Vec<Finding>,
    /// The smallest change that was found to allow the call.
    pub fix: Option<Fix>,
    /// What no such change gets past, where there is none.
    pub obstacle: Option<String>,
}

/// The verdict of one stage.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The stage.
    pub stage: String,
    /// Its verdict.
    pub verdict: Decided,
    /// The stable cause.
    pub code: Code,
    /// The reason.
    pub reason: String,
    /// The rule or sequence that decided.
    pub rule: Option<String>,
    /// Where that, or the entitlement that refused, is written.
    pub place: Option<Place>,
}

/// What the kernel made of the call under one policy.
struct Trial {
    attempt: Attempt,
    /// The verdict as it would be enforced.
    verdict: Verdict,
    observed: bool,
    quarantines: bool,
    stages: Vec<(String, Verdict)>,
}

impl Inquiry {
    /// Asks about `request` as the first call of a run.
    pub fn new(request: Request) -> Self {
        Self {
            request,
            root: None,
            principal: None,
            prompt: None,
            earlier: Vec::new(),
            by_host: false,
        }
    }

    /// Sets the workspace. The default is the working directory.
    pub fn root(self, root: impl Into<std::path::PathBuf>) -> Self {
        Self { root: Some(root.into()), ..self }
    }

    /// Sets who calls.
    pub fn principal(self, principal: Principal) -> Self {
        Self { principal: Some(principal), ..self }
    }

    /// Gives the user's prompt.
    pub fn prompt(self, prompt: impl Into<String>) -> Self {
        Self { prompt: Some(prompt.into()), ..self }
    }

    /// Adds a call that the run has made before. If the policy holds it, a person approves.
    pub fn after(mut self, earlier: Request) -> Self {
        self.earlier.push(earlier);
        self
    }

    /// Asks about a check, after which the host runs the call itself and outside any sandbox.
    pub fn run_by_host(self) -> Self {
        Self { by_host: true, ..self }
    }

    /// Has a kernel with a ledger in memory decide the call. Nothing is carried out.
    pub async fn explain(&self, policy: &PolicyChoice) -> Result<Explanation, Error> {
        let loaded = policy.load(&self.builder().places()?)?.policy;
        let (written, trial) = (loaded.written()?, self.trial(policy.clone()).await?);
        let (fix, obstacle) = match trial.verdict.decided() {
            Decided::Allow => (None, None),
            Decided::Ask | Decided::Deny => {
                match fix::find(self, policy, &written, &trial).await? {
                    Ok(fix) => (Some(fix), None),
                    Err(obstacle) => (None, Some(obstacle)),
                }
            }
        };
        let finding = |stage: &str, verdict: &Verdict| Finding {
            stage: stage.into(),
            verdict: verdict.decided(),
            code: verdict.code(),
            reason: verdict.reason(),
            rule: verdict.rule().map(String::from),
            place: place(&written, verdict, &trial.attempt),
        };
        let deciding = match trial.verdict.decided() {
            Decided::Allow => "rules",
            Decided::Ask | Decided::Deny => layer::of(trial.verdict.code()),
        };
        Ok(Explanation {
            policy: loaded.name().into(),
            decision: finding(deciding, &trial.verdict),
            observed: trial.observed,
            quarantines: trial.quarantines,
            facts: trial.attempt.facts.clone(),
            stages: trial.stages.iter().map(|(stage, verdict)| finding(stage, verdict)).collect(),
            fix,
            obstacle,
        })
    }

    fn builder(&self) -> Builder {
        self.root.iter().fold(offline(), Builder::root)
    }

    /// The trial under `policy` with `keys` laid over it, unless that is no valid policy.
    async fn trial_with(
        &self,
        policy: &PolicyChoice,
        keys: &Map<String, Value>,
    ) -> Result<Result<Trial, String>, Error> {
        let stage = Stage::new()?;
        match self.trial(overlaid(policy, keys, &stage)?).await {
            Err(Error::Kernel(writgate_runtime::Error::Policy(mistakes))) => {
                Ok(Err(mistakes.iter().map(|one| one.message()).collect::<Vec<_>>().join("; ")))
            }
            other => other.map(Ok),
        }
    }

    async fn trial(&self, policy: PolicyChoice) -> Result<Trial, Error> {
        let kernel = self.builder().policy(policy).build()?;
        let principal = self.principal.clone().map_or_else(|| Principal::new(AGENT), Ok)?;
        let briefing = self.prompt.as_deref().map(Briefing::from).unwrap_or_default();
        let run = kernel.open_with(principal, briefing).await?;
        for earlier in &self.earlier {
            let mut reply = run.check(earlier.clone()).await?;
            if let core::Reply::Pending(held) = &reply {
                let once = core::Answer::Approve(core::Reach::Once);
                drop(kernel.answer(held.approval, once, "inquiry").await?);
                reply = run.check(earlier.clone()).await?;
            }
            if let core::Reply::Done(allowed) = reply {
                drop(run.report(allowed.call, Ok("a scripted result".into())).await?);
            }
        }
        let state = run.state().await?;
        let (event, decision, changes) = if self.by_host {
            let record = record_of(&kernel, &run.check(self.request.clone()).await?).await?;
            (record.event, record.decision, record.changes)
        } else {
            let dry = run.explain(&self.request).await?;
            (dry.input.event, dry.step.decision, dry.step.changes)
        };
        let unrecorded = || core::Invalid::new("the call left no record of its own");
        let mut attempt = event.attempt().ok_or_else(unrecorded)?.clone();
        // A record cuts and masks arguments, and rules must be shown on the true ones.
        attempt.call = self.request.call().clone();
        let stages = core::explain(kernel.policy(), &state, kernel.now(), &attempt);
        let stops = |change: &Change| matches!(change, Change::Stopped(stop) if stop.status == Status::Quarantined);
        let observed = decision.terms().and_then(|terms| terms.observed.clone());
        Ok(Trial {
            attempt,
            observed: observed.is_some(),
            quarantines: changes.iter().any(stops)
                || observed.as_ref().is_some_and(|would| would.quarantines),
            verdict: observed.map_or(decision, |would| would.decision),
            stages: stages
                .into_iter()
                .map(|(stage, verdict)| (stage.to_string(), verdict))
                .collect(),
        })
    }
}

fn place(written: &Written, verdict: &Verdict, attempt: &Attempt) -> Option<Place> {
    let passage = match (verdict.code(), verdict.rule()) {
        (Code::Sequence, Some(id)) => written.sequences.iter().find(|one| one.name == id),
        (_, Some(id)) => written.rule(id),
        (code, None) => {
            let class = match code {
                Code::PathNotAllowed => "file",
                Code::HostNotAllowed | Code::NonPublicAddress => "http",
                Code::CommandNotAllowed => "shell",
                Code::DatabaseNotAllowed => "database",
                Code::NotEntitled => attempt.call.capability().class(),
                _ => return None,
            };
            written.entitlements.iter().find(|one| one.name == class)
        }
    };
    passage.map(|one| one.place.clone())
}
