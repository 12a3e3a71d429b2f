//! SQLite. Each call has a connection of its own, so nothing carries over to the next.

mod guard;
mod math;
mod origins;
mod schema;
mod values;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::hooks::AuthContext;
use rusqlite::limits::Limit;
use rusqlite::{Connection, Error, ErrorCode, OpenFlags};
use tokio::sync::{Semaphore, oneshot};
use writgate_core::{Fault, FaultKind};
use writgate_inspect::sql::Dialect;

use super::job::{Job, failed};
use super::rows::Rows;
use super::rules;
use super::tokens::tokens;
use guard::Guard;
use schema::Schema;

const CONNECTIONS: usize = 8;
/// The most that one value may take, and all the values of one row, in bytes.
const MAX_VALUE: usize = 64 << 20;
const MAX_ROW: usize = 1 << 30;
/// All that SQLite may allocate. A statement can hold any number of values at once, and SQLite
/// counts only for the whole process. A lower limit that the program has set stays.
const MAX_HEAP: i64 = 2 << 30;
/// Matching costs the pattern's length times the value's, and cannot be interrupted.
const MAX_PATTERN: i32 = 4096;
/// How long past its deadline a statement has to stop, or to finish a commit.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct File {
    path: PathBuf,
    turns: Arc<Semaphore>,
}

type Stop = super::job::Stop<Error>;

impl File {
    pub(super) fn at(location: &str) -> Result<Self, &'static str> {
        // An absolute name is never taken for a `file:` URI with options.
        let path = std::path::absolute(location).map_err(|_| "has a path that cannot be used")?;
        Ok(Self { path, turns: Arc::new(Semaphore::new(CONNECTIONS)) })
    }

    pub(super) async fn run(self, job: Arc<Job>) -> Result<Rows, Fault> {
        let deadline = Instant::now() + job.rules.timeout();
        // A halt drops this future, and the statement must end with it.
        let waiting = Arc::new(());
        let caller = Arc::downgrade(&waiting);
        let work = async {
            let turn = self.turns.acquire_owned().await;
            let (job, (answer, answered)) = (job.clone(), oneshot::channel());
            // SQLite cannot be stopped inside a function. Such a statement keeps its turn, and has
            // a thread of its own because a runtime waits for its blocking threads as it ends.
            let thread = thread::Builder::new().spawn(move || {
                let rows = run(&self.path, &job, deadline, caller).map_err(|stop| match stop {
                    Stop::Fault(fault) => fault,
                    Stop::Engine(_) if Instant::now() >= deadline => job.timed_out(),
                    Stop::Engine(error) => fault(&error, &job),
                });
                drop(turn);
                drop(answer.send(rows));
            });
            thread.map_err(|error| failed(format!("cannot start the statement: {error}")))?;
            answered.await.map_err(|_| failed("the driver stopped before it had finished"))?
        };
        if tokio::runtime::Handle::try_current().is_err() {
            return work.await;
        }
        let limit = job.rules.timeout() + GRACE;
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(job.timed_out()))
    }
}

fn run(path: &Path, job: &Arc<Job>, deadline: Instant, caller: Weak<()>) -> Result<Rows, Stop> {
    let mode = match job.may_write() {
        true => OpenFlags::SQLITE_OPEN_READ_WRITE,
        false => OpenFlags::SQLITE_OPEN_READ_ONLY,
    };
    let mut connection = Connection::open_with_flags(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))?;
    connection.pragma_update(None, "hard_heap_limit", MAX_HEAP)?;
    let is_over = move || Instant::now() >= deadline || caller.strong_count() == 0;
    connection.progress_handler(100, Some(is_over.clone()))?;
    // A write that was reported as stopped must not land later.
    connection.commit_hook(Some(is_over))?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_PATTERN)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    math::register(&connection)?;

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
    let only_reads = statement.readonly() || asks_journal_mode(&job.statement.sql);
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

    let given = Vec::from_iter(statement.column_names());
    let mut rows = Rows::new(given.iter().copied(), &job.rules);
    if let Some(fields) = &job.fields {
        origins::check(fields, &job.statement.sql, &given, rows.names())?;
    }
    let declared = values::declared(&statement);
    let mut cursor = statement.raw_query();
    // Functions fail with the code that has no name, and may quote their arguments.
    let discreet = |error: Error| match (error.sqlite_error_code(), job.unquoted("an error")) {
        (Some(ErrorCode::Unknown), Some(fault)) => Stop::Fault(fault),
        _ => Stop::Engine(error),
    };
    // A write commits, or fails to, only at its end.
    while !(rows.truncated && only_reads)
        && let Some(row) = cursor.next().map_err(discreet)?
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

/// SQLite counts this pragma as a write even where it is given no mode to set.
fn asks_journal_mode(sql: &str) -> bool {
    let words: Vec<_> = tokens(sql, Dialect::Sqlite).take(6).map(|token| token.text).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    matches!(
        words.strip_suffix(&[";"]).unwrap_or(&words),
        ["pragma", "journal_mode"] | ["pragma", _, ".", "journal_mode"]
    )
}

fn fault(error: &Error, job: &Job) -> Fault {
    let database = &job.statement.database;
    match (error, error.sqlite_error_code()) {
        (Error::MultipleStatement, _) => rules::one_statement().into(),
        (Error::SqlInputError { msg, .. }, _) => failed(msg),
        (_, Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy)) => job.timed_out(),
        (_, Some(ErrorCode::ReadOnly)) if !job.may_write() => job.no_writing().into(),
        (_, Some(ErrorCode::TooBig)) => {
            let (value, row) = (MAX_VALUE >> 20, MAX_ROW >> 20);
            let message = format!(
                "a value is too large, as one may take {value} MiB and a row {row} MiB; take a \
                 part of it with substr"
            );
            Fault::new(FaultKind::TooLarge, message)
        }
        (_, Some(ErrorCode::OutOfMemory)) => {
            Fault::new(FaultKind::TooLarge, "the statement needs too much memory; ask for less")
        }
        (_, Some(ErrorCode::CannotOpen)) => {
            let message = format!(
                "the file of the database {database} is missing or cannot be opened; check the \
                 path given to `--database`"
            );
            Fault::new(FaultKind::NotFound, message)
        }
        // SQLite gives this no code of its own.
        _ if error.to_string() == "LIKE or GLOB pattern too complex" => {
            let message = format!("a pattern may take at most {MAX_PATTERN} bytes; use instr");
            Fault::new(FaultKind::TooLarge, message)
        }
        _ => failed(error.to_string()),
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}
