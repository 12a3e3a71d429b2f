//! Moving another ledger into an empty one.

use tokio_postgres::Transaction;
use writgate_audit::{Head, Link};
use writgate_core::{Entry, Ledger, RunId, Stored, Timestamp};

use crate::batch::column;
use crate::database::{Failure, Lease};
use crate::{PostgresError, PostgresLedger, bigint};

const PAGE: usize = 512;

/// How much was copied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// Chains.
    pub runs: u64,
    /// Their records.
    pub records: u64,
    /// Entries that had not expired.
    pub entries: u64,
}

impl PostgresLedger {
    /// Copies all of `source` into this ledger, which must be empty, all or nothing. Records keep
    /// their hashes, and every head is signed, so verify `source` first.
    ///
    /// `pruned` is what the checkpoints of `source` gave leave to remove.
    pub async fn import(
        &self,
        source: &dyn Ledger,
        pruned: &[Head],
        now: Timestamp,
    ) -> Result<Imported, PostgresError> {
        self.writable()?;
        let mut lease = Lease(None);
        let link = lease.0.insert(self.on_worker(async |at| at.database.link().await).await?);
        let copy = async {
            let transaction = tokio_postgres::Client::transaction(link).await?;
            transaction.batch_execute("LOCK TABLE records IN EXCLUSIVE MODE").await?;
            if transaction.query_opt("SELECT FROM records LIMIT 1", &[]).await?.is_some() {
                return Err(PostgresError::NotEmpty(self.shared.database.place().into()).into());
            }
            let (mut copied, cuts) = copy_runs(source, &transaction, pruned).await?;
            copied.entries = copy_entries(source, &transaction, now).await?;
            transaction.commit().await?;
            Ok::<_, Failure>((copied, cuts))
        };
        let (copied, cuts) = copy.await.map_err(|failure| self.shared.database.explain(failure))?;
        drop(lease);
        if !cuts.is_empty() {
            self.sign_pruning(cuts).await?;
        }
        self.flush().await?;
        Ok(copied)
    }
}

/// Also returns those of `pruned` at which a chain now begins.
async fn copy_runs(
    source: &dyn Ledger,
    target: &Transaction<'_>,
    pruned: &[Head],
) -> Result<(Imported, Vec<Head>), Failure> {
    let mut runs: Vec<RunId> = Vec::new();
    while let page @ [_, ..] = source.runs(runs.last().copied(), PAGE).await?.as_slice() {
        runs.extend(page);
    }
    runs.reverse();
    let mut pruned = pruned.to_vec();
    pruned.sort();
    let (mut copied, mut cuts, mut waiting) = (Imported::default(), Vec::new(), Vec::new());
    let mut ends = Vec::new();
    for run in runs {
        let mut next = 0;
        loop {
            let page = source.records(run, next, PAGE).await?;
            let (Some(first), Some(last)) = (page.first(), page.last()) else { break };
            if next == 0 {
                cuts.extend(cut_before(first, &pruned));
            }
            next = last.seq.saturating_add(1);
            copied.records += page.len() as u64;
            waiting.extend(page);
            if waiting.len() >= PAGE {
                insert(target, &std::mem::take(&mut waiting)).await?;
            }
        }
        ends.extend(next.checked_sub(1).map(|seq| (run, seq)));
    }
    insert(target, &waiting).await?;
    for ends in ends.chunks(PAGE) {
        let sql = "WITH opened AS (
                       INSERT INTO writgate_runs (run_id) SELECT run
                       FROM unnest($1::text[]) WITH ORDINALITY t (run, place) ORDER BY place)
                   INSERT INTO writgate_unsigned SELECT * FROM unnest($1::text[], $2::bigint[])";
        let runs = column(ends, |(run, _)| run.to_string());
        copied.runs += target.execute(sql, &[&runs, &column(ends, |(_, seq)| bigint(seq))]).await?;
    }
    Ok((copied, cuts))
}

/// The cut in `sorted` that `first` stands on.
fn cut_before(first: &Stored, sorted: &[Head]) -> Option<Head> {
    let (chain, seq) = (first.run.to_string(), first.seq.checked_sub(1)?);
    let (at, body) = (first.at.millis(), first.body.as_bytes());
    let link = Link { chain: &chain, seq: first.seq, at, kind: &first.kind, body };
    let found = sorted.binary_search_by_key(&(&chain, seq), |cut| (&cut.chain, cut.seq)).ok()?;
    sorted.get(found).filter(|cut| link.hash(&cut.hash) == first.hash).cloned()
}

async fn insert(target: &Transaction<'_>, records: &[Stored]) -> Result<(), Failure> {
    let sql = "INSERT INTO records SELECT * FROM unnest(
               $1::text[], $2::bigint[], $3::bigint[], $4::text[], $5::text[], $6::bytea[])";
    let all: Vec<&Stored> = records.iter().collect();
    let (runs, places) = (column(&all, |r| r.run.to_string()), column(&all, |r| bigint(r.seq)));
    let (times, kinds) = (column(&all, |r| r.at.millis()), column(&all, |r| r.kind.as_str()));
    let (bodies, hashes) = (column(&all, |r| r.body.as_str()), column(&all, |r| r.hash.as_slice()));
    target.execute(sql, &[&runs, &places, &times, &kinds, &bodies, &hashes]).await?;
    Ok(())
}

async fn copy_entries(
    source: &dyn Ledger,
    target: &Transaction<'_>,
    now: Timestamp,
) -> Result<u64, Failure> {
    // A value may be large.
    const PAGE: usize = 64;
    let sql = "INSERT INTO writgate_entries
               SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bigint[])
               ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires";
    let (mut after, mut copied) = (None, 0);
    loop {
        let page = source.list("", after.as_deref(), PAGE, now).await?;
        let Some(last) = page.last() else { return Ok(copied) };
        let all: Vec<&Entry> = page.iter().collect();
        let (keys, values) =
            (column(&all, |e| e.key.as_bytes()), column(&all, |e| e.value.as_bytes()));
        let ends = column(&all, |entry| entry.expires.map(Timestamp::millis));
        copied += target.execute(sql, &[&keys, &values, &ends]).await?;
        after = Some(last.key.clone());
    }
}
