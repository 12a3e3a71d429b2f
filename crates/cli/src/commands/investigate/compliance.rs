use std::path::PathBuf;

use writgate_audit::AuditError;
use writgate_forensics::{Compliance, Control, Standing};

use super::audit::Trust;
use super::output::Output;
use super::progress::Progress;
use crate::commands::author::trusted_policy;
use crate::screen::{BAD, BOLD, FAINT, GOOD, PLAIN, Screen, WARY};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Write to this file: JSON with --json, and else Markdown
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    trust: Trust,
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let scratch = settings.rooted().policy(trusted_policy(settings)?).offline().build()?;
    let verified = match args.trust.verify(settings).await {
        Err(Error::Audit(AuditError::Missing(_))) if settings.is_fresh()? => None,
        verified => Some(verified?),
    };
    let ledger = match &verified {
        Some(report) if report.is_intact() => Some(settings.reader()?),
        Some(_) => settings.reader().ok(),
        None => None,
    };
    let (progress, total) = (Progress::new("replaying"), verified.as_ref().map(|all| all.records));
    let tell = |read| progress.set(read, total);
    let report = Compliance::assess(&scratch, ledger.as_deref(), verified, &tell).await?;
    progress.end();

    if screen.is_json() || args.markdown || args.out.is_some() {
        let text = match screen.is_json() {
            true => format!("{}\n", serde_json::json!(report)),
            false => report.markdown(),
        };
        let mut out = Output::to(settings, args.out.as_deref())?;
        out.write(screen, &text)?;
        out.finish(screen)?;
        return Ok(Outcome::fine_if(report.is_clean()));
    }
    for (heading, text) in report.overview() {
        screen.parts(&[(BOLD, &format!("{heading:<10}")), (PLAIN, &text)])?;
    }
    screen.line("")?;
    for Control { claim, references, standing, evidence, .. } in &report.controls {
        let style = match standing {
            Standing::Met => GOOD,
            Standing::NotMet => BAD,
            Standing::Unproven => WARY,
        };
        let (word, references) = (format!("{:<10}", standing.as_str()), format!("  {references}"));
        screen.parts(&[(style, &word), (PLAIN, claim), (FAINT, &references)])?;
        screen.paragraph(10, FAINT, evidence)?;
    }
    Ok(Outcome::fine_if(report.is_clean()))
}
