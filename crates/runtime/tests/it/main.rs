//! The kernel, with real files, a real SQLite ledger and loopback servers.
#![expect(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "tests may panic")]

mod approvals;
mod faults;
mod grants;
mod interleavings;
mod pipeline;
mod provenance;
mod quarantine;
mod secrecy;
mod world;
