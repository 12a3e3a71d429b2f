use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::database::{explain, locate, reader};
use super::records;
use super::scan::{self, Scan};
use super::schema::{self, Format};
use super::sources::Sources;
use crate::verifier::Signatures;
use crate::{AuditError, Finding, FindingKind, PublicKey, Report, Verifier};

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
    let pass = |signatures, scan| examine(&connection, path, how, &sources, signatures, scan);
    let mut report = pass(Signatures::Last, scan::quick)?;
    // That pass tells whether anything is wrong. It takes a slower one to say where.
    if !report.is_intact() {
        report = pass(Signatures::Each, scan::thorough)?;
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
    scan: Scan,
) -> Result<Report, AuditError> {
    let mut verifier = Verifier::new(how.keys.iter().copied());
    verifier.signatures = signatures;
    let mut unreadable = None;
    sources.read(&mut verifier, |verifier, head| {
        match records::hash_at(connection, &head.chain, head.seq) {
            Ok(stored) => verifier.head(head, stored),
            Err(error) => unreadable = Some(as_finding(explain(path, error))?),
        }
        Ok(())
    })?;
    match scan(connection, &mut verifier) {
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
