//! The ledger against a real PostgreSQL.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "tests may panic")]

mod faults;
mod ledger;
mod tampering;

use std::time::{Duration, Instant};

use writgate_core::{Commit, RunId, Timestamp, Unsealed};
use writgate_postgres::{Address, PostgresLedger, PostgresOptions};
use writgate_testkit::postgres::Server;

/// The address of a new, empty schema.
fn schema(server: &Server, name: &str) -> Address {
    server.run(&format!("CREATE SCHEMA {name}"));
    server.url(&format!("?options=-csearch_path%3D{name}")).parse().unwrap()
}

fn open(address: &Address) -> PostgresLedger {
    PostgresLedger::open(address, PostgresOptions::default()).unwrap()
}

fn run(number: u8) -> RunId {
    RunId::from_bytes([number; 8])
}

fn commit(run: RunId, version: u64, kinds: &[&str]) -> Commit {
    let mut commit = Commit::new(run, version, Timestamp::from_millis(1000));
    let record = |kind: &&str| Unsealed::new(Timestamp::from_millis(1000), *kind, "{}".into());
    commit.records = kinds.iter().map(record).collect();
    commit
}

async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let since = Instant::now();
    while !holds().await {
        assert!(since.elapsed() < Duration::from_secs(60), "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
