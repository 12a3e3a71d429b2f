//! Two openings of one ledger race for a run's first record, and PostgreSQL lets one win.
//!
//! Give it the URL of a database that it may fill. With none, it only reads an address.
#![expect(clippy::print_stdout, reason = "this is an example")]

use writgate_core::{Commit, Ledger, RunId, Timestamp, Unsealed};
use writgate_postgres::{Address, PostgresLedger, PostgresOptions};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(url) = std::env::args().nth(1) else {
        let address: Address = "postgres://writgate:never-shown@db.example/scratch".parse()?;
        println!("Give a URL such as {address} to see two replicas race.");
        return Ok(());
    };
    let address: Address = url.parse()?;
    let open = || PostgresLedger::open(&address, PostgresOptions::default());
    let (first, second) = (open()?, open()?);

    let run = RunId::from_bytes(u64::from(std::process::id()).to_be_bytes());
    let mut commit = Commit::new(run, 0, Timestamp::from_millis(0));
    commit.records.push(Unsealed::new(commit.at, "note", "{}".into()));
    let outcomes = tokio::join!(first.commit(commit.clone()), second.commit(commit));
    for outcome in [outcomes.0, outcomes.1] {
        println!("{}", outcome.map_or_else(|lost| lost.to_string(), |_| "committed".into()));
    }
    Ok(())
}
