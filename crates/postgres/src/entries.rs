//! Reading and expiring entries. They are stored as bytes, which sort as the trait asks.

use std::collections::HashMap;

use tokio_postgres::Row;
use writgate_core::{Entry, Timestamp};

use crate::database::Database;
use crate::{PostgresError, bigint};

/// The entries that have these keys, expired or not.
pub(crate) async fn get(
    database: &Database,
    keys: Vec<&[u8]>,
) -> Result<HashMap<String, Entry>, PostgresError> {
    let sql = "SELECT key, value, expires FROM writgate_entries WHERE key = ANY ($1)";
    let rows = database.query(sql, &[&keys]).await?;
    Ok(rows.iter().map(entry).map(|entry| (entry.key.clone(), entry)).collect())
}

pub(crate) async fn list(
    database: &Database,
    prefix: &str,
    after: Option<&str>,
    limit: usize,
    now: Timestamp,
) -> Result<Vec<Entry>, PostgresError> {
    let sql = "SELECT key, value, expires FROM writgate_entries
               WHERE key >= $1 AND key < $2 AND (expires <= $3) IS NOT TRUE ORDER BY key LIMIT $4";
    // A zero makes the next key that there could be, and UTF-8 never holds 0xff.
    let next = after.map(|after| [after.as_bytes(), &[0]].concat()).unwrap_or_default();
    let (start, end) = (next.max(prefix.into()), [prefix.as_bytes(), &[0xff]].concat());
    let rows = database.query(sql, &[&start, &end, &now.millis(), &bigint(limit)]).await?;
    Ok(rows.iter().map(entry).collect())
}

/// Drops what has expired both by `now` and by the server's clock, so that one replica with a
/// fast clock cannot take entries from the others.
pub(crate) async fn sweep(database: &Database, now: i64) -> Result<(), PostgresError> {
    const PIECE: usize = 1000;
    const MOST_PIECES: usize = 32;
    let sql = "DELETE FROM writgate_entries WHERE key = ANY (ARRAY(
                   SELECT key FROM writgate_entries
                   WHERE expires <= least($1, (extract(epoch FROM now()) * 1000)::bigint)
                   LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING true";
    for _ in 0..MOST_PIECES {
        if database.query(sql, &[&now, &bigint(PIECE)]).await?.len() < PIECE {
            break;
        }
    }
    Ok(())
}

fn entry(row: &Row) -> Entry {
    let text = |column: usize| {
        String::from_utf8_lossy(row.try_get::<_, &[u8]>(column).unwrap_or_default()).into()
    };
    Entry::new(text(0), text(1), row.try_get(2).ok().map(Timestamp::from_millis))
}
