//! How events reach the ledger.
//!
//! A commit names the version of the state that it read, and on a conflict the events are stepped
//! again. That alone keeps any number of processes correct. Inside one process, the events of a
//! run also queue in a lane, and whoever gets there first steps all of them and commits once, so
//! concurrent calls share an fsync and never conflict with each other.

use std::collections::BTreeMap;
use std::mem::take;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};

use futures_channel::oneshot;
use futures_util::future::{Either, select};

use super::claim::Claim;
use super::{Company, Gate, lock};
use crate::{
    Attempt, CallId, Change, Commit, Error, Event, Input, LedgerError, Lineage, Memo, PrincipalId,
    Record, RunId, RunState, Stored, Unsealed, Write, json, step,
};

/// A lane that has not been used while this many others were is dropped.
const WARM_LANES: usize = 2048;
/// Every conflict is another writer's success, so only a broken ledger gets near this.
const MAX_CONFLICTS: usize = 10_000;
/// A snapshot is due after this many bytes of records, and after eight times its own size. That
/// bounds both what a cold process reads and what snapshots add to the ledger.
const SNAPSHOT_AFTER: usize = 24 * 1024;

/// An event on its way to the ledger.
pub(super) struct Draft {
    pub(super) event: Event,
    /// The call with its true values, where the event holds a scrubbed one. It is boxed, as each
    /// future that a draft passes through would otherwise hold and copy it.
    pub(super) live: Option<Box<Attempt>>,
    pub(super) memos: Vec<Memo>,
    /// Changes to entries that commit with the record, if it is an allow.
    pub(super) writes: Vec<Write>,
}

impl From<Event> for Draft {
    fn from(event: Event) -> Self {
        Self { event, live: None, memos: Vec::new(), writes: Vec::new() }
    }
}

/// A committed record, and where it stands.
pub(super) struct Committed {
    pub(super) id: CallId,
    pub(super) record: Record,
    /// The runs that must hear of it.
    pub(super) ancestors: Vec<RunId>,
    /// If it admits a call that this process is to run.
    pub(super) claim: Option<Claim>,
}

/// What never changes about a run.
pub(super) struct Origin {
    pub(super) principal: PrincipalId,
    pub(super) lineage: Lineage,
}

type Outbox = oneshot::Sender<Result<Committed, Error>>;

#[derive(Default)]
struct Lane {
    queue: Mutex<Vec<(Draft, Outbox)>>,
    /// `None` until loaded, and whenever the ledger may not match it.
    head: async_lock::Mutex<Option<Head>>,
    origin: OnceLock<Arc<Origin>>,
    company: Company,
}

/// A run's state as of the last record that this process knows of.
pub(super) struct Head {
    pub(super) state: RunState,
    /// The ledger knows that this process has run calls here.
    pub(super) in_custody: bool,
    snapshot_bytes: usize,
    bytes_since: usize,
}

impl Head {
    fn absorb(&mut self, stored: &Stored) -> Result<(), Error> {
        self.weigh(&stored.kind, &stored.body);
        self.state.absorb(stored)
    }

    fn weigh(&mut self, kind: &str, body: &str) {
        if kind == Stored::SNAPSHOT {
            (self.snapshot_bytes, self.bytes_since) = (body.len(), 0);
        } else {
            self.bytes_since += body.len();
        }
    }
}

/// Two generations of lanes. Dropping one that is in use is harmless, as commits name versions.
#[derive(Default)]
pub(super) struct Lanes(Mutex<[BTreeMap<RunId, Arc<Lane>>; 2]>);

impl Lanes {
    fn get(&self, run: RunId) -> Arc<Lane> {
        let [new, old] = &mut *lock(&self.0);
        if new.len() >= WARM_LANES && !new.contains_key(&run) {
            *old = take(new);
        }
        new.entry(run).or_insert_with(|| old.remove(&run).unwrap_or_default()).clone()
    }
}

impl Gate {
    /// Steps `draft` in `run`, and returns once its record is committed and its kin have heard.
    pub(super) async fn submit(&self, run: RunId, draft: Draft) -> Result<Committed, Error> {
        if draft.event.is_request() {
            self.hear_ancestors(run).await?;
        }
        let committed = self.submit_alone(run, draft).await?;
        if committed.ancestors.is_empty() {
            return Ok(committed);
        }
        let admitted = committed.claim.is_some().then_some(committed.id);
        Box::pin(self.tell_ancestors(committed)).await.inspect_err(|_| self.doubt(admitted))
    }

    pub(super) async fn submit_alone(&self, run: RunId, draft: Draft) -> Result<Committed, Error> {
        let lane = self.lanes.get(run);
        let (outbox, mut inbox) = oneshot::channel();
        lock(&lane.queue).push((draft, outbox));
        let served = match select(&mut inbox, pin!(lane.head.lock())).await {
            Either::Left((served, _)) => Some(served),
            Either::Right((mut head, _)) => {
                lane.company.gather().await;
                let batch = take(&mut *lock(&lane.queue));
                lane.company.found(batch.len());
                self.serve(run, &mut head, batch).await;
                None
            }
        };
        let served = match served {
            Some(served) => served,
            None => inbox.await,
        };
        served.map_err(|_| LedgerError::unavailable("the commit was interrupted"))?
    }

