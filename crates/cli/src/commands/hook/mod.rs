//! Hooks for coding agents.

mod checks;
mod install;
mod serve;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use writgate_adapters::hook::{self, Host};
use writgate_runtime::PolicyChoice;

pub(super) use self::checks::checks;
use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Guard a coding agent's own tools: Claude Code, Codex, Cursor or Gemini
    #[command(subcommand, after_help = "Example: writgate hook install claude-code")]
    Hook(Action),
}

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Add the hook to a host's settings, with --policy, --root and the ledger pinned
    #[command(after_help = "Example: writgate hook install claude-code --sandbox")]
    Install(install::Install),
    /// Take the hook out of a host's settings
    #[command(after_help = "Example: writgate hook uninstall claude-code")]
    Uninstall(install::Place),
    /// Answer one event of Claude Code's, from stdin. The default policy is workspace-assistant
    #[command(alias = "claude")]
    ClaudeCode(Flags),
    /// The same for the Codex CLI
    Codex(Flags),
    /// The same for Cursor
    Cursor(Flags),
    /// The same for the Gemini CLI
    #[command(alias = "gemini-cli")]
    Gemini(Flags),
}

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Have the host run each command under `writgate exec`
    #[arg(long)]
    sandbox: bool,
    /// Block if there is no decision after this long [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    deadline: Option<f64>,
    /// The state folder
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Ignore the WRITGATE_ variables. `hook install` writes this
    #[arg(long)]
    installed: bool,
}

/// What follows `hook HOST`.
#[derive(clap::Parser)]
struct Direct {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    flags: Flags,
}

/// Answers a host's event, if that is what was asked for. A host does that twice for each call, and
/// to describe every other command to the parser takes longer than the decision.
pub(crate) fn intercept() -> Option<ExitCode> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let (hook, rest) = words.split_first()?;
    let host: Host = rest.first().filter(|_| hook == "hook")?.to_str()?.parse().ok()?;
    if rest.iter().any(|word| word == "--help" || word == "-h") {
        return None;
    }
    let parse = || {
        let is_pinned = rest.iter().any(|word| word == "--installed");
        let command = Direct::command();
        let command = if is_pinned { command } else { crate::args::with_environment(command) };
        let Direct { settings, flags } =
            Direct::from_arg_matches(&command.try_get_matches_from(rest)?)?;
        Ok((settings, flags))
    };
    let first_line = |error: clap::Error| error.to_string().lines().next().unwrap_or("").into();
    Some(serve::serve(host, parse().map_err(first_line)).into())
}

pub(crate) async fn run(
    settings: &Settings,
    Command::Hook(action): Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (host, flags) = match action {
        Action::Install(args) => return install::install(settings, &args, screen),
        Action::Uninstall(place) => return install::uninstall(settings, &place, screen),
        Action::ClaudeCode(flags) => (Host::ClaudeCode, flags),
        Action::Codex(flags) => (Host::Codex, flags),
        Action::Cursor(flags) => (Host::Cursor, flags),
        Action::Gemini(flags) => (Host::Gemini, flags),
    };
    // It makes a runtime of its own, which this thread has already.
    let settings = settings.clone();
    let served = std::thread::spawn(move || serve::serve(host, Ok((settings, flags))));
    Ok(Outcome::Passed(served.join().unwrap_or(2)))
}

/// The flags that give another process these settings, wherever it starts.
fn pinned(settings: &Settings) -> Result<Vec<String>, Error> {
    let text = |path: &Path| {
        let is_url = path.to_string_lossy().contains("://");
        let path = if is_url { path.into() } else { std::path::absolute(path)? };
        let not_text = |_| Error::usage("a host's settings cannot hold a path that is not UTF-8");
        path.into_os_string().into_string().map_err(not_text)
    };
    let policy = match &settings.policy {
        Some(given) => Some(match PolicyChoice::parse(given)? {
            PolicyChoice::File(path) => text(&path)?,
            _ => given.to_string_lossy().into(),
        }),
        None => None,
    };
    let mut words = vec!["--home".into(), text(&state_folder(settings)?)?];
    words.extend(policy.into_iter().flat_map(|policy| ["--policy".into(), policy]));
    for (flag, path) in [
        ("--root", &settings.root),
        ("--db", &settings.db),
        ("--keys", &settings.keys),
        ("--checkpoint-sink", &settings.checkpoint_sink),
    ] {
        let Some(value) = path.as_deref().map(text).transpose()? else { continue };
        if has_password(&value) {
            return Err(Error::usage(format!(
                "{flag} holds a password, which the agent would see; leave it out, and set PGPASSWORD"
            )));
        }
        words.extend([flag.into(), value]);
    }
    words.extend(settings.observe.then(|| "--observe".into()));
    Ok(words)
}

fn has_password(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| {
        rest.contains("password=")
            || rest.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
    })
}

fn state_folder(settings: &Settings) -> Result<PathBuf, Error> {
    Ok(settings.home()?.checkpoint_folder().parent().map(PathBuf::from).unwrap_or_default())
}

fn program() -> Result<String, Error> {
    let not_text = |_| Error::usage("the path of this program is not UTF-8; move it");
    std::env::current_exe()?.into_os_string().into_string().map_err(not_text)
}

/// The host waits for 60.
fn seconds(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('s').parse().ok();
    number.filter(|number| (0.001..=50.0).contains(number)).ok_or("give 0.001 to 50 seconds")
}

impl From<hook::Error> for Error {
    fn from(error: hook::Error) -> Self {
        match error {
            hook::Error::Kernel(error) => error.into(),
            other => Self::usage(other.to_string()),
        }
    }
}
