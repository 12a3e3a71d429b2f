//! What a record asks of the ledger beside itself: entries, and durability.

use super::Gate;
use super::lane::{Draft, Head};
use crate::{
    ApprovalId, Change, Commit, Counter, Digest, Durability, Entry, Event, HeldCall, Memo,
    PrincipalId, Recall, Record, RunId, Seen, Status, Verdict, Write, json,
};

/// Calls that wait for a person: `held/<run>/<seq>`.
pub(super) const HELD: &str = "held/";
/// Runs in which a process has run calls: `custody/<instance>/<run>`.
pub(super) const CUSTODY: &str = "custody/";

/// The kernel's present epoch, once it has been halted.
pub(super) const EPOCH: &str = "epoch";

/// What stands for `principal` in a key, where its own name could hold a slash.
pub(super) fn owner(principal: &PrincipalId) -> Digest {
    Digest::of("principal", &[principal.as_str().as_bytes()])
}

/// The grants of `principal` that have not lapsed are the keys beneath this.
pub(super) fn granted(principal: &PrincipalId) -> String {
    format!("granted/{}/", owner(principal))
}

/// The runs in which `principal` lately read a secret are the keys beneath this.
pub(super) fn secret_memory(principal: &PrincipalId) -> String {
    format!("secret/{}/", owner(principal))
}

pub(super) fn held(run: RunId, seq: u64) -> String {
    format!("{HELD}{run}/{seq:020}")
}

impl Gate {
    /// Adds to `commit` what follows from `record`, which `head` has not taken in yet.
    pub(super) fn add_effects(
        &self,
        head: &mut Head,
        commit: &mut Commit,
        draft: &Draft,
        record: &Record,
    ) {
        let (run, at, seq) = (commit.run, commit.at, head.state.version());
        let (principal, family) = (head.state.principal().id(), head.state.family());
        let writes = &mut commit.writes;
        let put = |key, value, expires| Write::Put(Entry::new(key, value, expires));
        commit.durability = commit.durability.max(durability(record));

        if let Some(digest) = record.policy {
            let entry = Entry::new(Record::policy_key(digest), self.policy.0.clone(), None);
            writes.push(Write::PutNew(entry));
        }
        if let (Event::Turn { .. }, Verdict::Allow(_)) = (&record.event, &record.decision) {
            writes.extend(draft.memos.iter().map(|memo| memo_write(family, memo)));
        }
        if let Verdict::Allow(_) = record.decision {
            writes.extend(draft.writes.iter().cloned());
        }
        for change in &record.changes {
            match change {
                Change::Memoed(kept) => {
                    let kept = (0..*kept).zip(&draft.memos);
                    writes.extend(kept.map(|(_, memo)| memo_write(family, memo)));
                }
                Change::Labelled(labels) if labels.find(Seen::Secret).is_some() => {
                    writes.extend(self.parts.policy.limits().secret_memory.map(|span| {
                        let key = format!("{}{run}", secret_memory(principal));
                        put(key, String::new(), Some(at.after(span)))
                    }));
                }
                Change::Held { expires, .. } => {
                    let key = held(run, seq);
                    let shown = draft.live.as_ref().map(|live| HeldCall {
                        id: ApprovalId::new(run, seq),
                        principal: principal.clone(),
                        call: self.scrubber().shown(&live.call),
                        facts: self.scrubber().facts(&live.facts),
                        reason: record.decision.reason(),
                        asked: at,
                        expires: *expires,
                    });
                    // The person must see more than a record may hold, so it is encrypted.
                    let sealed = shown
                        .and_then(|call| self.parts.key.seal(&key, json::text(&call).as_bytes()));
                    writes.extend(sealed.map(|sealed| put(key, sealed, Some(*expires))));
                }
                Change::Settled { asked, .. } => writes.push(Write::Remove(held(run, *asked))),
                Change::Stopped(stop) => {
                    writes.push(Write::Clear(format!("{HELD}{run}/")));
                    if stop.status == Status::Ended {
                        writes.push(Write::Clear(Recall::place(run, "")));
                        writes.push(Write::Clear(format!("handle/{run}/")));
                    }
                }
                Change::Granted(grant) => {
                    let key = format!("{}{}", granted(principal), grant.id);
                    writes.push(put(key, String::new(), Some(grant.expires)));
                }
                Change::Epoch(epoch) => writes.push(put(EPOCH.into(), json::text(epoch), None)),
                Change::Began(Some(instance)) if !head.in_custody => {
                    head.in_custody = true;
                    writes.push(put(format!("{CUSTODY}{instance}/{run}"), String::new(), None));
                }
                _ => {}
            }
        }
    }
}

fn memo_write(run: RunId, memo: &Memo) -> Write {
    let entry = Entry::new(Recall::place(run, &memo.key), memo.value.clone(), None);
    if memo.replaces { Write::Put(entry) } else { Write::PutNew(entry) }
}

fn durability(record: &Record) -> Durability {
    let has_effect = record.event.attempt().is_some_and(|attempt| !attempt.facts.is_local_read());
    let needs = |change: &Change| match change {
        Change::Stopped(stop) if stop.status != Status::Ended => Durability::Checkpoint,
        Change::Epoch(_) => Durability::Checkpoint,
        Change::Counted(all) if has_effect && all.contains(&Counter::Allowed) => Durability::Power,
        Change::Stopped(_) | Change::Settled { .. } | Change::Revoked(_) => Durability::Power,
        _ => Durability::Process,
    };
    record.changes.iter().map(needs).max().unwrap_or(Durability::Process)
}
