use writgate_audit::{
    AuditError, Finding, FindingKind, MemoryLedger, Report, Verification, verify_ledger,
};

use crate::database::Failure;
use crate::{Address, PostgresError, PostgresLedger, mirror};

/// The verifier keeps each file open, and reads it once for each log in it.
const LOGS_IN_A_FILE: usize = 8;

/// Whether each table is there, and `records` has the columns that the hash covers and no others.
const TABLES: &str = "
    SELECT (
        SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attname)
        FROM pg_attribute WHERE attrelid = to_regclass('records') AND attnum > 0 AND NOT attisdropped
    ) = 'at bigint, body text, hash bytea, kind text, run_id text, seq bigint'
    AND num_nulls(to_regclass('writgate_runs'), to_regclass('writgate_entries'),
                  to_regclass('writgate_unsigned'), to_regclass('writgate_checkpoints')) = 0";

/// Rows that reading run by run would not come upon, or would mend.
const STRAYS: &str = "
    SELECT run_id, seq FROM records r
    WHERE (seq >= 0 AND length(hash) = 32 AND num_nulls(at, kind, body) = 0
           AND run_id ~ '^(kernel|run_(?!0{16})[0-9a-f]{16})$') IS NOT TRUE
    OR NOT EXISTS (SELECT FROM writgate_runs l WHERE l.run_id = r.run_id) LIMIT 100";

/// Verifies the ledger at `address`, changing nothing. Replicas may write to it meanwhile.
///
/// Beside the checkpoints that `how` names it reads those that every replica has copied into the
/// database. This machine's own logs, in the folders of `how`, tell if the whole ledger was replaced.
pub async fn verify_postgres(
    address: &Address,
    how: &Verification,
) -> Result<Report, PostgresError> {
    let opened = PostgresLedger::open_read_only(address);
    let mut report = match &opened {
        Ok(ledger) => examine(ledger, how).await?,
        Err(PostgresError::Missing(_) | PostgresError::Foreign(_)) => {
            // A copy of a log that `how` names still says that there should be one.
            verify_ledger(&MemoryLedger::new(), "", how).await?
        }
        Err(_) => return opened.map(|_| Report::default()),
    };
    let id = opened.as_ref().ok().map(PostgresLedger::id);
    let (place, folders) = (address.to_string(), how.checkpoint_dirs().iter());
    for log in folders.flat_map(|folder| mirror::displaced(folder, &place, id)) {
        let what = format!(
            "{} signs a ledger that was in {address} and is not there now: it was dropped or \
             replaced. If that was meant, archive the log by moving it to another folder",
            log.display()
        );
        report.add(Finding::new(FindingKind::ReplacedLedger, what));
    }
    if report.is_intact() { opened.map(|_| report) } else { Ok(report) }
}

async fn examine(ledger: &PostgresLedger, how: &Verification) -> Result<Report, PostgresError> {
    let place = ledger.shared.database.place();
    let tables = ledger.on_worker(async |at| at.database.query(TABLES, &[]).await).await?;
    if !tables.first().is_some_and(|row| matches!(row.try_get(0), Ok(true))) {
        let (mut report, what) = (Report::default(), "a table is gone or was altered");
        report
            .add(Finding::new(FindingKind::DamagedDatabase, format!("{place} is damaged: {what}")));
        return Ok(report);
    }
    let mut report = against_every_log(ledger, how).await?;
    // A pruning may have been signed after the logs were fetched.
    if report.findings.iter().any(|finding| finding.kind == FindingKind::MissingRecord) {
        report = against_every_log(ledger, how).await?;
    }
    strays(ledger).await?.into_iter().for_each(|finding| report.add(finding));
    Ok(report)
}

async fn against_every_log(
    ledger: &PostgresLedger,
    how: &Verification,
) -> Result<Report, PostgresError> {
    let copies =
        tempfile::tempdir().map_err(|error| AuditError::io(std::env::temp_dir(), error))?;
    let folder = copies.path().to_owned();
    let place = move |log| folder.join(format!("writgate_checkpoints.{}", log / LOGS_IN_A_FILE));
    let files = ledger.on_worker(async move |at| mirror::fetch(&at.database, place).await).await?;
    let how = files.iter().fold(how.clone(), Verification::checkpoint_file);
    let mut report = verify_ledger(ledger, ledger.id(), &how).await?;
    let folder = format!("{}{}", copies.path().display(), std::path::MAIN_SEPARATOR);
    for finding in &mut report.findings {
        finding.message = finding.message.replace(&folder, "the table ");
    }
    Ok(report)
}

async fn strays(ledger: &PostgresLedger) -> Result<Vec<Finding>, PostgresError> {
    let link = ledger.on_worker(async |at| at.database.link().await).await?;
    let scan = async {
        let mut link = link;
        let transaction = tokio_postgres::Client::transaction(&mut link).await?;
        transaction.batch_execute("SET LOCAL enable_seqscan = on").await?;
        let rows = transaction.query(STRAYS, &[]).await?;
        transaction.commit().await?;
        Ok::<_, Failure>(rows)
    };
    let rows = scan.await.map_err(|failure| ledger.shared.database.explain(failure))?;
    let finding = |row: &tokio_postgres::Row| {
        let seq = row.try_get::<_, i64>(1).ok().and_then(|seq| seq.try_into().ok());
        Finding::new(FindingKind::MalformedRecord, "a column is damaged, or its run is not listed")
            .at(row.try_get(0).unwrap_or("no run"), seq)
    };
    Ok(rows.iter().map(finding).collect())
}
