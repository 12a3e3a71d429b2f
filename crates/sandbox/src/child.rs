//! A running command.

use std::fmt;
use std::io::{self, PipeReader, PipeWriter};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Instant;

use crate::Error;

/// A running command. Dropping it kills the command and everything that it started.
#[must_use = "dropping a `Child` kills it"]
pub struct Child {
    /// The command's input, if piped. Drop it to send the end of input.
    pub stdin: Option<PipeWriter>,
    /// The command's output, if piped.
    pub stdout: Option<PipeReader>,
    /// The command's error output, if piped.
    pub stderr: Option<PipeReader>,
    /// The listener that [`Profile::listen`](crate::Profile::listen) asked for. Only the command
    /// can connect to it. It outlives the sandbox, so stop accepting when the command ends.
    pub listener: Option<TcpListener>,
    tree: Arc<dyn Tree>,
    shares_terminal: bool,
    exit: Option<Exit>,
}

/// A command's process and its descendants.
pub(crate) trait Tree: Send + Sync {
    /// Once this has given an exit, the descendants are dead too and it is not called again.
    fn wait(&self, deadline: Option<Instant>) -> io::Result<Option<Exit>>;
    fn kill(&self);
    fn signal(&self, signal: Signal);
}

impl Child {
    pub(crate) fn new(tree: impl Tree + 'static, shares_terminal: bool) -> Self {
        let tree = Arc::new(tree);
        let (stdin, stdout, stderr, listener) = (None, None, None, None);
        Self { stdin, stdout, stderr, listener, tree, shares_terminal, exit: None }
    }

    /// Closes a piped input, and waits until the command has ended. Read piped output meanwhile,
    /// or a command that fills the pipe never ends.
    pub fn wait(&mut self) -> Result<Exit, Error> {
        self.stdin = None;
        loop {
            if let Some(exit) = self.poll(None)? {
                return Ok(exit);
            }
        }
    }

    /// Waits until the command has ended, or gives `None` at the deadline and leaves it running.
    pub fn wait_until(&mut self, deadline: Instant) -> Result<Option<Exit>, Error> {
        self.poll(Some(deadline))
    }

    /// A way to kill or signal the command from any thread.
    pub fn handle(&self) -> Handle {
        Handle(Arc::clone(&self.tree))
    }

    /// Whether the command inherited a terminal. If so it is in the caller's process group, and
    /// gets Ctrl-C, Ctrl-Z and changes of size directly: do not forward those as well.
    pub fn shares_terminal(&self) -> bool {
        self.shares_terminal
    }

    fn poll(&mut self, deadline: Option<Instant>) -> Result<Option<Exit>, Error> {
        if self.exit.is_none() {
            self.exit = self.tree.wait(deadline).map_err(Error::Wait)?;
        }
        Ok(self.exit)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.tree.kill();
            let _ = self.tree.wait(None);
        }
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Child").field("exit", &self.exit).finish_non_exhaustive()
    }
}

/// Kills or signals a command from any thread. Once the command has ended it does nothing, even
/// if the process id is in use again.
#[derive(Clone)]
pub struct Handle(Arc<dyn Tree>);

impl Handle {
    /// Kills the command and everything that it started, without waiting.
    pub fn kill(&self) {
        self.0.kill();
    }

    /// Sends a signal to the command's own process.
    pub fn signal(&self, signal: Signal) {
        self.0.signal(signal);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// The signal with this number ended it: 9 after a kill.
    Signal(i32),
}

impl Exit {
    /// Whether it exited with 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// The code that a shell would report: its own, or 128 plus the signal.
    pub fn shell_code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}

/// A signal that can be forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signal {
    /// `SIGHUP`
    Hangup,
    /// `SIGINT`
    Interrupt,
    /// `SIGQUIT`
    Quit,
    /// `SIGTERM`
    Terminate,
    /// `SIGUSR1`
    User1,
    /// `SIGUSR2`
    User2,
}

#[cfg(unix)]
impl Signal {
    pub(crate) fn native(self) -> rustix::process::Signal {
        use rustix::process::Signal as Native;
        match self {
            Self::Hangup => Native::HUP,
            Self::Interrupt => Native::INT,
            Self::Quit => Native::QUIT,
            Self::Terminate => Native::TERM,
            Self::User1 => Native::USR1,
            Self::User2 => Native::USR2,
        }
    }
}
