use std::path::PathBuf;

use serde_json::json;
use writgate_attack_sim::{Played, Scenario};
use writgate_runtime::Document;

use crate::screen::{BAD, BOLD, GOOD, PLAIN, Screen};
use crate::settings::{LOCAL_POLICY, Settings};
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Play a file of scenarios against the policy. Nothing is read, written or contacted
    Simulate {
        /// A YAML file with one scenario or several
        file: PathBuf,
    },
}

pub(crate) async fn run(
    settings: &Settings,
    action: Action,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let Action::Simulate { file } = action;
    let bytes = std::fs::read(&file).map_err(Error::file("read", &file))?;
    let scenarios = Scenario::load(&Document::new(file.to_string_lossy(), bytes))?;
    let policy = settings.policy()?;
    if settings.policy_was_found()
        && !settings.home()?.trusts(&policy.load(&settings.rooted().places()?)?)
    {
        return Err(writgate_runtime::Error::Untrusted { path: LOCAL_POLICY.into() }.into());
    }

    let mut all = Vec::new();
    for scenario in &scenarios {
        let played = scenario.play(&policy).await?;
        show(&played, screen)?;
        all.push(played);
    }
    let passed = all.iter().filter(|played| played.passed).count();
    let failed = all.len() - passed;
    screen.line(format_args!("{passed} passed, {failed} failed"))?;
    screen.json(&json!({"passed": passed, "failed": failed, "scenarios": all}))?;
    Ok(Outcome::fine_if(failed == 0))
}

fn show(played: &Played, screen: &mut Screen) -> std::io::Result<()> {
    screen.parts(&[(BOLD, &played.scenario)])?;
    for (number, step) in (1..).zip(&played.steps) {
        screen.decision(number, step.verdict, &step.step, &step.reason)?;
    }
    let told = |blocked, quarantined| match (blocked, quarantined) {
        (_, true) => "blocked and quarantined",
        (true, false) => "blocked",
        (false, false) => "let through",
    };
    let (got, wanted) = (
        told(played.blocked, played.quarantined),
        told(played.expected_blocked, played.expected_quarantined),
    );
    let (style, word) = if played.passed { (GOOD, "pass") } else { (BAD, "FAIL") };
    screen.parts(&[(style, &word), (PLAIN, &format!(": {got}; expected {wanted}"))])?;
    screen.line("")
}
