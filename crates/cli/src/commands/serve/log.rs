//! A server's log, on stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::Duration;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

/// How many lines may wait for a slow reader. More are dropped: the ledger is the record.
const BACKLOG: usize = 1024;

#[derive(clap::Args)]
pub(crate) struct LogArgs {
    /// `info` has reloads, operators' orders and refused requests; `debug` has every request
    #[arg(long, default_value = "info", value_name = "off|error|warn|info|debug")]
    log_level: LevelFilter,
    /// The form of the log on stderr [default: text on a terminal, else json]
    #[arg(long, value_enum, ignore_case = true)]
    log_format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Text,
}

/// Dropping it gives the lines that still wait a moment to be written.
pub(crate) struct Log {
    lines: Arc<Lines>,
    written: Receiver<()>,
}

impl LogArgs {
    pub(crate) fn start(&self) -> Log {
        let ((lines, waiting), (done, written)) = (sync_channel::<Vec<u8>>(BACKLOG), channel());
        // Its own thread, so that a full pipe cannot hold up a request.
        std::thread::spawn(move || {
            let lines = waiting.iter().take_while(|line| !line.is_empty());
            lines.for_each(|line| drop(io::stderr().write_all(&line)));
            drop(done);
        });
        let lines = Arc::new(Lines(lines));
        let layer = fmt::layer().with_writer(lines.clone()).with_target(false);
        let usual = if io::stderr().is_terminal() { Format::Text } else { Format::Json };
        let layer = match self.log_format.unwrap_or(usual) {
            Format::Json => layer.json().flatten_event(true).boxed(),
            Format::Text => layer.boxed(),
        };
        // Other libraries' lines could quote a query or a URL.
        let ours = Targets::new().with_target("writgate", self.log_level);
        drop(tracing_subscriber::registry().with(layer).with(ours).try_init());
        Log { lines, written }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        drop(self.lines.0.try_send(Vec::new()));
        self.written.recv_timeout(Duration::from_secs(1)).ok();
    }
}

struct Lines(SyncSender<Vec<u8>>);

impl Write for &Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if !line.is_empty() {
            drop(self.0.try_send(line.into()));
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
