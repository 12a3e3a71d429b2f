use std::error::Error as _;

use writgate_audit::AuditError;
use writgate_core::LedgerError;

pub(crate) const POOLER: &str = "connect directly, or through a pooler in session mode";

/// Why a ledger on PostgreSQL could not be used. No message holds a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PostgresError {
    /// The URL cannot be used.
    #[error("the PostgreSQL URL {0}")]
    Address(String),
    /// The server cannot be reached, or refused.
    #[error("cannot use {place}: {why}; {fix}")]
    #[non_exhaustive]
    Server {
        /// The URL, without its password.
        place: String,
        /// What the server or the network said.
        why: String,
        /// What would help.
        fix: &'static str,
    },
    /// The database holds no ledger.
    #[error("there is no ledger in {0}; check the URL, or start a sidecar on it first")]
    Missing(String),
    /// The database holds something else where the ledger would go.
    #[error(
        "{0} has a table `records` that is no Writgate ledger, and was left untouched; use \
         another database or schema"
    )]
    Foreign(String),
    /// A later release has migrated the database.
    #[error(
        "{place} has format version {found}, and this program knows up to {known}; it was left \
         untouched, so upgrade Writgate to use it"
    )]
    #[non_exhaustive]
    Newer {
        /// The URL, without its password.
        place: String,
        /// Its version.
        found: i32,
        /// The latest that this program knows.
        known: i32,
    },
    /// The ledger's values are sealed with other keys.
    #[error("{0} was made with other keys; give every replica the same folder with --keys")]
    OtherKeys(String),
    /// Another ledger has taken the place of the one that was opened.
    #[error("the ledger in {0} was replaced while in use; restart to use what is there now")]
    Replaced(String),
    /// A ledger can only be moved into an empty one.
    #[error("{0} already holds records, and was left untouched; use an empty database")]
    NotEmpty(String),
    /// PostgreSQL cannot hold what was given, or the ledger may not be written.
    #[error("{0}")]
    Refused(String),
    /// This machine gave no thread or no random bytes.
    #[error("the system refused: {0}")]
    System(String),
    /// The checkpoints could not be written or read.
    #[error(transparent)]
    Audit(#[from] AuditError),
    /// A ledger could not be read.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl PostgresError {
    pub(crate) fn server(place: &str, error: &tokio_postgres::Error) -> Self {
        // The server's detail can quote a row, so only its message is kept.
        let why = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        let fix = match error.code().map(|code| code.code()).unwrap_or_default() {
            "28000" | "28P01" => "check the user and the password",
            "26000" | "42P05" => POOLER,
            "3D000" => "create the database first, as with `createdb`",
            "3F000" | "42501" => "let this user create and use tables there",
            "25006" => "name the primary, and not a standby",
            "42P01" | "42703" | "42883" => {
                "its tables were altered, so run `writgate audit verify`"
            }
            "53100" => "free some disk space on the server",
            "53300" => "lower `pool_size` in the URL, or raise the server's max_connections",
            "55P03" => "end the transaction that holds the lock",
            _ => "check that the server is running, and the URL's host, port, password and sslmode",
        };
        Self::Server { place: place.into(), why, fix }
    }

    /// A failure in the middle of a call reaches the agent, which is not to learn where its ledger
    /// is. The server's own words go too, as they can name the user and the host.
    pub(crate) fn without_place(self, place: &str) -> LedgerError {
        let said = match self {
            Self::Ledger(error) => return error,
            Self::Server { fix, .. } => {
                format!("its database cannot be used; {fix}; `writgate doctor` says more")
            }
            ref other => other.to_string().replace(place, "its database"),
        };
        LedgerError::unavailable(Discreet { said, source: self })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{said}")]
struct Discreet {
    said: String,
    source: PostgresError,
}

impl From<PostgresError> for LedgerError {
    fn from(error: PostgresError) -> Self {
        match error {
            PostgresError::Ledger(error) => error,
            other => Self::unavailable(other),
        }
    }
}
