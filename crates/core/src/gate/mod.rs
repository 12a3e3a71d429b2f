//! The only maker of permits and frames.

mod admit;
mod checks;
mod claim;
mod company;
mod dry_run;
mod effects;
mod fallback;
mod halt;
mod handles;
mod held;
mod kin;
mod lane;
mod operate;
mod permit;
mod proof;
mod recover;
mod release;
mod revoke;
mod scrub;
mod sharing;
mod vault;

use std::sync::{Arc, Mutex};

pub use company::Company;
pub use dry_run::Explanation;
pub use fallback::in_turn;
pub use permit::{Permit, Sieve, Sifted};
pub use proof::{Authorized, Frame, RawResult};
pub use release::{Delivered, Released};
pub(crate) use scrub::Scrubber;
pub use vault::Vault;

use crate::{
    Checker, Clock, Digest, Error, Fact, Facts, Firewall, Ledger, LedgerKey, PathPattern, Places,
    PolicyEngine, Recall, RunId, SEMANTICS, TokenProvider, Tracker, json, lock,
};

/// Decides with [`step`](crate::step), commits, and only then hands out the authority to act.
///
/// ```text
/// request -> Driver::prepare -> Gate::admit -> Authorized::execute -> Gate::release -> Frame
/// ```
///
/// Most programs want `writgate_runtime::Kernel`, which assembles one.
///
/// Any number of gates may share a ledger. Poll its futures to the end: one that is dropped may
/// fail the calls that were sharing its commit, though it can never let one through.
pub struct Gate {
    parts: Parts,
    /// The policy as the ledger stores it, and its digest.
    policy: (String, Digest),
    lanes: lane::Lanes,
    epoch: Mutex<Arc<halt::KnownEpoch>>,
    loose_ends: Arc<recover::LooseEnds>,
}

/// What a gate is made of.
#[derive(Clone)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each field's type says what it is")]
pub struct Parts {
    pub policy: Arc<dyn PolicyEngine>,
    pub ledger: Arc<dyn Ledger>,
    pub firewall: Arc<dyn Firewall>,
    pub tracker: Arc<dyn Tracker>,
    pub tokens: Arc<dyn TokenProvider>,
    pub clock: Arc<dyn Clock>,
    pub key: LedgerKey,
    pub places: Places,
    /// The kernel's own files, which are denied under every policy.
    pub protected: Vec<PathPattern>,
    /// Without one, a call that an external check has a say in is denied.
    #[doc(hidden)]
    pub checker: Option<Arc<dyn Checker>>,
    /// Whether to observe, whatever the policy says.
    pub observe: bool,
}

impl Parts {
    /// Parts that protect no file yet.
    #[expect(clippy::too_many_arguments, reason = "none of these has a safe default in this crate")]
    pub fn new(
        policy: Arc<dyn PolicyEngine>,
        ledger: Arc<dyn Ledger>,
        firewall: Arc<dyn Firewall>,
        tracker: Arc<dyn Tracker>,
        tokens: Arc<dyn TokenProvider>,
        clock: Arc<dyn Clock>,
        key: LedgerKey,
        places: Places,
    ) -> Self {
        Self {
            policy,
            ledger,
            firewall,
            tracker,
            tokens,
            clock,
            key,
            places,
            protected: Vec::new(),
            checker: None,
            observe: false,
        }
    }

    /// Whether calls that the policy would stop are let through, on the record.
    pub fn observes(&self) -> bool {
        self.observe || self.policy.provisions().observe
    }

    fn mark_protected(&self, facts: &mut Facts) {
        for fact in &mut facts.touches {
            if let Fact::File(file) = fact {
                file.protected = self.protected.iter().any(|own| own.matches(file));
            }
        }
    }

    fn recall(&self, run: RunId) -> Recall<'_> {
        let Self { ledger, firewall, clock, key, .. } = self;
        Recall { run, now: clock.now(), key, ledger: &**ledger, firewall: &**firewall }
    }
}

impl Gate {
    /// Assembles a gate.
    pub fn new(parts: Parts) -> Self {
        let stored = json::text(&serde_json::json!({
            "semantics": SEMANTICS,
            "name": parts.policy.name(),
            "resolved": parts.policy.resolved(),
            "tracker": parts.tracker.resolved(),
        }));
        let digest = crate::Record::policy_digest(&stored);
        let (lanes, epoch, loose_ends) = Default::default();
        Self { parts, policy: (stored, digest), lanes, epoch, loose_ends }
    }

    /// Shares with `old`, a gate on the same opening of the ledger, what is left to recover.
    #[doc(hidden)]
    #[must_use]
    pub fn succeeding(self, old: &Self) -> Self {
        Self { loose_ends: old.loose_ends.clone(), ..self }
    }

    /// What it is made of.
    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    /// The digest by which records name this gate's policy.
    pub fn policy_digest(&self) -> Digest {
        self.policy.1
    }

    /// The tracker's view of `run`.
    #[doc(hidden)]
    pub async fn recall(&self, run: RunId) -> Result<Recall<'_>, Error> {
        let origin = self.origin(run).await?;
        Ok(self.parts.recall(origin.lineage.ancestors.first().copied().unwrap_or(run)))
    }

    fn scrubber(&self) -> Scrubber<'_> {
        Scrubber::new(&*self.parts.firewall)
    }
}
