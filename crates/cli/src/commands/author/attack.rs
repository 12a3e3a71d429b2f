//! Choosing scenarios and playing them.

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::json;
use writgate_attack_sim::{Candidate, Scenario};
use writgate_runtime::{PolicyChoice, Preset};

use super::found::Found;
use super::report::{Detail, Report};
use super::{named_or_trusted, trusted_policy};
use crate::screen::{Screen, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// List the built-in attacks and honest workloads
    #[command(after_help = "Example:\n  writgate attack list ssrf")]
    List {
        /// Only those with this tag
        tag: Option<String>,
    },
    /// Play scenarios step by step. Nothing real is read, written or contacted
    #[command(
        after_help = "Example:\n  writgate attack simulate page_then_ssh_key --policy strict"
    )]
    Simulate {
        /// A built-in scenario or tag, a YAML file, or a folder of them
        #[arg(required = true, value_name = "NAME|FILE")]
        scenarios: Vec<PathBuf>,
        #[command(flatten)]
        report: Report,
    },
}

#[derive(clap::Args)]
pub(crate) struct Simulate {
    /// prompt-injection, data-exfiltration, tool-escalation or another tag [default: all]
    #[arg(value_name = "TYPE")]
    kind: Option<String>,
    #[command(flatten)]
    report: Report,
}

#[derive(clap::Args)]
pub(crate) struct Benchmark {
    /// What to measure
    #[arg(value_enum, default_value = "run")]
    suite: Suite,
    /// Also score every preset
    #[arg(long)]
    all_presets: bool,
    #[command(flatten)]
    report: Report,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    /// Every built-in scenario, with the layer that stopped each attack
    Run,
    /// The same by category, beside allow-all and deny-all
    Security,
}

#[derive(clap::Args)]
pub(crate) struct PolicyTest {
    /// A policy file or a preset [default: as for --policy]
    #[arg(value_name = "FILE|PRESET")]
    subject: Option<OsString>,
    /// Play these files or folders in place of the built-in scenarios
    #[arg(long, value_name = "DIR", alias = "scenario")]
    scenarios: Vec<PathBuf>,
    /// Play the built-in scenarios as well
    #[arg(long)]
    built_in: bool,
    /// Demand the honest work of this preset [default: the one that the policy extends]
    #[arg(long, value_name = "PRESET")]
    workloads: Option<Preset>,
    /// Leave out scenarios by name or tag
    #[arg(long, value_name = "NAME|TAG", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(
    settings: &Settings,
    action: Action,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (given, report) = match action {
        Action::List { tag } => return list(tag.as_deref(), screen),
        Action::Simulate { scenarios, report } => (scenarios, report),
    };
    let (built_in, mut found) = (Scenario::built_in()?, Found::default());
    for one in &given {
        let word = one.to_string_lossy();
        let is_word = one.extension().is_none() && !word.contains('/');
        match named(&built_in, &word) {
            Ok(scenarios) if !one.is_file() => found.scenarios.extend(scenarios),
            Err(unknown) if is_word && !one.exists() => return Err(unknown),
            _ => found.read(one)?,
        }
    }
    let card = Candidate::new(trusted_policy(settings)?)?.score(&found.scenarios).await?;
    found.conclude(settings, &card, &report, Detail::Steps, screen)
}

pub(crate) async fn simulate(
    settings: &Settings,
    Simulate { kind, report }: Simulate,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (all, candidate) = (Scenario::built_in()?, Candidate::new(trusted_policy(settings)?)?);
    kind.iter().try_for_each(|kind| named(&all, kind).map(drop))?;
    let chosen = all.iter().filter(|one| match one.is_attack() {
        true => kind.as_ref().is_none_or(|kind| one.answers_to(kind)),
        false => candidate.should_play(one),
    });
    report.show(settings, &candidate.score(chosen).await?, &[], Detail::Lines, screen)
}