    /// Looks at the present state of `run`, as the ledger has it.
    pub async fn inspect<T>(
        &self,
        run: RunId,
        look: impl FnOnce(&RunState) -> T + Send,
    ) -> Result<T, Error> {
        const CATCH_UP: usize = 64;
        let lane = self.lanes.get(run);
        let mut cached = lane.head.lock().await;
        let mut current = None;
        if let Some(mut head) = cached.take() {
            let missed = self.parts.ledger.records(run, head.state.version(), CATCH_UP).await?;
            if missed.len() < CATCH_UP {
                missed.iter().try_for_each(|stored| head.absorb(stored))?;
                current = Some(head);
            }
        }
        let state = &cached.insert(self.or_load(run, current).await?).state;
        if state.version() == 0 { Err(Error::UnknownRun(run)) } else { Ok(look(state)) }
    }

    pub(super) async fn origin(&self, run: RunId) -> Result<Arc<Origin>, Error> {
        let lane = self.lanes.get(run);
        if let Some(known) = lane.origin.get() {
            return Ok(known.clone());
        }
        let origin = self.inspect(run, |state| Origin {
            principal: state.principal().id().clone(),
            lineage: state.lineage().clone(),
        });
        let origin = Arc::new(origin.await?);
        Ok(lane.origin.get_or_init(|| origin).clone())
    }

    pub(super) async fn principal(&self, run: RunId) -> Result<PrincipalId, Error> {
        Ok(self.origin(run).await?.principal.clone())
    }

    async fn or_load(&self, run: RunId, cached: Option<Head>) -> Result<Head, Error> {
        // Another process may have opened the run since this one found it missing.
        if let Some(head) = cached.filter(|head| head.state.version() > 0) {
            return Ok(head);
        }
        let state = RunState::unopened(run);
        let mut head = Head { state, in_custody: false, snapshot_bytes: 0, bytes_since: 0 };
        self.parts.ledger.tail(run).await?.iter().try_for_each(|stored| head.absorb(stored))?;
        Ok(head)
    }

    async fn serve(&self, run: RunId, cached: &mut Option<Head>, batch: Vec<(Draft, Outbox)>) {
        let (drafts, outboxes): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let results = self.commit(run, cached, &drafts).await;
        let results = results.unwrap_or_else(|e| drafts.iter().map(|_| Err(e.clone())).collect());
        for (outbox, result) in outboxes.into_iter().zip(results) {
            // A caller that has gone leaves its record behind, which is all that is owed.
            drop(outbox.send(result));
        }
    }

    async fn commit(
        &self,
        run: RunId,
        cached: &mut Option<Head>,
        drafts: &[Draft],
    ) -> Result<Vec<Result<Committed, Error>>, Error> {
        let heeds = drafts.iter().any(|draft| draft.event.is_request());
        let mut known = heeds.then(|| lock(&self.epoch).clone());
        for _ in 0..MAX_CONFLICTS {
            // The head is out of the cache while it runs ahead of the ledger.
            let mut head = self.or_load(run, cached.take()).await?;
            let mut commit = Commit::new(run, head.state.version(), self.parts.clock.now());
            if let Some(known) = &known {
                commit.expects.push(known.expectation());
                if let Some(order) = known.order_for(&head.state) {
                    self.append(&mut head, &mut commit, &order.into())?;
                }
            }
            let results: Vec<_> =
                drafts.iter().map(|d| self.append(&mut head, &mut commit, d)).collect();
            let stored = if commit.records.is_empty() {
                Ok(Vec::new())
            } else {
                self.parts.ledger.commit(commit).await
            };
            match stored {
                Ok(_) => {
                    *cached = Some(head);
                    return Ok(results);
                }
                Err(LedgerError::Conflict) if heeds => known = Some(self.read_epoch().await?),
                Err(LedgerError::Conflict) => {}
                Err(other) => {
                    let admitted = results.iter().flatten().filter(|one| one.claim.is_some());
                    self.doubt(admitted.map(|one| one.id));
                    return Err(other.into());
                }
            }
        }
        Err(LedgerError::Conflict.into())
    }

    /// Steps one draft, moves `head` on, and adds the record to `commit`.
    fn append(
        &self,
        head: &mut Head,
        commit: &mut Commit,
        draft: &Draft,
    ) -> Result<Committed, Error> {
        let (run, at) = (commit.run, commit.at);
        match (head.state.version(), matches!(draft.event, Event::Open { .. })) {
            (0, false) => return Err(Error::UnknownRun(run)),
            (1.., true) => return Err(Error::RunExists(run)),
            _ => {}
        }
        if head.bytes_since >= SNAPSHOT_AFTER.max(8 * head.snapshot_bytes) {
            let body = json::text(&head.state);
            head.weigh(Stored::SNAPSHOT, &body);
            head.state.apply(at, &[]);
            commit.records.push(Unsealed::new(at, Stored::SNAPSHOT, body));
        }

        let input = Input::new(at, self.fit_for_record(&head.state, at, draft));
        let stepped = step(&*self.parts.policy, &head.state, &input);
        let policy = Some(self.policy_digest())
            .filter(|ours| input.event.is_judged() && head.state.policy() != Some(*ours));
        let record = Record {
            policy,
            event: input.event,
            decision: stepped.decision,
            changes: stepped.changes,
        };

        let id = CallId::new(run, head.state.version());
        self.add_effects(head, commit, draft, &record);
        head.state.advance(at, &record);
        let (kind, body) = (record.event.kind(), json::text(&record));
        head.weigh(kind, &body);
        commit.records.push(Unsealed::new(at, kind, body));
        let begins = record.changes.iter().any(|change| matches!(change, Change::Began(Some(_))));
        let claim = begins.then(|| Claim::new(id));
        Ok(Committed { id, record, ancestors: head.state.lineage().ancestors.clone(), claim })
    }
}
