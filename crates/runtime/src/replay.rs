use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use writgate_core::{
    Digest, Error as GateError, Input, Invalid, Ledger, Places, PolicyEngine, Record, RunId,
    RunState, SEMANTICS, Stored, Timestamp, step,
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
        let mut state = RunState::unopened(run);
        loop {
            let page = ledger.records(run, state.version(), 512).await?;
            if page.is_empty() {
                return match state.version() {
                    0 => Err(GateError::UnknownRun(run).into()),
                    _ => Ok(Self { state, divergence: None }),
                };
            }
            for stored in &page {
                let record = Record::read(stored)?;
                if let Some(digest) = record.as_ref().and_then(|record| record.policy) {
                    engine = match engines.get(&digest) {
                        Some(engine) => engine.clone(),
                        None => stored_policy(ledger, digest).await?,
                    };
                    engines.insert(digest, engine.clone());
                }
                if let Some(difference) = difference(&*engine, &state, stored, record)? {
                    let divergence = Some(Divergence { seq: state.version(), difference });
                    return Ok(Self { state, divergence });
                }
                state.absorb(stored)?;
            }
        }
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

async fn stored_policy(ledger: &dyn Ledger, digest: Digest) -> Result<Engine, Error> {
    #[derive(Deserialize)]
    struct Kept {
        semantics: u32,
        resolved: String,
    }

    let unusable =
        |why: &str| Invalid::new(format!("the policy {digest} cannot be replayed: {why}"));
    let text =
        ledger.get(&[Record::policy_key(digest)], Timestamp::default()).await?.pop().flatten();
    let text = text.ok_or_else(|| unusable("the ledger does not hold it"))?;
    let kept = serde_json::from_str::<Kept>(&text)
        .ok()
        .filter(|_| Record::policy_digest(&text) == digest)
        .ok_or_else(|| unusable("the stored copy was changed"))?;
    if kept.semantics > SEMANTICS {
        return Err(unusable("a newer Writgate wrote it; upgrade").into());
    }
    Ok(Arc::new(Policy::from_resolved(&kept.resolved)?))
}
