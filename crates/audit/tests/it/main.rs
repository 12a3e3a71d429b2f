//! The crate's integration tests.

#![expect(clippy::unwrap_used, reason = "tests may unwrap")]

mod chain;
mod checkpoints;
mod home;
mod ledgers;
#[cfg(unix)]
mod processes;
mod pruning;
mod remote;
mod sink;
mod tampering;
