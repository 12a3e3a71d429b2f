//! PostgreSQL. Each call is one prepared statement in a transaction of its own.

mod catalog;
mod guard;
mod pool;
mod tree;
mod values;
mod verbs;

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Error, Row, Statement, Transaction};
use writgate_core::Fault;

use super::job::{Job, failed};
use super::rows::{MAX_BYTES, Rows};
use super::rules::{self, denial};
use guard::Guard;
use pool::Link;
pub(super) use pool::Server;

type Stop = super::job::Stop<Error>;

impl Server {
    pub(super) async fn run(&self, job: &Job) -> Result<Rows, Fault> {
        let work = async {
            let (mut link, _turn) = self.take(&job.statement.database).await?;
            let mut guard = Guard::new(job);
            let result = transact(&mut link, job, &mut guard).await;
            self.give_back(link).await;
            result.map_err(|stop| match stop {
                Stop::Fault(fault) => fault,
                Stop::Engine(error) => fault(&error, job, guard.runs_unseen_code()),
            })
        };
        // The server's own limit comes first, and leaves the connection fit for another call.
        let limit = job.rules.timeout() + std::time::Duration::from_secs(1);
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(job.timed_out()))
    }
}

async fn transact(link: &mut Link, job: &Job, guard: &mut Guard<'_>) -> Result<Rows, Stop> {
    let mut builder = link.client.build_transaction();
    if !job.may_write() {
        builder = builder.read_only(true);
    }
    let transaction = builder.start().await?;
    let mut settings = format!("SET LOCAL statement_timeout = {}", job.rules.timeout().as_millis());
    if let Some(role) = &job.rules.role {
        settings += &format!("; SET LOCAL ROLE \"{}\"", role.replace('"', "\"\""));
    }
    transaction.batch_execute(&settings).await?;

    let statement = guard.prepare(&transaction, &link.trees).await?;
    let rows = fetch(&transaction, &statement, job).await?;
    guard.check_locks(&transaction).await?;
    if job.may_write() {
        transaction.commit().await?;
    }
    Ok(rows)
}

async fn fetch(within: &Transaction<'_>, statement: &Statement, job: &Job) -> Result<Rows, Stop> {
    let params = values::params(&job.statement.params, statement).map_err(Stop::Fault)?;
    let portal = within.bind_raw(statement, &params).await?;
    let mut rows = Rows::new(statement.columns().iter().map(|column| column.name()), &job.rules);
    if let Some(fields) = &job.fields {
        guard::check_origins(within, fields, statement, rows.names()).await?;
    }
    let (mut kept, mut bytes, mut cut) = (Vec::<Row>::new(), 0, false);
    loop {
        // A read asks for about what still fits. A write must run to its end, which 0 asks for.
        let fitting = (MAX_BYTES - bytes) / (bytes / kept.len().max(1)).max(1);
        let batch = fitting.min(rows.limit - kept.len()).min(kept.len() * 4 + 4) + 1;
        let batch = if job.may_write() { 0 } else { i32::try_from(batch).unwrap_or(i32::MAX) };
        let mut stream = pin!(within.query_portal_raw(&portal, batch).await?);
        let mut got = 0_i32;
        while let Some(row) = stream.try_next().await? {
            got = got.saturating_add(1);
            cut |= kept.len() == rows.limit || bytes + row.raw_size_bytes() > MAX_BYTES;
            if !cut {
                bytes += row.raw_size_bytes();
                kept.push(row);
            }
        }
        if cut || batch == 0 || got < batch {
            let changes = job.may_write() && verbs::counts_changes(&job.statement.sql);
            rows.changes = stream.rows_affected().filter(|_| changes).unwrap_or(0);
            break;
        }
    }
    values::render(within, &kept, &mut rows).await?;
    rows.truncated |= cut;
    Ok(rows)
}

fn fault(error: &Error, job: &Job, unseen_code: bool) -> Fault {
    let Some(said) = error.as_db_error() else {
        let cause = pool::describe(error);
        return failed(format!(
            "the call to the database {} failed: {cause}",
            job.statement.database
        ));
    };
    let (code, message) = (said.code(), said.message());
    match *code {
        SqlState::QUERY_CANCELED => job.timed_out(),
        SqlState::READ_ONLY_SQL_TRANSACTION if !job.may_write() => job.no_writing().into(),
        _ if unseen_code && job.rules.watch() => failed(format!(
            "the statement failed with SQLSTATE {}; a function or trigger ran, so the error could \
             quote a table that has rules",
            code.code()
        )),
        SqlState::INSUFFICIENT_PRIVILEGE => denial(message).into(),
        SqlState::SYNTAX_ERROR if said.routine() == Some("exec_parse_message") => {
            rules::one_statement().into()
        }
        _ => {
            // A failed constraint quotes no value in its message, and the whole row in its detail.
            let unquoted = job.unquoted(&format!("SQLSTATE {}", code.code()));
            if let Some(fault) = unquoted.filter(|_| !code.code().starts_with("23")) {
                return fault;
            }
            let detail = said.detail().filter(|_| !job.rules.watch() && job.fields.is_none());
            let marks = *code == SqlState::SYNTAX_ERROR && job.statement.sql.contains('?');
            let marks = marks.then_some("PostgreSQL's parameters are $1, $2 and so on, not `?`");
            let parts: Vec<_> =
                [Some(message), detail, said.hint(), marks].into_iter().flatten().collect();
            failed(format!("{} (SQLSTATE {})", parts.join("; "), code.code()))
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}
