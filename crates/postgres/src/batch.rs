//! Many commits as one statement, and so as one transaction and one wait for the disk.

use writgate_audit::{Chain, Head};
use writgate_core::{Commit, Stored, Timestamp, Write};

use crate::database::Database;
use crate::error::POOLER;
use crate::{PostgresError, bigint};

/// The most bytes in one commit.
const MAX_BYTES: usize = 64 << 20;
/// PostgreSQL's index holds little more.
const MAX_KEY: usize = 2048;

/// A commit whose records have their hashes.
pub(crate) struct Sealed {
    /// The head that it must follow.
    pub(crate) after: Option<Head>,
    pub(crate) records: Vec<Stored>,
    pub(crate) at: Timestamp,
    expects: Vec<(String, Option<String>)>,
    writes: Vec<Write>,
}

impl Sealed {
    pub(crate) fn new(commit: Commit, after: Option<Head>) -> Self {
        let Commit { run, at, expects, writes, .. } = commit;
        let mut chain = after.clone().map_or_else(|| Chain::new(run.to_string()), Chain::resume);
        let records = commit.records.into_iter().map(|record| {
            let head = chain.append(record.at.millis(), &record.kind, record.body.as_bytes());
            record.seal(run, head.seq, head.hash)
        });
        Self { after, records: records.collect(), at, expects, writes }
    }

    /// Refuses what would fail the other commits in its batch too.
    pub(crate) fn check(&self) -> Result<(), PostgresError> {
        let has_nul = |record: &Stored| record.body.contains('\0') || record.kind.contains('\0');
        let why = if self.bytes() > MAX_BYTES {
            format!("a commit of {} bytes is more than the limit of {MAX_BYTES}", self.bytes())
        } else if self.writes.iter().any(|write| parts(write).1.len() > MAX_KEY) {
            format!("the key of an entry may have at most {MAX_KEY} bytes")
        } else if self.records.iter().any(has_nul) {
            "a record may not hold a raw NUL, as JSON does not".into()
        } else {
            return Ok(());
        };
        Err(PostgresError::Refused(why))
    }

    pub(crate) fn bytes(&self) -> usize {
        let writes =
            self.writes.iter().map(parts).map(|(_, key, value, _)| key.len() + value.len());
        self.records.iter().map(|record| record.body.len()).chain(writes).sum()
    }

    /// The writes that no later `Clear` undoes. Sorted by key, these have the same effect.
    fn lasting_writes(&self) -> Vec<&Write> {
        let (mut cleared, mut lasting) = (Vec::<&str>::new(), Vec::new());
        for write in self.writes.iter().rev() {
            if !cleared.iter().any(|prefix| parts(write).1.starts_with(prefix)) {
                lasting.push(write);
            }
            if let Write::Clear(prefix) = write {
                cleared.push(prefix);
            }
        }
        lasting.reverse();
        lasting
    }
}

/// Applies `commits`, and says of each whether it was applied or lost a race.
///
/// Rows are taken in the order of their keys, so that two batches do not wait for each other.
pub(crate) async fn apply(
    database: &Database,
    commits: &[&Sealed],
) -> Result<Vec<bool>, PostgresError> {
    let (mut records, mut writes, mut expects) = (Vec::new(), Vec::new(), Vec::new());
    for (number, commit) in (0_i32..).zip(commits) {
        expects.extend(commit.expects.iter().map(|(key, value)| (number, key, value)));
        let last = commit.records.last();
        let mut opening = Some((commit.after.as_ref(), last.map(|record| bigint(record.seq))));
        for record in &commit.records {
            let (after, last) = opening.take().unwrap_or_default();
            records.push((number, record, after.map(|head| head.hash.as_slice()), last));
        }
        let now = commit.at.millis();
        writes.extend(commit.lasting_writes().into_iter().map(|write| (number, parts(write), now)));
    }
    records.sort_by_key(|(_, record, ..)| record.run);
    writes.sort_by_key(|(_, (_, key, ..), _)| *key);

    // In any other session, the commit might not wait for the disk, and no lock shows us alive.
    let sql = "SELECT writgate_commit($1, $2, $3, $4, $5, $6, $7, $8, $9,
                                      $10, $11, $12, $13, $14, $15, $16, $17, $18)
               WHERE current_setting('writgate.opening', true) = $19";
    let rows = database
        .query(
            sql,
            &[
                &column(&records, |(number, ..)| number),
                &column(&records, |(_, record, ..)| record.run.to_string()),
                &column(&records, |(_, record, ..)| bigint(record.seq)),
                &column(&records, |(_, record, ..)| record.at.millis()),
                &column(&records, |(_, record, ..)| record.kind.as_str()),
                &column(&records, |(_, record, ..)| record.body.as_str()),
                &column(&records, |(_, record, ..)| record.hash.as_slice()),
                &column(&records, |(_, _, previous, _)| previous),
                &column(&records, |(.., last)| last),
                &column(&writes, |(number, ..)| number),
                &column(&writes, |(_, (verb, ..), _)| verb),
                &column(&writes, |(_, (_, key, ..), _)| key.as_bytes()),
                &column(&writes, |(_, (_, _, value, _), _)| value.as_bytes()),
                &column(&writes, |(_, (.., expires), _)| expires.map(Timestamp::millis)),
                &column(&writes, |(.., now)| now),
                &column(&expects, |(number, ..)| number),
                &column(&expects, |(_, key, _)| key.as_bytes()),
                &column(&expects, |(.., value)| value.as_ref().map(String::as_bytes)),
                &database.presence().to_string(),
            ],
        )
        .await?;
    let moved = || format!("a commit was moved to another session of the database; {POOLER}");
    let row = rows.first().ok_or_else(|| PostgresError::Refused(moved()))?;
    let altered = |_| PostgresError::Refused("the function writgate_commit was altered".into());
    let lost: Vec<i32> = row.try_get(0).map_err(altered)?;
    Ok((0..).zip(commits).map(|(number, _)| !lost.contains(&number)).collect())
}

/// One column of `rows`, to be sent as an array.
pub(crate) fn column<R: Copy, T>(rows: &[R], cell: impl Fn(R) -> T) -> Vec<T> {
    rows.iter().copied().map(cell).collect()
}

/// The verb, key, value and expiry of a write.
fn parts(write: &Write) -> (&'static str, &str, &str, Option<Timestamp>) {
    match write {
        Write::Put(entry) => ("put", &entry.key, &entry.value, entry.expires),
        Write::PutNew(entry) => ("new", &entry.key, &entry.value, entry.expires),
        Write::Remove(key) => ("remove", key, "", None),
        Write::Clear(prefix) => ("clear", prefix, "", None),
    }
}
