use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use writgate_attack_sim::Error::NothingToLearn;
use writgate_attack_sim::{Draft, Lesson};
use writgate_audit::MemoryLedger;
use writgate_runtime::core::{PrincipalId, RunId};

use super::write_yaml;
use crate::screen::{self, BOLD, Screen, WARY, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The runs to learn from [default: those made in observe mode, or else all]
    #[arg(value_name = "RUN")]
    runs: Vec<RunId>,
    /// Only the runs of this principal
    #[arg(long, value_name = "ID")]
    principal: Option<PrincipalId>,
    /// The draft's name [default: learned]
    #[arg(long)]
    name: Option<String>,
    /// Write the draft to this file, and not to stdout
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it is there
    #[arg(long, short)]
    force: bool,
}

pub(crate) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger =
        if settings.is_fresh()? { Arc::new(MemoryLedger::default()) } else { settings.reader()? };
    let mut lesson = Lesson::default();
    (lesson.name, lesson.runs, lesson.principal) = (args.name, args.runs, args.principal);
    let draft = lesson.learn(&*ledger).await;
    if let Ok(Draft { left_out, .. }) | Err(NothingToLearn { left_out, .. }) = &draft {
        for one in left_out {
            screen::note(WARY, "left out", &format_args!("{}: {}", one.run_id, one.reason));
        }
    }
    let draft = draft?;
    match &args.out {
        Some(file) => write_yaml(settings, file, &draft.policy, args.force)?,
        None => draft.policy.lines().try_for_each(|line| screen.line(line))?,
    }
    screen.json(&json!(draft))?;
    let summary = format!(
        "from {}{}; of their {}, the draft allows {}, asks about {} and denies {}",
        count(draft.runs.len(), "run"),
        if draft.observed { "" } else { ", none of them in observe mode" },
        count(draft.calls, "call"),
        draft.allowed,
        draft.held,
        draft.calls - draft.allowed - draft.held,
    );
    screen::note(BOLD, "learnt", &summary);
    Ok(Outcome::Fine)
}
