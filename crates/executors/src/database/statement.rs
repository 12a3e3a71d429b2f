//! From a call's arguments to SQL, and from its text to facts.

use serde_json::Value;
use writgate_core::{Access, Call, Denial, Effect, Fact, Facts, Refusal, TableFact};
use writgate_inspect::sql::{self, Analysis, Dialect};

use super::rules::{self, Rules, Table};
use super::structured;
use super::tokens::removes;

const MAX_NAME: usize = 256;

pub(super) struct Statement {
    pub(super) database: String,
    pub(super) sql: String,
    /// A list or an object.
    pub(super) params: Value,
    /// The capability lets it write.
    pub(super) writes: bool,
    /// Unknown for a database that only the host has.
    dialect: Option<Dialect>,
}

/// Who would carry the call out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runner {
    Kernel,
    /// No engine of ours stands behind the facts.
    Host,
}

impl Statement {
    pub(super) fn of(
        call: &Call,
        database: &str,
        dialect: Option<Dialect>,
        writes: bool,
        runner: Runner,
    ) -> Result<Self, Refusal> {
        if database.len() > MAX_NAME {
            let reason = format!("`database` may take at most {MAX_NAME} bytes; give its name");
            return Err(Refusal::invalid(reason));
        }
        let given =
            |name| Ok::<_, Refusal>(call.optional_text(name)?.filter(|t| !t.trim().is_empty()));
        // Hosts name the statement either way. Here a second name would dodge a rule on `query`.
        let alias = given("sql")?;
        if alias.is_some() && runner == Runner::Kernel {
            return Err(Refusal::invalid("the statement goes in `query`, not in `sql`"));
        }
        // A host might run either of two things that one call asks for, so it may ask for one.
        let (sql, params) = match (given("query")?, alias) {
            (Some(a), Some(b)) if a != b => {
                return Err(Refusal::invalid("give `query` or `sql`, not both"));
            }
            (Some(_), _) | (_, Some(_)) if call.arg("op").is_some() => {
                return Err(Refusal::invalid("give `query` or `op`, not both"));
            }
            (Some(sql), _) | (_, Some(sql)) => {
                if runner == Runner::Kernel {
                    structured::refuse_beside_sql(call)?;
                }
                (sql.into(), call.arg("params").cloned().unwrap_or(Value::Array(Vec::new())))
            }
            (None, None) => match structured::build(call, dialect, writes) {
                Err(_) if runner == Runner::Host && dialect.is_none() => {
                    (structured::widest(call, writes)?, Value::Array(Vec::new()))
                }
                Ok(built) if runner == Runner::Kernel => {
                    structured::refuse_unheeded(call).map(|()| built)?
                }
                built => built?,
            },
        };
        if !(params.is_array() || params.is_object()) {
            return Err(Refusal::invalid("`params` must be a list, or an object of named values"));
        }
        if sql.contains('\0') {
            return Err(Refusal::invalid("the SQL holds a NUL character; pass it as a parameter"));
        }
        Ok(Self { database: database.into(), sql, params, writes, dialect })
    }

    pub(super) fn judge(&self, rules: &Rules, runner: Runner) -> Result<Facts, Refusal> {
        let found = self.analyse();
        let unknown = found.unparsed.is_some();
        let changes = !found.writes.is_empty() || !(unknown || found.read_only);
        let facts = self.facts(&found, rules, changes || (unknown && runner == Runner::Host));
        match self.check(&found, rules, runner, changes) {
            Ok(()) => Ok(facts),
            Err(Denial { code, reason, .. }) => Err(Refusal::new(code, reason).with_facts(facts)),
        }
    }

