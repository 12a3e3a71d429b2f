//! A bar on stderr, for work that takes a while and only on a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) struct Progress {
    bar: ProgressBar,
    since: Instant,
    doing: &'static str,
}

impl Progress {
    pub(super) fn new(doing: &'static str) -> Self {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta:>4}");
        style.into_iter().for_each(|style| bar.set_style(style));
        Self { bar, since: Instant::now(), doing }
    }

    /// Says that `done` of `total` is done.
    pub(super) fn set(&self, done: u64, total: Option<u64>) {
        if self.since.elapsed() < PATIENCE || self.bar.is_finished() || self.bar.is_hidden() {
            return;
        }
        self.bar.update(|state| {
            state.set_pos(done);
            total.into_iter().for_each(|total| state.set_len(total));
        });
        match total {
            Some(_) => self.bar.set_message(self.doing),
            None => self.bar.set_message(format!("{} ({done} records)", self.doing)),
        }
    }

    /// Takes the bar away for good, so that other text can be printed.
    pub(super) fn end(&self) {
        if !self.bar.is_finished() {
            self.bar.finish_and_clear();
        }
    }

    /// Ends it if stdout shares the terminal.
    pub(super) fn yield_to_stdout(&self) {
        if !self.bar.is_finished() && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            self.end();
        }
    }
}
