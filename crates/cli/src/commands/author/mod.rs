//! Writing a policy, and attacking it.

mod analyze;
mod attack;
mod explain;
mod found;
mod init;
mod learn;
mod policy;
mod report;

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;

use writgate_runtime::PolicyChoice;

use crate::screen::Screen;
use crate::settings::{LOCAL_POLICY, Settings};
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a commented policy, from a description of the agent's task
    #[command(after_help = "Example:\n  writgate init --task \"fix bugs in this repository\"")]
    Init(init::Args),
    /// Check, explain, analyse, learn and trust policies
    #[command(subcommand, after_help = "Example:\n  writgate policy validate writgate.yaml")]
    Policy(policy::Action),
    /// Score a policy on attacks and honest work, and exit 1 if a scenario fails
    #[command(after_help = "Example:\n  writgate policy-test writgate.yaml --junit results.xml")]
    PolicyTest(attack::PolicyTest),
    /// List the built-in scenarios, or play some step by step
    #[command(
        subcommand,
        after_help = "Example:\n  writgate attack simulate page_then_ssh_key --policy strict"
    )]
    Attack(attack::Action),
    /// Play the built-in attacks of one type, beside the policy's honest work
    #[command(after_help = "Example:\n  writgate simulate data-exfiltration --policy research")]
    Simulate(attack::Simulate),
    /// Score the policy on every built-in scenario
    #[command(after_help = "Example:\n  writgate benchmark security --results-dir results")]
    Benchmark(attack::Benchmark),
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match command {
        Command::Policy(args) => policy::run(settings, args, screen).await,
        Command::Init(args) => init::run(settings, args, screen),
        Command::PolicyTest(args) => attack::policy_test(settings, args, screen).await,
        Command::Attack(args) => attack::run(settings, args, screen).await,
        Command::Simulate(args) => attack::simulate(settings, args, screen).await,
        Command::Benchmark(args) => attack::benchmark(settings, args, screen).await,
    }
}

/// The policy to use. One that was found in the working directory must be trusted.
pub(super) fn trusted_policy(settings: &Settings) -> Result<PolicyChoice, Error> {
    let policy = settings.policy()?;
    if settings.policy_was_found()
        && !settings.home()?.trusts(&policy.load(&settings.rooted().places()?)?)
    {
        return Err(writgate_runtime::Error::Untrusted { path: LOCAL_POLICY.into() }.into());
    }
    Ok(policy)
}

fn named_or_trusted(settings: &Settings, named: Option<&OsStr>) -> Result<PolicyChoice, Error> {
    named.map_or_else(|| trusted_policy(settings), |named| Ok(PolicyChoice::parse(named)?))
}

fn refuse_to_replace(file: &Path, force: bool) -> Result<(), Error> {
    if force || file.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(Error::usage(format!("{} is there already; add --force to replace it", file.display())))
}

/// Writes beside `file` and renames, so that a link in a cloned repository is not followed.
fn write_yaml(settings: &Settings, file: &Path, text: &str, force: bool) -> Result<(), Error> {
    crate::spare::state(settings, file)?;
    refuse_to_replace(file, force)?;
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let made = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path));
    let write = |mut draft: tempfile::NamedTempFile| {
        io::Write::write_all(&mut draft, text.as_bytes())?;
        draft.persist(file).map(drop).map_err(|failure| failure.error)
    };
    // The system's own message would name the draft.
    let made = made.map_err(|why| match why.kind() {
        ErrorKind::NotFound => io::Error::new(why.kind(), "there is no such folder"),
        other => other.into(),
    });
    made.and_then(write).map_err(Error::file("write", file))
}
