//! The tables of a ledger, and how a file is known to be one.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension};

use crate::{AuditError, private};

/// "Writ" in ASCII.
const APPLICATION_ID: i64 = 0x5772_6974;
const VERSION: i64 = 1;

/// Nothing here forbids an edit: whoever can write the file could lift that, so edits are
/// detected instead. `pending` names the runs that have grown since they were last signed.
const TABLES: &str = "
    CREATE TABLE ledger (id TEXT);
    CREATE TABLE records (
        run_id TEXT, seq INTEGER, at INTEGER, kind TEXT, body TEXT, hash BLOB,
        UNIQUE (run_id, seq)
    );
    CREATE INDEX records_opening ON records (seq) WHERE seq = 0;
    CREATE TABLE pending (run_id TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT, expires INTEGER);
    CREATE INDEX entries_expiry ON entries (expires) WHERE expires IS NOT NULL;";

/// What a database says that it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Format {
    Empty,
    Ledger,
    Newer(u64),
    Foreign,
}

impl Format {
    pub(super) fn of(connection: &Connection) -> rusqlite::Result<Self> {
        // One snapshot, as another process may be creating the ledger.
        let snapshot = connection.is_autocommit().then(|| connection.unchecked_transaction());
        let _snapshot = snapshot.transpose()?;
        let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0));
        Ok(match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
            (APPLICATION_ID, VERSION) => Self::Ledger,
            (APPLICATION_ID, found) if found > VERSION => Self::Newer(found.unsigned_abs()),
            (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Self::Empty,
            _ => Self::Foreign,
        })
    }

    /// Why a file of this format is not used.
    pub(super) fn refusal(self, path: &Path) -> AuditError {
        match self {
            Self::Newer(found) => {
                AuditError::Newer { path: path.into(), found, known: VERSION.unsigned_abs() }
            }
            Self::Empty | Self::Ledger | Self::Foreign => AuditError::Foreign(path.into()),
        }
    }
}

/// Makes an empty database a ledger, unless another process gets there first.
pub(super) fn create(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let behaviour = rusqlite::TransactionBehavior::Immediate;
    let transaction = rusqlite::Transaction::new_unchecked(connection, behaviour)?;
    if Format::of(connection)? != Format::Empty {
        return Ok(());
    }
    connection.execute_batch(TABLES)?;
    let id = private::unique_name() + &private::unique_name();
    connection.execute("INSERT INTO ledger VALUES (?1)", [id])?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", VERSION)?;
    transaction.commit()?;
    // The main file should say whose it is from the start.
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

/// The ledger's id, if it has a well-formed one. It becomes part of a file's name.
pub(super) fn id(connection: &Connection) -> rusqlite::Result<Option<String>> {
    let id = connection
        .prepare_cached("SELECT id FROM ledger")?
        .query_row([], |row| Ok(row.get::<_, String>(0).ok()))
        .optional()?;
    Ok(id.flatten().filter(|id| id.len() == 32 && id.bytes().all(|c| c.is_ascii_hexdigit())))
}

/// Whether `records` is a table with the columns that the hash covers, and no others.
pub(super) fn has_records(connection: &Connection) -> rusqlite::Result<bool> {
    let sql = "SELECT group_concat(c.name, ' ' ORDER BY c.name) IS 'at body hash kind run_id seq'
               FROM sqlite_schema s, pragma_table_xinfo(s.name) c
               WHERE s.type = 'table' AND s.name = 'records'";
    connection.query_row(sql, [], |row| row.get(0))
}
