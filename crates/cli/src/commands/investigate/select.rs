//! Which runs, and which of their records.

use writgate_forensics::{Filter, all_runs, instant, now};
use writgate_runtime::core::{
    ApprovalId, CallId, Decided, Error as GateError, Ledger, RunId, RunState, Timestamp,
};

use crate::Error;

#[derive(clap::Args, Default)]
pub(super) struct Which {
    /// The run, the start of its id, one of its calls, or `kernel` for the kernel's own records
    /// [default: the latest]
    pub(super) run: Option<String>,
    /// Take the run that was opened last
    #[arg(long, conflicts_with_all = ["run", "all"])]
    pub(super) latest: bool,
    /// Take every run, oldest first
    #[arg(long, conflicts_with = "run")]
    pub(super) all: bool,
    /// Only this principal's runs
    #[arg(long, value_name = "ID", conflicts_with = "run")]
    principal: Option<String>,
}

impl Which {
    pub(super) async fn runs(&self, ledger: &dyn Ledger) -> Result<Vec<RunId>, Error> {
        if self.all {
            let mut runs = Vec::new();
            for run in all_runs(ledger).await? {
                runs.extend(self.admits(ledger, run).await.then_some(run));
            }
            // A misspelt principal must not pass for a replay that found nothing wrong.
            let is_unknown = runs.is_empty() && self.principal.is_some();
            return if is_unknown { Err(self.none()) } else { Ok(runs) };
        }
        Ok(vec![match &self.run {
            Some(name) => named(ledger, name).await?,
            None => self.last(ledger).await?,
        }])
    }

    pub(super) async fn admits(&self, ledger: &dyn Ledger, run: RunId) -> bool {
        let Some(wanted) = &self.principal else { return true };
        // A damaged run is shown, as it may be that principal's.
        let state = RunState::read(ledger, run).await.ok();
        state.is_none_or(|state| state.principal().id().as_str() == wanted)
    }

    async fn last(&self, ledger: &dyn Ledger) -> Result<RunId, Error> {
        let (mut after, mut best) = (None, None);
        while let page @ [.., last] = ledger.runs(after, 256).await?.as_slice() {
            for run in page.iter().filter(|run| **run != RunId::KERNEL) {
                if !self.admits(ledger, *run).await {
                    continue;
                }
                // Runs that have lost their first record are listed last, in no useful order.
                let first = ledger.records(*run, 0, 1).await.unwrap_or_default();
                if first.first().is_none_or(|first| first.seq == 0) {
                    return Ok(*run);
                }
                let opened = RunState::read(ledger, *run).await.ok().map(|state| state.opened());
                best = best.max(Some((opened, *run)));
            }
            after = Some(*last);
        }
        best.map(|(_, run)| run).ok_or_else(|| self.none())
    }

    fn none(&self) -> Error {
        Error::usage(match &self.principal {
            Some(name) => format!("this ledger holds no run of {name}; see `writgate runs list`"),
            None => "this ledger holds no run yet; make a call first, or check --db".into(),
        })
    }
}

/// The run that `name` stands for, which must exist.
pub(super) async fn named(ledger: &dyn Ledger, name: &str) -> Result<RunId, Error> {
    let name = name.trim().to_lowercase();
    let by_call = || name.parse::<CallId>().map(CallId::run);
    let by_question = || name.parse::<ApprovalId>().map(ApprovalId::run);
    match name.parse::<RunId>().or_else(|_| by_call()).or_else(|_| by_question()) {
        // A part that cannot be read is reported in its place.
        Ok(run) if ledger.records(run, 0, 1).await.is_ok_and(|first| first.is_empty()) => {
            Err(GateError::UnknownRun(run).into())
        }
        Ok(run) => Ok(run),
        Err(_) if name == "latest" => Which::default().last(ledger).await,
        Err(_) => {
            let start = format!("run_{}", name.trim_start_matches("run_"));
            let mut runs = all_runs(ledger).await?;
            runs.retain(|run| run.to_string().starts_with(&start));
            match runs.as_slice() {
                [run] => Ok(*run),
                [] => Err(Error::usage(format!(
                    "no run begins with {start}; see `writgate runs list`"
                ))),
                _ => Err(Error::usage(format!(
                    "several runs begin with {start}; give more of the id"
                ))),
            }
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filters {
    /// Only these verdicts: allow, ask, deny
    #[arg(long, alias = "decision", value_delimiter = ',', value_parser = verdict)]
    verdict: Vec<Decided>,
    /// Only what was denied or put to a person
    #[arg(long, alias = "blocked")]
    denied: bool,
    /// Only these capabilities or classes, such as file.read, http or 'mcp.github.*'
    #[arg(long, aliases = ["tool", "tool-class"], value_delimiter = ',', value_name = "NAME")]
    capability: Vec<String>,
    /// Only what these rules, sequences or codes decided
    #[arg(long, alias = "code", value_delimiter = ',', value_name = "ID")]
    rule: Vec<String>,
    /// Only these kinds of record, such as call, answer or alert
    #[arg(long, value_delimiter = ',')]
    kind: Vec<String>,
    /// Only records that say this
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only from this time on: 2026-03-01, 2026-03-01T14:30:00Z, or an age such as 2h
    #[arg(long, value_name = "WHEN", value_parser = when)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "WHEN", value_parser = when)]
    until: Option<Timestamp>,
}

impl From<Filters> for Filter {
    fn from(given: Filters) -> Self {
        let mut filter = Self::default();
        filter.verdicts = given.verdict;
        filter.verdicts.extend([Decided::Ask, Decided::Deny].into_iter().filter(|_| given.denied));
        (filter.capabilities, filter.rules, filter.kinds) =
            (given.capability, given.rule, given.kind);
        (filter.text, filter.since, filter.until) = (given.grep, given.since, given.until);
        filter
    }
}

fn verdict(word: &str) -> Result<Decided, &'static str> {
    match word.to_lowercase().as_str() {
        "allow" | "allowed" => Ok(Decided::Allow),
        "ask" | "held" | "require-approval" => Ok(Decided::Ask),
        "deny" | "denied" => Ok(Decided::Deny),
        _ => Err("a verdict is one of: allow, ask, deny"),
    }
}

pub(super) fn when(text: &str) -> Result<Timestamp, writgate_forensics::Error> {
    instant(text, now())
}
