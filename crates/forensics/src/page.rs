//! A run as one page of HTML that loads nothing and runs nothing.

use std::io::Write;

use writgate_runtime::core::{Decided, Ledger, RunId};

use crate::text::{count, markup};
use crate::{Cursor, Error, Filter, Flow, Moment, Narrator, Summary, timeline};

/// The most rows of each sort: those that a reader looks for, and the rest.
const MOST_ROWS: u64 = 5000;

/// Writes the page of `run`, with the moments that pass `filter`, and returns what it counted.
pub async fn write_page(
    ledger: &dyn Ledger,
    run: RunId,
    filter: &Filter,
    out: &mut (dyn Write + Send),
) -> Result<Summary, Error> {
    let state = timeline::state(ledger, run).await?;
    let (mut flow, mut summary, mut narrator) = <(Flow, Summary, Narrator)>::default();
    let (mut rows, mut notable, mut ordinary) = (String::new(), 0, 0);
    let mut cursor = Cursor::new(run, 0);
    let mut unreadable = None;
    while let Ok(Some(page)) = cursor.page(ledger).await.map_err(|why| unreadable = Some(why)) {
        for moment in page.iter().map(|stored| narrator.tell(stored)) {
            flow.take(&moment);
            summary.take(&moment);
            if !moment.is_routine() && filter.admits(&moment) {
                let so_far = if is_notable(&moment) { &mut notable } else { &mut ordinary };
                *so_far += 1;
                rows.extend(
                    (*so_far <= MOST_ROWS || moment.stopped.is_some()).then(|| row(&moment)),
                );
            }
        }
    }

    if let Some(why) = unreadable {
        let why = paragraph("alarm", &format!("The rest cannot be read: {why}"));
        rows += &format!("<tr><td></td><td></td><td></td><td>{why}</td></tr>");
        summary.damaged += 1;
    }

    let status = state.as_ref().map_or("damaged", |state| state.status().as_str());
    let why = state
        .iter()
        .flat_map(|state| state.stops())
        .map(|stop| paragraph("", &format!("{} at {}: {}", stop.status, stop.at, stop.reason)));
    let integrity = match summary.damaged {
        0 => paragraph(
            "faint",
            "Each record matches its hash. Whether any were cut or rewritten, only verifying the ledger can show.",
        ),
        some => paragraph("alarm", &format!("Damage in {}.", count(some, "record"))),
    };
    let left_out = notable.saturating_sub(MOST_ROWS) + ordinary.saturating_sub(MOST_ROWS);
    let footer = match left_out {
        0 if filter.is_empty() => String::new(),
        0 => paragraph("faint", "Only the records that pass a filter are shown."),
        some => paragraph("faint", &format!("{} not shown; use a filter.", count(some, "row"))),
    };
    write!(
        out,
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{run}: Writgate trace</title>
<style>{style}</style></head><body>
<h1>{run} <span class="tag {status}">{status}</span></h1>
<p>{principal}: {allowed} allowed, {held} put to a person, {denied} denied</p>
{why}{integrity}
<h2>How data flowed</h2>
{picture}
<h2>Timeline</h2>
<input type="checkbox" id="only"> <label for="only">Only refusals and what the run took in</label>
<table><tr><th>Record</th><th>Time</th><th>Verdict</th><th>What happened</th></tr>
{rows}</table>{footer}</body></html>
"#,
        style = include_str!("page.css"),
        principal = markup(narrator.principal()),
        allowed = summary.allowed,
        held = summary.held,
        denied = summary.denied,
        why = why.collect::<String>(),
        picture = flow.svg(),
    )?;
    Ok(summary)
}

fn is_notable(moment: &Moment) -> bool {
    moment.verdict.is_some_and(|verdict| verdict != Decided::Allow)
        || !moment.labels.is_empty()
        || moment.observed.is_some()
        || moment.stopped.is_some()
        || moment.damage.is_some()
}

fn row(moment: &Moment) -> String {
    let class = match (is_notable(moment), moment.verdict) {
        (true, _) => "notable",
        (false, Some(_)) => "plain",
        (false, None) => "quiet",
    };
    let verdict = moment.verdict.map(|word| format!(r#"<span class="tag {word}">{word}</span>"#));
    let mut what = format!("<code>{}</code>", markup(&moment.title));
    let cause = moment.rule.as_ref().or(moment.code.as_ref()).filter(|_| class == "notable");
    let cause = cause.filter(|_| moment.verdict != Some(Decided::Allow));
    let cause = cause.map(|cause| format!("{cause}: ")).unwrap_or_default();
    what.extend(moment.reason.iter().map(|reason| paragraph("", &format!("{cause}{reason}"))));
    what.extend(moment.notes.iter().map(|note| paragraph("faint", note)));
    what.extend(moment.gains().map(|gain| paragraph("gain", &gain)));
    what.extend(moment.stopped.map(|status| paragraph("alarm", &format!("the run is {status}"))));
    what.extend(moment.damage.iter().map(|why| paragraph("alarm", &format!("damaged: {why}"))));
    let (seq, at, verdict) = (moment.seq, moment.at, verdict.unwrap_or_default());
    format!(
        "<tr class=\"{class}\"><td>{seq}</td><td>{at}</td><td>{verdict}</td><td>{what}</td></tr>\n"
    )
}

fn paragraph(class: &str, text: &str) -> String {
    format!("<p class=\"{class}\">{}</p>", markup(text))
}
