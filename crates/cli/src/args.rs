use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{approvals, attack, audit, exec, keys, policy, runs, sidecar, skill, trace};
use crate::settings::Settings;

/// A reference monitor for AI agents: it decides each tool call, records it before it runs, and
/// filters what comes back.
#[derive(Parser)]
#[command(
    name = "writgate",
    version,
    after_help = "Start with `writgate demo`.\n\n\
        The ledger and keys are kept in WRITGATE_HOME. Exit status: 0 fine; 1 a finding, such as an \
        invalid policy or a broken chain; 2 a usage or environment error."
)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) settings: Settings,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch a hijacked agent being contained, offline, in a temporary folder
    Demo,
    /// Serve the kernel over HTTP
    #[command(after_help = "Example: writgate sidecar --policy safe --root ~/project")]
    Sidecar(sidecar::Args),
    /// Run a program, a whole agent included, in the policy's sandbox
    #[command(after_help = "Example: writgate exec -- cargo test")]
    Exec(exec::Args),
    /// Say what this machine can enforce, and whether Writgate is set up soundly
    Doctor,
    /// Install skills without running any of their code
    #[command(subcommand, after_help = "Example: writgate skill install ./pdf-tools.tar.gz")]
    Skill(skill::Action),
    /// Check, list, show and trust policies
    #[command(subcommand, after_help = "Example: writgate policy validate writgate.yaml")]
    Policy(policy::Action),
    /// See and answer the calls that wait for a person
    #[command(
        subcommand,
        after_help = "Example: writgate approvals approve ask_0123456789abcdef_7"
    )]
    Approvals(approvals::Action),
    /// List runs, and quarantine, halt or end one
    #[command(subcommand, after_help = "Example: writgate runs halt run_0123456789abcdef")]
    Runs(runs::Action),
    /// Show the public key, or rotate the signing keys
    #[command(subcommand, after_help = "Example: writgate keys public")]
    Keys(keys::Action),
    /// Show what a run did
    #[command(after_help = "Example: writgate trace --latest")]
    Trace(trace::Which),
    /// Decide a run again from its records, and say whether it comes out the same
    #[command(after_help = "Example: writgate replay --latest")]
    Replay(trace::Which),
    /// Verify or export the ledger
    #[command(subcommand, after_help = "Example: writgate audit verify")]
    Audit(audit::Action),
    /// Play attack scenarios against a policy
    #[command(
        subcommand,
        after_help = "Example: writgate attack simulate theft.yaml --policy strict"
    )]
    Attack(attack::Action),
}

impl Cli {
    /// Parses the process's arguments, and exits with help or a usage error if they call for it.
    pub(crate) fn read() -> Self {
        let matches = with_environment(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// Lets each `--some-flag` also be given as `WRITGATE_SOME_FLAG`.
fn with_environment(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_environment).mut_args(|arg| {
        let Some(flag) = arg.get_long() else { return arg };
        let name = format!("WRITGATE_{}", flag.to_uppercase().replace('-', "_"));
        // Help would otherwise print a token that is in the environment.
        let arg = arg.env(name).hide_env_values(true);
        match arg.get_action() {
            ArgAction::SetTrue => arg.value_parser(BoolishValueParser::new()),
            _ => arg,
        }
    })
}
