//! Hooks for coding agents.

use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

pub(crate) async fn run(_: &Settings, command: Command, _: &mut Screen) -> Result<Outcome, Error> {
    match command {}
}

/// Answers a host's event without reading the whole command line, if that is what was asked for.
pub(crate) fn intercept() -> Option<std::process::ExitCode> {
    None
}
