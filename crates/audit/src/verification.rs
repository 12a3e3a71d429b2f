use std::path::{Path, PathBuf};
use std::sync::Arc;

use writgate_core::{Ledger, LedgerError, RunId};

use crate::log::sources::Sources;
use crate::{AuditError, Link, PublicKey, Report, Verifier};

const PAGE: usize = 1024;

type Progress = dyn Fn(u64, Option<u64>) + Send + Sync;

/// Where a ledger's checkpoints are, and whose signatures count.
#[derive(Clone, Default)]
pub struct Verification {
    pub(crate) dirs: Vec<PathBuf>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) keys: Vec<PublicKey>,
    pub(crate) progress: Option<Arc<Progress>>,
}

impl Verification {
    /// Looks for the ledger's log in `dir`, which need not exist.
    #[must_use]
    pub fn checkpoint_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dirs.push(dir.as_ref().into());
        self
    }

    /// Also reads this copy of the log, or of any unbroken part of it. The file must exist.
    #[must_use]
    pub fn checkpoint_file(mut self, path: impl AsRef<Path>) -> Self {
        self.files.push(path.as_ref().into());
        self
    }

    /// Believes checkpoints that `key` signed. After a rotation, give the old keys too.
    #[must_use]
    pub fn trusting(mut self, key: PublicKey) -> Self {
        self.keys.push(key);
        self
    }

    /// Now and then tells `progress` how many records have been read, and of about how many.
    #[must_use]
    pub fn progress(self, progress: impl Fn(u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// The folders in which it looks for logs.
    pub fn checkpoint_dirs(&self) -> &[PathBuf] {
        &self.dirs
    }

    pub(crate) fn tell(&self, read: u64, total: Option<u64>) {
        if let Some(progress) = self.progress.as_ref().filter(|_| read.is_multiple_of(1024)) {
            progress(read, total);
        }
    }
}

impl std::fmt::Debug for Verification {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Verification").field("keys", &self.keys).finish_non_exhaustive()
    }
}

/// Verifies any ledger against the checkpoints that name it as `id`, changing nothing. Others may
/// write to it meanwhile.
///
/// It sees what [`Ledger::runs`] and [`Ledger::records`] show. A store that can hold other rows
/// adds them with [`Report::add`].
pub async fn verify_ledger(
    ledger: &dyn Ledger,
    id: &str,
    how: &Verification,
) -> Result<Report, AuditError> {
    let sources = Sources::find(how, None, Some(id))?;
    let report = examine(ledger, how, &sources).await?;
    if !sources.may_explain(&report) {
        return Ok(report);
    }
    examine(ledger, how, &Sources::find(how, None, Some(id))?).await
}

async fn examine(
    ledger: &dyn Ledger,
    how: &Verification,
    sources: &Sources<'_>,
) -> Result<Report, AuditError> {
    let fail = |error: LedgerError| AuditError::Ledger(error.into());
    let mut verifier = Verifier::new(how.keys.iter().copied());
    let mut reading = sources.read(&mut verifier);
    while let Some(heads) = reading.heads(&mut verifier)? {
        for head in &heads {
            let found = match head.chain.parse::<RunId>() {
                Ok(run) => ledger.records(run, head.seq, 1).await.map_err(fail)?.pop(),
                Err(_) => None,
            };
            verifier.head(head, found.filter(|at| at.seq == head.seq).map(|record| record.hash));
        }
    }
    let (mut after, mut read) = (None, 0);
    loop {
        let runs = ledger.runs(after, PAGE).await.map_err(fail)?;
        for run in &runs {
            let (chain, mut from) = (run.to_string(), Some(0));
            while let Some(start) = from {
                let page = ledger.records(*run, start, PAGE).await.map_err(fail)?;
                for record in &page {
                    let (seq, at, body) = (record.seq, record.at.millis(), record.body.as_bytes());
                    let link = Link { chain: &chain, seq, at, kind: &record.kind, body };
                    verifier.record(&link, &record.hash);
                    read += 1;
                    how.tell(read, None);
                }
                from = page.last().and_then(|last| last.seq.max(start).checked_add(1));
            }
        }
        let Some(last) = runs.last() else { return Ok(verifier.finish()) };
        after = Some(*last);
    }
}
