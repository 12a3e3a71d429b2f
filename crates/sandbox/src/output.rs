//! Running a command to its end within limits of time and size.

use std::io::{self, PipeReader, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Child, Error, Exit};

/// What a finished command left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    /// Whether it was killed for running too long.
    pub timed_out: bool,
    /// The start of its output.
    pub stdout: Vec<u8>,
    /// The start of its error output.
    pub stderr: Vec<u8>,
    /// Whether either went past the limit.
    pub truncated: bool,
}

/// A process that escaped an unsandboxed command's group can hold a pipe open for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

impl Child {
    /// Closes a piped input, waits for the command, and kills it after `timeout`. Keeps the first
    /// `max_bytes` of each piped output, and discards the rest so that the command can go on.
    pub fn output(mut self, timeout: Duration, max_bytes: usize) -> Result<Output, Error> {
        self.stdin = None;
        let stdout = drain(self.stdout.take(), max_bytes).map_err(Error::Wait)?;
        let stderr = drain(self.stderr.take(), max_bytes).map_err(Error::Wait)?;
        let timed_out = match Instant::now().checked_add(timeout) {
            Some(deadline) => self.wait_until(deadline)?.is_none(),
            None => false,
        };
        if timed_out {
            self.handle().kill();
        }
        let exit = self.wait()?;
        let deadline = Instant::now() + LAST_OUTPUT;
        let (mut stdout, mut stderr) = (gather(&stdout, deadline), gather(&stderr, deadline));
        let truncated = stdout.len().max(stderr.len()) > max_bytes;
        stdout.truncate(max_bytes);
        stderr.truncate(max_bytes);
        Ok(Output { exit, timed_out, stdout, stderr, truncated })
    }
}

/// Passes on one byte more than the limit, to show that it was exceeded.
fn drain(pipe: Option<PipeReader>, max_bytes: usize) -> io::Result<Receiver<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    let Some(mut pipe) = pipe else { return Ok(receiver) };
    thread::Builder::new().name("sandbox-output".into()).spawn(move || {
        let mut room = max_bytes.saturating_add(1);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let kept = match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(read) => buffer.get(..read.min(room)).unwrap_or_default(),
            };
            room -= kept.len();
            if !kept.is_empty() && sender.send(kept.to_vec()).is_err() {
                return;
            }
        }
    })?;
    Ok(receiver)
}

fn gather(chunks: &Receiver<Vec<u8>>, deadline: Instant) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Ok(chunk) = chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        bytes.extend(chunk);
    }
    bytes
}
