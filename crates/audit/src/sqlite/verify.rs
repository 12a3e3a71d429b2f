use std::path::Path;

use rusqlite::Connection;

use super::database::{explain, locate, reader};
use super::records;
use super::scan::{self, Scan};
use super::schema::{self, Format};
use crate::log::sources::Sources;
use crate::verifier::Signatures;
use crate::{AuditError, Finding, FindingKind, Report, Verification, Verifier};

/// Verifies the ledger at `path`, changing nothing. Other processes may write to it meanwhile.
///
/// Damage is a [`Finding`]. An error means that nothing could be judged: a file cannot be read or
/// has a newer format, or there is no ledger and no checkpoint says that there should be one.
pub fn verify_sqlite(path: impl AsRef<Path>, how: &Verification) -> Result<Report, AuditError> {
    let path = path.as_ref();
    match attempt(path, how)? {
        (_, true) => attempt(path, how).map(|(report, _)| report),
        (report, false) => Ok(report),
    }
}

/// The report, and whether a pruning that began meanwhile may have spoilt it.
fn attempt(path: &Path, how: &Verification) -> Result<(Report, bool), AuditError> {
    let (connection, id, mut damage) = match open(path) {
        Ok(opened) => opened,
        Err(error) => return without_database(path, how, error).map(|report| (report, false)),
    };
    let sources = Sources::find(how, Some(path), id.as_deref())?;
    let _snapshot = connection.unchecked_transaction().map_err(|error| explain(path, error))?;
    let pass = |signatures, scan| examine(&connection, path, how, &sources, signatures, scan);
    let mut report = pass(Signatures::Last, scan::quick)?;
    // That pass tells whether anything is wrong. It takes a slower one to say where.
    if !report.is_intact() {
        report = pass(Signatures::Each, scan::thorough)?;
    }
    damage.append(&mut report.findings);
    report.findings = damage;
    let outdated = sources.may_explain(&report);
    Ok((report, outdated))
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
    let sources = Sources::find(how, Some(path), None)?;
    let mut reading = sources.read(&mut verifier);
    while reading.heads(&mut verifier)?.is_some() {}
    Some(verifier.finish()).filter(|report| !report.is_intact()).ok_or(error)
}

fn examine(
    connection: &Connection,
    path: &Path,
    how: &Verification,
    sources: &Sources<'_>,
    signatures: Signatures,
    scan: Scan,
) -> Result<Report, AuditError> {
    let mut verifier = Verifier::new(how.keys.iter().copied());
    verifier.signatures = signatures;
    let mut unreadable = None;
    let mut reading = sources.read(&mut verifier);
    while let Some(heads) = reading.heads(&mut verifier)? {
        for head in &heads {
            match records::hash_at(connection, &head.chain, head.seq) {
                Ok(stored) => verifier.head(head, stored),
                Err(error) => unreadable = Some(as_finding(explain(path, error))?),
            }
        }
    }
    let total = how.progress.as_ref().and_then(|_| records::about_how_many(connection));
    match scan(connection, &mut verifier, &|read| how.tell(read, total)) {
        Ok(true) => {}
        Ok(false) => verifier.add(damaged(path, "the table `records` and its index disagree")),
        Err(error) => {
            verifier.add(as_finding(explain(path, error))?);
            return Ok(verifier.abandon());
        }
    }
    unreadable.into_iter().for_each(|finding| verifier.add(finding));
    Ok(verifier.finish())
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
