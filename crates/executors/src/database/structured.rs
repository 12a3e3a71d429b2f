//! Ari Kernel's structured form as SQL. Every name is quoted and every value is bound.

use serde_json::{Map, Value};
use writgate_core::{Call, Refusal};
use writgate_inspect::sql::Dialect;

use crate::unheeded;

type Fields = Map<String, Value>;

const NEVER_HEEDED: &[&str] =
    &["conditions", "filter", "offset", "order", "orderBy", "order_by", "returning", "sort"];
const DRY_RUN: (&[&str], &str) =
    (&["dryRun", "dry_run"], "a statement always runs, so leave it out");

/// The SQL of `call` and its parameters.
pub(super) fn build(
    call: &Call,
    dialect: Option<Dialect>,
    writes: bool,
) -> Result<(String, Value), Refusal> {
    let mut sql = Builder { sqlite: dialect == Some(Dialect::Sqlite), params: Vec::new() };
    let table = sql.table(call)?;
    let text = match call.optional_text("op")?.map(str::to_ascii_lowercase).as_deref() {
        None if !writes => sql.select(call, &table)?,
        Some("insert") => sql.insert(call, &table)?,
        Some("update") => {
            let values = values(call.arg("values"))?;
            let set = |(name, value): (&String, _)| {
                Ok(format!("{} = {}", sql.name(name)?, sql.bind(value)))
            };
            let set = values.iter().map(set).collect::<Result<Vec<_>, Refusal>>()?.join(", ");
            format!("UPDATE {table} SET {set}{}", sql.chosen(call)?)
        }
        Some("delete") => format!("DELETE FROM {table}{}", sql.chosen(call)?),
        _ => {
            let reason = "give `query`, or an `op` that is insert, update or delete";
            return Err(Refusal::invalid(reason));
        }
    };
    Ok((text, sql.params.into()))
}

/// Refuses what would narrow or order the rows, and what [`build`] would leave out.
pub(super) fn refuse_unheeded(call: &Call) -> Result<(), Refusal> {
    const FIX: &str = "use `where`, or send a `query`";
    if call.arg("op").is_some() {
        unheeded::refuse(call, &[(&["limit"], FIX)])?;
    }
    unheeded::refuse(call, &[(NEVER_HEEDED, FIX), (&["fields"], "use `columns`"), DRY_RUN])
}

/// Refuses what would choose the rows of a statement that is given as SQL.
pub(super) fn refuse_beside_sql(call: &Call) -> Result<(), Refusal> {
    const FIX: &str = "say it in the `query`";
    unheeded::refuse(call, &[(&["where", "limit"], FIX), (NEVER_HEEDED, FIX), DRY_RUN])
}

/// SQL that stands for anything that a host's own form could do to the table of `call`.
pub(super) fn widest(call: &Call, writes: bool) -> Result<String, Refusal> {
    let table = Builder { sqlite: false, params: Vec::new() }.table(call)?;
    Ok(match writes || call.arg("op").is_some() {
        true => format!("DELETE FROM {table} RETURNING *"),
        false => format!("SELECT * FROM {table}"),
    })
}

struct Builder {
    sqlite: bool,
    params: Vec<Value>,
}

impl Builder {
    fn table(&self, call: &Call) -> Result<String, Refusal> {
        let table = call.optional_text("table")?.ok_or_else(|| {
            Refusal::invalid(format!("{} needs the argument `query` or `table`", call.capability()))
        })?;
        Ok(self.names(table.splitn(2, '.'))?.join("."))
    }

    fn select(&mut self, call: &Call, table: &str) -> Result<String, Refusal> {
        let wrong = || Refusal::invalid("`columns` must be a list of names");
        let columns = match call.arg("columns") {
            None => Vec::new(),
            Some(Value::Array(names)) => names
                .iter()
                .map(|name| name.as_str().ok_or_else(wrong))
                .collect::<Result<_, _>>()?,
            Some(_) => return Err(wrong()),
        };
        let columns = match columns.as_slice() {
            [] | ["*"] => "*".into(),
            names => self.names(names.iter().copied())?.join(", "),
        };
        let mut text = format!("SELECT {columns} FROM {table}{}", self.filter(call)?);
        if let Some(limit) = call.arg("limit") {
            let limit = limit.as_i64().filter(|limit| *limit >= 0);
            let limit = limit.ok_or_else(|| Refusal::invalid("`limit` must be a whole number"))?;
            text += &format!(" LIMIT {limit}");
        }
        Ok(text)
    }

    fn insert(&mut self, call: &Call, table: &str) -> Result<String, Refusal> {
        let rows = match call.arg("values") {
            Some(Value::Array(rows)) => rows.iter().map(Some).map(values).collect(),
            one => values(one).map(|row| vec![row]),
        }?;
        let uneven =
            || Refusal::invalid("`values` needs at least one row, all with the same columns");
        let first = rows.first().ok_or_else(uneven)?;
        let mut tuples = Vec::new();
        for row in &rows {
            let bound = first.keys().map(|name| row.get(name).map(|value| self.bind(value)));
            let bound = bound.collect::<Option<Vec<_>>>().filter(|_| row.len() == first.len());
            tuples.push(format!("({})", bound.ok_or_else(uneven)?.join(", ")));
        }
        let columns = self.names(first.keys().map(String::as_str))?.join(", ");
        Ok(format!("INSERT INTO {table} ({columns}) VALUES {}", tuples.join(", ")))
    }

    /// A forgotten `where` must not change every row.
    fn chosen(&mut self, call: &Call) -> Result<String, Refusal> {
        Some(self.filter(call)?).filter(|filter| !filter.is_empty()).ok_or_else(|| {
            Refusal::invalid("update and delete need `where`; to change every row, send a `query`")
        })
    }

    fn filter(&mut self, call: &Call) -> Result<String, Refusal> {
        let Some(filter) = call.arg("where") else { return Ok(String::new()) };
        let wrong = || {
            Refusal::invalid(
                "`where` must be an object of columns and the single values they equal",
            )
        };
        let mut text = String::new();
        for (name, value) in filter.as_object().ok_or_else(wrong)? {
            let test = match value {
                Value::Null => "IS NULL".into(),
                // `{"$gt": 1}` would be compared as text, and match nothing without a word.
                Value::Array(_) | Value::Object(_) if super::rows::blob_in(value).is_none() => {
                    return Err(wrong());
                }
                _ => format!("= {}", self.bind(value)),
            };
            let joint = if text.is_empty() { "WHERE" } else { "AND" };
            text += &format!(" {joint} {} {test}", self.name(name)?);
        }
        Ok(text)
    }

    fn bind(&mut self, value: &Value) -> String {
        self.params.push(value.clone());
        if self.sqlite { "?".into() } else { format!("${}", self.params.len()) }
    }

    fn names<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Vec<String>, Refusal> {
        names.map(|name| self.name(name)).collect()
    }

    fn name(&self, name: &str) -> Result<String, Refusal> {
        if name.is_empty() {
            return Err(Refusal::invalid("the name of a table or column may not be empty"));
        }
        // SQLite takes an unknown name in double quotes for a string.
        let quote = if self.sqlite { "`" } else { "\"" };
        Ok(format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2))))
    }
}

fn values(given: Option<&Value>) -> Result<&Fields, Refusal> {
    let fields = given.and_then(Value::as_object).filter(|fields| !fields.is_empty());
    fields.ok_or_else(|| Refusal::invalid("`values` must be an object of columns and their values"))
}
