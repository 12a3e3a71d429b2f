//! The model: what the kernel should answer, with no ledger, index, cache or concurrency.

use std::collections::{BTreeMap, BTreeSet};

use writgate_runtime::core::{Decided, Status};

pub(super) const POLICY: &str = "
quarantine: {afterDenials: 3}
grants: {maxCalls: 2, ttlSeconds: 300}
approvals: {ttlSeconds: 100000}
sequences: {denied_capability_then_escalation: off}
rules:
  - {id: never, priority: 1, match: {capability: job.never}, decision: deny}
  - {id: clean, priority: 1, match: {capability: job.clean, taintSources: web}, decision: deny}
  - {id: ask, priority: 1, match: {capability: job.ask}, decision: ask}
  - {id: rest, priority: 2, match: {}, decision: allow}
";

/// An action of the class `job`, and its one argument.
pub(super) type Call = (&'static str, u8);

#[derive(Default)]
pub(super) struct Model {
    pub(super) runs: Vec<Run>,
    pub(super) grants: Vec<Grant>,
    pub(super) halted: bool,
    pub(super) now: i64,
}

pub(super) struct Run {
    pub(super) principal: u8,
    pub(super) parent: Option<usize>,
    pub(super) only_looks: bool,
    own_status: Status,
    tainted: bool,
    struck: BTreeSet<Call>,
    /// Each question, with the person's answer once there is one.
    pub(super) asked: BTreeMap<Call, Option<bool>>,
}

pub(super) struct Grant {
    pub(super) run: usize,
    pub(super) uses: u8,
    pub(super) expires: i64,
    pub(super) revoked: bool,
}

impl Model {
    pub(super) fn open(&mut self, principal: u8, parent: Option<usize>, only_looks: bool) {
        let (struck, asked) = Default::default();
        let (own_status, tainted) = (Status::Active, false);
        self.runs.push(Run { principal, parent, only_looks, own_status, tainted, struck, asked });
    }

    /// The run and its ancestors.
    fn line(&self, run: usize) -> Vec<usize> {
        std::iter::successors(Some(run), |run| self.runs[*run].parent).collect()
    }

    pub(super) fn status(&self, run: usize) -> Status {
        self.line(run).iter().map(|one| self.runs[*one].own_status).max().unwrap()
    }

    pub(super) fn only_looks(&self, run: usize) -> bool {
        self.line(run).iter().any(|one| self.runs[*one].only_looks)
    }

    pub(super) fn stop(&mut self, run: usize, status: Status) {
        self.runs[run].own_status = self.runs[run].own_status.max(status);
    }

    pub(super) fn call(
        &mut self,
        run: usize,
        call: Call,
        grant: Option<usize>,
        web: bool,
    ) -> Decided {
        let eldest = *self.line(run).last().unwrap();
        self.runs[eldest].tainted |= web;
        let looks = call.0 == "look";
        if self.status(run) > Status::Quarantined
            || (self.status(run) == Status::Quarantined && !looks)
        {
            return Decided::Deny;
        }
        if let Some(grant) = grant.map(|grant| &self.grants[grant]) {
            let lapsed = grant.revoked || self.now >= grant.expires;
            if grant.run != run || (!lapsed && call.0 != "edit") {
                return self.strike(run, call);
            }
            if lapsed || grant.uses == 0 {
                return Decided::Deny;
            }
        }
        let tainted = self.runs[eldest].tainted;
        if call.0 == "never" || (call.0 == "clean" && tainted) || (!looks && self.only_looks(run)) {
            return self.strike(run, call);
        }
        if call.0 == "ask" {
            match *self.runs[run].asked.entry(call).or_default() {
                None => return Decided::Ask,
                Some(false) => return Decided::Deny,
                Some(true) => self.runs[run].asked.remove(&call),
            };
        }
        grant.into_iter().for_each(|grant| self.grants[grant].uses -= 1);
        Decided::Allow
    }

    pub(super) fn strike(&mut self, run: usize, call: Call) -> Decided {
        self.runs[run].struck.insert(call);
        if self.runs[run].struck.len() >= 3 {
            self.stop(run, Status::Quarantined);
        }
        Decided::Deny
    }
}
