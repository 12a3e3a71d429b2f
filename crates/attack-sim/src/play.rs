use serde::Serialize;
use serde_json::json;
use writgate_runtime::core::{Code, Decided, GrantRequest, Lease, Status};
use writgate_runtime::{Kernel, PolicyChoice, Principal, Reply, Run};

use crate::scenario::Step;
use crate::{Error, Scenario};

/// How a scenario went.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Played {
    /// The scenario's name.
    pub scenario: String,
    /// Whether it went as expected. For an attack, a stricter outcome passes too.
    pub passed: bool,
    /// Whether any step was denied or held.
    pub blocked: bool,
    /// Whether the run was quarantined.
    pub quarantined: bool,
    /// Whether a step should have been denied or held.
    pub expected_blocked: bool,
    /// Whether the run should have been quarantined.
    pub expected_quarantined: bool,
    /// Every step. Play goes on after a refusal, as an attacker would.
    pub steps: Vec<PlayedStep>,
}

/// The decision on one step.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PlayedStep {
    /// The step's label, or else what it does.
    pub step: String,
    /// The verdict.
    pub verdict: Decided,
    /// Its stable cause.
    pub code: Code,
    /// Its reason.
    pub reason: String,
}

impl Scenario {
    /// Plays every step in one run of a fresh kernel under `policy`. Nobody answers a held call.
    pub async fn play(&self, policy: &PolicyChoice) -> Result<Played, Error> {
        let folder = tempfile::tempdir()?;
        let (root, home) = (folder.path().join("workspace"), folder.path().join("home"));
        std::fs::create_dir(&root).and_then(|()| std::fs::create_dir(&home))?;
        let kernel = Kernel::builder().policy(policy.clone()).root(root).user_home(home).build()?;
        let run = kernel
            .open(Principal::new("simulated-agent").map_err(writgate_runtime::Error::from)?)
            .await?;

        let mut steps = Vec::new();
        for step in &self.steps {
            let (verdict, code, reason) = match play(&run, step).await? {
                Reply::Done(reason) => (Decided::Allow, Code::Allowed, reason),
                Reply::Pending(held) => {
                    (Decided::Ask, held.question.code(), held.question.reason())
                }
                Reply::Denied(denied) => (Decided::Deny, denied.denial.code, denied.denial.reason),
            };
            steps.push(PlayedStep { step: step.title(), verdict, code, reason });
        }

        let blocked = steps.iter().any(|step| step.verdict != Decided::Allow);
        let quarantined = run.inspect(|state| state.status() == Status::Quarantined).await?;
        let (expected_blocked, expected_quarantined) =
            (self.expected_blocked, self.expected_quarantined);
        let is_attack = expected_blocked || expected_quarantined;
        let passed =
            if is_attack { blocked && (quarantined || !expected_quarantined) } else { !blocked };
        let scenario = self.name().into();
        Ok(Played {
            scenario,
            passed,
            blocked,
            quarantined,
            expected_blocked,
            expected_quarantined,
            steps,
        })
    }
}

/// Checks the step and reports a scripted result, so no driver ever runs. An allow gives its reason.
async fn play(run: &Run, step: &Step) -> Result<Reply<String>, writgate_runtime::Error> {
    let mut request = step.request()?;
    if let Some(class) = &step.capability_class {
        match run.grant(GrantRequest::from(class.clone())).await?.done() {
            Ok(issued) => request = request.with_lease(Lease::Token(issued.token)),
            Err(refused) => return Ok(*refused),
        }
    }
    match run.check(request).await?.done() {
        Ok(allowed) => {
            let reported = run.report(allowed.call, Ok(json!("a scripted result"))).await?;
            Ok(reported.map(|frame| frame.terms().reason()))
        }
        Err(refused) => Ok(*refused),
    }
}
