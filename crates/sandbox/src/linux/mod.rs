//! The Linux sandbox.
//!
//! The caller turns a profile into a `Plan` and clones itself into new namespaces. That copy,
//! `init`, is process 1 there: it builds the file system, starts the command as process 2 and
//! reports to the caller. When it ends, the kernel kills everything else in the namespace.
//!
//! `init`, `confine`, and the `apply` and `send` functions that they call, run in a copy of a
//! process whose other threads may have held any lock. They make system calls and nothing else:
//! no allocation, no lock, no panic.

mod aliases;
mod confine;
mod init;
mod landlock;
mod layout;
mod mounts;
mod placeholder;
mod plan;
mod probe;
mod process;
mod report;
mod resolve;
mod seccomp;
mod sys;

pub(crate) use probe::probe;

use crate::{Child, Command, Error, Profile};

pub(crate) fn spawn(command: &Command, profile: &Profile) -> Result<Child, Error> {
    process::start(command, profile, landlock::Landlock::detect())
}
