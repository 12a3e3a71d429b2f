//! Going through a ledger of a million records.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use sha2::{Digest, Sha256};
use writgate_runtime::{Home, Kernel, Principal, Reply, Request};

use crate::{Result, median, report};

const RECORDS: usize = 1_000_000;
const RUNS: usize = 100;

pub(crate) async fn measure() -> Result {
    let folder = tempfile::tempdir()?;
    let (home, jobs) = (folder.path(), ["audit verify", "audit export", "replay --all"]);
    fill(home, RECORDS / 10).await?;
    let small = jobs.map(|job| writgate(home, job));
    fill(home, RECORDS - RECORDS / 10).await?;

    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        bare.push(scan_and_hash(&home.join("ledger.db"))?);
        ours.push(writgate(home, "audit verify")?.0);
    }
    report("verifying a million records / a scan and hash", "s", median(ours), median(bare), 4.0);
    for (job, small) in jobs.into_iter().zip(small) {
        let (seconds, peak) = writgate(home, job)?;
        report(&format!("memory of `{job}` / with a tenth as many"), "MB", peak, small?.1, 1.5);
        println!("{:<52} {seconds:>8.2} s", "  and its time");
    }
    Ok(())
}

/// Adds about `records` to the ledger, in runs that interleave.
async fn fill(home: &Path, records: usize) -> Result {
    let root = tempfile::tempdir()?;
    let kernel = Kernel::builder().root(root.path()).home(Home::at(home)).build()?;
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(kernel.open(Principal::new("bench")?).await?);
    }
    for (number, run) in (0..records / 2).zip(runs.iter().cycle()) {
        let read = Request::new("file.read", json!({"path": format!("docs/{number}.md")}))?;
        let Reply::Done(allowed) = run.check(read).await? else {
            return Err("a read was refused".into());
        };
        drop(run.report(allowed.call, Ok(json!("text"))).await?);
    }
    Ok(kernel.flush().await?)
}

/// The seconds that reading each row and hashing its body takes.
fn scan_and_hash(ledger: &Path) -> Result<f64> {
    let start = Instant::now();
    let connection = rusqlite::Connection::open(ledger)?;
    let mut select = connection.prepare("SELECT body FROM records")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        std::hint::black_box(Sha256::digest(row.get_ref(0)?.as_bytes()?));
    }
    Ok(start.elapsed().as_secs_f64())
}

/// The seconds that a command takes, and its peak of memory in megabytes.
fn writgate(home: &Path, line: &str) -> Result<(f64, f64)> {
    let mut command = Command::new(crate::binary()?);
    command.args(line.split(' ')).env("WRITGATE_HOME", home).stdout(Stdio::null());
    let (start, mut peak) = (Instant::now(), f64::NAN);
    let mut child = command.spawn()?;
    loop {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        if let Some(kilobytes) = line {
            peak = kilobytes.trim_end_matches("kB").trim().parse::<f64>()? / 1000.0;
        }
        match child.try_wait()? {
            Some(exit) if exit.success() => return Ok((start.elapsed().as_secs_f64(), peak)),
            Some(exit) => return Err(format!("{command:?} failed: {exit}").into()),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}