    /// For a host's own database, the text counts for all that it means in either dialect.
    fn analyse(&self) -> Analysis {
        if let Some(dialect) = self.dialect {
            return sql::analyse(&self.sql, dialect);
        }
        let [mut a, mut b] =
            [Dialect::Sqlite, Dialect::Postgres].map(|d| sql::analyse(&self.sql, d));
        if a.unparsed.is_some() {
            std::mem::swap(&mut a, &mut b);
        }
        // Where only one dialect can read it, the other might find a second statement in a string.
        let chained = self.sql.trim_end_matches([';', ' ', '\n']).contains(';');
        if b.unparsed.is_none() {
            a.read_only &= b.read_only;
        } else if chained {
            a.unparsed = b.unparsed;
        }
        a.reads.extend(b.reads);
        a.writes.extend(b.writes);
        a.columns.extend(b.columns);
        a.outside.extend(b.outside);
        a
    }

    fn facts(&self, found: &Analysis, rules: &Rules, changes: bool) -> Facts {
        let (effect, access) = match self.writes || changes {
            true => (Effect::Modify, Access::Write),
            false => (Effect::Read, Access::Read),
        };
        let removes = access == Access::Write
            && removes(&self.sql, self.dialect.unwrap_or(Dialect::Postgres));
        let fact = |table: Option<&String>, access| {
            let mut fact = TableFact::new(&self.database, table.cloned(), access);
            fact.removes = removes && access == Access::Write;
            Fact::Table(fact)
        };
        // A parameter can choose rows, so only the structured form's values are mere content.
        let mut facts = Facts::new(effect).with_content_args(&["values"]);
        // A bound value has no name beside it by which a detector could know a secret.
        if self.params.as_array().is_none_or(|list| !list.is_empty()) {
            facts = facts.with_private_args(&["params", "values"]);
        }
        facts.touches.extend(found.writes.iter().map(|table| fact(Some(table), Access::Write)));
        let only_read = found.reads.difference(&found.writes);
        facts.touches.extend(only_read.map(|table| fact(Some(table), Access::Read)));
        let unplaced = access == Access::Write && found.writes.is_empty();
        if found.unparsed.is_some() || facts.touches.is_empty() || unplaced {
            facts.touches.push(fact(None, access));
        }
        let tables = found.reads.iter().map(|name| Some(Table::named(name)));
        let tables = tables.chain(found.unparsed.is_some().then_some(None));
        facts.labels = tables.flat_map(|t| rules.labels(&self.database, t.as_ref())).collect();
        facts
    }

    fn check(
        &self,
        found: &Analysis,
        rules: &Rules,
        runner: Runner,
        changes: bool,
    ) -> Result<(), Denial> {
        use sql::Error::{Empty, TooLong};
        if let Some(error @ (Empty | TooLong)) = &found.unparsed {
            return Err(Denial::new(writgate_core::Code::InvalidArguments, error.to_string()));
        }
        if let Some(what) = found.outside.first() {
            return Err(rules::outside(what));
        }
        if changes && !self.writes {
            return Err(rules::not_a_read());
        }
        if rules.read_only && (changes || (runner == Runner::Host && found.unparsed.is_some())) {
            return Err(rules::denial(format!("the database {} is `readOnly`", self.database)));
        }
        let tables: Vec<_> = found.reads.union(&found.writes).map(|t| Table::named(t)).collect();
        tables.iter().try_for_each(|table| rules.check_denied(table))?;
        match runner {
            Runner::Kernel if found.statements > 1 && found.unparsed.is_none() => {
                Err(rules::one_statement())
            }
            Runner::Kernel => Ok(()),
            Runner::Host => by_text_alone(found, rules, &tables),
        }
    }
}

/// The rules, as far as they can be held without the database's schema.
fn by_text_alone(found: &Analysis, rules: &Rules, tables: &[Table]) -> Result<(), Denial> {
    if let Some(error) = found.unparsed.as_ref().filter(|_| rules.restrict()) {
        return Err(rules::denial(format!("this database has table rules, and {error}")));
    }
    for table in tables {
        rules.check_table(std::slice::from_ref(table))?;
        let all = rules.denied_in(table).filter(|_| found.columns.contains("*"));
        let mut columns = found.columns.iter().map(String::as_str).chain(all);
        columns.try_for_each(|column| rules.check_column(table, column))?;
    }
    Ok(())
}
