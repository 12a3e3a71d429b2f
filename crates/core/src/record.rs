use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{CallId, Change, Digest, Error, Event, Ledger, RunId, RunState, Stored, Verdict};

/// The version of the meaning of [`step`](crate::step) and of the form of a [`Record`]. It is
/// stored with each policy.
pub const SEMANTICS: u32 = 1;

/// The body of a stored record: the input of one step, and its output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The policy that judged, given only where it differs from the run's last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub policy: Option<Digest>,
    /// What happened.
    pub event: Event,
    /// What was decided.
    pub decision: Verdict,
    /// What that changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Vec<Change>,
}

impl Record {
    /// Parses a stored record. A snapshot holds no step, and gives `None`.
    pub fn read(stored: &Stored) -> Result<Option<Self>, Error> {
        (stored.kind != Stored::SNAPSHOT).then(|| parse(stored)).transpose()
    }

    /// The record that `id` names, if `ledger` still holds it.
    pub async fn find(ledger: &dyn Ledger, id: CallId) -> Result<Option<Self>, Error> {
        let stored = ledger.records(id.run(), id.seq(), 1).await?;
        stored.first().filter(|one| one.seq == id.seq()).map_or(Ok(None), Self::read)
    }

    /// The digest of a policy in the form that the ledger holds.
    #[doc(hidden)]
    pub fn policy_digest(stored: &str) -> Digest {
        Digest::of("policy", &[stored.as_bytes()])
    }

    /// The key of the ledger entry that holds the policy with `digest`.
    #[doc(hidden)]
    pub fn policy_key(digest: Digest) -> String {
        format!("policy/{digest}")
    }
}

impl RunState {
    /// The present state of `run`, from its last snapshot and the records after that.
    pub async fn read(ledger: &dyn Ledger, run: RunId) -> Result<Self, Error> {
        let mut state = Self::unopened(run);
        ledger.tail(run).await?.iter().try_for_each(|stored| state.absorb(stored))?;
        if state.version() == 0 { Err(Error::UnknownRun(run)) } else { Ok(state) }
    }

    /// Moves on by one stored record, taking its word for what changed.
    pub fn absorb(&mut self, stored: &Stored) -> Result<(), Error> {
        match Record::read(stored)? {
            Some(record) => self.advance(stored.at, &record),
            None => {
                *self = parse(stored)?;
                self.apply(stored.at, &[]);
            }
        }
        Ok(())
    }

    pub(crate) fn advance(&mut self, at: crate::Timestamp, record: &Record) {
        record.policy.into_iter().for_each(|policy| self.judged_by(policy));
        self.apply(at, &record.changes);
    }
}

fn parse<T: serde::de::DeserializeOwned>(stored: &Stored) -> Result<T, Error> {
    let Stored { run, seq, .. } = *stored;
    serde_json::from_str(&stored.body).map_err(|source| Error::Unreadable {
        run,
        seq,
        source: source.into(),
    })
}
