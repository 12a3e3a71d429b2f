use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use serde_json::json;
use writgate_attack_sim::{Analysis, Leak};

use super::{named_or_trusted, write_yaml};
use crate::screen::{BAD, BOLD, FAINT, GOOD, PLAIN, Screen, WARY, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A policy file or a preset [default: as for --policy]
    #[arg(value_name = "FILE|PRESET")]
    file: Option<OsString>,
    /// Save the witness of a leak as a scenario
    #[arg(long, value_name = "FILE")]
    witness: Option<PathBuf>,
    /// Replace that file if it is there
    #[arg(long, short)]
    force: bool,
}

pub(crate) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let analysis = Analysis::of(&named_or_trusted(settings, args.file.as_deref())?).await?;
    if let Some((file, witness)) = args.witness.as_ref().zip(analysis.witness.as_ref()) {
        write_yaml(settings, file, &witness.scenario, args.force)?;
    }
    show(&analysis, screen)?;
    screen.json(&json!(analysis))?;
    Ok(Outcome::fine_if(analysis.is_sound()))
}

fn show(analysis: &Analysis, screen: &mut Screen) -> io::Result<()> {
    screen.parts(&[(BOLD, &"Policy: "), (PLAIN, &analysis.policy)])?;
    screen.parts(&[(BOLD, &"Shadowed rules: "), (PLAIN, &analysis.shadowed.len())])?;
    for one in &analysis.shadowed {
        let by = Vec::from_iter(one.by.iter().map(|(rule, place)| format!("{rule} ({place})")));
        let upshot = match (one.redundant, one.partly) {
            (true, _) => "it changes nothing, and can go",
            (_, true) => {
                "it holds only for other tools and spellings; give it a lower priority number"
            }
            _ => "it never decides; give it a lower priority number, or remove it",
        };
        let line =
            format!("{} ({}) is shadowed by {}: {upshot}", one.rule, one.place, by.join(", "));
        screen.paragraph(2, PLAIN, &line)?;
    }
    let (style, answer) = match analysis.leak {
        Leak::Yes => (BAD, "YES"),
        Leak::No => (GOOD, "no"),
        _ => (WARY, "unknown"),
    };
    let question = "Can untrusted input lead to a secret leaving with no person's approval? ";
    screen.parts(&[(BOLD, &question), (style, &answer)])?;
    if let Some(witness) = &analysis.witness {
        screen.line("  This witness of the leak was run through a fresh kernel:")?;
        super::report::calls(&witness.played, screen)?;
    }
    analysis.doubts.iter().try_for_each(|doubt| screen.paragraph(2, PLAIN, doubt))?;
    let (calls, states) = (count(analysis.calls, "call"), count(analysis.states, "state"));
    screen.line("")?;
    screen.line(format_args!("It tried {calls} in each of {states}, and assumes:"))?;
    analysis.assumptions.iter().try_for_each(|one| screen.paragraph(2, FAINT, &format!("- {one}")))
}
