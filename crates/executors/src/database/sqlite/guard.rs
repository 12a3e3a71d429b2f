//! The authorizer, which SQLite asks as it compiles a statement with its views and triggers.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction as Action, AuthContext, Authorization};
use writgate_core::Denial;
use writgate_core::internal::lock;
use writgate_inspect::sql::Dialect;

use super::Stop;
use super::schema::{Kind, Relation, Schema};
use crate::database::job::Job;
use crate::database::rules::{self, denial};
use crate::database::tokens::{Token, listed, tokens};

/// Pragmas that describe the schema, whatever they are given.
const DESCRIBING: &str =
    "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list";
/// Pragmas that read every table.
const CHECKING: &str = "integrity_check quick_check foreign_key_check";
/// Pragmas that only report if they are given nothing.
const REPORTING: &str = "application_id auto_vacuum busy_timeout cache_size collation_list \
    compile_options data_version database_list encoding foreign_keys freelist_count function_list \
    journal_mode module_list page_count page_size pragma_list query_only schema_version \
    synchronous user_version";
/// These hold samples or raw pages of other tables.
const STATISTICS: &str = "sqlite_stat* sqlite_dbpage dbstat";

pub(super) struct Guard {
    job: Arc<Job>,
    schema: Schema,
    seen: Mutex<Seen>,
}

#[derive(Default, Clone)]
struct Seen {
    denial: Option<Denial>,
    relations: BTreeSet<String>,
    /// The views and triggers that were compiled.
    accessors: BTreeSet<String>,
}

impl Guard {
    pub(super) fn new(job: Arc<Job>, schema: Schema) -> Self {
        Self { job, schema, seen: Mutex::default() }
    }

    pub(super) fn authorize(&self, context: &AuthContext<'_>) -> Authorization {
        let Err(denial) = self.judge(context) else { return Authorization::Allow };
        self.seen().denial.get_or_insert(denial);
        Authorization::Deny
    }

    /// The first thing that was refused.
    pub(super) fn denial(&self) -> Option<Denial> {
        self.seen().denial.take()
    }

    /// Covers what SQLite does not ask about: the columns of `USING` and `NATURAL` joins, and of
    /// an insert, and rows that it copies whole. The compiled program names every table it opens.
    pub(super) fn check_program(&self, connection: &Connection) -> Result<(), Stop> {
        let sql = &self.job.statement.sql;
        let Some(first) = tokens(sql, Dialect::Sqlite).next() else { return Ok(()) };
        let mut program = connection.prepare(&format!("EXPLAIN {}", first.onward))?;
        let writes = !program.readonly();
        let (mut steps, mut read, mut copies) = (program.raw_query(), Vec::new(), false);
        while let Some(step) = steps.next()? {
            let code: String = step.get("opcode")?;
            copies |= writes && listed("RowData RowCell", &code);
            if listed("OpenRead ReopenIdx", &code)
                && let Some(table) = self.schema.roots.get(&step.get("p2")?)
            {
                self.read(table, "")?;
                read.push(table);
            }
        }
        read.into_iter().filter(|_| copies).try_for_each(|table| self.check_whole(table))?;

        let Seen { relations, accessors, .. } = self.seen().clone();
        let used = self.schema.texts.iter().filter(|(name, _)| accessors.contains(name));
        let mut texts = used.map(|(_, text)| text).chain([sql]);
        Ok(texts.try_for_each(|text| self.check_text(text, &relations))?)
    }

