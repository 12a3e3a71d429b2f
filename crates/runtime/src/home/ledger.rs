//! Opening and verifying a home's ledger, in a file or behind a URL.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use writgate_audit::{Archive, Report, Verification};
use writgate_core::{Invalid, Ledger};

use super::{Home, Keys};
use crate::Error;

const NO_SQLITE: &str =
    "a ledger on disk needs the `sqlite` feature; turn it on, or give the builder a ledger";

/// Where a ledger is. No form of it shows a password.
#[derive(Debug, Clone)]
pub(super) enum Place {
    File(PathBuf),
    /// With its URL as it may be shown.
    #[cfg(feature = "postgres")]
    Postgres(Box<writgate_postgres::Address>, PathBuf),
    /// A URL that cannot be used, and why.
    Unusable(String),
}

impl Place {
    pub(super) fn parse(given: PathBuf) -> Self {
        let text = given.to_string_lossy();
        #[cfg(feature = "postgres")]
        if writgate_postgres::Address::is_url(&text) {
            return match text.parse::<writgate_postgres::Address>() {
                Ok(address) => Self::Postgres(address.clone().into(), address.to_string().into()),
                Err(why) => Self::Unusable(why.to_string()),
            };
        }
        // It would otherwise become a file with a password in its name.
        if text.contains("://") || text.contains("password=") {
            let kinds = if cfg!(feature = "postgres") {
                "or a URL that begins with postgres://"
            } else {
                "unless the `postgres` feature is on"
            };
            return Self::Unusable(format!("a ledger is the path of a file, {kinds}"));
        }
        Self::File(given)
    }

    /// Why it cannot be used at all, or else `otherwise`.
    pub(super) fn refusal_or(&self, otherwise: &str) -> Error {
        Invalid::new(if let Self::Unusable(why) = self { why } else { otherwise }).into()
    }
}

impl Home {
    /// The ledger's file, or else its URL without the password, which is only good for showing.
    pub fn ledger_path(&self) -> &Path {
        match &self.ledger {
            Place::File(path) => path,
            #[cfg(feature = "postgres")]
            Place::Postgres(_, shown) => shown,
            Place::Unusable(_) => Path::new("an unusable URL"),
        }
    }

    /// Whether the ledger is behind a URL, or in a file that exists.
    pub fn has_ledger(&self) -> bool {
        !matches!(&self.ledger, Place::File(path) if !path.exists())
    }

    /// Opens the ledger only to read it. It must exist.
    pub fn read_ledger(&self) -> Result<Arc<dyn Ledger>, Error> {
        match &self.ledger {
            #[cfg(feature = "sqlite")]
            Place::File(path) => Ok(Arc::new(writgate_audit::SqliteLedger::open_read_only(path)?)),
            #[cfg(feature = "postgres")]
            Place::Postgres(address, _) => {
                let ledger = writgate_postgres::PostgresLedger::open_read_only(address);
                Ok(Arc::new(ledger.map_err(super::postgres::failed)?))
            }
            other => Err(other.refusal_or(NO_SQLITE)),
        }
    }

    pub(crate) fn open_ledger(&self, keys: &Keys) -> Result<Arc<dyn Ledger>, Error> {
        Ok(self.open_archive(keys)?)
    }

    /// Opens the ledger for writing and pruning. It signs with `keys`.
    pub fn open_archive(&self, keys: &Keys) -> Result<Arc<dyn Archive>, Error> {
        match (&self.ledger, self.signing(keys), self.is_short_lived) {
            #[cfg(feature = "sqlite")]
            (Place::File(path), signing, is_short_lived) => {
                let folder = self.checkpoint_folder();
                super::private::folder(&folder).map_err(Error::io("create", &folder))?;
                let options = writgate_audit::SqliteOptions::default().signing(signing);
                let options = if is_short_lived { options.short_lived() } else { options };
                Ok(Arc::new(writgate_audit::SqliteLedger::open(path, options)?))
            }
            #[cfg(feature = "postgres")]
            (Place::Postgres(address, _), ..) => Ok(Arc::new(self.open_postgres(address, keys)?)),
            (other, ..) => Err(other.refusal_or(NO_SQLITE)),
        }
    }

    /// Verifies the ledger against this home's keys and checkpoints.
    pub async fn verify(&self) -> Result<Report, Error> {
        let keys = self.existing_keys()?.map(|keys| keys.public()).unwrap_or_default();
        let how = keys.into_iter().fold(Verification::default(), Verification::trusting);
        self.verify_with(how.checkpoint_dir(self.checkpoint_folder())).await
    }

    /// Verifies the ledger as `how` says, even one that cannot be opened.
    pub async fn verify_with(&self, how: Verification) -> Result<Report, Error> {
        match (self.ledger.clone(), how) {
            #[cfg(feature = "sqlite")]
            (Place::File(path), how) => {
                let verify = move || writgate_audit::verify_sqlite(path, &how);
                Ok(tokio::task::spawn_blocking(verify).await.map_err(Error::interrupted)??)
            }
            #[cfg(feature = "postgres")]
            (Place::Postgres(address, _), how) => {
                let report = writgate_postgres::verify_postgres(&address, &how).await;
                report.map_err(super::postgres::failed)
            }
            (other, _) => Err(other.refusal_or(NO_SQLITE)),
        }
    }

    pub(super) fn signing(&self, keys: &Keys) -> writgate_audit::Checkpoints {
        use writgate_audit::Checkpoints;
        let signing = Checkpoints::new(self.checkpoint_folder(), keys.checkpoint_key());
        let signing = self.checkpoint_copy.iter().fold(signing, Checkpoints::copy);
        self.checkpoint_sink.iter().fold(signing, |all, to| all.sink(to.0.clone()))
    }
}
