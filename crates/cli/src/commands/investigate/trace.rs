use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use writgate_forensics::{Filter, Narrator, TraceWriter, write_page};
use writgate_runtime::core::{Ledger, RunId, RunState};
use writgate_server::internal::describe_run;

use super::output::Output;
use super::select::Which;
use super::view::{Viewer, Views};
use super::walk::Walk;
use crate::screen::{self, BAD, Screen};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    which: Which,
    /// Keep showing records as they come: until a named run ends, or else of all the latest runs
    #[arg(long, short, conflicts_with_all = ["html", "export", "out"])]
    follow: bool,
    /// Write one self-contained page, with a picture of how data flowed [default: to stdout]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    #[arg(conflicts_with_all = ["all", "export"])]
    html: Option<PathBuf>,
    /// Write a trace file, which `replay-trace` reads on any machine [default: to stdout]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    export: Option<PathBuf>,
    /// Write to this file: a page if its name ends in .html, and else a trace
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    views: Views,
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let Args { mut which, follow, html, export, out, views } = args;
    let is_page = html.is_some()
        || (export.is_none()
            && out.as_deref().and_then(Path::extension).is_some_and(|end| end == "html"));
    let mut file = html.or(export);
    // In `trace --html RUN` the flag has taken the run for its file.
    if let Some(run) = file.as_ref().and_then(|file| file.to_str()?.parse::<RunId>().ok()) {
        (which.run, file) = (Some(run.to_string()), Some("-".into()));
    }
    let named = file.clone().filter(|file| file != Path::new("-"));
    let (ledger, file) = (settings.reader()?, named.or(out).or(file));
    let (ledger, mut viewer) = (&*ledger, Viewer::new(views, true));
    let watches = follow && which.run.is_none() && !which.latest;
    let runs = match which.runs(ledger).await {
        Err(Error::Usage(_)) if watches => Vec::new(),
        runs => runs?,
    };
    if file.is_some() || (screen.is_json() && !follow && !viewer.shows_summary) {
        let out = Output::to(settings, file.as_deref())?;
        return match is_page {
            true => page(ledger, &runs, &viewer.filter, out, screen).await,
            false => write(ledger, &runs, &viewer.filter, out, screen).await,
        };
    }

    let mut walk = Walk::over(ledger, &runs, "reading").await;
    if watches {
        walk.follow_latest(&which).await?;
    } else if follow {
        walk.follow_one();
    }
    let mut shown = None;
    while let Some(page) = walk.next(screen).await? {
        let mut narrator = page.before.as_ref().map(Narrator::after).unwrap_or_default();
        for stored in &page.records {
            if shown.replace(stored.run) != Some(stored.run) {
                viewer.begin(stored.run.to_string(), heading(ledger, stored.run).await, screen)?;
            }
            if viewer.take(&narrator.tell(stored), None, screen)? {
                walk.progress.yield_to_stdout();
                if screen.is_json() && follow {
                    screen.raw_json(&(stored.to_json_line() + "\n"))?;
                }
            }
            if viewer.has_quit {
                return Ok(Outcome::fine_if(viewer.summary.damaged == 0 && !walk.is_damaged));
            }
        }
    }
    viewer.finish(screen)?;
    if viewer.shows_summary {
        screen.json(&serde_json::json!(viewer.summary))?;
    }
    if viewer.summary.records == 0 && !walk.is_damaged {
        screen::note(screen::WARY, "note", &"no record matches");
    }
    Ok(Outcome::fine_if(viewer.summary.damaged == 0 && !walk.is_damaged))
}

/// Whose run it is, and where it stands.
async fn heading(ledger: &dyn Ledger, run: RunId) -> String {
    let about = |state: RunState| format!("{}  {}", state.principal().id(), state.status());
    RunState::read(ledger, run).await.map(about).unwrap_or_default()
}

async fn page(
    ledger: &dyn Ledger,
    runs: &[RunId],
    filter: &Filter,
    mut out: Output,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let [run] = runs else { return Err(Error::usage("a page shows one run; name it")) };
    if out.is_stdout() && screen.is_json() {
        return Err(Error::usage("a page is no JSON; give --html a file"));
    }
    let mut html = Vec::new();
    let summary = write_page(ledger, *run, filter, &mut html).await?;
    out.write(screen, &String::from_utf8_lossy(&html))?;
    out.finish(screen)?;
    if summary.damaged > 0 {
        screen::note(
            BAD,
            "damaged",
            &"the page marks the damaged records; run `writgate audit verify`",
        );
    }
    Ok(Outcome::fine_if(summary.damaged == 0))
}

async fn write(
    ledger: &dyn Ledger,
    runs: &[RunId],
    filter: &Filter,
    mut out: Output,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let mut about = Map::new();
    if let [run] = runs {
        about.insert("runId".into(), run.to_string().into());
        if let Ok(Value::Object(fields)) =
            RunState::read(ledger, *run).await.map(|s| describe_run(&s))
        {
            about.extend(fields);
        }
    }
    about.extend((!filter.is_empty()).then(|| ("filtered".into(), true.into())));
    let (mut writer, mut narrator) = (TraceWriter::default(), Narrator::default());
    out.write(screen, &TraceWriter::opening(ledger, runs, about).await?)?;
    let mut walk = Walk::over(ledger, runs, "exporting").await.writing_to(&out);
    while let Some(page) = walk.next(screen).await? {
        for stored in &page.records {
            let moment = narrator.tell(stored);
            walk.report_damage(stored, &moment);
            if filter.admits(&moment) {
                out.write(screen, &writer.record(stored))?;
            }
        }
    }
    out.write(screen, &writer.closing())?;
    out.finish(screen)?;
    Ok(Outcome::fine_if(!walk.is_damaged))
}
