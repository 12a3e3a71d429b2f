//! The statements on `records` and `pending`.
//!
//! Reads take a damaged row for what it is worth. Judging it is the verifier's job, and one bad
//! run must not take the others with it.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row, params};
use writgate_core::{Commit, RunId, Stored, Timestamp, Unsealed};

use crate::{Chain, GENESIS, Hash, Head};

/// What a commit added to its chain.
#[derive(Default)]
pub(super) struct Appended {
    /// The head that it followed.
    pub(super) after: Option<Head>,
    pub(super) heads: Vec<Head>,
}

/// Appends the records of `commit`, or changes nothing and returns `None` on a conflict.
pub(super) fn append(
    connection: &Connection,
    commit: &Commit,
) -> rusqlite::Result<Option<Appended>> {
    if commit.records.is_empty() {
        return Ok(Some(Appended::default()));
    }
    let run = commit.run.to_string();
    let after = head(connection, &run)?;
    if after.as_ref().map_or(0, |head| head.seq + 1) != commit.version {
        return Ok(None);
    }
    let mut chain = after.clone().map_or_else(|| Chain::new(&run), Chain::resume);
    let mut insert = connection.prepare_cached(
        "INSERT INTO records (run_id, seq, at, kind, body, hash) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
    )?;
    let mut heads = Vec::with_capacity(commit.records.len());
    for Unsealed { at, kind, body, .. } in &commit.records {
        let head = chain.append(at.millis(), kind, body.as_bytes());
        insert.execute(params![run, integer(head.seq), at.millis(), kind, body, head.hash])?;
        heads.push(head);
    }
    connection.prepare_cached("INSERT OR IGNORE INTO pending VALUES (?1)")?.execute([&run])?;
    Ok(Some(Appended { after, heads }))
}

fn head(connection: &Connection, run: &str) -> rusqlite::Result<Option<Head>> {
    let sql = "SELECT seq, hash FROM records
               WHERE run_id = ?1 AND seq >= 0 AND typeof(seq) = 'integer' ORDER BY seq DESC";
    let head = |row: &Row<'_>| {
        let seq = row.get::<_, i64>(0)?.unsigned_abs();
        Ok(Head { chain: run.into(), seq, hash: row.get(1).unwrap_or(GENESIS) })
    };
    connection.prepare_cached(sql)?.query_row([run], head).optional()
}

/// The hash that is stored at `seq` of `run`.
pub(super) fn hash_at(
    connection: &Connection,
    run: &str,
    seq: u64,
) -> rusqlite::Result<Option<Hash>> {
    let mut select =
        connection.prepare_cached("SELECT hash FROM records WHERE run_id = ?1 AND seq = ?2")?;
    let found = select.query_row(params![run, integer(seq)], |row| Ok(row.get(0).ok()));
    Ok(found.optional()?.flatten())
}

pub(super) fn page(
    connection: &Connection,
    run: RunId,
    from: u64,
    limit: usize,
    found: &mut Vec<Stored>,
) -> rusqlite::Result<()> {
    let mut select = connection.prepare_cached(
        "SELECT seq, at, kind, body, hash FROM records
         WHERE run_id = ?1 AND seq >= ?2 AND typeof(seq) = 'integer' ORDER BY seq",
    )?;
    let Ok(from) = i64::try_from(from) else { return Ok(()) };
    for record in select.query_map(params![run.to_string(), from], |r| stored(run, r))?.take(limit)
    {
        found.push(record?);
    }
    Ok(())
}

pub(super) fn tail(connection: &Connection, run: RunId) -> rusqlite::Result<Vec<Stored>> {
    let mut select = connection.prepare_cached(
        "SELECT seq, at, kind, body, hash FROM records
         WHERE run_id = ?1 AND seq >= 0 AND typeof(seq) = 'integer' ORDER BY seq DESC",
    )?;
    let mut found: Vec<Stored> = Vec::new();
    for record in select.query_map([run.to_string()], |row| stored(run, row))? {
        found.push(record?);
        if found.last().is_some_and(|record| record.kind == Stored::SNAPSHOT) {
            break;
        }
    }
    found.reverse();
    Ok(found)
}

fn stored(run: RunId, row: &Row<'_>) -> rusqlite::Result<Stored> {
    let at = Timestamp::from_millis(row.get(1).unwrap_or(0));
    let record = Unsealed::new(at, text(row.get_ref(2)?), text(row.get_ref(3)?));
    Ok(record.seal(run, row.get::<_, i64>(0)?.unsigned_abs(), row.get(4).unwrap_or(GENESIS)))
}

