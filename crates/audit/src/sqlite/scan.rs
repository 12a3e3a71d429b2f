//! Two ways to take the verifier through every record.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::records;
use crate::{GENESIS, Hash, Link, Verifier};

/// The last hashes of this many runs are remembered. Those of others are looked up.
const REMEMBERED: usize = 16 * 1024;

/// Returns whether it could account for every row, in the table and in its index alike.
pub(super) type Scan = fn(&Connection, &mut Verifier, Progress<'_>) -> rusqlite::Result<bool>;

/// Is told how many records have been read.
type Progress<'a> = &'a dyn Fn(u64);

/// Checks the hashes in the order of the file, and then the places in the order of the index.
/// Where runs interleave, that reads each page once and not once for each record on it. It gives
/// up at the first bad row.
pub(super) fn quick(
    connection: &Connection,
    verifier: &mut Verifier,
    progress: Progress<'_>,
) -> rusqlite::Result<bool> {
    // Each row of the table is added, and each of the index taken away, under a random key.
    let (tag, mut balance) = (RandomState::new(), 0_u64);
    let mut last = HashMap::<String, (u64, Hash)>::new();
    let mut select = connection
        .prepare("SELECT run_id, seq, at, kind, body, hash, rowid FROM records NOT INDEXED")?;
    let mut rows = select.query([])?;
    let mut read = 0;
    while let Some(row) = rows.next()? {
        read += 1;
        progress(read);
        let Ok((link, hash)) = columns(row) else { return Ok(false) };
        let known = last.get_mut(link.chain);
        let previous = match (link.seq.checked_sub(1), &known) {
            (None, _) => Some(GENESIS),
            (Some(seq), Some((at, hash))) if seq == *at => Some(*hash),
            (Some(seq), _) => records::hash_at(connection, link.chain, seq)?
                .or_else(|| verifier.cut_at(link.chain, seq)),
        };
        if previous.is_none_or(|previous| link.hash(&previous) != hash) {
            return Ok(false);
        }
        if let Some(known) = known {
            *known = (link.seq, hash);
        } else {
            if last.len() >= REMEMBERED {
                last.clear();
            }
            last.insert(link.chain.into(), (link.seq, hash));
        }
        balance = balance.wrapping_add(tag.hash_one((link.chain, link.seq, row.get::<_, i64>(6)?)));
    }

    let mut select =
        connection.prepare("SELECT run_id, seq, rowid FROM records ORDER BY run_id, seq")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let seq = row.get::<_, i64>(1).ok().and_then(|seq| u64::try_from(seq).ok());
        let (Ok(run), Some(seq)) = (row.get_ref(0)?.as_str(), seq) else { return Ok(false) };
        verifier.place(run, seq);
        balance = balance.wrapping_sub(tag.hash_one((run, seq, row.get::<_, i64>(2)?)));
    }
    Ok(balance == 0)
}

/// Reads run by run, which names the place of any damage.
pub(super) fn thorough(
    connection: &Connection,
    verifier: &mut Verifier,
    progress: Progress<'_>,
) -> rusqlite::Result<bool> {
    // The order is the index's, which is how a run is read. The values are the table's own, so
    // that an edit of the file's bytes cannot hide behind the index's copy of them.
    let mut select = connection.prepare(
        "SELECT r.run_id, r.seq, r.at, r.kind, r.body, r.hash
         FROM records i CROSS JOIN records r ON r.rowid = i.rowid ORDER BY i.run_id, i.seq",
    )?;
    let mut rows = select.query([])?;
    let mut seen = 0_i64;
    while let Some(row) = rows.next()? {
        seen += 1;
        progress(seen.unsigned_abs());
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
    Ok(connection.query_row(sql, [], |row| row.get::<_, i64>(0))? == seen)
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
