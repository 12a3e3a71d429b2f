#![doc = include_str!("../README.md")]

mod chain;
mod checkpoint;
#[cfg(feature = "conformance")]
pub mod conformance;
mod error;
mod key;
mod report;
mod verifier;

#[cfg(feature = "ledger")]
mod archive;
#[cfg(feature = "ledger")]
mod lines;
#[cfg(feature = "ledger")]
mod log;
#[cfg(feature = "ledger")]
mod memory;
#[cfg(feature = "ledger")]
mod private;
#[cfg(feature = "ledger")]
mod sink;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "ledger")]
mod verification;

#[cfg(feature = "ledger")]
pub use archive::Archive;
pub use chain::{Chain, GENESIS, Hash, Head, Link};
pub use checkpoint::{Checkpoint, Signer};
pub use error::AuditError;
pub use key::{PublicKey, SigningKey};
#[cfg(feature = "ledger")]
pub use log::{CheckpointLog, CheckpointSink, Checkpoints};
#[cfg(feature = "ledger")]
pub use memory::MemoryLedger;
pub use report::{Finding, FindingKind, Report};
#[cfg(feature = "ledger")]
pub use sink::JsonLinesSink;
#[cfg(feature = "sqlite")]
pub use sqlite::{SqliteLedger, SqliteOptions, verify_sqlite};
#[cfg(feature = "ledger")]
pub use verification::{Verification, verify_ledger};
pub use verifier::Verifier;
#[cfg(feature = "ledger")]
use writgate_core::internal::lock;
