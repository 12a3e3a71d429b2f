use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::database::{explain, locate, reader};
use super::records;
use super::schema::{self, Format};
use super::sources::Sources;
use crate::verifier::Signatures;
use crate::{AuditError, Finding, FindingKind, Hash, Link, PublicKey, Report, Verifier};

/// Where a ledger's checkpoints are, and whose signatures count.
#[derive(Debug, Clone, Default)]
pub struct Verification {
    pub(super) dirs: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    pub(super) keys: Vec<PublicKey>,
}

impl Verification {
    /// Looks for the ledger's log in `dir`, which need not exist.
    #[must_use]
    pub fn checkpoint_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dirs.push(dir.as_ref().into());
        self
    }

    /// Also reads this copy of the log, or of any unbroken part of it. The file must exist.
    #[must_use]
    pub fn checkpoint_file(mut self, path: impl AsRef<Path>) -> Self {
        self.files.push(path.as_ref().into());
        self
    }

    /// Believes checkpoints that `key` signed. After a rotation, give the old keys too.
    #[must_use]
    pub fn trusting(mut self, key: PublicKey) -> Self {
        self.keys.push(key);
        self
    }
}

/// Verifies the ledger at `path`, changing nothing. Other processes may write to it meanwhile.
///
/// Damage is a [`Finding`]. An error means that nothing could be judged: a file cannot be read or
/// has a newer format, or there is no ledger and no checkpoint says that there should be one.
pub fn verify_sqlite(path: impl AsRef<Path>, how: &Verification) -> Result<Report, AuditError> {
    let path = path.as_ref();
    let (connection, id, mut damage) = match open(path) {
        Ok(opened) => opened,
        Err(error) => return without_database(path, how, error),
    };
    let sources = Sources::find(how, path, id.as_deref())?;
    let _snapshot = connection.unchecked_transaction().map_err(|error| explain(path, error))?;
    let pass = |signatures| examine(&connection, path, how, &sources, signatures);
    let mut report = pass(Signatures::Last)?;
    // A forged line may have misled that pass, so it is repeated to name the right places.
    if report.findings.iter().any(|finding| finding.run.is_none()) || report.more_findings > 0 {
        report = pass(Signatures::Each)?;
    }
    damage.append(&mut report.findings);
    report.findings = damage;
    Ok(report)
}

/// The database, its id, and what is wrong with it apart from its records.
fn open(path: &Path) -> Result<(Connection, Option<String>, Vec<Finding>), AuditError> {
    let fail = |error| explain(path, error);
    let connection = reader(&locate(path)?.0).map_err(fail)?;
    let mut damage = Vec::new();
    let has_records = || schema::has_records(&connection).map_err(fail);
    match Format::of(&connection).map_err(fail)? {
        Format::Ledger if has_records()? => {}
        Format::Ledger => damage.push(damaged(path, "the table `records` is gone or was altered")),
        Format::Foreign if has_records()? => damage.push(damaged(path, "its header was edited")),
        other => return Err(other.refusal(path)),
    }
    let id = match schema::id(&connection).map_err(fail) {
        Err(AuditError::Damaged { .. }) => None,
        id => id?,
    };
    if id.is_none() {
        damage.push(damaged(path, "it has lost its id"));
    }
    for sql in ["SELECT key, value, expires FROM entries", "SELECT run_id FROM pending"] {
        damage.extend(connection.prepare(sql).err().map(|e| as_finding(fail(e))).transpose()?);
    }
    Ok((connection, id, damage))
}

/// Judges a path that holds no readable ledger.
fn without_database(
    path: &Path,
    how: &Verification,
    error: AuditError,
) -> Result<Report, AuditError> {
    let mut verifier = Verifier::new(how.keys.iter().copied());
    match &error {
        AuditError::Damaged { detail, .. } => verifier.add(damaged(path, detail)),
        AuditError::Missing(_) | AuditError::Foreign(_) => {}
        _ => return Err(error),
    }
    Sources::find(how, path, None)?.read(&mut verifier, |_, _| Ok(()))?;
    Some(verifier.finish()).filter(|report| !report.is_intact()).ok_or(error)
}

