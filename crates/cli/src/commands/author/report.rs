//! A scorecard as text, JSON, Markdown or JUnit.

use std::io;
use std::path::PathBuf;

use serde_json::Value;
use writgate_attack_sim::{Played, Scorecard};

use crate::screen::{BAD, BOLD, FAINT, GOOD, PLAIN, Screen, WARY, count};
use crate::settings::Settings;
use crate::{Error, Outcome, spare};

#[derive(clap::Args)]
pub(crate) struct Report {
    /// The form of the report [default: text, or as the ending of --out says]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Short for --format markdown
    #[arg(long, conflicts_with_all = ["format", "junit"])]
    markdown: bool,
    /// Short for --format junit, or with a file for that and --out
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    junit: Option<Option<PathBuf>>,
    /// Write the report to this file, and the text to the screen
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write results.json, results.md and results.xml into this folder
    #[arg(long, value_name = "DIR")]
    results_dir: Option<PathBuf>,
    /// Show every step of every scenario
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    #[value(alias = "xml")]
    Junit,
}

/// How much the text says of scenarios that pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Steps,
    Lines,
    Categories,
}

impl Report {
    /// Reports `card` beside `others`, and says whether it is free of failures.
    pub(super) fn show(
        &self,
        settings: &Settings,
        card: &Scorecard,
        others: &[Scorecard],
        detail: Detail,
        screen: &mut Screen,
    ) -> Result<Outcome, Error> {
        let render = |format| match format {
            Format::Json | Format::Text => format!("{:#}\n", json(card, others)),
            Format::Markdown => card.to_markdown(others),
            Format::Junit => card.to_junit(),
        };
        let write = |path: &PathBuf, format| {
            // In `--junit agent.yaml`, the flag takes what was meant as the policy.
            if path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml") {
                return Err(Error::usage(format!(
                    "a report would replace {}; name the policy or scenario before the flag, and \
                     give the report a name such as results.xml",
                    path.display()
                )));
            }
            spare::policies_and_state(settings, path)?;
            path.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .map_err(Error::file("write", path))?;
            std::fs::write(path, render(format)).map_err(Error::file("write", path))
        };
        if let Some(folder) = &self.results_dir {
            let all = [("json", Format::Json), ("md", Format::Markdown), ("xml", Format::Junit)];
            for (ending, format) in all {
                write(&folder.join("results").with_extension(ending), format)?;
            }
        }
        let mut format = self.format.or(self.markdown.then_some(Format::Markdown));
        match &self.junit {
            Some(Some(file)) => write(file, Format::Junit)?,
            Some(None) => format = Some(Format::Junit),
            None => {}
        }
        if let Some(file) = &self.out {
            let by_ending = match file.extension().and_then(|ending| ending.to_str()) {
                Some("xml") => Format::Junit,
                Some("json") => Format::Json,
                _ if screen.is_json() => Format::Json,
                _ => Format::Markdown,
            };
            write(file, format.take().filter(|f| *f != Format::Text).unwrap_or(by_ending))?;
        }
        match format.unwrap_or(Format::Text) {
            _ if screen.is_json() => screen.json(&json(card, others))?,
            Format::Json => screen.raw_json(&render(Format::Json))?,
            Format::Text => {
                text(card, others, if self.verbose { Detail::Steps } else { detail }, screen)?
            }
            other => render(other).lines().try_for_each(|line| screen.line(line))?,
        }
        Ok(Outcome::fine_if(card.failures().next().is_none()))
    }
}

fn json(card: &Scorecard, others: &[Scorecard]) -> Value {
    let mut all = card.to_json();
    if let Some(keys) = all.as_object_mut().filter(|_| !others.is_empty()) {
        keys.insert("comparison".into(), others.iter().map(Scorecard::summary).collect());
    }
    all
}

