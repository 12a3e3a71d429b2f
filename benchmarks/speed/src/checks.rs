//! The sidecar's `/checks` beside a bare axum echo, each in a process of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;

use crate::{ROUNDS, Result, median, micros_each, report};

const CONNECTIONS: usize = 32;
const REQUESTS: usize = 400;
const TOKEN: &str = "host-token-of-the-benchmark";

pub(crate) async fn measure() -> Result {
    let folder = tempfile::tempdir()?;
    std::fs::create_dir_all(folder.path().join("ws/docs"))?;
    std::fs::write(folder.path().join("ws/docs/a.txt"), "alpha")?;
    let mut serve = Command::new(crate::binary()?);
    serve.args(["sidecar", "--policy", "safe", "--port", "0", "--json", "--auth-token", TOKEN]);
    serve.current_dir(folder.path().join("ws")).env("WRITGATE_HOME", folder.path().join("state"));
    let sidecar = Server::start(&mut serve)?;
    let echo = Server::start(Command::new(std::env::current_exe()?).arg("--echo"))?;
    report("sidecar's memory when idle / 20 MB", "MB", sidecar.megabytes()?, 20.0, 1.0);

    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut runs = Vec::new();
        let mut line = sidecar.connect().await?;
        for _ in 0..CONNECTIONS {
            let opened =
                post(&mut line, &sidecar.request("/v1/runs", &json!({"principalId": "bench"})))
                    .await?;
            let opened: Value = serde_json::from_slice(&opened)?;
            runs.push(opened.get("runId").and_then(Value::as_str).ok_or("no run")?.to_owned());
        }
        ours.push(sidecar.load(&runs, "\"allow\"").await?);
        bare.push(echo.load(&runs, "file.read").await?);
    }
    report("check of a read, 32 connections / a bare echo", "µs", median(ours), median(bare), 4.0);
    Ok(())
}

/// Serves the echo on this thread, until the process is killed.
pub(crate) fn echo() -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("{}", json!({"url": format!("http://{}", listener.local_addr()?)}));
        Ok(axum::serve(listener, axum::Router::new().fallback(async |body: String| body)).await?)
    })
}

struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut server, mut line) = (Self { child, address: String::new() }, String::new());
        BufReader::new(server.child.stdout.take().ok_or("no output")?).read_line(&mut line)?;
        let started: Value = serde_json::from_str(&line)?;
        let url = started.get("url").and_then(Value::as_str).ok_or("no address")?;
        server.address = url.trim_start_matches("http://").into();
        Ok(server)
    }

    fn megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let resident =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
        Ok(resident.trim_end_matches("kB").trim().parse::<f64>()? / 1000.0)
    }

    async fn connect(&self) -> Result<BufStream<TcpStream>> {
        Ok(BufStream::new(TcpStream::connect(&self.address).await?))
    }

    fn request(&self, path: &str, body: &Value) -> String {
        let (address, body) = (&self.address, body.to_string());
        let length = body.len();
        format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {length}\r\n\r\n{body}"
        )
    }

    /// Microseconds a request, with a connection for each of `runs`. Each reply must hold `expected`.
    async fn load(&self, runs: &[String], expected: &str) -> Result<f64> {
        let (start, body) =
            (Instant::now(), json!({"capability": "file.read", "args": {"path": "docs/a.txt"}}));
        let client = async |run: &String| {
            let (mut line, request) =
                (self.connect().await?, self.request(&format!("/v1/runs/{run}/checks"), &body));
            for _ in 0..REQUESTS {
                let reply = String::from_utf8(post(&mut line, &request).await?)?;
                if !reply.contains(expected) {
                    return Result::Err(reply.into());
                }
            }
            Ok(())
        };
        try_join_all(runs.iter().map(client)).await?;
        Ok(micros_each(start, runs.len() * REQUESTS))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

async fn post(line: &mut BufStream<TcpStream>, request: &str) -> Result<Vec<u8>> {
    line.write_all(request.as_bytes()).await?;
    line.flush().await?;
    let (mut header, mut length) = (String::new(), 0);
    while line.read_line(&mut header).await? > 2 {
        if let Some(number) = header.strip_prefix("content-length: ") {
            length = number.trim().parse()?;
        }
        header.clear();
    }
    let mut body = vec![0; length];
    line.read_exact(&mut body).await?;
    Ok(body)
}
