//! What operators and hosts order.

use super::Step;
use crate::{Cause, Change, Code, Epoch, RunState, Status, Stop, Timestamp};

pub(super) fn stop(
    state: &RunState,
    at: Timestamp,
    status: Status,
    by: &str,
    reason: &str,
) -> Step {
    if status == state.status() {
        return Step::allow(Vec::new());
    }
    if status < state.status() {
        let reason = format!("the run is {} and cannot go back to being {status}", state.status());
        return Step::deny(Code::NotPending, reason);
    }
    let cause = Cause::Order(by.into());
    Step::allow(vec![Change::Stopped(Stop { status, cause, reason: reason.into(), at })])
}

/// A grant that can no longer be used is left as it is, so revoking twice is the same as once.
pub(super) fn revoke(state: &RunState, at: Timestamp, seq: u64) -> Step {
    let live = state.grants.get(&seq).is_some_and(|leased| {
        !leased.revoked && at < leased.grant.expires && leased.used < leased.grant.max_calls
    });
    Step::allow(Vec::from_iter(live.then_some(Change::Revoked(seq))))
}

pub(super) fn halt(state: &RunState, at: Timestamp, by: &str, reason: &str) -> Step {
    let Epoch { number, halted, at: since, .. } = state.epoch;
    let at = if halted { since } else { at };
    let epoch = Epoch { number, halted: true, by: by.into(), reason: reason.into(), at };
    // Whoever halts a halted kernel takes the halt over, so that a fleet cannot lift a local one.
    let is_new = !halted || state.epoch.by != by;
    Step::allow(Vec::from_iter(is_new.then_some(Change::Epoch(epoch))))
}

pub(super) fn new_epoch(state: &RunState) -> Step {
    if !state.epoch.halted {
        return Step::deny(Code::NotPending, "the kernel is not halted, so its epoch goes on");
    }
    let number = state.epoch.number + 1;
    Step::allow(vec![Change::Epoch(Epoch { number, halted: false, ..state.epoch.clone() })])
}
