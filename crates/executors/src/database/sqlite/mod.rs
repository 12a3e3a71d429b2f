//! SQLite. Each call has a connection of its own, so nothing carries over to the next.

mod guard;
mod schema;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::hooks::AuthContext;
use rusqlite::limits::Limit;
use rusqlite::{Connection, Error, ErrorCode, OpenFlags};
use tokio::sync::Semaphore;
use writgate_core::{Fault, FaultKind};
use writgate_inspect::sql::Dialect;

use super::job::{Job, failed};
use super::rows::Rows;
use super::rules;
use super::tokens::tokens;
use crate::blocking::off_thread;
use guard::Guard;
use schema::Schema;

const CONNECTIONS: usize = 8;
/// The most that one value may take, and all the values of one row, in bytes.
const MAX_VALUE: usize = 64 << 20;
const MAX_ROW: usize = 1 << 30;

#[derive(Clone)]
pub(super) struct File {
    path: PathBuf,
    turns: Arc<Semaphore>,
}

/// Why a statement stopped.
enum Stop {
    Engine(Error),
    Fault(Fault),
}

impl File {
    pub(super) fn at(location: &str) -> Result<Self, &'static str> {
        // An absolute name is never taken for a `file:` URI with options.
        let path = std::path::absolute(location).map_err(|_| "has a path that cannot be used")?;
        Ok(Self { path, turns: Arc::new(Semaphore::new(CONNECTIONS)) })
    }

    pub(super) async fn run(self, job: Arc<Job>) -> Result<Rows, Fault> {
        let deadline = Instant::now() + job.rules.timeout();
        let _turn = self.turns.acquire().await;
        off_thread(move || {
            run(&self.path, &job, deadline).map_err(|stop| match stop {
                Stop::Fault(fault) => fault,
                Stop::Engine(error) => fault(&error, &job),
            })
        })
        .await
    }
}

fn run(path: &Path, job: &Arc<Job>, deadline: Instant) -> Result<Rows, Stop> {
    let mode = match job.may_write() {
        true => OpenFlags::SQLITE_OPEN_READ_WRITE,
        false => OpenFlags::SQLITE_OPEN_READ_ONLY,
    };
    let mut connection = Connection::open_with_flags(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))?;
    connection.progress_handler(100, Some(move || Instant::now() >= deadline))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;

    // A bare VACUUM attaches a scratch file of SQLite's own choosing.
    let words = tokens(&job.statement.sql, Dialect::Sqlite).map(|token| token.text);
    if job.may_write() && words.filter(|word| word != ";").eq(["vacuum"]) {
        connection.execute_batch("VACUUM")?;
        return Ok(Rows::new(std::iter::empty(), &job.rules));
    }
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    let schema = if job.rules.watch() { Schema::read(&connection)? } else { Schema::default() };
    let guard = Arc::new(Guard::new(job.clone(), schema));
    let asked = guard.clone();
    connection.authorizer(Some(move |context: AuthContext<'_>| asked.authorize(&context)))?;
    step(&connection, job, &guard).map_err(|stop| guard.denial().map_or(stop, Stop::from))
}

fn step(connection: &Connection, job: &Job, guard: &Guard) -> Result<Rows, Stop> {
    let mut statement = connection.prepare(&job.statement.sql)?;
    let only_reads = statement.readonly();
    if !only_reads && !job.may_write() {
        return Err(job.no_writing().into());
    }
    if job.rules.watch() && statement.is_explain() == 0 {
        guard.check_program(connection)?;
    }
    let width = statement.column_count();
    let longest = i32::try_from(MAX_VALUE.min(MAX_ROW / width.max(1))).unwrap_or(i32::MAX);
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest)?;
    values::bind(&mut statement, &job.statement.params)?;

    let mut rows = Rows::new(statement.column_names(), &job.rules);
    let declared = values::declared(&statement);
    let mut cursor = statement.raw_query();
    // A write commits, or fails to, only at its end.
    while !(rows.truncated && only_reads)
        && let Some(row) = cursor.next()?
    {
        let cells = (0..width).map(|n| row.get_ref(n)).collect::<Result<Vec<_>, _>>()?;
        let size = cells.iter().map(|cell| cell.as_bytes().map_or(0, <[u8]>::len)).sum();
        rows.push(
            size,
            cells.into_iter().zip(&declared).map(|(cell, as_)| values::json(cell, *as_)),
        );
    }
    rows.changes = connection.changes();
    Ok(rows)
}

fn fault(error: &Error, job: &Job) -> Fault {
    let database = &job.statement.database;
    match (error, error.sqlite_error_code()) {
        (Error::MultipleStatement, _) => rules::one_statement().into(),
        (Error::SqlInputError { msg, .. }, _) => failed(msg),
        (_, Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy)) => job.timed_out(),
        (_, Some(ErrorCode::ReadOnly)) if !job.may_write() => job.no_writing().into(),
        (_, Some(ErrorCode::TooBig)) => {
            Fault::new(FaultKind::TooLarge, "a value is too large; take a part of it with substr")
        }
        (_, Some(ErrorCode::CannotOpen)) => {
            let message = format!(
                "the file of the database {database} is missing or cannot be opened; check the \
                 path given to `--database`"
            );
            Fault::new(FaultKind::NotFound, message)
        }
        _ => failed(error.to_string()),
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<writgate_core::Denial> for Stop {
    fn from(denial: writgate_core::Denial) -> Self {
        Self::Fault(denial.into())
    }
}
