//! Moments on the screen.

use std::io::{self, BufRead, IsTerminal, Write};

use writgate_forensics::{Changed, Filter, Flow, Moment, Summary};
use writgate_runtime::core::Decided;

use super::select::Filters;
use crate::screen::{self, BAD, BOLD, FAINT, GOOD, PLAIN, Screen, WARY, count};

#[derive(clap::Args)]
pub(super) struct Views {
    /// Also show what each call touches, its policy, and the ledger's snapshots
    #[arg(long, short)]
    verbose: bool,
    /// Wait for Enter after each decision; `c` goes on to the end, and `q` quits
    #[arg(long)]
    step: bool,
    /// Show every record, beside whatever else is asked for
    #[arg(long)]
    timeline: bool,
    /// Show counts
    #[arg(long)]
    summary: bool,
    /// Draw how untrusted input and secrets reached the calls
    #[arg(long)]
    graph: bool,
    #[command(flatten)]
    filters: Filters,
}

pub(super) struct Viewer {
    pub(super) filter: Filter,
    pub(super) summary: Summary,
    /// Of the present run.
    pub(super) flow: Flow,
    pub(super) shows_timeline: bool,
    pub(super) shows_graph: bool,
    pub(super) has_quit: bool,
    pub(super) shows_summary: bool,
    is_verbose: bool,
    steps: bool,
    /// The present run's heading, until something is shown beneath it.
    heading: Option<(String, String)>,
}

impl Viewer {
    /// The timeline is shown if it is asked for, or if it is the `default` and nothing else is.
    pub(super) fn new(views: Views, default: bool) -> Self {
        let Views { verbose, step, timeline, summary, graph, filters } = views;
        let filter = Filter::from(filters);
        let is_implied = verbose || step || (default && !summary && !graph);
        Self {
            filter,
            summary: Summary::default(),
            flow: Flow::default(),
            shows_timeline: timeline || is_implied,
            shows_graph: graph,
            has_quit: false,
            shows_summary: summary,
            is_verbose: verbose,
            steps: step,
            heading: None,
        }
    }

    /// Moves on to the run `name`.
    pub(super) fn begin(
        &mut self,
        name: String,
        about: String,
        screen: &mut Screen,
    ) -> io::Result<()> {
        self.draw(screen)?;
        (self.heading, self.flow) = (Some((name, about)), Flow::default());
        Ok(())
    }

    /// Counts `moment`, and shows it if it is wanted. Returns whether it is.
    pub(super) fn take(
        &mut self,
        moment: &Moment,
        changed: Option<&Changed>,
        screen: &mut Screen,
    ) -> io::Result<bool> {
        self.flow.take(moment);
        if !self.filter.admits(moment) {
            return Ok(false);
        }
        self.summary.take(moment);
        let is_listed = self.shows_timeline && (self.is_verbose || !moment.is_routine());
        let is_wanted = is_listed || changed.is_some() || moment.damage.is_some();
        if is_wanted && !screen.is_json() {
            self.head(screen)?;
            self.show(moment, changed.is_some(), screen)?;
            changed.map_or(Ok(()), |changed| show_change(changed, screen))?;
            if self.steps && moment.verdict.is_some() {
                self.pause(screen)?;
            }
        } else if let Some(damage) = &moment.damage {
            screen::note(BAD, "damaged", &format!("record {}: {damage}", moment.seq));
        }
        Ok(is_wanted)
    }

    pub(super) fn finish(&mut self, screen: &mut Screen) -> io::Result<()> {
        self.draw(screen)?;
        if !self.shows_summary {
            return Ok(());
        }
        let Summary { records, allowed, observed, held, denied, quarantined, .. } = self.summary;
        let (records, quarantined) = (count(records, "record"), count(quarantined, "run"));
        screen.line(format!(
            "{records}: {allowed} allowed, {held} put to a person, {denied} denied; {quarantined} quarantined"
        ))?;
        if observed > 0 {
            screen
                .parts(&[(WARY, &format!("observe mode let {observed} of the allowed through"))])?;
        }
        let mut causes = Vec::from_iter(&self.summary.refusals);
        causes.sort_by_key(|(_, times)| std::cmp::Reverse(**times));
        causes.iter().try_for_each(|(cause, times)| screen.line(format!("{times:>6}  {cause}")))
    }

