//! SQLite's mathematical functions, which the bundled build leaves out and others' schemas use.

use std::f64::consts::PI;

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These give an integer back as it is.
const ROUNDING: [(&str, Unary); 4] =
    [("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

const UNARY: [(&str, Unary); 20] = [
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];

const BINARY: [(&str, Binary); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
    ("mod", |x, y| x % y),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// Each gives NULL for what is no number or lies outside its domain, as SQLite stores NaN so.
pub(super) fn register(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |given| {
            Ok(match numeric(given, 0) {
                Value::Real(x) => Value::Real(round(x)),
                other => other,
            })
        })?;
    }
    for (name, of) in UNARY {
        connection
            .create_scalar_function(name, 1, flags, move |given| Ok(real(given, 0).map(of)))?;
    }
    for (name, of) in BINARY {
        connection.create_scalar_function(name, 2, flags, move |given| {
            Ok(real(given, 0).zip(real(given, 1)).map(|(x, y)| of(x, y)))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags, |_| Ok(PI))
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// The argument `at` as an integer or a real, or else NULL.
fn numeric(given: &Context<'_>, at: usize) -> Value {
    match given.get_raw(at) {
        ValueRef::Integer(whole) => Value::Integer(whole),
        ValueRef::Real(x) => Value::Real(x),
        ValueRef::Text(text) => {
            let text = str::from_utf8(text).unwrap_or_default().trim();
            let real = || text.parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Real);
            text.parse().ok().map(Value::Integer).or_else(real).unwrap_or(Value::Null)
        }
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}

fn real(given: &Context<'_>, at: usize) -> Option<f64> {
    match numeric(given, at) {
        Value::Integer(whole) => Some(whole as f64),
        Value::Real(x) => Some(x),
        _ => None,
    }
}
