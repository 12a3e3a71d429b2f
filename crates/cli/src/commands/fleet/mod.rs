//! Many sidecars: their control plane and their shared ledger.

mod control;
mod follow;
mod migrate;

pub(crate) use follow::{Follow, News, follow};

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Give many sidecars one signed policy, and one switch that halts them all
    #[command(after_help = "Example:\n  writgate control-plane --policy fleet.yaml")]
    ControlPlane(control::Args),
    /// Move a SQLite ledger into PostgreSQL, and verify it there
    #[command(after_help = "Example:\n  writgate migrate --to postgres://writgate@db/writgate")]
    Migrate(migrate::Args),
}

pub(crate) async fn run(
    settings: &Settings,
    command: Command,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    match command {
        Command::ControlPlane(args) => control::run(settings, args, screen).await,
        Command::Migrate(args) => migrate::run(settings, args, screen).await,
    }
}
