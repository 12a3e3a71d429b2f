//! Prints what four calls would touch. Preparing a call has no effect, so none of them runs.
#![expect(clippy::print_stdout, reason = "an example shows its result")]

use serde_json::json;
use writgate_core::{Call, Driver};
use writgate_executors::database::DatabaseDriver;
use writgate_executors::file::{FileDriver, places};
use writgate_executors::http::HttpDriver;
use writgate_executors::shell::{Settings, ShellDriver};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = tempfile::tempdir()?;
    std::os::unix::fs::symlink(".ssh/id_ed25519", root.path().join("notes.txt"))?;
    let places = places(root.path(), None)?;

    let files = FileDriver::new(places.clone())?;
    let shell = ShellDriver::new(places, Settings::default())?;
    let (http, databases) = (HttpDriver::new(), DatabaseDriver::new(Default::default())?);
    let calls: [(&dyn Driver, _, _); 4] = [
        (&files, "file.read", json!({"path": "notes.txt"})),
        (&shell, "shell.exec", json!({"command": "sort notes.txt > sorted.txt"})),
        (&http, "http.post", json!({"url": "https://example.org/inbox", "body": "hello"})),
        (&databases, "database.exec", json!({"query": "INSERT INTO old SELECT * FROM orders"})),
    ];
    for (driver, capability, args) in calls {
        println!("{capability} {args}");
        let facts = driver.facts(&Call::new(capability, args)?).await;
        let facts = facts.map_err(|refusal| refusal.denial().reason.clone())?;
        facts.touches.iter().for_each(|fact| println!("    {fact}"));
    }
    Ok(())
}
