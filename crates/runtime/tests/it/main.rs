//! The kernel, with real files, a real SQLite ledger and loopback servers.
#![expect(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "tests may panic")]

mod approvals;
mod credentials;
mod databases;
mod deleting;
mod faults;
mod files;
mod frames;
mod grants;
mod interleavings;
mod limits;
mod memory;
mod model;
mod pipeline;
mod principals;
mod provenance;
mod quarantine;
mod registry;
mod retrieval;
mod secrecy;
mod shell;
mod sinks;
mod world;
