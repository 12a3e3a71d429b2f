use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::NamedTempFile;
use writgate_audit::{Checkpoint, PublicKey, Report, Verification};
use writgate_forensics::{RemoteLog, age, now};
use writgate_runtime::core::Timestamp;

use super::output::{Output, with_verdict};
use super::progress::Progress;
use super::{export, proof, select};
use crate::screen::{self, BAD, GOOD, PLAIN, Screen, WARY, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Check every chain against its hashes and the signed checkpoints, and name any damage
    #[command(
        after_help = "Example:\n  writgate audit verify --public-key HEX --checkpoint kept.jsonl"
    )]
    Verify(Trust),
    /// Print every record, oldest run first
    #[command(
        after_help = "Example:\n  writgate audit export --format csv --since 30d --out month.csv"
    )]
    Export(Box<export::Args>),
    /// Sign all that is unsigned now, and bring the checkpoint sink up to date
    #[command(after_help = "Example:\n  writgate audit checkpoint --out kept.jsonl")]
    Checkpoint {
        /// Also save the whole checkpoint log, for `audit verify --checkpoint`; - for stdout
        #[arg(long, short, alias = "output", value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Remove old records. Each run keeps its state, and the rest still verifies
    #[command(after_help = "Example:\n  writgate audit prune --older-than 90d --dry-run")]
    Prune(Prune),
    /// Sign runs and their policies as one file of evidence, which `verify-bundle` checks
    #[command(after_help = "Example:\n  writgate audit bundle --latest --out evidence.json")]
    Bundle(proof::Bundle),
}

