use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Mutex;

use writgate_core::{
    Commit, Entry, Ledger, LedgerError, RunId, Stored, Timestamp, Write, async_trait,
};

use crate::{GENESIS, Link, lock, private};

/// A ledger that lasts as long as the process, for tests and simulations.
#[derive(Debug)]
pub struct MemoryLedger {
    instance: String,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// Each run's place in `opened`, and its records.
    chains: BTreeMap<RunId, (usize, Vec<Stored>)>,
    opened: Vec<RunId>,
    entries: BTreeMap<String, Entry>,
    expiries: BTreeSet<(Timestamp, String)>,
}

impl MemoryLedger {
    /// An empty ledger.
    pub fn new() -> Self {
        Self { instance: private::unique_name(), state: Mutex::default() }
    }
}

impl Default for MemoryLedger {
    fn default() -> Self {
        Self::new()
    }
}

impl State {
    fn chain(&self, run: RunId) -> &[Stored] {
        self.chains.get(&run).map_or(&[], |(_, records)| records)
    }

    fn beneath<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Entry> {
        let after = after.filter(|after| *after >= prefix);
        let start = after.map_or(Bound::Included(prefix), Bound::Excluded);
        let rest = self.entries.range::<str, _>((start, Bound::Unbounded));
        rest.map(|(_, entry)| entry).take_while(move |entry| entry.key.starts_with(prefix))
    }

    fn apply(&mut self, write: Write, now: Timestamp) {
        let present = |old: &Entry| holds(old, now);
        match write {
            Write::PutNew(entry) if self.entries.get(&entry.key).is_some_and(present) => {}
            Write::Put(entry) | Write::PutNew(entry) => {
                self.remove(&entry.key);
                self.expiries.extend(entry.expires.map(|at| (at, entry.key.clone())));
                self.entries.insert(entry.key.clone(), entry);
            }
            Write::Remove(key) => self.remove(&key),
            Write::Clear(prefix) => {
                let keys: Vec<_> = self.beneath(&prefix, None).map(|e| e.key.clone()).collect();
                keys.iter().for_each(|key| self.remove(key));
            }
        }
    }

    fn remove(&mut self, key: &str) {
        if let Some(Entry { key, expires: Some(at), .. }) = self.entries.remove(key) {
            self.expiries.remove(&(at, key));
        }
    }

    fn sweep(&mut self, now: Timestamp) {
        while let Some((_, key)) = self.expiries.first().filter(|(at, _)| *at <= now).cloned() {
            self.remove(&key);
        }
    }
}

fn holds(entry: &Entry, now: Timestamp) -> bool {
    entry.expires.is_none_or(|expires| now < expires)
}

#[async_trait]
impl Ledger for MemoryLedger {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        let Commit { run, version, at: now, expects, records, writes, .. } = commit;
        let state = &mut *lock(&self.state);
        let value = |key: &String| state.entries.get(key).map(|entry| &entry.value);
        if expects.iter().any(|(key, expected)| value(key) != expected.as_ref()) {
            return Err(LedgerError::Conflict);
        }
        let mut stored = Vec::with_capacity(records.len());
        if !records.is_empty() {
            if state.chain(run).len() as u64 != version {
                return Err(LedgerError::Conflict);
            }
            let (_, chain) = state.chains.entry(run).or_insert_with(|| {
                state.opened.push(run);
                (state.opened.len() - 1, Vec::new())
            });
            let name = run.to_string();
            for (record, seq) in records.into_iter().zip(version..) {
                let (at, kind, body) = (record.at.millis(), &record.kind, record.body.as_bytes());
                let previous = chain.last().map_or(&GENESIS, |last| &last.hash);
                let hash = Link { chain: &name, seq, at, kind, body }.hash(previous);
                let record = record.seal(run, seq, hash);
                chain.push(record.clone());
                stored.push(record);
            }
        }
        state.sweep(now);
        writes.into_iter().for_each(|write| state.apply(write, now));
        Ok(stored)
    }

    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        let from = usize::try_from(from).unwrap_or(usize::MAX);
        Ok(lock(&self.state).chain(run).iter().skip(from).take(limit).cloned().collect())
    }

    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        let state = lock(&self.state);
        let chain = state.chain(run);
        let from = chain.iter().rposition(|record| record.kind == Stored::SNAPSHOT);
        Ok(chain.iter().skip(from.unwrap_or(0)).cloned().collect())
    }

    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        let state = lock(&self.state);
        let place = |run| state.chains.get(&run).map_or(0, |(place, _)| *place);
        let before = after.map_or(state.opened.len(), place);
        Ok(state.opened.iter().take(before).rev().take(limit).copied().collect())
    }

    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        let state = lock(&self.state);
        let entry = |key| state.entries.get(key).filter(|entry| holds(entry, now));
        Ok(keys.iter().map(|key| entry(key).map(|entry| entry.value.clone())).collect())
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        let state = lock(&self.state);
        let entries = state.beneath(prefix, after).filter(|entry| holds(entry, now));
        Ok(entries.take(limit).cloned().collect())
    }

    fn instance(&self) -> &str {
        &self.instance
    }

    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        Ok(instance == self.instance)
    }
}