fn examine(
    connection: &Connection,
    path: &Path,
    how: &Verification,
    sources: &Sources<'_>,
    signatures: Signatures,
) -> Result<Report, AuditError> {
    let mut verifier = Verifier::new(how.keys.iter().copied());
    verifier.signatures = signatures;
    let mut unreadable = None;
    sources.read(&mut verifier, |verifier, head| {
        match records::hash_at(connection, head) {
            Ok(stored) => verifier.head(head, stored),
            Err(error) => unreadable = Some(as_finding(explain(path, error))?),
        }
        Ok(())
    })?;
    if let Err(error) = scan(connection, path, &mut verifier) {
        verifier.add(as_finding(explain(path, error))?);
        return Ok(verifier.abandon());
    }
    unreadable.into_iter().for_each(|finding| verifier.add(finding));
    Ok(verifier.finish())
}

fn scan(connection: &Connection, path: &Path, verifier: &mut Verifier) -> rusqlite::Result<()> {
    // The order is the index's, which is how a run is read. The values are the table's own, so
    // that an edit of the file's bytes cannot hide behind the index's copy of them.
    let mut select = connection.prepare(
        "SELECT r.run_id, r.seq, r.at, r.kind, r.body, r.hash
         FROM records i CROSS JOIN records r ON r.rowid = i.rowid ORDER BY i.run_id, i.seq",
    )?;
    let mut rows = select.query([])?;
    let mut seen = 0;
    while let Some(row) = rows.next()? {
        seen += 1;
        match columns(row) {
            Ok((link, hash)) => verifier.record(&link, &hash),
            Err(column) => {
                let run = row.get_ref(0)?;
                let run = (run != ValueRef::Null).then(|| records::text(run));
                let seq = row.get::<_, i64>(1).ok().and_then(|seq| u64::try_from(seq).ok());
                let what = match (&run, seq) {
                    (None, Some(seq)) => format!("a record {seq} has lost its run_id"),
                    _ => format!("the column {column} holds a value of the wrong type"),
                };
                verifier.malformed(run.as_deref(), seq, &what);
            }
        }
    }
    let sql = "SELECT count(*) FROM records NOT INDEXED";
    if connection.query_row(sql, [], |row| row.get::<_, i64>(0))? != seen {
        verifier.add(damaged(path, "the table `records` and its index disagree"));
    }
    Ok(())
}

/// A row exactly as a ledger writes one, or the name of a column that is not.
fn columns<'a>(row: &'a Row<'_>) -> Result<(Link<'a>, Hash), &'static str> {
    let value = |index| row.get_ref(index).unwrap_or(ValueRef::Null);
    let text = |index| value(index).as_str().ok();
    let ValueRef::Text(body) = value(4) else { return Err("body") };
    let link = Link {
        chain: text(0).ok_or("run_id")?,
        seq: value(1).as_i64().ok().and_then(|seq| seq.try_into().ok()).ok_or("seq")?,
        at: value(2).as_i64().map_err(|_| "at")?,
        kind: text(3).ok_or("kind")?,
        body,
    };
    Ok((link, value(5).as_blob().ok().and_then(|hash| hash.try_into().ok()).ok_or("hash")?))
}

fn as_finding(error: AuditError) -> Result<Finding, AuditError> {
    match error {
        AuditError::Damaged { path, detail } => Ok(damaged(&path, &detail)),
        AuditError::Foreign(path) => Ok(damaged(&path, "it is not a database")),
        other => Err(other),
    }
}

fn damaged(path: &Path, detail: &str) -> Finding {
    Finding::new(FindingKind::DamagedDatabase, format!("{} is damaged: {detail}", path.display()))
}
