use std::sync::{Arc, Mutex, MutexGuard};

use writgate_core::internal::lock;
use writgate_sandbox::{Child, Handle, Signal};

/// Marks commands as a person's own, and passes signals on to the one that runs.
///
/// Such a command has this process's standard streams and no timeout, and runs only in a sandbox.
/// An approval merely starts it: the sandbox opens no file that the policy would ask about.
///
/// For `writgate exec`, and no promise.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct Foreground(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    /// The command, and whether the terminal signals it directly.
    running: Option<(Handle, bool)>,
    /// What came before it had started.
    early: Option<Signal>,
}

impl Foreground {
    /// Passes on a signal that this process got, unless the terminal has sent it to both.
    pub fn forward(&self, signal: Signal) {
        let mut state = self.state();
        match &state.running {
            Some((_, true)) if matches!(signal, Signal::Interrupt | Signal::Quit) => {}
            Some((command, _)) => command.signal(signal),
            None => state.early = Some(signal),
        }
    }

    pub(super) fn started(&self, child: &Child) {
        let mut state = self.state();
        state.early.take().into_iter().for_each(|signal| child.handle().signal(signal));
        state.running = Some((child.handle(), child.shares_terminal()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }
}
