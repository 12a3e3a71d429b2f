//! Writing a policy, and attacking it.

mod attack;
mod policy;

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check, list, show and trust policies
    #[command(subcommand, after_help = "Example: writgate policy validate writgate.yaml")]
    Policy(policy::Action),
    /// Play attack scenarios against a policy
    #[command(
        subcommand,
        after_help = "Example: writgate attack simulate theft.yaml --policy strict"
    )]
    Attack(attack::Action),
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match command {
        Command::Policy(args) => policy::run(settings, args, screen),
        Command::Attack(args) => attack::run(settings, args, screen).await,
    }
}
