//! Each machine signs a log of its own, outside the database, and copies it into the database.
//!
//! The copies let any machine verify against every replica's checkpoints. Whoever can edit the
//! database can cut them, though not forge them, and the logs and the sink then show the cut.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use writgate_audit::AuditError;

use crate::database::Database;
use crate::{PostgresError, bigint, random};

/// `<id>.writer` holds this machine's name for its log of that ledger, and then the ledger's URL.
const NOTE: &str = "writer";
/// More than the longest line.
const PIECE: u64 = 4 << 20;

fn log_of(folder: &Path, writer: &str) -> PathBuf {
    folder.join(format!("{writer}.jsonl"))
}

/// The name of this machine's log of the ledger `id`. A log that is gone is not begun again under
/// its old name, which its copies still have.
pub(crate) fn writer(folder: &Path, id: &str, place: &str) -> Result<String, PostgresError> {
    let (note, fresh) = (folder.join(format!("{id}.{NOTE}")), format!("{id}-{:016x}", random()?));
    let find = || {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(folder)?;
        let (mut file, mut text) = (open(&note)?, String::new());
        file.lock()?;
        file.read_to_string(&mut text)?;
        let known = text.lines().next().filter(|name| log_of(folder, name).is_file());
        if let Some(known) = known {
            return Ok(known.to_owned());
        }
        open(&log_of(folder, &fresh))?;
        file.set_len(0)?;
        file.write_all(format!("{fresh}\n{place}\n").as_bytes())?;
        io::Result::Ok(fresh.clone())
    };
    Ok(find().map_err(|error| AuditError::io(&note, error))?)
}

/// The logs in `folder` that sign a ledger at `place` other than `id`.
pub(crate) fn displaced(folder: &Path, place: &str, id: Option<&str>) -> Vec<PathBuf> {
    let log = |note: PathBuf| {
        let text = (note.extension()? == NOTE).then(|| fs::read_to_string(&note))?.ok()?;
        let (writer, at) = text.trim_end().split_once('\n')?;
        let is_other = at == place && id.is_none_or(|id| !writer.starts_with(id));
        Some(log_of(folder, writer))
            .filter(|log| is_other && log.metadata().is_ok_and(|found| found.len() > 0))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|at| log(at.path())).collect()
}

/// Gives the database the whole lines of the log at `path` that it lacks.
pub(crate) async fn send(
    database: &Database,
    writer: &str,
    path: &Path,
) -> Result<(), PostgresError> {
    let end = "SELECT start + length(lines) FROM writgate_checkpoints
               WHERE writer = $1 ORDER BY start DESC LIMIT 1";
    let add = "INSERT INTO writgate_checkpoints VALUES ($1, $2, $3)
               ON CONFLICT DO NOTHING RETURNING true";
    loop {
        let rows = database.query(end, &[&writer]).await?;
        let start: i64 = rows.first().and_then(|row| row.try_get(0).ok()).unwrap_or(0);
        let log = path.to_owned();
        let read = tokio::task::spawn_blocking(move || whole_lines(&log, start.unsigned_abs()));
        let read = read.await.map_err(io::Error::other).and_then(|read| read);
        let (lines, is_all) = read.map_err(|error| AuditError::io(path, error))?;
        if lines.is_empty() {
            return Ok(());
        }
        // Another process of this machine may have sent some of them first.
        if !database.query(add, &[&writer, &start, &lines]).await?.is_empty() && is_all {
            return Ok(());
        }
    }
}

/// Appends each log's copy to the file that `place` gives for its number, and returns the files.
pub(crate) async fn fetch(
    database: &Database,
    place: impl Fn(usize) -> PathBuf,
) -> Result<Vec<PathBuf>, PostgresError> {
    let sql = "SELECT writer, start, lines FROM writgate_checkpoints
               WHERE (writer, start) > ($1, $2) ORDER BY writer, start LIMIT $3";
    let (mut last, mut logs, mut files) = ((String::new(), -1_i64), 0, Vec::new());
    loop {
        let rows = database.query(sql, &[&last.0, &last.1, &bigint(64)]).await?;
        if rows.is_empty() {
            files.dedup();
            return Ok(files);
        }
        for row in &rows {
            let read = || Ok((row.try_get::<_, String>(0)?, row.try_get(1)?, row.try_get(2)?));
            let (writer, start, lines): (_, _, &[u8]) =
                read().map_err(|error: tokio_postgres::Error| database.explain(error))?;
            let is_new = writer != last.0 || files.is_empty();
            logs += usize::from(is_new);
            let path = place(logs);
            let written = open(&path).and_then(|mut file| file.write_all(lines));
            written.map_err(|error| AuditError::io(&path, error))?;
            files.extend(is_new.then_some(path));
            last = (writer, start);
        }
    }
}

/// The whole lines from the byte `start` on, and whether they reach the end.
fn whole_lines(path: &Path, start: u64) -> io::Result<(Vec<u8>, bool)> {
    let (mut file, mut lines) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(start))?;
    let is_all = ((&file).take(PIECE).read_to_end(&mut lines)? as u64) < PIECE;
    lines.truncate(lines.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    // The copy must never hold a line that the log could lose.
    if !lines.is_empty() {
        open(path)?.sync_data()?;
    }
    Ok((lines, is_all))
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}
