//! A full-text index in memory, of masked text.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, params};
use rustix::fs::Stat;
use writgate_core::Labels;
use writgate_core::internal::lock;

use super::words::{GAP, expression, passages, spaced};
use crate::file::{Failure, Texts};

const MAX_INDEXES: usize = 8;
const MAX_FILES: usize = 50_000;
const MAX_BYTES: usize = 64 << 20;

/// The indexes of the folders that were searched last, the latest at the end.
#[derive(Default)]
pub(super) struct Indexes(Mutex<Vec<(String, Slot)>>);

type Slot = Arc<Mutex<Option<Index>>>;

impl Indexes {
    /// Lends out the index of `folder`. One that fails is not kept.
    pub(super) fn with<T>(
        &self,
        folder: &str,
        work: impl FnOnce(&mut Index) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut all = lock(&self.0);
        let known = all.iter().position(|(name, _)| name == folder);
        let slot = known.map(|at| all.remove(at).1).unwrap_or_default();
        if all.len() == MAX_INDEXES {
            all.remove(0);
        }
        all.push((folder.into(), slot.clone()));
        drop(all);

        let mut slot = lock(&slot);
        let mut index = slot.take().map_or_else(Index::new, Ok)?;
        let done = work(&mut index)?;
        *slot = Some(index);
        Ok(done)
    }
}

impl fmt::Debug for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Indexes").finish_non_exhaustive()
    }
}

/// The documents of one folder that the latest caller may read.
pub(super) struct Index {
    database: Connection,
    documents: BTreeMap<String, Document>,
    next_row: i64,
}

struct Document {
    /// What the file looked like when it was read, if a later change is sure to show.
    stamp: Option<Stamp>,
    /// Its passages. What is not text has none.
    rows: Range<i64>,
    bytes: usize,
    labels: Labels,
}

type Stamp = [i128; 5];

/// A document that was found.
pub(super) struct Hit {
    pub(super) id: String,
    pub(super) content: String,
    pub(super) labels: Labels,
}

impl Index {
    fn new() -> Result<Self, Failure> {
        let database = Connection::open_in_memory()?;
        database.execute_batch(
            "PRAGMA temp_store = MEMORY;
             CREATE VIRTUAL TABLE passages USING fts5(
                 id UNINDEXED, title, body, tokenize = 'porter unicode61 remove_diacritics 2'
             )",
        )?;
        Ok(Self { database, documents: BTreeMap::new(), next_row: 1 })
    }

    /// Makes it hold exactly `texts`, since even a document that is not shown would change how the
    /// others rank. Says whether a limit left some out.
    pub(super) fn refresh(&mut self, texts: Texts<'_>) -> Result<bool, Failure> {
        let mut old = std::mem::take(&mut self.documents);
        let (mut room, mut left_out) = (MAX_BYTES, false);
        self.database.execute_batch("BEGIN")?;
        let cut_short = texts.all(&mut |file| {
            // Two names that are not UTF-8 may be shown alike.
            let (id, stamp) = (file.relative(), stamp(file.stat()));
            if self.documents.contains_key(id) {
                return Ok(true);
            }
            let mut document = match old.remove(id) {
                Some(known) if stamp.is_some() && known.stamp == stamp && known.bytes <= room => {
                    known
                }
                stale => {
                    stale.iter().try_for_each(|stale| self.remove(stale))?;
                    let text = file.masked().map(Option::unwrap_or_default);
                    let Some(text) = text.ok().filter(|text| text.len() <= room) else {
                        left_out = true;
                        return Ok(true);
                    };
                    let rows = self.insert(id, &text)?;
                    Document { stamp, rows, bytes: text.len(), labels: Labels::default() }
                }
            };
            room -= document.bytes;
            document.labels.clone_from(&file.labels);
            self.documents.insert(id.into(), document);
            Ok(self.documents.len() < MAX_FILES && !(left_out && room < MAX_BYTES / 64))
        })?;
        old.values().try_for_each(|gone| self.remove(gone))?;
        self.database.execute_batch("COMMIT")?;
        Ok(cut_short || left_out)
    }

    /// The documents that best match `query`, or the first ones if it is blank.
    pub(super) fn search(
        &self,
        query: &str,
        limit: usize,
        whole: bool,
    ) -> Result<Vec<Hit>, Failure> {
        let best: Vec<(String, i64)> = match expression(query) {
            None if query.trim().is_empty() => {
                let texts = self.documents.iter().filter(|(_, one)| !one.rows.is_empty());
                texts.take(limit).map(|(id, one)| (id.clone(), one.rows.start)).collect()
            }
            None => Vec::new(),
            Some(expression) => self
                .database
                .prepare_cached(
                    "WITH found AS MATERIALIZED (
                         SELECT id, rowid AS at, bm25(passages, 0, 2, 1) AS score
                         FROM passages WHERE passages MATCH ?1
                     )
                     SELECT id, at, min(score) AS best FROM found GROUP BY id ORDER BY best, id",
                )?
                .query_map([expression], |row| Ok((row.get(0)?, row.get(1)?)))?
                .take(limit)
                .collect::<Result<_, _>>()?,
        };
        let mut bodies =
            self.database.prepare_cached("SELECT body FROM passages WHERE rowid = ?1")?;
        let mut hits = Vec::new();
        for (id, row) in best {
            let Some(Document { rows, labels, .. }) = self.documents.get(&id) else { continue };
            let rows = if whole { rows.clone() } else { row..row + 1 };
            let body = |row: i64| bodies.query_row([row], |row| row.get::<_, String>(0));
            let content = rows.map(body).collect::<Result<String, _>>()?.replace(GAP, "");
            hits.push(Hit { id, content, labels: labels.clone() });
        }
        Ok(hits)
    }

    fn insert(&mut self, id: &str, text: &str) -> Result<Range<i64>, Failure> {
        let first = self.next_row;
        let sql = "INSERT INTO passages (rowid, id, title, body) VALUES (?1, ?2, ?3, ?4)";
        let mut insert = self.database.prepare_cached(sql)?;
        let mut title = spaced(id.rsplit_once('.').map_or(id, |(stem, _)| stem));
        for passage in passages(text) {
            insert.execute(params![
                self.next_row,
                id,
                std::mem::take(&mut title),
                spaced(passage)
            ])?;
            self.next_row += 1;
        }
        Ok(first..self.next_row)
    }

    fn remove(&self, document: &Document) -> Result<(), Failure> {
        let mut delete = self.database.prepare_cached("DELETE FROM passages WHERE rowid = ?1")?;
        Ok(document.rows.clone().try_for_each(|row| delete.execute([row]).map(drop))?)
    }
}

/// A file's times move in ticks, so a second change in the tick of the first would not show.
fn stamp(stat: &Stat) -> Option<Stamp> {
    const SECOND: i128 = 1_000_000_000;
    let changed = i128::from(stat.st_ctime) * SECOND + i128::from(stat.st_ctime_nsec);
    let modified = i128::from(stat.st_mtime) * SECOND + i128::from(stat.st_mtime_nsec);
    let tick = if changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
    let now = i128::try_from(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok()?;
    let stamp = [stat.st_dev.into(), stat.st_ino.into(), stat.st_size.into(), modified, changed];
    ((now - changed).abs() > tick).then_some(stamp)
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::because(format!("the index failed: {error}"))
    }
}