/// Whose checkpoints to believe.
#[derive(clap::Args, Default)]
pub(crate) struct Trust {
    /// Trust this key, as `keys public` printed it, and not the key folder's; repeatable
    #[arg(long, value_name = "HEX")]
    public_key: Vec<PublicKey>,
    /// Use these checkpoints, as --checkpoint-sink kept them, and not this machine's; repeatable
    #[arg(long, value_name = "FILE|URL")]
    checkpoint: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Prune {
    /// Remove what is older than this, such as 90d, 12h or 6mo
    #[arg(long, aliases = ["keep", "max-age"], value_name = "AGE", value_parser = older_than)]
    #[arg(required_unless_present = "before", conflicts_with = "before")]
    older_than: Option<Timestamp>,
    /// Remove what is from before this date or time, in UTC
    #[arg(long, value_name = "WHEN", value_parser = before)]
    before: Option<Timestamp>,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(
    settings: &Settings,
    action: Action,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match action {
        Action::Verify(trust) => {
            let report = trust.verify(settings).await?;
            show(&report, screen)?;
            screen.json(&with_verdict(json!(report), "intact", report.is_intact()))?;
            Ok(Outcome::fine_if(report.is_intact()))
        }
        Action::Export(args) => export::run(settings, *args, screen).await,
        Action::Checkpoint { out } => checkpoint(settings, out, screen).await,
        Action::Prune(args) => prune(settings, args, screen).await,
        Action::Bundle(args) => proof::bundle(settings, args, screen).await,
    }
}

impl Trust {
    pub(super) async fn verify(self, settings: &Settings) -> Result<Report, Error> {
        let (keys, is_named) =
            (proof::trusted(settings, &self.public_key)?, !self.checkpoint.is_empty());
        let mut how = keys.into_iter().fold(Verification::default(), Verification::trusting);
        let mut places = self.checkpoint;
        if !is_named {
            how = how.checkpoint_dir(settings.home()?.checkpoint_folder());
            places.extend(settings.checkpoint_sink.clone());
        }
        let mut fetched = Vec::new();
        for place in places {
            let Some(remote) = RemoteLog::at(&place)? else {
                how = how.checkpoint_file(place);
                continue;
            };
            let mut copy = NamedTempFile::new()?;
            match remote.fetch(&mut copy).await {
                Ok(()) => how = how.checkpoint_file(copy.path()),
                // Many sinks only take.
                Err(why) if !is_named => {
                    screen::note(WARY, "using only this machine's checkpoints", &why)
                }
                Err(why) => return Err(why.into()),
            }
            fetched.push(copy);
        }
        let progress = Progress::new("verifying");
        settings.verify(&how.progress(move |read, total| progress.set(read, total))).await
    }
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

/// Says that nothing was done, as the ledger has these findings.
pub(super) fn refuse(report: &Report, why: &str, screen: &mut Screen) -> Result<Outcome, Error> {
    report.findings.iter().for_each(|finding| screen::note(BAD, "broken", finding));
    screen::note(BAD, "refused", &why);
    screen.json(&json!({"error": why, "findings": report.findings}))?;
    Ok(Outcome::Finding)
}

async fn checkpoint(
    settings: &Settings,
    file: Option<PathBuf>,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let mut out = file.as_deref().map(|file| Output::to(settings, Some(file))).transpose()?;
    let copy = NamedTempFile::new()?;
    settings.archive(None)?.flush().await?;
    settings.archive(Some(copy.path()))?.flush().await?;
    let (mut last, mut lacking) = (None, file.as_deref().map(saved_in).unwrap_or_default());
    for line in BufReader::new(copy.reopen()?).lines() {
        let line = line?;
        lacking.remove(&line);
        let line = line + "\n";
        out.iter_mut().try_for_each(|out| out.write(screen, &line))?;
        last = Some(line);
    }
    if let Some(file) = file.filter(|_| !lacking.is_empty()) {
        return Err(Error::usage(format!(
            "{0} has checkpoints that this machine's log lacks, so it was kept; run `writgate audit \
             verify --checkpoint {0}`",
            file.display()
        )));
    }
    match (out, last.and_then(|line| Checkpoint::parse(line.as_bytes()))) {
        (Some(out), _) => out.finish(screen)?,
        (None, Some(last)) if screen.is_json() => screen.raw_json(&format!("{}\n", last.line()))?,
        (None, Some(last)) => screen.line(format!(
            "the log ends at checkpoint {}, by {}; save the log elsewhere with --out FILE",
            last.number(),
            last.key()
        ))?,
        (None, None) => {
            screen.line("there is nothing to sign")?;
            screen.json(&json!(null))?;
        }
    }
    Ok(Outcome::Fine)
}

/// The checkpoints that were saved in `file` before. They may be the only proof of a cut.
fn saved_in(file: &Path) -> BTreeSet<String> {
    let saved = Some(file).filter(|file| file.is_file()).and_then(|file| File::open(file).ok());
    let lines = saved.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    let checkpoints = lines.map_while(Result::ok).filter_map(|line| Checkpoint::parse(&line));
    checkpoints.map(|checkpoint| checkpoint.line().into()).collect()
}

/// Verifies the ledger before its records are removed or vouched for. Without its checkpoints,
/// a cut would not show.
pub(super) async fn vetted(settings: &Settings) -> Result<Report, Error> {
    // A kernel that has just begun a ledger is about to sign it.
    const FIRST_SIGNING: Duration = Duration::from_secs(3);
    let began = Instant::now();
    loop {
        let report = Trust::default().verify(settings).await?;
        if !report.is_intact() || report.records == 0 || report.checkpoints > 0 {
            return Ok(report);
        }
        if began.elapsed() > FIRST_SIGNING {
            return Err(Error::usage(
                "this ledger's checkpoints are not here; give the kernel's WRITGATE_HOME, or if \
                 they are lost, sign the ledger as it is with `writgate audit checkpoint`",
            ));
        }
        tokio::time::sleep(FIRST_SIGNING / 20).await;
    }
}

async fn prune(settings: &Settings, args: Prune, screen: &mut Screen) -> Result<Outcome, Error> {
    let before = args.older_than.or(args.before).unwrap_or_default();
    let report = vetted(settings).await?;
    if !report.is_intact() {
        return refuse(&report, "pruning would hide this damage, so nothing was removed", screen);
    }
    let (archive, progress) = (settings.archive(None)?, Progress::new("pruning"));
    let tell = |done, runs| progress.set(done, Some(runs));
    let pruned = writgate_forensics::prune(&*archive, before, args.dry_run, &tell).await?;
    progress.end();
    let did = if args.dry_run { "would remove" } else { "removed" };
    let (records, runs) = (count(pruned.records, "record"), count(pruned.runs, "run"));
    screen.line(format!(
        "{did} {records} of {runs}, from before {before}; each run keeps its state"
    ))?;
    screen.json(&json!({
        "before": before.to_string(), "dryRun": args.dry_run, "records": pruned.records, "runs": pruned.runs,
    }))?;
    Ok(Outcome::Fine)
}

fn older_than(text: &str) -> Result<Timestamp, String> {
    unambiguous(text)?;
    age(text, now()).map_err(|why| why.to_string())
}

fn before(text: &str) -> Result<Timestamp, String> {
    unambiguous(text)?;
    select::when(text).map_err(|why| why.to_string())
}

/// Whoever writes `6m` for six months must not lose all but six minutes.
fn unambiguous(age: &str) -> Result<(), String> {
    match age.trim().strip_suffix(['m', 'M']).map(str::trim) {
        Some(n) if n.parse::<u64>().is_ok() => {
            Err(format!("write {n}min for minutes, or {n}mo for months"))
        }
        _ => Ok(()),
    }
}
