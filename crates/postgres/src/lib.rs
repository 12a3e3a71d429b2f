#![doc = include_str!("../README.md")]

mod address;
mod batch;
mod database;
mod entries;
mod error;
mod import;
mod ledger;
mod mirror;
mod notary;
mod records;
mod schema;
mod verify;
mod worker;

pub use address::Address;
pub use error::PostgresError;
pub use import::Imported;
pub use ledger::{PostgresLedger, PostgresOptions};
pub use verify::verify_postgres;
use writgate_core::internal::lock;

/// A place or a count as PostgreSQL's `bigint`, saturating.
fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn random() -> Result<u64, PostgresError> {
    getrandom::u64().map_err(|error| PostgresError::System(error.to_string()))
}
