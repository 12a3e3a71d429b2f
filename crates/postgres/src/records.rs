//! Reading `records`. A damaged row is taken for what it is worth: judging it is the verifier's
//! job, and one bad run must not take the others with it.

use std::collections::HashMap;
use std::mem::take;
use std::sync::Mutex;

use tokio_postgres::Row;
use writgate_audit::{GENESIS, Hash, Head};
use writgate_core::{RunId, Stored, Timestamp, Unsealed};

use crate::database::Database;
use crate::{PostgresError, bigint, lock};

/// A head is forgotten once this many others were noted after it, or up to twice as many.
const REMEMBERED: usize = 8192;

/// The last place and hash seen in each run, which save a commit from asking. The server checks.
#[derive(Default)]
pub(crate) struct Heads(Mutex<[HashMap<RunId, (u64, Hash)>; 2]>);

impl Heads {
    pub(crate) fn note(&self, record: &Stored) {
        let [new, old] = &mut *lock(&self.0);
        if new.len() >= REMEMBERED {
            *old = take(new);
        }
        new.insert(record.run, (record.seq, record.hash));
    }

    pub(crate) fn forget(&self, run: RunId) {
        for generation in &mut *lock(&self.0) {
            generation.remove(&run);
        }
    }

    pub(crate) fn hash_at(&self, run: RunId, seq: u64) -> Option<Hash> {
        let known = lock(&self.0).iter().find_map(|generation| generation.get(&run).copied());
        known.filter(|(place, _)| *place == seq).map(|(_, hash)| hash)
    }
}

pub(crate) async fn page(
    database: &Database,
    run: RunId,
    from: u64,
    limit: usize,
) -> Result<Vec<Stored>, PostgresError> {
    let sql = "SELECT seq, at, kind, body, hash FROM records
               WHERE run_id = $1 AND seq >= $2 ORDER BY seq LIMIT $3";
    let rows = database.query(sql, &[&run.to_string(), &bigint(from), &bigint(limit)]).await?;
    Ok(rows.iter().map(|row| stored(run, row)).collect())
}

pub(crate) async fn tail(database: &Database, run: RunId) -> Result<Vec<Stored>, PostgresError> {
    let sql = "SELECT seq, at, kind, body, hash FROM records
               WHERE run_id = $1 AND seq >= greatest(0,
                   (SELECT max(seq) FROM records WHERE run_id = $1 AND kind = 'snapshot'))
               ORDER BY seq";
    let rows = database.query(sql, &[&run.to_string()]).await?;
    Ok(rows.iter().map(|row| stored(run, row)).collect())
}

pub(crate) async fn runs(
    database: &Database,
    after: Option<RunId>,
    limit: usize,
) -> Result<Vec<RunId>, PostgresError> {
    let sql = "SELECT run_id FROM writgate_runs r
               WHERE opened < CASE WHEN $1::text IS NULL THEN 9223372036854775807
                   ELSE (SELECT opened FROM writgate_runs WHERE run_id = $1) END
               AND run_id ~ '^(kernel|run_(?!0{16})[0-9a-f]{16})$'
               AND (SELECT true FROM records WHERE run_id = r.run_id LIMIT 1)
               ORDER BY opened DESC LIMIT $2";
    let rows = database.query(sql, &[&after.map(|run| run.to_string()), &bigint(limit)]).await?;
    Ok(rows.iter().filter_map(|row| row.try_get::<_, &str>(0).ok()?.parse().ok()).collect())
}

/// Removes the front of a chain, up to and with `cut`, and returns how many records went.
pub(crate) async fn cut(database: &Database, cut: &Head) -> Result<u64, PostgresError> {
    // In pieces, so that no statement outlasts the patience for it.
    const PIECE: usize = 5000;
    let sql = "DELETE FROM records WHERE run_id = $1 AND seq <= least($2,
                   (SELECT min(seq) FROM records WHERE run_id = $1) + $3 - 1) RETURNING true";
    let mut removed = 0;
    loop {
        match database.query(sql, &[&cut.chain, &bigint(cut.seq), &bigint(PIECE)]).await?.len() {
            0 => return Ok(removed),
            more => removed += more as u64,
        }
    }
}

pub(crate) fn hash(row: &Row, column: usize) -> Hash {
    let bytes = row.try_get::<_, &[u8]>(column).ok();
    bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(GENESIS)
}

fn stored(run: RunId, row: &Row) -> Stored {
    let number = |column: usize| row.try_get::<_, i64>(column).unwrap_or_default();
    let text = |column: usize| row.try_get::<_, String>(column).unwrap_or_default();
    let record = Unsealed::new(Timestamp::from_millis(number(1)), text(2), text(3));
    record.seal(run, number(0).unsigned_abs(), hash(row, 4))
}
