//! The files that a slip of the hand in `--out` must not replace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use writgate_audit::SqliteLedger;

use crate::Error;
use crate::settings::Settings;

/// Refuses `path` if it is a policy, a database or one of the kernel's own files.
pub(crate) fn policies_and_state(settings: &Settings, path: &Path) -> Result<(), Error> {
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    if real.extension().is_some_and(|end| end == "yaml" || end == "yml") {
        return Err(refusal(path, "YAML, as a policy is"));
    }
    if settings.policy.as_ref().is_some_and(|policy| lies_in(&real, Path::new(policy))) {
        return Err(refusal(path, "the policy"));
    }
    state(settings, path)
}

/// The same, for a command that is meant to write a policy.
pub(crate) fn state(settings: &Settings, path: &Path) -> Result<(), Error> {
    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else { return Ok(()) };
    let mut start = Vec::new();
    drop(File::open(&real).and_then(|file| file.take(15).read_to_end(&mut start)));
    if start == b"SQLite format 3" {
        return Err(refusal(path, "a database"));
    }
    if own_files(settings).iter().any(|own| lies_in(&real, own)) {
        return Err(refusal(path, "one of the kernel's own files"));
    }
    Ok(())
}

fn own_files(settings: &Settings) -> Vec<PathBuf> {
    let mut own = Vec::from_iter(settings.keys.iter().map(|folder| folder.join("keys.json")));
    own.extend(settings.checkpoint_sink.clone());
    if let Ok(home) = settings.home() {
        let within = |name| home.folder().join(name);
        own.extend(["checkpoints", "credentials", "keys", "trusted"].map(within));
        own.extend(SqliteLedger::files(home.ledger_path()));
    }
    own
}

fn lies_in(real: &Path, other: &Path) -> bool {
    other.canonicalize().is_ok_and(|other| real.starts_with(other))
}

fn refusal(path: &Path, what: &str) -> Error {
    Error::usage(format!("{} is {what}; write to another file", path.display()))
}
