use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use writgate_core::{Code, Denial, Label, Source};

/// One database's entry under the policy key `databases`.
///
/// A table is `name` or `schema.name`, and a column is `name` or `table.name`. Case is ignored.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Rules {
    /// The only tables and views that may be touched.
    pub allowed_tables: Option<Vec<String>>,
    /// Tables and views that may not be touched.
    pub denied_tables: Vec<String>,
    /// Columns that may not be read, tested or set.
    pub denied_columns: Vec<String>,
    /// Tables whose content is secret.
    pub secret_tables: Vec<String>,
    /// Tables whose content an outsider may have written.
    pub untrusted_tables: Vec<String>,
    /// No call may change anything.
    pub read_only: bool,
    /// Where a result is cut. The default is 10,000.
    pub max_rows: Option<NonZeroUsize>,
    /// How long a call may take. The default is 30.
    pub timeout_seconds: Option<NonZeroU32>,
    /// The PostgreSQL role that statements run as.
    pub role: Option<String>,
}

/// A table or view.
#[derive(Debug, Clone)]
pub(super) struct Table {
    pub(super) schema: String,
    pub(super) name: String,
    /// Its name alone finds it.
    pub(super) visible: bool,
}

impl Rules {
    /// What is wrong with the first name that can match nothing, and so would leave open what its
    /// author took for closed. For the runtime, and no promise.
    #[doc(hidden)]
    pub fn mistake(&self) -> Option<String> {
        let lists = [
            &self.denied_tables,
            &self.denied_columns,
            &self.secret_tables,
            &self.untrusted_tables,
        ];
        let is_odd = |one: &&String| one.contains(['*', '"']) || one.split('.').any(str::is_empty);
        let odd = lists.into_iter().chain(&self.allowed_tables).flatten().find(is_odd)?;
        Some(format!("`{odd}` names no table or column"))
    }

    /// Whether any table or column is closed.
    pub(super) fn restrict(&self) -> bool {
        self.allowed_tables.is_some()
            || !(self.denied_tables.is_empty() && self.denied_columns.is_empty())
    }

    /// Whether it matters which tables a statement reaches.
    pub(super) fn watch(&self) -> bool {
        self.restrict() || !(self.secret_tables.is_empty() && self.untrusted_tables.is_empty())
    }

    pub(super) fn timeout(&self) -> Duration {
        // PostgreSQL takes no more than 2^31 milliseconds.
        Duration::from_secs(self.timeout_seconds.map_or(30, |s| s.get().min(86_400)).into())
    }

    pub(super) fn check_denied(&self, table: &Table) -> Result<(), Denial> {
        if table.among(&self.denied_tables) {
            return Err(denial(format!("the table {} is in `deniedTables`", table.name)));
        }
        Ok(())
    }

    /// Checks a table, which is followed by those of which it is a part.
    pub(super) fn check_table(&self, family: &[Table]) -> Result<(), Denial> {
        family.iter().try_for_each(|table| self.check_denied(table))?;
        let (Some(allowed), Some(own)) = (&self.allowed_tables, family.first()) else {
            return Ok(());
        };
        // A bare name must not open its namesakes in other schemas.
        let opens = |rule: &String| {
            family.iter().any(|table| table.is(rule) && (table.visible || rule.contains('.')))
        };
        if allowed.iter().any(opens) {
            return Ok(());
        }
        let (name, allowed) = (&own.name, allowed.join(", "));
        Err(denial(format!("the table {name} is not in `allowedTables` ({allowed})")))
    }

    pub(super) fn check_column(&self, table: &Table, column: &str) -> Result<(), Denial> {
        if self.denied_in(table).any(|denied| same(denied, column)) {
            let name = &table.name;
            return Err(denial(format!(
                "the column {name}.{column} is in `deniedColumns`; name only the other columns"
            )));
        }
        Ok(())
    }

    /// The names that are denied as columns of `table`, whether or not it has them.
    pub(super) fn denied_in<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a str> {
        self.denied_columns.iter().filter_map(|rule| match rule.rsplit_once('.') {
            Some((owner, column)) => table.is(owner).then_some(column),
            None => Some(rule.as_str()),
        })
    }

    /// The labels of what is read from `table`, or from any table if that is unknown.
    pub(super) fn labels(&self, database: &str, table: Option<&Table>) -> Vec<Label> {
        let among = |list: &[String]| table.map_or(!list.is_empty(), |table| table.among(list));
        let origin = table.map_or(database.into(), |table| format!("{database}.{}", table.name));
        let secret = among(&self.secret_tables).then(|| Label::secret(Source::ToolOutput, &origin));
        let untrusted = among(&self.untrusted_tables).then(|| Label::new(Source::Rag, &origin));
        secret.into_iter().chain(untrusted).collect()
    }
}

impl Table {
    /// A table as SQL names it. With no schema, it could be in any.
    pub(super) fn named(text: &str) -> Self {
        let (schema, name) = text.rsplit_once('.').unwrap_or(("", text));
        Self { schema: schema.into(), name: name.into(), visible: schema.is_empty() }
    }

    fn is(&self, rule: &str) -> bool {
        let usual = |schema| self.schema.is_empty() && (schema == "main" || schema == "public");
        same(rule, &self.name)
            || rule.split_once('.').is_some_and(|(schema, name)| {
                same(name, &self.name) && (same(schema, &self.schema) || usual(schema))
            })
    }

    fn among(&self, rules: &[String]) -> bool {
        rules.iter().any(|rule| self.is(rule))
    }
}

fn same(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

pub(super) fn denial(reason: impl Into<String>) -> Denial {
    Denial::new(Code::DatabaseNotAllowed, reason)
}

pub(super) fn outside(what: &str) -> Denial {
    denial(format!("{what} reaches beyond the database's tables, which no call may do"))
}

pub(super) fn not_a_read() -> Denial {
    denial("database.query only reads, and this statement does more; send it as database.exec")
}

pub(super) fn schema_is_fixed() -> Denial {
    denial(
        "this database has table rules, which a change of its schema could undo; \
         send only SELECT, INSERT, UPDATE and DELETE",
    )
}

/// Honest callers send these, so they do not count toward quarantine.
pub(super) fn one_statement() -> Denial {
    let reason = "a call runs one statement, in a transaction of its own; send each by itself, \
                  without BEGIN or COMMIT";
    Denial::new(Code::InvalidArguments, reason)
}
