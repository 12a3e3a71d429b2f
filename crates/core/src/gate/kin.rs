//! Opens child runs, and carries news between the runs of a family. Each run has its own chain, so
//! news is a record in the run that hears it, and each run replays alone.

use super::Gate;
use super::lane::Committed;
use crate::step::is_budget;
use crate::{
    Allowed, Budgets, Change, Completion, Entitled, EntitlementSpec, Error, Event, FaultKind,
    Invalid, News, Outcome, Reply, RunId, RunState, Verdict,
};

impl Gate {
    /// Opens `child` beneath `parent`. With `entitlements`, it may do only what they list.
    pub async fn delegate(
        &self,
        parent: RunId,
        child: RunId,
        entitlements: Option<&[EntitlementSpec]>,
    ) -> Result<Reply<Allowed>, Error> {
        if parent == RunId::KERNEL {
            return Err(Invalid::new("`kernel` is no run, and has no children").into());
        }
        let left = entitlements.map(|all| self.entitled(all)).transpose()?;
        let reply = self.submit(parent, Event::Delegate { child }.into()).await?.reply();
        if let Reply::Done(_) = reply {
            let from = |state: &RunState| (state.principal().clone(), state.lineage().clone());
            let (principal, mut lineage) = self.inspect(parent, from).await?;
            lineage.ancestors.push(parent);
            lineage.bounds.extend(left);
            self.submit(child, Event::Open { principal, lineage }.into()).await?;
            self.catch_up(child).await?;
        }
        Ok(reply)
    }

    fn entitled(&self, all: &[EntitlementSpec]) -> Result<Vec<Entitled>, Invalid> {
        let most = EntitlementSpec::MOST;
        if all.len() > most || all.iter().flat_map(|one| &one.actions).any(|all| all.len() > most) {
            return Err(Invalid::new(format!(
                "list at most {most} entitlements, of {most} actions each"
            )));
        }
        let resolve = |one: &EntitlementSpec| {
            self.check_recordable(&one.constraints)?;
            one.resolve(&self.parts.places)
        };
        all.iter().map(resolve).collect()
    }

    /// Writes into `run` what has happened to its ancestors.
    pub(super) async fn hear_ancestors(&self, run: RunId) -> Result<(), Error> {
        let origin = self.origin(run).await?;
        if origin.lineage.ancestors.is_empty() {
            return Ok(());
        }
        Box::pin(self.pass_down(run, &origin.lineage.ancestors)).await
    }

    /// Passes news down from the eldest of `ancestors` to `run`.
    async fn pass_down(&self, run: RunId, ancestors: &[RunId]) -> Result<(), Error> {
        let children = ancestors.iter().skip(1).copied().chain([run]);
        let line: Vec<(RunId, RunId)> = ancestors.iter().copied().zip(children).collect();
        for (from, child) in line {
            let parent = self.inspect(from, RunState::clone).await?;
            let news = Box::new(self.inspect(child, |child| downward(&parent, child)).await?);
            if *news != News::default() {
                self.submit_alone(child, Event::Kin { from, news }.into()).await?;
            }
        }
        Ok(())
    }

    /// Passes up what `committed` changed. Siblings race for their ancestors' budgets, so a call
    /// that its own run admitted may be refused here, before it has had any effect.
    pub(super) async fn tell_ancestors(
        &self,
        mut committed: Committed,
    ) -> Result<Committed, Error> {
        let (from, mut news) = (committed.id.run(), Box::new(upward(&committed)));
        if self.parts.policy.provisions().budgets == Budgets::default() {
            news.call = None;
        }
        if *news == News::default() {
            return Ok(committed);
        }
        for ancestor in committed.ancestors.clone() {
            let event = Event::Kin { from, news: news.clone() };
            let heard = self.submit_alone(ancestor, event.into()).await?;
            if let denied @ Verdict::Deny(_) = heard.record.decision {
                let mut end =
                    Completion::new(committed.id.seq(), Outcome::Fault(FaultKind::Blocked));
                end.reported = committed.record.changes.contains(&Change::Began(None));
                self.submit_alone(from, Event::Complete(end).into()).await?;
                (committed.record.decision, news.call) = (denied, None);
            }
        }
        Ok(committed)
    }
}

fn downward(parent: &RunState, child: &RunState) -> News {
    let mut joined = child.labels().clone();
    joined.join(parent.labels());
    let further = |(key, value): &(&String, &u64)| child.note(key).is_none_or(|old| old < **value);
    let notes = parent.notes.iter().filter(further).take(child.room_for_notes());
    News {
        labels: if joined == *child.labels() {
            Default::default()
        } else {
            parent.labels().clone()
        },
        notes: notes.map(|(key, value)| (key.clone(), *value)).collect(),
        usage: parent.usage().beyond(child.usage()),
        stop: parent.stops().last().filter(|stop| stop.status > child.status()).cloned(),
        call: None,
    }
}

fn upward(committed: &Committed) -> News {
    let mut news = News::default();
    for change in &committed.record.changes {
        match change {
            Change::Labelled(labels) => news.labels.join(labels),
            Change::Noted(key, value) if !is_budget(key) => {
                news.notes.extend([(key.clone(), *value)])
            }
            Change::Used(more) => news.usage = *more,
            _ => {}
        }
    }
    if let (Event::Call(attempt), Verdict::Allow(_)) =
        (&committed.record.event, &committed.record.decision)
    {
        let counts = attempt.follows.is_none() && !attempt.observe;
        news.call = counts.then(|| attempt.call.capability().clone());
    }
    news
}
