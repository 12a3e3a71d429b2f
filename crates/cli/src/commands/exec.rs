use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(_: &Settings, _: Args) -> Result<Outcome, Error> {
    Ok(Outcome::Passed(2))
}
