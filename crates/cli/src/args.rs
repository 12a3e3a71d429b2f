use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{author, exec, fleet, hook, investigate, mcp, operate, serve, skill};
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
    /// Say what this machine can enforce, and whether Writgate is set up soundly
    Doctor,
    #[command(flatten)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Hook(hook::Command),
    #[command(flatten)]
    Serve(serve::Command),
    /// Run a program, a whole agent included, in the policy's sandbox
    #[command(after_help = "Example: writgate exec -- cargo test")]
    Exec(exec::Args),
    /// Install skills without running any of their code
    #[command(subcommand, after_help = "Example: writgate skill install ./pdf-tools.tar.gz")]
    Skill(skill::Action),
    #[command(flatten)]
    Author(author::Command),
    #[command(flatten)]
    Operate(operate::Command),
    #[command(flatten)]
    Fleet(fleet::Command),
    #[command(flatten)]
    Investigate(investigate::Command),
}

impl Cli {
    /// Parses the process's arguments, and exits with help or a usage error if they call for it.
    pub(crate) fn read() -> Self {
        let matches = with_environment(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// Lets each `--some-flag` also be given as `WRITGATE_SOME_FLAG`.
pub(crate) fn with_environment(command: clap::Command) -> clap::Command {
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
