use std::io;
use std::path::PathBuf;

use writgate_audit::{PublicKey, Report, Verification, verify_sqlite};
use writgate_runtime::core::{Ledger, RunId};

use super::trace::each_record;
use crate::screen::{BAD, GOOD, PLAIN, Screen};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Check every chain against its hashes and the signed checkpoints, and name any damage
    Verify {
        /// Trust this key, as `keys public` printed it, and not the key folder's; repeatable
        #[arg(long, value_name = "HEX")]
        public_key: Vec<PublicKey>,
        /// Use these checkpoints, as --checkpoint-sink wrote them, and not this machine's; repeatable
        #[arg(long, value_name = "FILE")]
        checkpoint: Vec<PathBuf>,
    },
    /// Print every record as a line of JSON, oldest run first
    Export {
        /// Only this run
        run: Option<RunId>,
    },
}

pub(crate) async fn run(
    settings: &Settings,
    action: Action,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match action {
        Action::Verify { public_key, checkpoint } => {
            verify(settings, public_key, checkpoint, screen)
        }
        Action::Export { run } => export(settings, run, screen).await,
    }
}

fn verify(
    settings: &Settings,
    mut keys: Vec<PublicKey>,
    mut files: Vec<PathBuf>,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let home = settings.home()?;
    if keys.is_empty() {
        keys = home.existing_keys()?.map(|own| own.public()).unwrap_or_default();
    }
    let mut verification = keys.into_iter().fold(Verification::default(), Verification::trusting);
    if files.is_empty() {
        verification = verification.checkpoint_dir(home.checkpoint_folder());
        files.extend(settings.checkpoint_sink.clone());
    }
    let verification =
        files.into_iter().fold(verification, |so_far, file| so_far.checkpoint_file(file));
    let report = verify_sqlite(home.ledger_path(), &verification)?;
    show(&report, screen)?;
    screen.json(&serde_json::json!(report))?;
    Ok(Outcome::fine_if(report.is_intact()))
}

pub(crate) fn show(report: &Report, screen: &mut Screen) -> io::Result<()> {
    for finding in &report.findings {
        screen.parts(&[(BAD, &"broken"), (PLAIN, &format!(": {finding}"))])?;
    }
    if report.is_intact() {
        screen.parts(&[(GOOD, &"verified")])?;
    }
    screen.paragraph(0, PLAIN, &report.shown())
}

async fn export(
    settings: &Settings,
    only: Option<RunId>,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger = settings.ledger()?;
    let mut runs = Vec::from_iter(only);
    if let Some(run) = only {
        if ledger.records(run, 0, 1).await?.is_empty() {
            return Err(writgate_runtime::core::Error::UnknownRun(run).into());
        }
    } else {
        while let page @ [_, ..] = ledger.runs(runs.last().copied(), 4096).await?.as_slice() {
            runs.extend(page);
        }
    }
    for run in runs.into_iter().rev() {
        each_record(&ledger, run, |stored| screen.raw_json(&(stored.to_json_line() + "\n")))
            .await?;
    }
    Ok(Outcome::Fine)
}