    fn check_text(&self, sql: &str, relations: &BTreeSet<String>) -> Result<(), Denial> {
        let words: Vec<_> = tokens(sql, Dialect::Sqlite).collect();
        let bare = |at: usize| words.get(at).map_or("", Token::bare);
        let check_list = |open: usize, table: &str| {
            let list = (open..words.len()).take_while(|at| bare(*at) != ")");
            list.filter_map(|at| words.get(at)).try_for_each(|name| self.touch(table, &name.text))
        };
        for at in 0..words.len() {
            match bare(at) {
                // An index on a denied column gives the rows in its order.
                "natural" | "indexed" => relations.iter().try_for_each(|t| self.check_whole(t))?,
                "using" => relations.iter().try_for_each(|table| check_list(at + 1, table))?,
                "into" => {
                    let name = if bare(at + 2) == "." { at + 3 } else { at + 1 };
                    let next = if bare(name + 1) == "as" { name + 3 } else { name + 1 };
                    let table = words.get(name).map_or("", |token| &token.text);
                    match bare(next) {
                        "(" => check_list(next, table)?,
                        "default" => {}
                        _ => self.check_whole(table)?,
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn judge(&self, context: &AuthContext<'_>) -> Result<(), Denial> {
        if let Some(name) = context.accessor.map(str::to_ascii_lowercase) {
            if self.schema.relations.get(&name).is_some_and(|found| found.kind == Kind::View) {
                self.read(&name, "")?;
            }
            self.seen().accessors.insert(name);
        }
        match context.action {
            Action::Select | Action::Recursive => Ok(()),
            Action::Read { table_name, column_name } => self.read(table_name, column_name),
            Action::Update { table_name, column_name } => self.touch(table_name, column_name),
            Action::Insert { table_name } | Action::Delete { table_name } => {
                self.touch(table_name, "")
            }
            Action::Function { function_name: name } => {
                let closed = listed("load_extension fts3_tokenizer", &name.to_ascii_lowercase());
                if closed { Err(rules::outside(name)) } else { Ok(()) }
            }
            Action::Pragma { pragma_name, pragma_value } => {
                self.pragma(&pragma_name.to_ascii_lowercase(), pragma_value.is_some())
            }
            Action::Attach { .. } | Action::Detach { .. } | Action::Unknown { .. } => {
                Err(rules::outside("ATTACH or VACUUM INTO"))
            }
            Action::Transaction { .. } | Action::Savepoint { .. } => Err(rules::one_statement()),
            _ if !self.job.may_write() => Err(self.job.no_writing()),
            _ if self.job.rules.watch() => Err(rules::schema_is_fixed()),
            _ => Ok(()),
        }
    }

    fn pragma(&self, name: &str, has_value: bool) -> Result<(), Denial> {
        let allowed = listed(DESCRIBING, name)
            || (listed(REPORTING, name) && !has_value)
            || (listed(CHECKING, name) && !self.job.rules.restrict())
            || (listed("user_version application_id", name) && self.job.may_write());
        let reason = || format!("PRAGMA {name} could change a setting or go round a table rule");
        if allowed { Ok(()) } else { Err(denial(reason())) }
    }

    fn read(&self, table: &str, column: &str) -> Result<(), Denial> {
        self.touch(table, column)?;
        self.job
            .fields
            .iter()
            .filter(|_| !column.is_empty())
            .for_each(|all| all.reads(Some(column)));
        let family = self.relation(table).into_iter().flat_map(|found| &found.family);
        family.into_iter().try_for_each(|table| self.job.reads(table))
    }

    fn touch(&self, table: &str, column: &str) -> Result<(), Denial> {
        let (rules, name) = (&self.job.rules, table.to_ascii_lowercase());
        if rules.watch() && listed(STATISTICS, &name) {
            return Err(denial(format!("{name} holds samples of tables that have rules")));
        }
        // Anything else is the schema itself, a name from WITH, or a function such as json_each.
        let found = self.relation(&name).filter(|_| name != "sqlite_sequence");
        let Some(Relation { family, kind, .. }) = found else { return Ok(()) };
        rules.check_table(family)?;
        family.iter().try_for_each(|table| rules.check_column(table, column))?;
        // A full-text search looks in every column, and its shadow tables hold them all.
        if *kind == Kind::Virtual || family.len() > 1 {
            family.last().map_or(Ok(()), |owner| self.check_whole(&owner.name))?;
        }
        self.seen().relations.insert(name);
        Ok(())
    }

    fn check_whole(&self, table: &str) -> Result<(), Denial> {
        let Some(Relation { family, columns, .. }) = self.relation(table) else { return Ok(()) };
        let mut pairs = family.iter().flat_map(|table| columns.iter().map(move |c| (table, c)));
        pairs.try_for_each(|(table, column)| self.job.rules.check_column(table, column))
    }

    fn relation(&self, name: &str) -> Option<&Relation> {
        self.schema.relations.get(&name.to_ascii_lowercase())
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        lock(&self.seen)
    }
}
