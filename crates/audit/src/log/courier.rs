//! Takes a log's new lines to a sink that may be slow or down.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{files, now};
use crate::lines::{lock_patiently, whole_len};
use crate::{AuditError, lock, private};

/// About the most that is sent at once.
const BATCH_BYTES: usize = 512 << 10;
/// After a failure no process tries unasked for this long, or a sink that never answers would
/// delay the exit of every one of them.
const RESPITE: Duration = Duration::from_secs(10);

/// A place beyond this machine's reach that keeps checkpoints.
pub trait CheckpointSink: Send + Sync {
    /// A name for messages, with no secret in it. Sinks with different names each get every line.
    fn name(&self) -> &str;

    /// Takes whole lines, in order, and returns once they are kept. It must give up within seconds.
    /// After a failure it gets the same lines again.
    fn send(&self, lines: &[u8]) -> io::Result<()>;
}

pub(super) struct Courier(Arc<Route>);

struct Route {
    sink: Arc<dyn CheckpointSink>,
    log: PathBuf,
    id: String,
    /// Holds the number of the last checkpoint that arrived and the time of the last failure.
    /// Whoever is sending has it locked.
    receipt: PathBuf,
    duty: Mutex<Duty>,
    wake: Condvar,
}

#[derive(Default)]
struct Duty {
    has_news: bool,
    closing: bool,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Urge {
    Routine,
    Demanded,
}

impl Courier {
    pub(super) fn new(sink: Arc<dyn CheckpointSink>, log: &Path, id: &str) -> Self {
        let tag: String = hex::encode(Sha256::digest(sink.name())).chars().take(16).collect();
        let receipt = log.with_extension(format!("{tag}.sent"));
        let (duty, wake) = Default::default();
        Self(Arc::new(Route { sink, log: log.into(), id: id.into(), receipt, duty, wake }))
    }

    /// Has the new lines sent soon. With no thread to be had now, the next line asks again.
    pub(super) fn wake(&self) {
        let mut duty = lock(&self.0.duty);
        duty.has_news = true;
        if duty.thread.is_none() {
            let route = self.0.clone();
            let thread = std::thread::Builder::new().name("writgate-courier".into());
            duty.thread = thread.spawn(move || route.work()).ok();
        }
        self.0.wake.notify_one();
    }

    pub(super) fn deliver(&self) -> Result<(), AuditError> {
        let sink = self.0.sink.name().into();
        self.0.deliver(Urge::Demanded).map_err(|source| AuditError::Undelivered { sink, source })
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        let thread = {
            let mut duty = lock(&self.0.duty);
            duty.closing = true;
            duty.thread.take()
        };
        self.0.wake.notify_one();
        drop(thread.map(JoinHandle::join));
    }
}

impl Route {
    fn work(&self) {
        let mut is_behind = false;
        loop {
            let idle = |duty: &mut Duty| !duty.has_news && !duty.closing;
            let woken = self.wake.wait_timeout_while(lock(&self.duty), RESPITE, idle);
            let mut duty = woken.unwrap_or_else(PoisonError::into_inner).0;
            let (has_news, closing) = (std::mem::take(&mut duty.has_news), duty.closing);
            drop(duty);
            if has_news || is_behind {
                is_behind = self.deliver(Urge::Routine).is_err();
            }
            if closing {
                return;
            }
        }
    }

    fn deliver(&self, urge: Urge) -> io::Result<()> {
        let mut receipt = self.take_turn()?;
        let mut text = String::new();
        drop((&receipt).take(64).read_to_string(&mut text));
        let mut words = text.split_whitespace();
        let sent: u64 = words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
        let failed: i64 = words.next().and_then(|word| word.parse().ok()).unwrap_or(0);
        if urge == Urge::Routine && Duration::from_millis(now().abs_diff(failed)) < RESPITE {
            return Err(io::Error::other("it failed a moment ago"));
        }
        let mut arrived = sent;
        let outcome = self.send_after(&mut arrived);
        receipt.rewind()?;
        let failed = if outcome.is_ok() { 0 } else { now() };
        receipt.write_all(format!("{arrived:20} {failed:20}\n").as_bytes())?;
        outcome
    }

    fn take_turn(&self) -> io::Result<File> {
        let file = private::file().write(true).create(true).truncate(false).open(&self.receipt)?;
        lock_patiently(&file).map(|()| file)
    }

    /// Sends the lines after the checkpoint numbered `arrived`, and moves that on.
    fn send_after(&self, arrived: &mut u64) -> io::Result<()> {
        let mut log = match File::open(&self.log) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let (end, _) = whole_len(&log, files::OPENING)?;
        let number = |line: &[u8]| files::parse_for(&self.id, line).map(|found| found.number());
        // A log that has lost that checkpoint is sent whole, so that the sink sees the fork.
        let found = files::find_back(&log, end, |line| number(line).filter(|n| *n <= *arrived))?;
        let start = found.filter(|(found, _)| found == arrived).map_or(0, |(_, start)| start);
        log.seek(SeekFrom::Start(start))?;
        let mut rest = BufReader::new(log.take(end - start));
        loop {
            let (mut batch, mut last) = (Vec::new(), *arrived);
            while batch.len() < BATCH_BYTES {
                let mut line = Vec::new();
                if rest.read_until(b'\n', &mut line)? == 0 || !line.ends_with(b"\n") {
                    break;
                }
                last = number(&line).unwrap_or(last);
                batch.append(&mut line);
            }
            if batch.is_empty() {
                return Ok(());
            }
            self.sink.send(&batch)?;
            *arrived = last;
        }
    }
}