/// Any value as text.
pub(super) fn text(value: ValueRef<'_>) -> String {
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Null => String::new(),
    }
}

/// Runs by their first records, latest first, and then those that have lost theirs.
pub(super) fn runs(
    connection: &Connection,
    after: Option<RunId>,
    limit: usize,
) -> rusqlite::Result<Vec<RunId>> {
    // VACUUM may renumber rows but keeps their order, and no number outlives this snapshot.
    let _snapshot = connection.unchecked_transaction()?;
    let opening = |run: &str| {
        let sql = "SELECT rowid FROM records WHERE run_id = ?1 AND seq = 0";
        connection.prepare_cached(sql)?.query_row([run], |row| row.get::<_, i64>(0)).optional()
    };
    let mut last = after.map(|run| run.to_string()).unwrap_or_default();
    let mut found = Vec::new();
    if let Some(before) = if after.is_some() { opening(&last)? } else { Some(i64::MAX) } {
        let mut select = connection.prepare_cached(
            "SELECT run_id FROM records WHERE seq = 0 AND rowid < ?1 ORDER BY rowid DESC",
        )?;
        let mut rows = select.query([before])?;
        while found.len() < limit
            && let Some(row) = rows.next()?
        {
            found.extend(row.get::<_, String>(0).ok().and_then(|run| run.parse::<RunId>().ok()));
        }
        last.clear();
    } else if head(connection, &last)?.is_none() {
        return Ok(found);
    }
    let mut next = connection.prepare_cached(
        "SELECT run_id FROM records
         WHERE run_id > CAST(?1 AS TEXT) AND typeof(run_id) = 'text' ORDER BY run_id",
    )?;
    let mut last = last.into_bytes();
    while found.len() < limit {
        let bytes = |row: &Row<'_>| Ok(row.get_ref(0)?.as_bytes().unwrap_or_default().to_vec());
        let following = next.query_row([&last], bytes).optional()?;
        let Some(following) = following.filter(|following| *following > last) else { break };
        last = following;
        let name = String::from_utf8_lossy(&last);
        if let Ok(run) = name.parse()
            && opening(&name)?.is_none()
            && head(connection, &name)?.is_some()
        {
            found.push(run);
        }
    }
    Ok(found)
}

/// The first `limit` runs after `after` that have grown since they were signed, with their heads.
pub(super) fn pending(
    connection: &Connection,
    after: &str,
    limit: usize,
) -> rusqlite::Result<Vec<Head>> {
    let mut select = connection
        .prepare_cached("SELECT run_id FROM pending WHERE run_id > ?1 ORDER BY run_id")?;
    let mut rows = select.query([after])?;
    let mut heads = Vec::new();
    while heads.len() < limit
        && let Some(row) = rows.next()?
    {
        if let Some(run) = row.get::<_, String>(0).ok().filter(|run| run.parse::<RunId>().is_ok()) {
            heads.extend(head(connection, &run)?);
        }
    }
    Ok(heads)
}

/// Takes off the pending list each run that has not grown past its signed head.
pub(super) fn settle(connection: &Connection, signed: &[Head]) -> rusqlite::Result<()> {
    let mut delete = connection.prepare_cached(
        "DELETE FROM pending WHERE run_id = ?1
         AND NOT EXISTS (SELECT 1 FROM records WHERE run_id = ?1 AND seq > ?2)",
    )?;
    signed.iter().try_for_each(|h| delete.execute(params![h.chain, integer(h.seq)]).map(drop))
}

/// Removes the records of a run up to and including `cut`, and counts them.
pub(super) fn remove(connection: &Connection, cut: &Head) -> rusqlite::Result<u64> {
    let mut delete =
        connection.prepare_cached("DELETE FROM records WHERE run_id = ?1 AND seq <= ?2")?;
    Ok(delete.execute(params![cut.chain, integer(cut.seq)])? as u64)
}

/// A guess at the number of records that reads next to nothing.
pub(super) fn about_how_many(connection: &Connection) -> Option<u64> {
    let sql = "SELECT (SELECT max(rowid) FROM records) - (SELECT min(rowid) FROM records) + 1";
    connection.query_row(sql, [], |row| row.get::<_, i64>(0)).ok()?.try_into().ok()
}

fn integer(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}
