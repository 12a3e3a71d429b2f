//! The sidecar's memory and descriptors, once 100,000 principals have each made a call with a key,
//! roles and attributes of their own.

use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{Result, report};

const PRINCIPALS: usize = 100_000;
const CONNECTIONS: usize = 8;

pub(crate) async fn measure() -> Result {
    tokio::task::spawn_blocking(serve_all).await?
}

fn serve_all() -> Result {
    let folder = tempfile::tempdir()?;
    let (root, keys) = (folder.path().join("ws"), folder.path().join("keys.yaml"));
    fs::create_dir_all(root.join("docs"))?;
    fs::write(root.join("docs/a.md"), "All is well.")?;
    let mut listed = String::from("principals:\n");
    for number in 0..PRINCIPALS {
        let traits = format!("roles: [reader], attributes: {{tenant: t{}}}", number % 100);
        writeln!(listed, "  - {{id: agent-{number}, key: {}, {traits}}}", key(number))?;
    }
    fs::write(&keys, listed)?;

    // It stops when its stdin is dropped, on an early return too.
    let mut sidecar = Command::new(crate::binary()?)
        .args(["sidecar", "--json", "--port", "0", "--policy", "safe", "--exit-with-stdin"])
        .args(["--log-level", "warn", "--principals"])
        .arg(&keys)
        .current_dir(&root)
        .env("WRITGATE_HOME", folder.path().join("state"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut line = String::new();
    BufReader::new(sidecar.stdout.take().ok_or("no stdout")?).read_line(&mut line)?;
    let started: Value = serde_json::from_str(&line)?;
    let port = u16::try_from(started.get("port").and_then(Value::as_u64).ok_or("no port")?)?;
    let descriptors = || fs::read_dir(format!("/proc/{}/fd", sidecar.id())).map(Iterator::count);

    call_as(port, 0..100)?;
    let few = descriptors()?;
    std::thread::scope(|scope| {
        let share =
            |first| scope.spawn(move || call_as(port, (first..PRINCIPALS).step_by(CONNECTIONS)));
        let threads: Vec<_> = (0..CONNECTIONS).map(share).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a client panicked")?)
    })?;
    let (many, status) =
        (descriptors()?, fs::read_to_string(format!("/proc/{}/status", sidecar.id()))?);
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    let kibibytes: f64 = peak.trim_end_matches("kB").trim().parse()?;
    sidecar.wait()?;

    report("peak memory, 100,000 principals / the limit", "MB", kibibytes * 1.024e-3, 200.0, 1.0);
    report("descriptors, 100,000 principals / 100", "", many as f64, few as f64, 2.0);
    Ok(())
}

fn key(number: usize) -> String {
    format!("wgk_{number:032x}")
}

/// One allowed read as each of `numbers`, on one connection.
fn call_as(port: u16, numbers: impl Iterator<Item = usize>) -> Result {
    let body =
        json!({"toolClass": "file", "action": "read", "params": {"path": "docs/a.md"}}).to_string();
    let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", port))?);
    for number in numbers {
        let head =
            format!("Authorization: Bearer {}\r\nContent-Length: {}", key(number), body.len());
        let request = format!("POST /execute HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n{body}");
        stream.get_mut().write_all(request.as_bytes())?;
        let mut length = 0;
        for line in stream.by_ref().lines() {
            match line?.as_str() {
                "" => break,
                line => {
                    length = line.strip_prefix("content-length: ").map_or(Ok(length), str::parse)?
                }
            }
        }
        let mut reply = String::new();
        stream.by_ref().take(length).read_to_string(&mut reply)?;
        if !reply.contains("All is well.") {
            return Err(format!("agent-{number} got {reply}").into());
        }
    }
    Ok(())
}
