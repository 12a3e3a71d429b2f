//! Where checkpoint logs are kept, and how their ends are read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::Checkpoint;
use crate::lines::line_before;

/// How every line of a log begins.
pub(crate) const OPENING: &[u8] = br#"{"version":"#;
pub(crate) const EXTENSION: &str = "jsonl";

/// The log of the ledger `id`.
pub(crate) fn path(dir: &Path, id: &str) -> PathBuf {
    dir.join(format!("{id}.{EXTENSION}"))
}

/// How a log in `dir` names the place of `ledger`: relative if the two sit side by side, so that
/// they can be moved or copied together. A link put in the ledger's place does not change it.
pub(crate) fn place(dir: &Path, ledger: &Path) -> String {
    let ledger = real_place(ledger);
    let relative = real_path(dir).parent().and_then(|home| ledger.strip_prefix(home).ok());
    relative.unwrap_or(&ledger).to_string_lossy().into()
}

/// Walks back from the offset `end` to the first line that `pick` takes, and returns what it made
/// of that line and the offset at which the line ends.
pub(crate) fn find_back<T>(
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
pub(crate) fn parse_for(id: &str, line: &[u8]) -> Option<Checkpoint> {
    Checkpoint::parse(line).filter(|checkpoint| checkpoint.ledger() == id)
}

/// `path` with links resolved, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| real_place(path))
}

/// `path` with the links that lead to its folder resolved, and its own name kept.
fn real_place(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path,
    }
}
