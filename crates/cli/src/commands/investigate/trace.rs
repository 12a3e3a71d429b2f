use std::io;

use serde_json::{Value, json};
use writgate_runtime::Replay;
use writgate_runtime::core::{
    Answer, Attempt, Change, Decided, Enforcement, Error as GateError, Event, Ledger,
    Outcome as Went, Record, RunId, RunState, Stored,
};
use writgate_server::describe_run;

use crate::screen::{self, BAD, BOLD, FAINT, GOOD, PLAIN, Screen, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The run, or `kernel` for requests that named none [default: the latest]
    run: Option<RunId>,
    /// Take the run that was opened last
    #[arg(long, conflicts_with = "run")]
    latest: bool,
}

impl Which {
    async fn choose(&self, ledger: &dyn Ledger) -> Result<RunId, Error> {
        if let Some(run) = self.run {
            return Ok(run);
        }
        let latest = ledger.runs(None, 2).await?.into_iter().find(|run| *run != RunId::KERNEL);
        latest.ok_or_else(|| Error::usage("this ledger holds no run yet"))
    }
}

pub(crate) async fn run(
    settings: &Settings,
    which: Which,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger = settings.ledger()?;
    let run = which.choose(&ledger).await?;
    let state = match RunState::read(&ledger, run).await {
        Err(unknown @ GateError::UnknownRun(_)) => return Err(unknown.into()),
        // The damage is reported with its record, and the rest is still shown.
        state => state.ok(),
    };
    let about =
        state.as_ref().map(|state| format!("  {}  {}", state.principal().id(), state.status()));
    screen.parts(&[(BOLD, &run), (PLAIN, &about.unwrap_or_default())])?;
    if screen.is_json() {
        let summary =
            state.as_ref().map_or_else(|| json!({"runId": run}), describe_run).to_string();
        screen.raw_json(&format!(
            "{},\"records\":[",
            summary.strip_suffix('}').unwrap_or_default()
        ))?;
    }

    let (mut outcome, mut separator) = (Outcome::fine_if(state.is_some()), "\n");
    each_record(&ledger, run, |stored| {
        match Record::read(stored) {
            Ok(None) => {}
            Ok(Some(_)) if screen.is_json() => {
                screen.raw_json(
                    &(std::mem::replace(&mut separator, ",\n").to_owned() + &stored.to_json_line()),
                )?;
            }
            Ok(Some(record)) => show(stored, &record, screen)?,
            Err(damage) => {
                screen::note(BAD, "error", &damage);
                outcome = Outcome::Finding;
            }
        }
        Ok(())
    })
    .await?;
    if screen.is_json() {
        screen.raw_json("\n]}\n")?;
    }
    Ok(outcome)
}

pub(crate) async fn replay(
    settings: &Settings,
    which: Which,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger = settings.ledger()?;
    let run = which.choose(&ledger).await?;
    let replay = Replay::of(&ledger, run).await?;
    let (records, divergence) = (replay.state.version(), replay.divergence.as_ref());
    match divergence {
        None => screen.parts(&[
            (GOOD, &"the same"),
            (PLAIN, &format!(": {} of {run}", count(records, "record"))),
        ]),
        Some(at) => screen.parts(&[
            (BAD, &"diverges"),
            (PLAIN, &format!(" at record {} of {run}: {}", at.seq, at.difference)),
        ]),
    }?;
    let place = divergence.map(|at| json!({"seq": at.seq, "difference": at.difference}));
    screen.json(&json!({"runId": run, "records": records, "divergence": place}))?;
    Ok(Outcome::fine_if(divergence.is_none()))
}

/// Visits the records of `run` a page at a time, stepping over any gap.
pub(crate) async fn each_record(
    ledger: &dyn Ledger,
    run: RunId,
    mut visit: impl FnMut(&Stored) -> io::Result<()>,
) -> Result<(), Error> {
    let mut from = 0;
    loop {
        let page = ledger.records(run, from, 1024).await?;
        page.iter().try_for_each(&mut visit)?;
        match page.last() {
            Some(last) => from = last.seq + 1,
            None => return Ok(()),
        }
    }
}

fn show(stored: &Stored, record: &Record, screen: &mut Screen) -> io::Result<()> {
    let (what, is_request) = match &record.event {
        Event::Call(attempt) => (title(attempt), true),
        Event::Grant { attempt, .. } => (format!("a grant of {}", attempt.call.capability()), true),
        Event::Malformed { .. } => ("a malformed request".into(), true),
        other => (happening(other), false),
    };
    let (what, decision) = (format!("{}  {what}", stored.at), &record.decision);
    if is_request || decision.decided() != Decided::Allow {
        screen.decision(
            stored.seq,
            decision.decided(),
            &what,
            &format!("{}: {}", decision.code(), decision.reason()),
        )?;
    } else {
        screen.parts(&[(FAINT, &format!("{:>4}         {what}", stored.seq))])?;
    }
    for change in &record.changes {
        match change {
            Change::Labelled(labels) => {
                let told = labels
                    .iter()
                    .filter(|one| one.source != writgate_runtime::core::Source::ModelGenerated);
                for label in told {
                    screen.detail(&format!(
                        "labelled {} ({}) from {}",
                        label.source, label.sensitivity, label.origin
                    ))?;
                }
            }
            Change::Stopped(stop) => screen.parts(&[
                (PLAIN, &" ".repeat(13)),
                (BAD, &format!("the run is {}", stop.status)),
            ])?,
            _ => {}
        }
    }
    Ok(())
}

fn title(attempt: &Attempt) -> String {
    let checked = if attempt.enforcement == Enforcement::Advisory { " (a check)" } else { "" };
    let redirected =
        attempt.follows.map(|seq| format!(" (redirected from {seq})")).unwrap_or_default();
    format!(
        "{} {}{checked}{redirected}",
        attempt.call.capability(),
        Value::from(attempt.call.args().clone())
    )
}

fn happening(event: &Event) -> String {
    match event {
        Event::Open { principal, .. } => format!("opened for {}", principal.id()),
        Event::Turn { .. } => "the host passed on a prompt, a scope or its tools".into(),
        Event::Complete(done) => {
            let went = match done.outcome {
                Went::Succeeded => "succeeded".into(),
                Went::Unsuccessful => "gave a result that reports a failure".into(),
                Went::Redirected => "was redirected".into(),
                Went::Fault(kind) => format!("failed ({kind})"),
                _ => "has an unknown outcome".into(),
            };
            [format!("call {} {went}", done.call)]
                .into_iter()
                .chain(done.warnings.clone())
                .collect::<Vec<_>>()
                .join("; ")
        }
        Event::Answer { asked, answer: Answer::Approve(reach), by, .. } => {
            format!("{by} approved call {asked}, with scope {reach}")
        }
        Event::Answer { asked, by, .. } => format!("{by} refused call {asked}"),
        Event::Stop { status, by, reason, .. } => {
            format!("{by} ordered the run {status}: {reason}")
        }
        other => other.kind().into(),
    }
}
