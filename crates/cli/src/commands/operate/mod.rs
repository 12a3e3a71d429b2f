//! What an operator does to runs and keys.

mod keys;
mod runs;

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List runs, and quarantine, halt or end one
    #[command(subcommand, after_help = "Example: writgate runs halt run_0123456789abcdef")]
    Runs(runs::Action),
    /// Show the public key, or rotate the signing keys
    #[command(subcommand, after_help = "Example: writgate keys public")]
    Keys(keys::Action),
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match command {
        Command::Runs(args) => runs::run(settings, args, screen).await,
        Command::Keys(args) => keys::run(settings, args, screen),
    }
}
