use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome};

pub(crate) async fn run(_: &Settings, _: &mut Screen) -> Result<Outcome, Error> {
    Ok(Outcome::Finding)
}
