//! The statements on `entries`.

use rusqlite::{Connection, OptionalExtension, Row, params};
use writgate_core::{Commit, Entry, Timestamp, Write};

use super::records::text;

/// One record in this many sweeps expired entries, as does each commit that sets an expiry.
const SWEEP_EVERY: u64 = 64;

/// Whether the entries are as `commit` expects.
pub(super) fn are_as_expected(connection: &Connection, commit: &Commit) -> rusqlite::Result<bool> {
    for (key, expected) in &commit.expects {
        let mut select = connection.prepare_cached("SELECT value FROM entries WHERE key = ?1")?;
        if select.query_row([key], |row| Ok(text(row.get_ref(0)?))).optional()? != *expected {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Applies the writes of `commit`.
pub(super) fn apply(connection: &Connection, commit: &Commit) -> rusqlite::Result<()> {
    const PUT: &str = "INSERT INTO entries (key, value, expires) VALUES (?1, ?2, ?3)
        ON CONFLICT (key) DO UPDATE SET value = ?2, expires = ?3 WHERE ?4 OR expires <= ?5";
    let now = commit.at.millis();
    let places = commit.version..commit.version.saturating_add(commit.records.len() as u64);
    let mut sweeps = places.filter(|seq| seq % SWEEP_EVERY == 0).count();
    for write in &commit.writes {
        match write {
            Write::Put(entry) | Write::PutNew(entry) => {
                let expires = entry.expires.map(Timestamp::millis);
                sweeps += usize::from(expires.is_some());
                let replaces = matches!(write, Write::Put(_));
                let values = params![entry.key, entry.value, expires, replaces, now];
                connection.prepare_cached(PUT)?.execute(values)?
            }
            Write::Remove(key) => {
                connection.prepare_cached("DELETE FROM entries WHERE key = ?1")?.execute([key])?
            }
            Write::Clear(prefix) => connection
                .prepare_cached("DELETE FROM entries WHERE key >= ?1 AND key < CAST(?2 AS TEXT)")?
                .execute(params![prefix, past(prefix)])?,
        };
    }
    // Each entry that will expire pays for sweeping several, so they cannot pile up.
    for _ in 0..sweeps {
        let sql = "DELETE FROM entries
                   WHERE rowid IN (SELECT rowid FROM entries WHERE expires <= ?1 LIMIT 16)";
        if connection.prepare_cached(sql)?.execute([now])? == 0 {
            break;
        }
    }
    Ok(())
}

pub(super) fn get(
    connection: &Connection,
    keys: &[String],
    now: Timestamp,
) -> rusqlite::Result<Vec<Option<String>>> {
    let _snapshot = (keys.len() > 1).then(|| connection.unchecked_transaction()).transpose()?;
    let mut select = connection.prepare_cached(
        "SELECT value FROM entries WHERE key = ?1 AND (expires IS NULL OR expires > ?2)",
    )?;
    let value = |row: &Row<'_>| Ok(text(row.get_ref(0)?));
    keys.iter().map(|key| select.query_row(params![key, now.millis()], value).optional()).collect()
}

pub(super) fn list(
    connection: &Connection,
    prefix: &str,
    after: Option<&str>,
    limit: usize,
    now: Timestamp,
) -> rusqlite::Result<Vec<Entry>> {
    let mut select = connection.prepare_cached(
        "SELECT key, value, expires FROM entries
         WHERE key >= ?1 AND key < CAST(?2 AS TEXT) AND key IS NOT ?3
         AND (expires IS NULL OR expires > ?4) ORDER BY key",
    )?;
    let (start, end) = (after.map_or(prefix, |after| after.max(prefix)), past(prefix));
    let entry = |row: &Row<'_>| {
        let expires = row.get(2).ok().map(Timestamp::from_millis);
        Ok(Entry::new(text(row.get_ref(0)?), text(row.get_ref(1)?), expires))
    };
    select.query_map(params![start, end, after, now.millis()], entry)?.take(limit).collect()
}

/// Sorts after every key that begins with `prefix`, as UTF-8 never holds this byte.
fn past(prefix: &str) -> Vec<u8> {
    [prefix.as_bytes(), &[0xff]].concat()
}
