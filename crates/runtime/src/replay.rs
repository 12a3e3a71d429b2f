use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use writgate_core::internal::SEMANTICS;
use writgate_core::{
    Digest, Error as GateError, Input, Invalid, Ledger, Places, PolicyEngine, Record, RunId,
    RunState, Stored, Timestamp, step,
};
use writgate_policy_engine::{Policy, Preset};

use crate::Error;

/// A run decided again from its records, by the same `step` that decided it live.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay {
    /// The state that the decisions lead to.
    pub state: RunState,
    /// The first record that does not come out as recorded. Replay stops there.
    pub divergence: Option<Divergence>,
}

/// A record that replay does not reproduce.
#[derive(Debug)]
#[non_exhaustive]
pub struct Divergence {
    /// Its place in the run.
    pub seq: u64,
    /// How it differs.
    pub difference: String,
}

type Engine = Arc<dyn PolicyEngine>;

impl Replay {
    /// Replays `run` under the policies that `ledger` holds for it. A run that a custom engine
    /// judged needs that engine: use [`Kernel::replay`](crate::Kernel::replay).
    pub async fn of(ledger: &dyn Ledger, run: RunId) -> Result<Self, Error> {
        Self::with_engine(ledger, run, None).await
    }

    pub(crate) async fn with_engine(
        ledger: &dyn Ledger,
        run: RunId,
        known: Option<(Digest, Engine)>,
    ) -> Result<Self, Error> {
        let mut engines = BTreeMap::from_iter(known);
        // Nothing before a run's first request consults a policy.
        let mut engine: Engine =
            Arc::new(Policy::preset(Preset::DenyAll, &Places::new("/", None))?);
        let (mut replay, mut from) = (Self::begin(run), 0);
        loop {
            let page = ledger.records(run, from, 512).await?;
            let Some(last) = page.last() else {
                return if from == 0 { Err(GateError::UnknownRun(run).into()) } else { Ok(replay) };
            };
            from = last.seq.saturating_add(1);
            for stored in &page {
                if let Some(digest) = Self::policy_named(stored) {
                    engine = match engines.get(&digest) {
                        Some(engine) => engine.clone(),
                        None => {
                            let text = Self::stored_policy(ledger, digest).await?;
                            Arc::new(Self::policy(digest, text.as_deref())?)
                        }
                    };
                    engines.insert(digest, engine.clone());
                }
                replay.take(&*engine, stored, Record::read(stored)?)?;
                if replay.divergence.is_some() {
                    return Ok(replay);
                }
            }
        }
    }

    /// A replay of `run` that has seen no record, for records that come from elsewhere.
    #[doc(hidden)]
    pub fn begin(run: RunId) -> Self {
        Self { state: RunState::unopened(run), divergence: None }
    }

    /// Decides the next record again with `engine`. `record` is what [`Record::read`] made of it.
    ///
    /// A run that was pruned begins with a snapshot, whose word is taken.
    #[doc(hidden)]
    pub fn take(
        &mut self,
        engine: &dyn PolicyEngine,
        stored: &Stored,
        record: Option<Record>,
    ) -> Result<(), Error> {
        if self.divergence.is_some() {
            return Ok(());
        }
        let changes = record.as_ref().filter(|r| r.policy.is_none()).map(|r| r.changes.clone());
        let is_pruned = record.is_none() && self.state.version() == 0;
        let differs =
            if is_pruned { None } else { difference(engine, &self.state, stored, record)? };
        match (differs, changes) {
            (Some(difference), _) => {
                self.divergence = Some(Divergence { seq: self.state.version(), difference });
            }
            (None, Some(changes)) => self.state.apply(stored.at, &changes),
            (None, None) => self.state.absorb(stored)?,
        }
        Ok(())
    }

    /// The policy that judges from `stored` on, if that record names one.
    #[doc(hidden)]
    pub fn policy_named(stored: &Stored) -> Option<Digest> {
        #[derive(Deserialize)]
        struct Naming {
            policy: Option<Digest>,
        }

        // Few records do, and this spares the others a second parse.
        let may = stored.kind == Stored::SNAPSHOT || stored.body.contains(r#""policy":"#);
        may.then(|| serde_json::from_str::<Naming>(&stored.body).ok()?.policy)?
    }

    /// The text under which `ledger` holds the policy with `digest`.
    #[doc(hidden)]
    pub async fn stored_policy(
        ledger: &dyn Ledger,
        digest: Digest,
    ) -> Result<Option<String>, Error> {
        Ok(ledger.get(&[Record::policy_key(digest)], Timestamp::default()).await?.pop().flatten())
    }

    /// Compiles the [`stored_policy`](Self::stored_policy) `text`, which must have `digest`.
    #[doc(hidden)]
    pub fn policy(digest: Digest, text: Option<&str>) -> Result<Policy, Error> {
        #[derive(Deserialize)]
        struct Kept {
            semantics: u32,
            resolved: String,
        }

        let unusable =
            |why: &str| Invalid::new(format!("the policy {digest} cannot be replayed: {why}"));
        let text = text.ok_or_else(|| unusable("no copy of it was kept with the records"))?;
        let kept = serde_json::from_str::<Kept>(text)
            .ok()
            .filter(|_| Record::policy_digest(text) == digest)
            .ok_or_else(|| unusable("the stored copy was changed"))?;
        if kept.semantics > SEMANTICS {
            return Err(unusable("a newer Writgate wrote it; upgrade").into());
        }
        Ok(Policy::from_resolved(&kept.resolved)?)
    }
}

fn difference(
    engine: &dyn PolicyEngine,
    state: &RunState,
    stored: &Stored,
    record: Option<Record>,
) -> Result<Option<String>, Error> {
    if stored.seq != state.version() {
        return Ok(Some("the record is missing".into()));
    }
    let Some(record) = record else {
        let (mut theirs, mut ours) = (state.clone(), state.clone());
        theirs.absorb(stored)?;
        ours.apply(stored.at, &[]);
        return Ok(
            (theirs != ours).then(|| "the snapshot is not the state that the records give".into())
        );
    };
    let stepped = step(engine, state, &Input::new(stored.at, record.event));
    Ok(if stepped.decision != record.decision {
        let said = |verdict: &writgate_core::Verdict| {
            format!("{} ({})", verdict.decided(), verdict.reason())
        };
        Some(format!(
            "recorded as {}, replayed as {}",
            said(&record.decision),
            said(&stepped.decision)
        ))
    } else {
        (stepped.changes != record.changes)
            .then(|| "the same decision changes the run differently".into())
    })
}
