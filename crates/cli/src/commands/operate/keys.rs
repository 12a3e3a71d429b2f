use serde_json::json;

use crate::screen::{self, BOLD, Screen};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Subcommand, PartialEq)]
pub(crate) enum Action {
    /// Print the Ed25519 key that verifies new checkpoints; --json adds the retired ones
    #[command(after_help = "Example:\n  writgate keys public")]
    Public,
    /// Sign tokens and checkpoints with new keys. What the old ones signed still verifies
    #[command(after_help = "Example:\n  writgate keys rotate")]
    Rotate,
}

pub(crate) fn run(
    settings: &Settings,
    action: Action,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let home = settings.home()?;
    let keys = match action {
        Action::Rotate => home.rotate_keys()?,
        // New keys would not be those that signed it.
        Action::Public if home.ledger_path().is_file() => settings.ledger_keys()?,
        Action::Public => home.keys()?,
    };
    let mut public = keys.public().into_iter().map(|key| key.to_string());
    let current = public.next().unwrap_or_default();
    screen.line(&current)?;
    screen.json(&json!({"publicKey": current, "retired": public.collect::<Vec<_>>()}))?;
    if action == Action::Rotate {
        screen::note(
            BOLD,
            "rotated",
            &"a running sidecar signs with the new keys once it is restarted",
        );
    }
    Ok(Outcome::Fine)
}
