//! Signs the heads that have changed, into this machine's own log.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use writgate_audit::{AuditError, CheckpointLog, Checkpoints, Head};
use writgate_core::Stored;

use crate::database::Database;
use crate::{PostgresError, bigint, lock, mirror, records};

const PAGE: usize = 2048;

pub(crate) struct Notary {
    log: Arc<CheckpointLog>,
    writer: String,
    /// The heads that this process made and has not signed. They are signed as they were made,
    /// whatever has become of the database since.
    witnessed: Mutex<BTreeSet<Head>>,
    /// The log may have lines that the database's copy lacks.
    unmirrored: AtomicBool,
    /// Whoever finds nothing left to sign must know that another has finished signing it.
    turn: tokio::sync::Mutex<()>,
}

impl Notary {
    pub(crate) fn open(how: &Checkpoints, id: &str, place: &str) -> Result<Self, PostgresError> {
        let writer = mirror::writer(how.dir(), id, place)?;
        Ok(Self {
            log: Arc::new(CheckpointLog::open(how, &writer, None)?),
            writer,
            witnessed: Mutex::default(),
            unmirrored: AtomicBool::new(true),
            turn: tokio::sync::Mutex::default(),
        })
    }

    /// Notes that a chain grew from `after` to `last`.
    pub(crate) fn witness(&self, after: Option<&Head>, last: &Stored) {
        let mut witnessed = lock(&self.witnessed);
        if let Some(after) = after {
            witnessed.remove(after);
        }
        witnessed.insert(Head { chain: last.run.to_string(), seq: last.seq, hash: last.hash });
    }

    /// Signs every head that has changed: this process's, and any that a dead one left.
    pub(crate) async fn sign_all(
        &self,
        database: &Database,
        durable: bool,
    ) -> Result<(), PostgresError> {
        let _turn = self.turn.lock().await;
        let mut after = String::new();
        loop {
            // With the server away, what this process made is still signed.
            let unsigned = unsigned(database, &after).await;
            let found = unsigned.as_deref().unwrap_or_default();
            let mut heads = take(&mut *lock(&self.witnessed));
            heads.extend(found.iter().cloned());
            if durable || !heads.is_empty() {
                let all = Vec::from_iter(heads.iter().cloned());
                let signed = self.on_log(move |log| log.append(&all, &[], durable)).await;
                signed.inspect_err(|_| lock(&self.witnessed).extend(heads))?;
            }
            let found = unsigned?;
            self.mirror(database).await?;
            settle(database, &found).await?;
            let Some(last) = found.get(PAGE - 1) else { return Ok(()) };
            after.clone_from(&last.chain);
        }
    }

    /// Signs leave to remove the records up to `cuts`, where every machine's verifier finds it.
    pub(crate) async fn sign_pruning(
        &self,
        database: &Database,
        cuts: Vec<Head>,
    ) -> Result<(), PostgresError> {
        let _turn = self.turn.lock().await;
        self.on_log(move |log| log.append(&[], &cuts, true)).await?;
        self.mirror(database).await
    }

    /// Brings the log's copy and sink up to date.
    pub(crate) async fn deliver(&self) -> Result<(), PostgresError> {
        self.on_log(CheckpointLog::deliver).await
    }

    async fn mirror(&self, database: &Database) -> Result<(), PostgresError> {
        if self.unmirrored.swap(false, Relaxed) {
            let sent = mirror::send(database, &self.writer, self.log.path()).await;
            sent.inspect_err(|_| self.unmirrored.store(true, Relaxed))?;
        }
        Ok(())
    }

    async fn on_log(
        &self,
        work: impl FnOnce(&CheckpointLog) -> Result<(), AuditError> + Send + 'static,
    ) -> Result<(), PostgresError> {
        let log = self.log.clone();
        let done = tokio::task::spawn_blocking(move || work(&log)).await;
        self.unmirrored.store(true, Relaxed);
        Ok(done.map_err(|error| PostgresError::System(error.to_string()))??)
    }
}

/// The next page of heads that nobody has signed.
async fn unsigned(database: &Database, after: &str) -> Result<Vec<Head>, PostgresError> {
    let sql = "SELECT run_id, seq,
                   (SELECT hash FROM records r WHERE r.run_id = u.run_id AND r.seq = u.seq)
               FROM writgate_unsigned u WHERE run_id > $1 AND seq >= 0 ORDER BY run_id LIMIT $2";
    let rows = database.query(sql, &[&after, &bigint(PAGE)]).await?;
    // A head whose record is gone is signed too, so that the verifier misses the record.
    let head = |row: &tokio_postgres::Row| {
        let seq = row.try_get::<_, i64>(1).ok()?.unsigned_abs();
        Some(Head { chain: row.try_get(0).ok()?, seq, hash: records::hash(row, 2) })
    };
    Ok(rows.iter().filter_map(head).collect())
}

/// Takes off the list each run that has not grown past its signed head.
async fn settle(database: &Database, signed: &[Head]) -> Result<(), PostgresError> {
    if signed.is_empty() {
        return Ok(());
    }
    let sql = "DELETE FROM writgate_unsigned WHERE run_id = ANY (ARRAY(
                   SELECT u.run_id FROM writgate_unsigned u
                   JOIN unnest($1::text[], $2::bigint[]) s (run, seq)
                   ON u.run_id = s.run AND u.seq <= s.seq FOR UPDATE OF u SKIP LOCKED))";
    let (runs, places): (Vec<_>, Vec<_>) =
        signed.iter().map(|head| (head.chain.as_str(), bigint(head.seq))).unzip();
    database.query(sql, &[&runs, &places]).await.map(drop)
}
