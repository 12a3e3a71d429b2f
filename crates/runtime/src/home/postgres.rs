//! A home whose ledger is on PostgreSQL.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;

use writgate_audit::{Checkpoint, Head, PublicKey};
use writgate_core::{Invalid, LedgerError, Timestamp};
use writgate_postgres::{Address, Imported, PostgresError, PostgresLedger, PostgresOptions};

use super::ledger::Place;
use super::{Home, Keys};
use crate::Error;

impl Home {
    /// Copies the ledger of `source` into this home's, which must be an empty one on PostgreSQL,
    /// and signs the copy. [`verify`](Self::verify) the source first. Both use its keys.
    pub async fn import(&self, source: &Self) -> Result<Imported, Error> {
        let Place::Postgres(address, _) = &self.ledger else {
            return Err(self.ledger.refusal_or("a ledger can only be moved into PostgreSQL"));
        };
        let keys = source.existing_keys()?.ok_or_else(|| {
            Invalid::new("that ledger's keys are not here; give its --keys or WRITGATE_HOME")
        })?;
        let folder = source.checkpoint_folder();
        let pruned = pruned(&folder, &keys.public()).map_err(Error::io("read", &folder))?;
        let (old, new) = (source.read_ledger()?, self.open_postgres(address, &keys)?);
        // Entries that have expired go along, and are swept there.
        new.import(&*old, &pruned, Timestamp::default()).await.map_err(failed)
    }

    /// Appends to the file `path` the checkpoints of every machine that shares the ledger. A ledger
    /// in a file has only this machine's, and adds none.
    #[doc(hidden)]
    pub fn gather_checkpoints(&self, path: &Path) -> Result<(), Error> {
        let Place::Postgres(address, _) = &self.ledger else { return Ok(()) };
        let ledger = PostgresLedger::open_read_only(address);
        ledger.and_then(|ledger| ledger.copy_checkpoints(path)).map_err(failed)
    }

    pub(super) fn open_postgres(
        &self,
        address: &Address,
        keys: &Keys,
    ) -> Result<PostgresLedger, Error> {
        let options = PostgresOptions::default()
            .signing(self.signing(keys))
            .key_mark(keys.ledger_key().digest("key mark", &[]).to_string());
        PostgresLedger::open(address, options).map_err(failed)
    }
}

pub(super) fn failed(error: PostgresError) -> Error {
    match error {
        PostgresError::Server { .. } | PostgresError::Ledger(_) => LedgerError::from(error).into(),
        other => Invalid::new(other.to_string()).into(),
    }
}

/// What the logs in `folder` have given leave to remove, under any of `trusted`.
fn pruned(folder: &Path, trusted: &[PublicKey]) -> io::Result<Vec<Head>> {
    let logs = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        logs => logs?,
    };
    let mut cuts = Vec::new();
    for log in logs.flatten().map(|log| log.path()).filter(|log| log.is_file()) {
        for line in BufReader::new(File::open(log)?).split(b'\n') {
            let found = Checkpoint::parse(&line?).filter(|one| !one.pruned().is_empty());
            let found = found.filter(|one| trusted.contains(&one.key()) && one.is_signed());
            cuts.extend(found.iter().flat_map(Checkpoint::pruned).cloned());
        }
    }
    Ok(cuts)
}
