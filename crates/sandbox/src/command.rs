//! A program to run.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};

use crate::{Child, Error, Profile, platform, unsandboxed};

/// A program, its arguments and its standard streams. Input starts as [`Stdio::Null`], and both
/// outputs as [`Stdio::Piped`].
#[derive(Clone)]
#[must_use]
pub struct Command {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) stdin: Stdio,
    pub(crate) stdout: Stdio,
    pub(crate) stderr: Stdio,
}

/// Where a standard stream leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stdio {
    /// Nowhere.
    Null,
    /// To a pipe, whose other end is in the [`Child`].
    Piped,
    /// Where the caller's own stream leads.
    Inherit,
}

impl Command {
    /// A name without a `/` is looked up in the profile's `PATH`, inside the sandbox.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().into(),
            args: Vec::new(),
            stdin: Stdio::Null,
            stdout: Stdio::Piped,
            stderr: Stdio::Piped,
        }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets standard input.
    pub fn stdin(self, stdin: Stdio) -> Self {
        Self { stdin, ..self }
    }

    /// Sets standard output.
    pub fn stdout(self, stdout: Stdio) -> Self {
        Self { stdout, ..self }
    }

    /// Sets standard error.
    pub fn stderr(self, stderr: Stdio) -> Self {
        Self { stderr, ..self }
    }

    /// Starts the program in a new sandbox, and blocks until it is running. Nothing runs unless
    /// every step of the set-up succeeded.
    pub fn spawn(&self, profile: &Profile) -> Result<Child, Error> {
        self.check(profile)?;
        platform::spawn(self, profile)
    }

    /// Starts the program with **no containment**, on any system. Of the profile, only the
    /// working directory and the variables apply.
    ///
    /// On Unix, unless it shares the terminal, it gets a process group of its own, which dies
    /// with it. A process that leaves the group survives, and so does the group if the caller
    /// dies without dropping the [`Child`].
    pub fn dangerous_spawn_unsandboxed(&self, profile: &Profile) -> Result<Child, Error> {
        self.check(profile)?;
        unsandboxed::spawn(self, profile)
    }

    pub(crate) fn shares_terminal(&self) -> bool {
        (self.stdin == Stdio::Inherit && io::stdin().is_terminal())
            || (self.stdout == Stdio::Inherit && io::stdout().is_terminal())
            || (self.stderr == Stdio::Inherit && io::stderr().is_terminal())
    }

    fn check(&self, profile: &Profile) -> Result<(), Error> {
        if self.program.is_empty() {
            return Err(Error::Invalid("the program's name is empty".into()));
        }
        let mut words = [&self.program].into_iter().chain(&self.args);
        match words.position(|word| word.as_encoded_bytes().contains(&0)) {
            Some(index) => Err(Error::Invalid(format!("argument {index} holds a NUL byte"))),
            None => profile.check(),
        }
    }
}
