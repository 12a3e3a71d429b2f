//! JSON to PostgreSQL's values and back. The server converts, so every type that it has works.

use std::error::Error;

use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};
use tokio_postgres::{Row, Statement, Transaction};
use writgate_core::{Code, Denial, Fault};

use super::Stop;
use crate::database::job::{failed, wrong_params};
use crate::database::rows::{Rows, blob, blob_in};

/// A row has at most 1,664 columns.
const CELLS_AT_ONCE: usize = 1600;

type Failure = Box<dyn Error + Sync + Send>;

/// A value's bytes in either of the wire's formats.
#[derive(Debug)]
pub(super) struct Wire {
    bytes: Option<Vec<u8>>,
    is_text: bool,
}

pub(super) fn params(given: &Value, statement: &Statement) -> Result<Vec<Wire>, Fault> {
    let reason = "PostgreSQL takes `params` as a list, for $1, $2 and so on";
    let given = given.as_array().ok_or_else(|| Denial::new(Code::InvalidArguments, reason))?;
    if given.len() != statement.params().len() {
        return Err(wrong_params(statement.params().len(), given.len()));
    }
    let wire = |(value, kind)| Wire { bytes: text(value, kind).map(Vec::from), is_text: true };
    Ok(given.iter().zip(statement.params()).map(wire).collect())
}

/// `value` as the server's input function for `wanted` reads it.
fn text(value: &Value, wanted: &Type) -> Option<String> {
    let is_json = matches!(*wanted, Type::JSON | Type::JSONB);
    Some(match (value, wanted.kind()) {
        (Value::Null, _) => return None,
        (_, Kind::Domain(base)) => return text(value, base),
        (Value::Array(items), Kind::Array(inner)) => {
            let item = |item: &Value| match item {
                Value::Array(_) if !matches!(*inner, Type::JSON | Type::JSONB) => {
                    text(item, wanted)
                }
                _ => text(item, inner)
                    .map(|text| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))),
            };
            let items: Vec<_> =
                items.iter().map(|one| item(one).unwrap_or("NULL".into())).collect();
            format!("{{{}}}", items.join(","))
        }
        (Value::String(text), _) if !is_json || serde_json::from_str::<Value>(text).is_ok() => {
            text.clone()
        }
        _ => match blob_in(value).filter(|_| *wanted == Type::BYTEA) {
            Some(bytes) => {
                bytes.iter().fold("\\x".into(), |hex, byte| hex + &format!("{byte:02x}"))
            }
            None => value.to_string(),
        },
    })
}

/// Adds `found` to `rows`. Values of all but the simplest types go back to the server's `to_json`.
pub(super) async fn render(
    within: &Transaction<'_>,
    found: &[Row],
    rows: &mut Rows,
) -> Result<(), Stop> {
    let width = found.first().map_or(1, Row::len).max(1);
    for chunk in found.chunks((CELLS_AT_ONCE / width).max(1)) {
        let (mut cells, mut others) = (Vec::new(), Vec::new());
        for (row, place) in chunk.iter().flat_map(|row| (0..row.len()).map(move |n| (row, n))) {
            let Cell(cell) = row.try_get(place)?;
            if let Err((_, Type::RECORD | Type::RECORD_ARRAY)) = cell {
                let message = "a column is a row of no named type; wrap it in to_json(…)";
                return Err(Stop::Fault(failed(message)));
            }
            cells.push(cell.map_err(|other| others.push(other)).ok());
        }
        let mut converted = convert(within, &others).await?.into_iter();
        let mut cells = cells.into_iter().map(|cell| cell.or_else(|| converted.next()));
        for row in chunk {
            let values: Vec<_> = cells.by_ref().take(row.len()).flatten().collect();
            rows.push(0, values.into_iter());
        }
        if rows.truncated {
            break;
        }
    }
    Ok(())
}

async fn convert(within: &Transaction<'_>, cells: &[(Wire, Type)]) -> Result<Vec<Value>, Stop> {
    if cells.is_empty() {
        return Ok(Vec::new());
    }
    let calls: Vec<_> =
        (1..=cells.len()).map(|n| format!("pg_catalog.to_json(${n})::text")).collect();
    let params: Vec<_> = cells.iter().map(|(wire, kind)| (wire as _, kind.clone())).collect();
    let mut values = Vec::new();
    for row in within.query_typed(&format!("SELECT {}", calls.join(",")), &params).await? {
        for place in 0..row.len() {
            let json: &str = row.try_get(place)?;
            // JSON that nests too deeply to be parsed is still had as text.
            values.push(serde_json::from_str(json).unwrap_or_else(|_| json.into()));
        }
    }
    Ok(values)
}

/// A value as JSON, or else as it came.
struct Cell(Result<Value, (Wire, Type)>);

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(Self(match *kind {
            Type::VOID => Ok(Value::Null),
            Type::BOOL => Ok(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Ok(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Ok(i64::from_sql(kind, raw)?.into()),
            Type::OID => Ok(u32::from_sql(kind, raw)?.into()),
            Type::BYTEA => Ok(blob(raw)),
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::PG_NODE_TREE => {
                Ok(String::from_utf8_lossy(raw).into())
            }
            _ => Err((Wire { bytes: Some(raw.into()), is_text: false }, kind.clone())),
        }))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self(Ok(Value::Null)))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Wire {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let Some(bytes) = &self.bytes else { return Ok(IsNull::Yes) };
        out.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        if self.is_text { Format::Text } else { Format::Binary }
    }

    to_sql_checked!();
}
