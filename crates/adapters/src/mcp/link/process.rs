//! A server that is a child process, spoken to over its standard streams.

use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::exchange::{Exchange, Via};
use crate::Error;
use crate::mcp::lines::{Line, Lines};
use crate::mcp::message::{MAX_BYTES, Message};
use crate::mcp::server::Command;
use crate::mcp::{Post, lock};

/// How many messages may wait for the server to read them.
const BACKLOG: usize = 4096;
const MAX_LOG_LINE: usize = 16 << 10;
/// How long a server has to exit once its input is closed.
const TIME_TO_EXIT: Duration = Duration::from_millis(1500);

/// Dropping it stops the server.
pub(super) struct Process(Mutex<Option<Running>>);

struct Running {
    input: mpsc::Sender<Vec<u8>>,
    stop: oneshot::Sender<()>,
    supervisor: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(command: &Command, exchange: &Arc<Exchange>) -> Result<Self, Error> {
        let program = command.words.first().map_or("", String::as_str);
        let mut process = tokio::process::Command::new(program);
        // They may hold an operator's token.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"WRITGATE_") {
                process.env_remove(name);
            }
        }
        process.args(command.words.iter().skip(1)).envs(command.env.iter().cloned());
        if let Some(folder) = &command.folder {
            process.current_dir(folder);
        }
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let failed = |cause| command.unstarted(exchange.post.name(), cause);
        let mut child = process.kill_on_drop(true).spawn().map_err(failed)?;

        let ((input, lines), (stop, stopped)) = (mpsc::channel(BACKLOG), oneshot::channel());
        tokio::spawn(write(child.stdin.take(), lines));
        let supervisor = tokio::spawn(supervise(child, exchange.clone(), stopped));
        Ok(Self(Mutex::new(Some(Running { input, stop, supervisor }))))
    }

    pub(super) fn send(&self, message: &Message) -> Result<(), String> {
        match lock(&self.0).as_ref().map(|running| running.input.try_send(message.line())) {
            Some(Ok(())) => Ok(()),
            _ => Err("is not reading its input".into()),
        }
    }

    pub(super) async fn close(&self) {
        let running = lock(&self.0).take();
        if let Some(Running { input, stop, supervisor }) = running {
            drop((input, stop));
            drop(supervisor.await);
        }
    }
}

async fn supervise(mut child: Child, exchange: Arc<Exchange>, stopped: oneshot::Receiver<()>) {
    let mut logging = tokio::spawn(log(child.stderr.take(), exchange.post.clone()));
    let mut reading = tokio::spawn(read(child.stdout.take(), exchange.clone()));
    tokio::select! {
        _ = &mut reading => {}
        _ = stopped => {}
        // Its last answers may be unread, but a child of its own may hold the pipe for good.
        _ = child.wait() => drop(timeout(super::GRACE, &mut reading).await),
    }
    let why = match timeout(TIME_TO_EXIT, child.wait()).await {
        Ok(Ok(status)) => format!("exited ({status})"),
        _ => "closed its output".into(),
    };
    // A launcher such as `npx` passes this signal on, and a kill would orphan its server.
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?))
        && kill_process(pid, Signal::TERM).is_ok()
    {
        drop(timeout(TIME_TO_EXIT / 3, child.wait()).await);
    }
    drop(child.kill().await);
    if !exchange.has_ended() {
        exchange.post.warn(&format!("the MCP server {} {why}", exchange.post.name()));
    }
    exchange.end(&format!("{why} before it answered; the next request starts it again"));
    drop(timeout(TIME_TO_EXIT / 10, &mut logging).await);
    reading.abort();
    logging.abort();
}

async fn write(input: Option<ChildStdin>, mut lines: mpsc::Receiver<Vec<u8>>) -> Option<()> {
    let mut input = input?;
    loop {
        input.write_all(&lines.recv().await?).await.ok()?;
    }
}

async fn read(output: Option<ChildStdout>, exchange: Arc<Exchange>) -> Option<()> {
    let mut lines = Lines::new(output?, MAX_BYTES);
    loop {
        let parsed = lines.next().await?.message();
        exchange.receive(parsed, Via::default()).await;
        tokio::task::consume_budget().await;
    }
}

async fn log(errors: Option<ChildStderr>, post: Post) -> Option<()> {
    /// The most lines in the body of a private key, which alone do not show what they are.
    const KEY_LINES: usize = 128;
    let (mut lines, mut of_key) = (Lines::new(errors?, MAX_LOG_LINE), 0_usize);
    loop {
        let (Line::Whole(line) | Line::Head(line)) = lines.next().await?;
        let line = String::from_utf8_lossy(&line);
        let ends = line.contains("-----END");
        post.log(if of_key > 0 && !ends { "[REDACTED:private-key]" } else { line.trim_end() });
        let begins = line.contains("-----BEGIN") && line.contains("PRIVATE KEY");
        of_key = match (begins, ends) {
            (_, true) => 0,
            (true, _) => KEY_LINES,
            _ => of_key.saturating_sub(1),
        };
        tokio::task::consume_budget().await;
    }
}
