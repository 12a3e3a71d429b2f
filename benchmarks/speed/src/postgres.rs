//! Whole calls through a kernel on PostgreSQL, beside bare statements on the same server.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use futures_util::future::try_join_all;
use tokio_postgres::{Client, NoTls, Statement};
use writgate_runtime::{Home, Principal};

use crate::call::{calls, start_in};
use crate::{ROUNDS, Result, median, micros_each, report};

const AT_ONCE: [usize; 4] = [1, 8, 32, 64];
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub(crate) async fn measure() -> Result {
    let Some(server) = Server::start()? else {
        println!("SKIPPED postgres: none under /usr/lib/postgresql; install `postgresql`");
        return Ok(());
    };
    let folder = tempfile::tempdir()?;
    let (kernel, _) = start_in(Home::at(folder.path()).with_ledger(&server.url)).await?;
    for callers in AT_ONCE {
        let each = 512.max(callers * 32) / callers;
        let (mut runs, mut bare) = (Vec::new(), Vec::new());
        for number in 0..callers {
            runs.push(kernel.open(Principal::new(&format!("bench-{number}"))?).await?);
            bare.push(Bare::connect(&server.url, format!("run_{callers:08x}{number:08x}")).await?);
        }
        // Ours and the reference take turns, so that a slow spell falls on both.
        let (mut ours, mut reference) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let start = Instant::now();
            try_join_all(runs.iter().map(|run| calls(run, "idle.touch", each, 1))).await?;
            ours.push(micros_each(start, each * callers));
            let start = Instant::now();
            try_join_all(bare.iter().map(|one| one.calls(round * each, each))).await?;
            reference.push(micros_each(start, each * callers));
        }
        let (ours, reference) = (median(ours), median(reference));
        let work = format!("call on PostgreSQL, {callers} at once / bare statements");
        report(&work, "µs", ours, reference, 2.0);
        println!("{:<52} {:>8.0} /s {:>8.0} /s", "  as a rate", 1e6 / ours, 1e6 / reference);
    }
    Ok(())
}

/// The least that a call asks of the server: one look at the entries, and two durable inserts.
struct Bare {
    client: Client,
    run: String,
    select: Statement,
    insert: Statement,
}

impl Bare {
    async fn connect(url: &str, run: String) -> Result<Self> {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        client
            .batch_execute(
                "CREATE TABLE IF NOT EXISTS bare (LIKE records, PRIMARY KEY (run_id, seq))",
            )
            .await?;
        let select =
            client.prepare("SELECT value FROM writgate_entries WHERE key = 'epoch'").await?;
        let insert = client.prepare("INSERT INTO bare VALUES ($1, $2, 0, 'call', $3, $4)").await?;
        Ok(Self { client, run, select, insert })
    }

    async fn calls(&self, done: usize, count: usize) -> Result {
        let (body, hash) = ("x".repeat(300), [0_u8; 32].as_slice());
        for call in done..done + count {
            self.client.query(&self.select, &[]).await?;
            for seq in [2 * call as i64, 2 * call as i64 + 1] {
                self.client.execute(&self.insert, &[&self.run, &seq, &body, &hash]).await?;
            }
        }
        Ok(())
    }
}

/// A throwaway server on loopback with the default settings, so every commit waits for the disk.
struct Server {
    folder: tempfile::TempDir,
    programs: PathBuf,
    user: Option<u32>,
    url: String,
}

impl Server {
    fn start() -> Result<Option<Self>> {
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let found =
            versions.map(|one| one.path().join("bin")).filter(|b| b.join("initdb").exists());
        let Some(programs) = found.max() else { return Ok(None) };
        let folder = tempfile::tempdir()?;
        let user = (folder.path().metadata()?.uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user)?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let url = format!("postgres://bench@127.0.0.1:{port}/postgres");
        let server = Self { folder, programs, user, url };
        server.run(
            "initdb",
            &["-D", "data", "-U", "bench", "-E", "UTF8", "--no-locale", "-A", "trust"],
        )?;
        let options = format!("-p {port} -h 127.0.0.1 -k ''");
        server.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-o", &options])?;
        Ok(Some(server))
    }

    fn run(&self, program: &str, args: &[&str]) -> Result {
        let mut command = Command::new(self.programs.join(program));
        command.args(args).env_clear().current_dir(self.folder.path());
        self.user.into_iter().for_each(|user| _ = command.uid(user).gid(user));
        let output = command.output()?;
        let failure = || format!("{program}: {}", String::from_utf8_lossy(&output.stderr)).into();
        output.status.success().then_some(()).ok_or_else(failure)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.run("pg_ctl", &["stop", "-D", "data", "-m", "fast"]));
    }
}
