use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{RunId, Timestamp};

/// The authoritative record: a hash chain of records for each run. Its failure stops the call.
///
/// Beside the chains it keeps entries, a sorted map that commits with them. Entries are an index
/// and not evidence: a decision that depends on one copies what it read into its record.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Appends the records and applies the writes, all or nothing, and returns the records as
    /// stored. It fails with [`LedgerError::Conflict`] unless the run has exactly
    /// [`Commit::version`] records and all of [`Commit::expects`] holds. A commit with no records
    /// has no version to compare.
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError>;

    /// Up to `limit` records of `run`, in order, starting at `from`.
    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError>;

    /// The records of `run` from its last [`Stored::SNAPSHOT`] on, or all if it has none.
    /// The cost must not grow with the length of the run.
    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError>;

    /// Up to `limit` runs, latest opened first, starting after `after`.
    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError>;

    /// The value of each of `keys`, in the same order, unless it has expired by `now`.
    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError>;

    /// Up to `limit` entries whose keys begin with `prefix` and sort after `after`, in the order
    /// of their keys' bytes, leaving out those that have expired by `now`.
    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError>;

    /// A name, with no slash in it, that no other opening of this ledger has had.
    fn instance(&self) -> &str;

    /// Whether the opening named `instance` is still there to finish the calls that it began.
    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError>;

    /// Makes all that was committed durable, and signs a checkpoint if this ledger keeps them.
    async fn flush(&self) -> Result<(), LedgerError> {
        Ok(())
    }
}

/// One atomic change to a ledger.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Commit {
    /// The chain to append to.
    pub run: RunId,
    /// How many records the writer saw in it, which is the `seq` of the first new one.
    pub version: u64,
    /// The writer's time. An entry that has expired by then counts as absent, and may be dropped.
    pub at: Timestamp,
    /// Keys of entries that never expire, each with the value that the writer took it to have.
    pub expects: Vec<(String, Option<String>)>,
    /// The records to append.
    pub records: Vec<Unsealed>,
    /// The changes to entries, applied in order.
    pub writes: Vec<Write>,
    /// What the commit must survive before it returns.
    pub durability: Durability,
}

impl Commit {
    /// An empty commit on `run` as it stood at `version`, made at the time `at`.
    pub fn new(run: RunId, version: u64, at: Timestamp) -> Self {
        let (expects, records, writes) = Default::default();
        Self { run, version, at, expects, records, writes, durability: Durability::Process }
    }

    /// A commit that only changes entries.
    pub fn of_writes(writes: Vec<Write>, at: Timestamp) -> Self {
        Self { writes, ..Self::new(RunId::KERNEL, 0, at) }
    }
}

/// What a commit must survive, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Durability {
    /// The death of the process. Reads wait for this.
    Process,
    /// A loss of power. Calls with an effect wait for this.
    Power,
    /// A loss of power, and a signed checkpoint follows at once. A quarantine must not be
    /// removable in the second before the next regular checkpoint.
    Checkpoint,
}

/// A record that is not yet in a chain.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unsealed {
    /// When it was decided.
    pub at: Timestamp,
    /// A word for what it is.
    pub kind: String,
    /// Its JSON.
    pub body: String,
}

impl Unsealed {
    /// A record of `kind`.
    pub fn new(at: Timestamp, kind: impl Into<String>, body: String) -> Self {
        Self { at, kind: kind.into(), body }
    }

    /// The record at `seq` of `run`, whose hash in the chain is `hash`.
    pub fn seal(self, run: RunId, seq: u64, hash: [u8; 32]) -> Stored {
        Stored { run, seq, at: self.at, kind: self.kind, body: self.body, hash }
    }
}

/// A record in a chain.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// Its chain.
    pub run: RunId,
    /// Its place there, from 0.
    pub seq: u64,
    /// When it was decided.
    pub at: Timestamp,
    /// A word for what it is.
    pub kind: String,
    /// Its JSON.
    pub body: String,
    /// Covers all of the above, and the hash of the record before.
    pub hash: [u8; 32],
}

impl Stored {
    /// The kind of a record that holds a run's whole state.
    pub const SNAPSHOT: &str = "snapshot";

    /// The record as one line of JSON, with the body's bytes as they were hashed.
    ///
    /// A body that is not one line of JSON, which only damage can cause, is given as a string.
    pub fn to_json_line(&self) -> String {
        let Self { run, seq, at, kind, body, hash } = self;
        let intact = !body.contains(['\n', '\r'])
            && serde_json::from_str::<serde::de::IgnoredAny>(body).is_ok();
        let body = if intact { body.clone() } else { crate::json::text(body) };
        let (kind, hash) = (crate::json::text(kind), hex::encode(hash));
        format!(
            r#"{{"runId":"{run}","seq":{seq},"at":"{at}","kind":{kind},"body":{body},"hash":"{hash}"}}"#
        )
    }
}

/// A key and its value, beside the chains.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name.
    pub key: String,
    /// Its value.
    pub value: String,
    /// From this instant on it counts as absent, and the ledger may drop it.
    pub expires: Option<Timestamp>,
}

impl Entry {
    /// An entry that holds until `expires`, or for good.
    pub fn new(key: String, value: String, expires: Option<Timestamp>) -> Self {
        Self { key, value, expires }
    }
}

/// A change to the entries. A ledger must know all of these, so the enum is closed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Write {
    /// Sets an entry.
    Put(Entry),
    /// Sets an entry unless its key is there already and has not expired by [`Commit::at`].
    PutNew(Entry),
    /// Removes the entry with this key, if there is one.
    Remove(String),
    /// Removes every entry whose key begins with this.
    Clear(String),
}

/// Why a ledger did not do what it was asked. One failure may be shared by many waiting calls.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// Another writer appended first, or changed an expected entry. Read again and decide again.
    #[error("another writer changed the run first")]
    Conflict,
    /// The store failed.
    #[error("the ledger is unavailable: {0}")]
    Unavailable(#[source] Arc<dyn Error + Send + Sync>),
}

impl LedgerError {
    /// Wraps the store's own error.
    pub fn unavailable(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Unavailable(cause.into().into())
    }
}

/// Receives copies of records after they are committed. Its failure stops nothing.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Takes records, each run's in order.
    async fn accept(&self, records: &[Stored]) -> Result<(), SinkError>;

    /// What it is called in the ledger, which then keeps its backlog across a restart.
    fn name(&self) -> Option<&str> {
        None
    }
}

/// Whatever went wrong in a [`Sink`].
pub type SinkError = Box<dyn Error + Send + Sync>;
