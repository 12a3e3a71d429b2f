use std::path::{Path, PathBuf};

use writgate_forensics::{Exporter, Filter, Format, all_runs};

use super::output::Output;
use super::select::{Filters, named};
use super::walk::Walk;
use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this run
    run: Option<String>,
    /// jsonl, csv, ocsf or weaver [default: csv for a file that ends in .csv, else jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// Write to this file
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let is_csv = args.out.as_deref().and_then(Path::extension).is_some_and(|end| end == "csv");
    let format = args.format.unwrap_or(if is_csv { Format::Csv } else { Format::JsonLines });
    export(settings, args.run.as_deref(), format, &args.filters.into(), args.out.as_deref(), screen)
        .await
}

/// Writes the records of one run or of all that pass `filter`, to `file` or else to stdout.
pub(crate) async fn export(
    settings: &Settings,
    run: Option<&str>,
    format: Format,
    filter: &Filter,
    file: Option<&Path>,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger = settings.reader()?;
    let runs = match run {
        Some(name) => vec![named(&*ledger, name).await?],
        None => all_runs(&*ledger).await?,
    };
    let (mut out, mut exporter) = (Output::to(settings, file)?, Exporter::new(format));
    if matches!(format, Format::Csv) && out.is_stdout() && screen.is_json() {
        return Err(Error::usage("CSV is no JSON; give --out a file, or leave out --json"));
    }
    let mut walk = Walk::over(&*ledger, &runs, "exporting").await.writing_to(&out);
    out.write(screen, &exporter.header())?;
    while let Some(page) = walk.next(screen).await? {
        for stored in &page.records {
            let (moment, text) = exporter.export(stored)?;
            walk.report_damage(stored, &moment);
            if filter.admits(&moment) {
                out.write(screen, &text)?;
            }
        }
    }
    out.finish(screen)?;
    Ok(Outcome::fine_if(!walk.is_damaged))
}
