use std::path::PathBuf;

use serde_json::json;
use writgate_postgres::Address;

use crate::screen::{self, BAD, GOOD, PLAIN, Screen, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The SQLite ledger [default: --db, or ledger.db in WRITGATE_HOME]
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// An empty PostgreSQL database [default: --db]
    #[arg(long, value_name = "URL")]
    to: Option<PathBuf>,
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let is_url = |db: &PathBuf| Address::is_url(&db.to_string_lossy());
    let to =
        args.to.or(settings.db.clone()).filter(is_url).ok_or_else(|| {
            Error::usage("name the database, as in --to postgres://user@host/name")
        })?;
    let from = args.from.or(settings.db.clone().filter(|db| !is_url(db)));
    if from.as_ref().is_some_and(is_url) {
        return Err(Error::usage("--from takes the path of a SQLite ledger"));
    }
    let [source, target] = [from, Some(to)].map(|db| Settings { db, ..settings.clone() }.home());
    let (source, target) = (source?, target?);
    let (old, new) = (source.ledger_path().display(), target.ledger_path().display());

    let before = source.verify().await?;
    if let Some(finding) = before.findings.first() {
        // Its heads would be signed anew, which would make the damage look honest.
        let why = format!("{old} does not verify, so nothing was moved: {finding}");
        screen::note(BAD, "refused", &why);
        screen.json(&json!({"error": why, "source": before}))?;
        return Ok(Outcome::Finding);
    }
    let moved = target.import(&source).await?;
    let after = target.verify().await?;
    let grew = source.verify().await?.records != moved.records;

    let (records, runs) = (count(moved.records, "record"), count(moved.runs, "run"));
    screen.line(format_args!("Moved {records} in {runs} from {old} to {new}"))?;
    for finding in &after.findings {
        screen.parts(&[(BAD, &"broken"), (PLAIN, &format!(": {finding}"))])?;
    }
    if grew {
        let why = "the old ledger was written to meanwhile; stop what uses it, and move it again \
                   into an empty database";
        screen::note(BAD, "error", &why);
    } else if after.is_intact() {
        screen.parts(&[(GOOD, &"verified")])?;
        screen.line(
            "Give that URL as --db from now on, with the same keys. The file is unchanged.",
        )?;
    }
    screen.json(&json!({
        "runs": moved.runs,
        "records": moved.records,
        "entries": moved.entries,
        "complete": !grew,
        "target": after,
    }))?;
    Ok(Outcome::fine_if(after.is_intact() && !grew))
}