    fn head(&mut self, screen: &mut Screen) -> io::Result<()> {
        let Some((name, about)) = self.heading.take() else { return Ok(()) };
        screen.parts(&[(BOLD, &name), (PLAIN, &format!("  {about}").trim_end())])
    }

    fn draw(&mut self, screen: &mut Screen) -> io::Result<()> {
        if !self.shows_graph || self.summary.records == 0 {
            return Ok(());
        }
        self.head(screen)?;
        self.flow.lines().iter().try_for_each(|line| screen.line(line))
    }

    fn show(&self, moment: &Moment, is_changed: bool, screen: &mut Screen) -> io::Result<()> {
        let Moment { seq, at, title, code, rule, reason, .. } = moment;
        let (what, margin) = (format!("{at}  {title}"), " ".repeat(13));
        match moment.verdict {
            Some(verdict) => {
                let rule = rule.as_ref().filter(|_| verdict != Decided::Allow);
                screen.decision(
                    *seq,
                    verdict,
                    &what,
                    &why(code.as_deref(), rule, reason.as_deref()),
                )?;
            }
            None if moment.kind == "alert" => {
                screen.parts(&[
                    (FAINT, &format!("{seq:>4}  ")),
                    (BAD, &"alert  "),
                    (PLAIN, &what),
                ])?;
            }
            None => screen.parts(&[(FAINT, &format!("{seq:>4}         {what}"))])?,
        }
        let notes = moment.notes.iter().filter(|_| self.is_verbose).cloned();
        notes
            .chain(moment.gains().filter(|_| !is_changed))
            .try_for_each(|note| screen.detail(&note))?;
        let stop = moment.stopped.map(|status| format!("the run is {status}"));
        let damage = moment.damage.as_ref().map(|why| format!("record {seq} is damaged: {why}"));
        stop.iter()
            .chain(&damage)
            .try_for_each(|text| screen.parts(&[(PLAIN, &margin), (BAD, text)]))
    }

    fn pause(&mut self, screen: &mut Screen) -> io::Result<()> {
        screen.flush()?;
        if io::stdin().is_terminal() {
            write!(io::stderr(), "[Enter] next, [c] to the end, [q] quit: ")?;
        }
        let mut answer = Vec::new();
        io::stdin().lock().read_until(b'\n', &mut answer)?;
        match answer.first().map(u8::to_ascii_lowercase) {
            Some(b'q') => self.has_quit = true,
            Some(b'c') | None => self.steps = false,
            Some(_) => {}
        }
        Ok(())
    }
}

fn why(code: Option<&str>, rule: Option<&String>, reason: Option<&str>) -> String {
    let rule = rule.map(|rule| format!("[{rule}]"));
    let cause: Vec<&str> =
        code.filter(|code| *code != "allowed").into_iter().chain(rule.as_deref()).collect();
    let reason = reason.unwrap_or_default();
    if cause.is_empty() { reason.into() } else { format!("{}: {reason}", cause.join(" ")) }
}

fn show_change(changed: &Changed, screen: &mut Screen) -> io::Result<()> {
    let Changed { was, now, code, rule, reason, stopped, stops, exact, .. } = changed;
    let (style, word) = match now {
        Some(Decided::Allow) => (GOOD, "allow"),
        Some(Decided::Ask) => (WARY, "ask"),
        Some(Decided::Deny) => (BAD, "deny"),
        None => (WARY, "unknown"),
    };
    let stop = match (stopped, stops) {
        (None, Some(status)) => format!(", and the run is {status}"),
        (Some(status), None) if now.is_some() => {
            format!(", and it does not leave the run {status}")
        }
        _ => String::new(),
    };
    let caveat = if *exact { "" } else { " (if the agent had gone on as it did)" };
    screen.parts(&[
        (PLAIN, &" ".repeat(13)),
        (style, &format!("{was} -> {word}{stop}")),
        (FAINT, &caveat),
    ])?;
    let rule = rule.as_ref().filter(|_| *now != Some(Decided::Allow));
    screen.paragraph(13, PLAIN, &why(code.as_deref(), rule, Some(reason)))
}
