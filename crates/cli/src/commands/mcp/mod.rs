//! The MCP proxy.

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

pub(crate) async fn run(_: &Settings, command: Command, _: &mut Screen) -> Result<Outcome, Error> {
    match command {}
}
