use writgate_runtime::core::{Ledger, LedgerError, RunId, Stored};

const PAGE: usize = 512;

/// A place in a run, from which its records are read a page at a time, stepping over any gap.
#[derive(Debug, Clone)]
pub struct Cursor {
    run: RunId,
    from: u64,
    limit: usize,
}

impl Cursor {
    /// Before the record `from` of `run`.
    pub fn new(run: RunId, from: u64) -> Self {
        Self { run, from, limit: 32 }
    }

    /// The next records, if there are any yet.
    pub async fn page(&mut self, ledger: &dyn Ledger) -> Result<Option<Vec<Stored>>, LedgerError> {
        let page = ledger.records(self.run, self.from, self.limit).await?;
        let Some(last) = page.last() else { return Ok(None) };
        self.from = last.seq.max(self.from).saturating_add(1);
        self.limit = PAGE;
        Ok(Some(page))
    }
}

/// Every run, oldest first.
pub async fn all_runs(ledger: &dyn Ledger) -> Result<Vec<RunId>, LedgerError> {
    let mut runs = Vec::new();
    while let page @ [_, ..] = ledger.runs(runs.last().copied(), 4096).await?.as_slice() {
        runs.extend(page);
    }
    runs.reverse();
    Ok(runs)
}

/// Whether `stored` matches its hash, where the record before it has the hash `previous`.
pub(crate) fn is_linked(stored: &Stored, previous: &[u8; 32]) -> bool {
    link_hash(stored, previous) == stored.hash
}

pub(crate) fn link_hash(stored: &Stored, previous: &[u8; 32]) -> [u8; 32] {
    let Stored { run, seq, at, kind, body, .. } = stored;
    let (chain, body) = (&run.to_string(), body.as_bytes());
    writgate_audit::Link { chain, seq: *seq, at: at.millis(), kind, body }.hash(previous)
}
