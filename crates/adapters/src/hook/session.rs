//! Keeps a session in the folder where it began.
//!
//! A host's working directory follows the agent's `cd`. If the root did too, the agent could choose
//! its own workspace and policy, and leave its run behind.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use writgate_runtime::Home;
use writgate_runtime::core::Digest;

use super::{Event, state};
use crate::Error;
use crate::store::Stored;

#[derive(Serialize, Deserialize)]
struct Session {
    version: u64,
    folder: PathBuf,
}

impl Stored for Session {
    const VERSION: u64 = 1;
    const FIX: &str = "remove it, or start a new session";
}

/// The folder of the first event of `event`'s session, which `home` remembers.
pub fn first_folder(home: &Home, event: &Event) -> Result<PathBuf, Error> {
    let name =
        Digest::of("session", &[event.host.to_string().as_bytes(), event.session.as_bytes()]);
    let path = home.folder().join("sessions").join(name.to_string());
    match state::read::<Session>(&path)? {
        Some(known) if known.folder.symlink_metadata().is_ok() => return Ok(known.folder),
        // The project has been moved, and the session resumed there.
        Some(_) => drop(std::fs::remove_file(&path)),
        None => {}
    }
    let folder = event.folder().unwrap_or(Path::new("."));
    let folder = dunce::canonicalize(folder).map_err(Error::file("work in", folder))?;
    let own = Session { version: Session::VERSION, folder };
    state::create(&path, &own)?;
    // Another event of the session may have got there first, and then its folder is the one.
    Ok(state::read(&path)?.unwrap_or(own).folder)
}
