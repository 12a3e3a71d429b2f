//! Which kinds of statement may run at all. The rest change the session, the transaction or the
//! server, or run code that is not SQL.

use writgate_core::Denial;
use writgate_inspect::sql::Dialect;

use crate::database::job::Job;
use crate::database::rules::{self, denial};
use crate::database::tokens::{listed, tokens};

const READS: &str = "select with values table ( explain show";
const WRITES: &str = "insert update delete merge";
const UPKEEP: &str = "truncate comment analyze analyse refresh reindex call";
const TRANSACTIONS: &str = "begin start commit end rollback abort savepoint release";
const MODIFIERS: &str =
    "or replace unique temp temporary unlogged materialized recursive constraint";
const OBJECTS: &str = "table index view sequence type domain schema trigger statistics";

pub(super) fn check(job: &Job) -> Result<(), Denial> {
    let mut words = tokens(&job.statement.sql, Dialect::Postgres).map(|token| token.text);
    let verb = words.next().unwrap_or_default();
    let defines = listed("create alter drop", &verb);
    let object =
        words.find(|word| !listed(MODIFIERS, word)).filter(|_| defines).unwrap_or_default();
    if listed(READS, &verb) {
        Ok(())
    } else if listed(TRANSACTIONS, &verb) {
        Err(rules::one_statement())
    } else if !(listed(WRITES, &verb) || listed(UPKEEP, &verb) || listed(OBJECTS, &object)) {
        Err(rules::outside(format!("{verb} {object}").trim_end().to_uppercase().as_str()))
    } else if job.may_write() {
        Ok(())
    } else {
        Err(job.no_writing())
    }
}

/// Whether the server's count is of changed rows, and not of rows returned.
pub(super) fn counts_changes(sql: &str) -> bool {
    let mut depth = 0_usize;
    let mut outermost = tokens(sql, Dialect::Postgres).filter(|token| {
        depth += usize::from(token.onward.starts_with('('));
        depth = depth.saturating_sub(token.onward.starts_with(')').into());
        depth == 0
    });
    let verb = outermost.find(|word| listed(WRITES, &word.text) || word.text == "select");
    verb.is_some_and(|verb| verb.text != "select")
}

pub(super) fn is_show(sql: &str) -> bool {
    tokens(sql, Dialect::Postgres).next().is_some_and(|verb| verb.text == "show")
}

/// The statement that an EXPLAIN explains.
pub(super) fn explained(sql: &str) -> Result<Option<&str>, Denial> {
    let mut words = tokens(sql, Dialect::Postgres).peekable();
    if words.next().is_none_or(|verb| verb.text != "explain") {
        return Ok(None);
    }
    let unclear =
        || denial("write the options of EXPLAIN as plain words, so that it can be checked");
    if words.next_if(|word| word.onward.starts_with('(')).is_some() {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == ',';
        let end = words.find(|word| !word.onward.starts_with(plain));
        end.filter(|word| word.onward.starts_with(')')).ok_or_else(unclear)?;
    }
    let first = words.find(|word| !listed("analyze analyse verbose", &word.text));
    first.map(|word| Some(word.onward)).ok_or_else(unclear)
}
