use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Action {}

pub(crate) async fn run(_: &Settings, _: Action, _: &mut Screen) -> Result<Outcome, Error> {
    Ok(Outcome::Finding)
}
