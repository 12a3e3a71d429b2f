//! Finding out what happened, and proving it.

pub(crate) mod audit;
mod trace;

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a run did
    #[command(after_help = "Example: writgate trace --latest")]
    Trace(trace::Which),
    /// Decide a run again from its records, and say whether it comes out the same
    #[command(after_help = "Example: writgate replay --latest")]
    Replay(trace::Which),
    /// Verify or export the ledger
    #[command(subcommand, after_help = "Example: writgate audit verify")]
    Audit(audit::Action),
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match command {
        Command::Trace(args) => trace::run(settings, args, screen).await,
        Command::Replay(args) => trace::replay(settings, args, screen).await,
        Command::Audit(args) => audit::run(settings, args, screen).await,
    }
}
