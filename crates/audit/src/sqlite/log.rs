//! Where checkpoint logs are kept, and how their ends are read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::{real_path, real_place};
use crate::Checkpoint;
use crate::lines::line_before;

/// How every line of a log begins.
pub(super) const OPENING: &[u8] = br#"{"version":"#;
pub(super) const EXTENSION: &str = "jsonl";

/// The log of the ledger `id`.
pub(super) fn path(dir: &Path, id: &str) -> PathBuf {
    dir.join(id).with_extension(EXTENSION)
}

/// How a log in `dir` names the place of `ledger`: relative if the two sit side by side, so that
/// they can be moved or copied together. A link put in the ledger's place does not change it.
pub(super) fn place(dir: &Path, ledger: &Path) -> String {
    let ledger = real_place(ledger);
    let relative = real_path(dir).parent().and_then(|home| ledger.strip_prefix(home).ok());
    relative.unwrap_or(&ledger).to_string_lossy().into()
}

/// Walks back from the offset `end` to the first line that `pick` takes, and returns what it made
/// of that line and the offset at which the line ends.
pub(super) fn find_back<T>(
    file: &File,
    mut end: u64,
    mut pick: impl FnMut(&[u8]) -> Option<T>,
) -> io::Result<Option<(T, u64)>> {
    while end > 0 {
        let (start, line) = line_before(file, end)?;
        if let Some(picked) = pick(&line) {
            return Ok(Some((picked, end)));
        }
        end = start;
    }
    Ok(None)
}

/// `line` as a checkpoint of the ledger `id`.
pub(super) fn parse_for(id: &str, line: &[u8]) -> Option<Checkpoint> {
    Checkpoint::parse(line).filter(|checkpoint| checkpoint.ledger() == id)
}