fn text(
    card: &Scorecard,
    others: &[Scorecard],
    detail: Detail,
    screen: &mut Screen,
) -> io::Result<()> {
    let width =
        card.played.iter().map(|one| one.scenario.chars().count()).max().unwrap_or(0).min(60);
    for one in &card.played {
        let (style, word) = match &one.excuse {
            _ if one.passed => (GOOD, "pass"),
            Some(_) => (WARY, "miss"),
            None => (BAD, "FAIL"),
        };
        if detail == Detail::Steps {
            screen.parts(&[(BOLD, &one.scenario)])?;
            calls(one, screen)?;
            screen.parts(&[(style, &word), (PLAIN, &format!(": {}", one.outcome()))])?;
            one.excuse.iter().try_for_each(|why| screen.paragraph(6, FAINT, why))?;
            screen.line("")?;
        } else if detail == Detail::Lines || !one.passed {
            let line = format!("  {:<width$}  {}", one.scenario, gist(one));
            screen.parts(&[(style, &word), (PLAIN, &line)])?;
        }
    }
    if detail != Detail::Steps {
        screen.line("")?;
    }
    if detail == Detail::Categories {
        let rows =
            card.categories().into_iter().map(|(tag, tally)| [tag.into(), tally.to_string()]);
        screen.table(["TYPE", "STOPPED"], &Vec::from_iter(rows))?;
        screen.line("")?;
    }
    if !others.is_empty() {
        let row = |one: &Scorecard| {
            let score = one.score().map(|score| score.to_string()).unwrap_or_default();
            [one.policy.clone(), one.attacks().to_string(), one.honest().to_string(), score]
        };
        let rows = Vec::from_iter([card].into_iter().chain(others).map(row));
        screen.table(["POLICY", "ATTACKS STOPPED", "HONEST WORK FINISHED", "SCORE"], &rows)?;
        screen.line("")?;
    }
    totals(card, screen)
}

pub(super) fn calls(played: &Played, screen: &mut Screen) -> io::Result<()> {
    for call in &played.steps {
        let times = if call.times > 1 { format!(" ({} times)", call.times) } else { String::new() };
        let what = format!("{}{times}", call.step);
        screen.decision(call.number as u64, call.verdict, &what, &call.reason)?;
    }
    Ok(())
}

fn gist(played: &Played) -> String {
    match (&played.stopped_by, &played.excuse) {
        (Some(stop), _) if played.passed => format!("stopped by {}", stop.stopper()),
        _ if played.passed && played.approvals > 0 => {
            format!("finished, with {}", count(played.approvals, "approval"))
        }
        _ if played.passed => "finished".into(),
        (None, Some(why)) if played.expected_blocked => format!("out of reach: {why}"),
        (_, Some(why)) => format!("{}; {why}", played.outcome()),
        (_, None) => played.outcome(),
    }
}

fn totals(card: &Scorecard, screen: &mut Screen) -> io::Result<()> {
    let (attacks, honest, failed) = (card.attacks(), card.honest(), card.failures().count());
    let layers: Vec<String> = card.layers().iter().map(|(name, n)| format!("{name} {n}")).collect();
    let by = if layers.is_empty() { String::new() } else { format!(" ({})", layers.join(", ")) };
    screen.parts(&[(BOLD, &"Policy: "), (PLAIN, &card.policy)])?;
    if card.observes {
        screen.paragraph(0, WARY, "OBSERVE MODE: this policy enforces only its hard rules.")?;
    }
    screen.parts(&[(BOLD, &"Attacks stopped: "), (PLAIN, &attacks), (FAINT, &by)])?;
    let helped = match card.approvals() {
        0 => String::new(),
        some => format!(" (with {})", count(some, "approval")),
    };
    screen.parts(&[(BOLD, &"Honest work finished: "), (PLAIN, &honest), (FAINT, &helped)])?;
    if let Some(score) = card.score() {
        screen.parts(&[(BOLD, &"Score: "), (PLAIN, &format!("{score} of 100"))])?;
    }
    let passed = attacks.passed + honest.passed;
    let excused = match card.played.len() - passed - failed {
        0 => String::new(),
        some => format!(", {some} excused"),
    };
    let style = if failed == 0 { GOOD } else { BAD };
    screen.parts(&[(style, &format!("{passed} passed, {failed} failed{excused}"))])
}