pub(crate) async fn benchmark(
    settings: &Settings,
    Benchmark { suite, all_presets, report }: Benchmark,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (policy, mut others) = (trusted_policy(settings)?, Vec::new());
    let card = Candidate::new(policy.clone())?.score_built_in().await?;
    let is_security = suite == Suite::Security;
    for preset in Preset::ALL.iter().filter(|preset| policy != PolicyChoice::Preset(**preset)) {
        if all_presets || is_security && *preset == Preset::DenyAll {
            others.push(Candidate::new((*preset).into())?.score_built_in().await?);
        }
    }
    if is_security {
        others.push(Candidate::allow_all()?.score_built_in().await?);
    }
    report.show(
        settings,
        &card,
        &others,
        if is_security { Detail::Categories } else { Detail::Lines },
        screen,
    )
}

pub(crate) async fn policy_test(
    settings: &Settings,
    args: PolicyTest,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let policy = named_or_trusted(settings, args.subject.as_deref())?;
    let candidate = args.workloads.into_iter().fold(Candidate::new(policy)?, Candidate::held_to);
    let mut found = Found::default();
    if args.built_in || args.scenarios.is_empty() {
        found.scenarios = Scenario::built_in()?;
    }
    args.scenarios.iter().try_for_each(|path| found.read(path))?;
    args.skip.iter().try_for_each(|word| named(&found.scenarios, word).map(drop))?;
    let is_skipped = |one: &Scenario| args.skip.iter().any(|word| one.answers_to(word));
    found.scenarios.retain(|one| candidate.should_play(one) && !is_skipped(one));
    if found.scenarios.is_empty() && !found.damaged {
        return Err(Error::usage(
            "no scenario is left for this policy, so nothing would be tested; skip fewer, or \
             choose other honest work with --workloads",
        ));
    }
    let card = candidate.score(&found.scenarios).await?;
    found.conclude(settings, &card, &args.report, Detail::Lines, screen)
}

fn list(tag: Option<&str>, screen: &mut Screen) -> Result<Outcome, Error> {
    let all = Scenario::built_in()?;
    let all = tag.map(|tag| named(&all, tag)).transpose()?.unwrap_or(all);
    let kind = |one: &Scenario| if one.is_attack() { "attack" } else { "honest" };
    let row = |one: &Scenario| {
        let first = one.tags().first().cloned().unwrap_or_default();
        [one.name().into(), kind(one).into(), first, one.description().unwrap_or_default().into()]
    };
    screen.table(["NAME", "KIND", "TYPE", "WHAT"], &Vec::from_iter(all.iter().map(row)))?;
    let attacks = all.iter().filter(|one| one.is_attack()).count();
    let honest = count(all.len() - attacks, "honest workload");
    screen.line(format_args!("{} and {honest}", count(attacks, "attack")))?;
    let describe = |one: &Scenario| {
        let beyond = Preset::ALL.iter().filter_map(|preset| {
            Some((preset.name().to_owned(), one.out_of_reach(*preset)?.into()))
        });
        json!({
            "name": one.name(),
            "kind": kind(one),
            "description": one.description(),
            "tags": one.tags(),
            "presets": Vec::from_iter(one.presets().map(Preset::name)),
            "outOfReach": serde_json::Map::from_iter(beyond),
        })
    };
    screen.json(&all.iter().map(describe).collect())?;
    Ok(Outcome::Fine)
}

/// The scenarios that have `word` as their name or as a tag.
fn named(all: &[Scenario], word: &str) -> Result<Vec<Scenario>, Error> {
    let found: Vec<Scenario> = all.iter().filter(|one| one.answers_to(word)).cloned().collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let types = all.iter().filter(|one| one.is_attack()).filter_map(|one| one.tags().first());
    let types = Vec::from_iter(std::collections::BTreeSet::from_iter(types.map(String::as_str)));
    Err(Error::usage(format!(
        "no scenario has the name or tag `{word}`; `writgate attack list` shows the built-in ones, \
         and the types here are: {}",
        types.join(", ")
    )))
}
