use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{author, exec, fleet, hook, investigate, mcp, operate, serve, skill};
use crate::settings::{Settings, variable};

/// As the first argument, it has the rest checked and nothing run. The manual's tests use it for
/// commands that cannot be run where they are. It is no part of the interface.
const ONLY_PARSE: &str = "--only-parse";

const JOBS: &[(&str, &str)] = &[
    ("Start", "demo init doctor completions"),
    ("Enforce", "mcp hook sidecar exec skill"),
    ("Write and test a policy", "policy policy-test attack simulate benchmark"),
    ("Operate", "approvals runs halt epoch revoke alerts keys control-plane migrate"),
    (
        "Investigate",
        "trace replay replay-trace audit receipt verify-receipt verify-bundle compliance-report",
    ),
];

/// A reference monitor for AI agents: it decides each tool call, records it before it runs, and
/// filters what comes back.
#[derive(Parser)]
#[command(
    name = "writgate",
    version,
    after_help = "The ledger and keys are kept in WRITGATE_HOME. Exit status: 0 fine; 1 a finding, such as an \
        invalid policy or a broken chain; 2 a usage or environment error.\n\n\
        Examples:\n  \
        writgate demo\n  \
        writgate hook install claude-code\n  \
        writgate help sidecar"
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
    #[command(after_help = "Example:\n  writgate demo")]
    Demo,
    /// Say what this machine can enforce, and whether Writgate is set up soundly
    #[command(after_help = "Example:\n  writgate doctor")]
    Doctor,
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Examples:\n  \
        writgate completions bash >> ~/.bash_completion\n  \
        writgate completions zsh > ~/.zfunc/_writgate\n  \
        writgate completions fish > ~/.config/fish/completions/writgate.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    #[command(flatten)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Hook(hook::Command),
    #[command(flatten)]
    Serve(serve::Command),
    /// Run a program, a whole agent included, in the policy's sandbox
    #[command(after_help = "Example:\n  writgate exec -- cargo test")]
    Exec(exec::Args),
    /// Install skills without running any of their code
    #[command(subcommand, after_help = "Example:\n  writgate skill install ./pdf-tools.tar.gz")]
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
        let mut words: Vec<_> = std::env::args_os().collect();
        let only_parse = words.get(1).is_some_and(|first| first == ONLY_PARSE);
        if only_parse {
            words.remove(1);
        }
        let command = || with_environment(Self::command());
        let matches = command()
            .try_get_matches_from(&words)
            // Only help needs the layout, so a well-formed command does not pay for it.
            .unwrap_or_else(|_| by_job(command()).get_matches_from(&words));
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if only_parse {
            std::process::exit(0);
        }
        cli
    }
}

/// Has help list the commands under their [`JOBS`].
fn by_job(command: clap::Command) -> clap::Command {
    let (header, mut template) = (*command.get_styles().get_header(), String::new());
    for (job, names) in JOBS {
        let members = names.split(' ').filter_map(|name| command.find_subcommand(name)).cloned();
        let mut list = clap::Command::new(*job)
            .subcommands(members.enumerate().map(|(at, one)| one.display_order(at)))
            .disable_help_subcommand(true)
            .help_template("{subcommands}");
        template += &format!("{header}{job}:{header:#}\n{}\n", list.render_help().ansi());
    }
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{template}\
         {header}Common options:{header:#}\n{{options}}{{after-help}}"
    ))
}

/// Lets each `--some-flag` also be given as `WRITGATE_SOME_FLAG`.
pub(crate) fn with_environment(command: clap::Command) -> clap::Command {
    const OFF: [&str; 7] = ["", "0", "false", "f", "no", "n", "off"];
    command.mut_subcommands(with_environment).mut_args(|arg| {
        let Some(flag) = arg.get_long() else { return arg };
        let (name, is_switch) = (variable(flag), matches!(arg.get_action(), ArgAction::SetTrue));
        // A switch that is off would still count as given, and conflict with other flags.
        let is_off = |value: String| OFF.iter().any(|off| value.eq_ignore_ascii_case(off));
        if is_switch && std::env::var(&name).is_ok_and(is_off) {
            return arg;
        }
        // Help would otherwise print a token that is in the environment.
        let arg = arg.env(name).hide_env_values(true);
        if is_switch { arg.value_parser(BoolishValueParser::new()) } else { arg }
    })
}
