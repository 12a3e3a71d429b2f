//! Reading runs from the ledger, a page at a time.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    self, Attempt, Digest, Event, Input, Ledger, Outcome, Record, RunId, RunState, Step, Stored,
    Timestamp, Verdict,
};
use writgate_runtime::policy_engine::Written;
use writgate_runtime::{Document, Policy, Replay};

use crate::Error;

pub(super) const PAGE: usize = 512;

/// A policy that runs were recorded under.
pub(super) struct Observer {
    pub(super) written: Written,
    /// The same with everything allowed, so that only what is an attack in itself still quarantines.
    lenient: Policy,
}

impl Observer {
    pub(super) async fn of(ledger: &dyn Ledger, digest: Digest) -> Result<Self, Error> {
        let text = Replay::stored_policy(ledger, digest).await?;
        let policy = Replay::policy(digest, text.as_deref())?;
        let written = policy.written()?;
        let mut rules = Vec::new();
        for mut rule in written.rules.iter().filter_map(|rule| rule.value.as_object().cloned()) {
            let decision = rule.get("decision").and_then(Value::as_str).unwrap_or_default();
            if decision.eq_ignore_ascii_case("quarantine") {
                rule.insert("id".into(), format!("while-learning-{}", rules.len()).into());
                rule.insert("priority".into(), 0.into());
                rules.push(Value::from(rule));
            }
        }
        rules
            .push(json!({"id": "while-learning", "priority": 0, "match": {}, "decision": "allow"}));
        let others = ["file", "shell", "database", "retrieval", "memory", "browser", "mcp", "tool"];
        let http =
            json!({"toolClass": "http", "constraints": {"allowedNetworks": ["0.0.0.0/0", "::/0"]}});
        let child = json!({
            "extends": "the observed policy",
            "entitlements": [http, {"toolClass": others}],
            "rules": rules,
            "quarantine": "off",
        });
        let lenient = policy.extended_by(&Document::new("lenient", child.to_string().into()))?;
        Ok(Self { written, lenient })
    }

    /// Why `run` would have been quarantined even if each of its calls had been allowed. A policy
    /// that is still being drafted denies honest work, and sequences take such denials for probing.
    pub(super) async fn would_quarantine(
        &self,
        ledger: &dyn Ledger,
        run: RunId,
    ) -> Result<Option<String>, Error> {
        let mut why = None;
        each_record(ledger, run, |state, stored, record| {
            let would = record.decision.terms().and_then(|terms| terms.observed.as_deref());
            if let (Event::Call(attempt), true) =
                (&record.event, would.is_some_and(|would| would.quarantines))
            {
                for change in enforced(&self.lenient, state, stored.at, attempt).changes {
                    if let Change::Stopped(stop) = change {
                        why.get_or_insert(format!(
                            "it would have been quarantined: {}",
                            stop.reason
                        ));
                    }
                }
            }
        })
        .await?;
        Ok(why)
    }
}

/// The kernel's decision on a recorded call under `policy`, with nothing observed.
pub(super) fn enforced(
    policy: &Policy,
    state: &RunState,
    at: Timestamp,
    attempt: &Attempt,
) -> Step {
    let mut attempt = attempt.clone();
    (attempt.pinned, attempt.observe) = (None, false);
    core::step(policy, state, &Input::new(at, Event::Call(attempt.into())))
}

/// Shows `look` each record with the state before it, and returns the last state.
pub(super) async fn each_record(
    ledger: &dyn Ledger,
    run: RunId,
    mut look: impl FnMut(&RunState, &Stored, Record),
) -> Result<RunState, core::Error> {
    let (mut state, mut next) = (RunState::unopened(run), 0);
    loop {
        let page = ledger.records(run, next, PAGE).await?;
        let Some(last) = page.last() else {
            return if next == 0 { Err(core::Error::UnknownRun(run)) } else { Ok(state) };
        };
        next = last.seq + 1;
        for stored in &page {
            Record::read(stored)?.into_iter().for_each(|record| look(&state, stored, record));
            state.absorb(stored)?;
        }
    }
}

/// Shows `look` each call that was let through, and whether a person approved it. A file call that
/// failed is left out: a write to a folder fails, and its path would open all that lies beneath.
pub(super) async fn each_call(
    ledger: &dyn Ledger,
    run: RunId,
    mut look: impl FnMut((&RunState, Timestamp), &Attempt, bool),
) -> Result<(), Error> {
    let mut failed = BTreeSet::new();
    each_record(ledger, run, |_, _, record| {
        if let Event::Complete(done) = record.event {
            failed.extend(matches!(done.outcome, Outcome::Fault(_)).then_some(done.call));
        }
    })
    .await?;
    each_record(ledger, run, |state, stored, record| {
        if let (Event::Call(attempt), Verdict::Allow(terms)) = (&record.event, &record.decision)
            && !(attempt.call.capability().class() == "file" && failed.contains(&stored.seq))
        {
            look((state, stored.at), attempt, terms.approved);
        }
    })
    .await?;
    Ok(())
}
