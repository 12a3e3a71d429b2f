use std::net::IpAddr;
use std::{fmt, io};

use writgate_core::internal::{ExternalCheck, Provisions};
use writgate_core::{
    Decided, Limits, PathPattern, Places, PolicyEngine, Query, Ruling, Stage, Stance, Tracking,
    Verdict,
};

use crate::chain::{Chain, Link};
use crate::entitlement::{CONNECT, Entitlements};
use crate::matcher::{Clause, Subject};
use crate::read::{self, Draft};
use crate::rules::Rules;
use crate::sequence::{Sequence, watch};
use crate::yaml::Tree;
use crate::{Diagnostic, Diagnostics, Document, Preset};

/// A policy file and all that it extends, checked and compiled.
pub struct Policy {
    name: String,
    version: Option<String>,
    description: Option<String>,
    places: Places,
    entitlements: Entitlements,
    rules: Rules,
    hard: Rules,
    provisions: Provisions,
    checked: Vec<Vec<Clause>>,
    sequences: Vec<Sequence>,
    limits: Limits,
    tracking: Tracking,
    sections: Vec<(&'static str, Tree)>,
    warnings: Vec<Diagnostic>,
    resolved: String,
}

impl Policy {
    /// Compiles a preset for the workspace and home in `places`.
    pub fn preset(preset: Preset, places: &Places) -> Result<Self, Diagnostics> {
        let mut no_files = |_: &str, _: &str| Err(io::ErrorKind::NotFound.into());
        Self::compile(Chain::follow(Link::preset(preset)?, &mut no_files)?, places)
    }

    /// Compiles `document`.
    ///
    /// For an `extends` that names no preset, `read` gets the name of the extending document and
    /// the value, and returns the parent.
    pub fn load(
        document: Document,
        places: &Places,
        read: &mut dyn FnMut(&str, &str) -> io::Result<Document>,
    ) -> Result<Self, Diagnostics> {
        Self::compile(Chain::follow(Link::document(&document)?, read)?, places)
    }

    /// Rebuilds the policy that gave `text` as its [`PolicyEngine::resolved`], with the presets
    /// as they were then.
    pub fn from_resolved(text: &str) -> Result<Self, Diagnostics> {
        let (chain, places) = Chain::from_resolved(text)?;
        Self::compile(chain, &places)
    }

    /// The file's own `version`.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The file's own `description`.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// What the policy tells the tracker.
    pub fn tracking(&self) -> &Tracking {
        &self.tracking
    }

    /// The value of a key that a driver reads for itself, such as `databases`, in each file that
    /// has it, parents first.
    #[doc(hidden)]
    pub fn section<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Tree> {
        self.sections.iter().filter(move |(name, _)| *name == key).map(|(_, tree)| tree)
    }

    /// Every path pattern of the entitlements, rules and sequences. Two files that these and the
    /// patterns of [`tracking`](Self::tracking) cannot tell apart, and that lie on the same side
    /// of the root, are judged alike.
    #[doc(hidden)]
    pub fn paths(&self) -> impl Iterator<Item = (Stance, &PathPattern)> {
        let steps = self.sequences.iter().flat_map(|sequence| &sequence.steps);
        let in_steps = steps.flat_map(|step| &step.matcher).flat_map(Clause::paths);
        self.entitlements.paths().chain(self.rules.paths()).chain(in_steps)
    }

    /// Whether a shell entitlement lists a host.
    #[doc(hidden)]
    pub fn opens_hosts_to_commands(&self) -> bool {
        self.entitlements.opens_to_commands(None)
    }

    /// Whether such an entitlement also lists a network that holds `address`.
    #[doc(hidden)]
    pub fn opens_network_to_commands(&self, address: IpAddr) -> bool {
        self.entitlements.opens_to_commands(Some(address))
    }

    /// What loads, but is probably not what the author meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many rules there are, inherited ones included.
    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// How many sequences are on, built-in ones included.
    pub fn sequence_count(&self) -> usize {
        self.sequences.len()
    }

    fn compile(chain: Chain, places: &Places) -> Result<Self, Diagnostics> {
        let resolved = chain.resolved(places);
        let (draft, warnings) = read::chain(chain, places)?;
        let Draft { name, version, description, entitlements, limits, tracking, .. } = draft;
        Ok(Self {
            name,
            version,
            description,
            places: places.clone(),
            entitlements,
            hard: Rules::hard(&draft.rules),
            rules: Rules::new(draft.rules),
            provisions: draft.provisions,
            checked: draft.checked,
            sequences: draft.sequences.into_iter().filter(Sequence::is_on).collect(),
            limits,
            tracking,
            sections: draft.sections,
            warnings,
            resolved,
        })
    }

    fn by_rules(&self, subject: &Subject<'_>) -> Ruling {
        let listed = |one: &Subject<'_>| self.entitlements.opens(one).next().is_some();
        let soft = self.rules.judge(subject, listed);
        if self.hard.is_empty() { soft } else { self.by_hard_rules(subject).meet(soft) }
    }

    fn by_hard_rules(&self, subject: &Subject<'_>) -> Ruling {
        self.hard.judge(subject, |_| true)
    }

    fn subject<'a>(&'a self, query: &'a Query<'a>) -> Subject<'a> {
        Subject::new(query, &self.places, self.entitlements.is_new_url(query))
    }
}

impl PolicyEngine for Policy {
    fn name(&self) -> &str {
        &self.name
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        let subject = self.subject(query);
        let mut ruling = match self.entitlements.check(&subject) {
            Ok(None) => self.by_rules(&subject),
            Ok(Some(terms)) => self.by_rules(&subject).meet(Verdict::Allow(terms).into()),
            // Honest programs look for updates and report usage, which is no step of an attack.
            Err(denial) if subject.capability() == CONNECT => return Verdict::Deny(denial).into(),
            Err(denial) if self.rules.quarantines => {
                Ruling::from(Verdict::Deny(denial)).meet(self.by_rules(&subject))
            }
            Err(denial) => Ruling::from(Verdict::Deny(denial)).meet(self.by_hard_rules(&subject)),
        };
        watch(&self.sequences, subject, ruling.decision.decided(), &mut ruling);
        ruling
    }

    fn judge_hard(&self, query: &Query<'_>) -> Ruling {
        let subject = self.subject(query);
        let hard = self.sequences.iter().filter(|sequence| sequence.hard);
        let mut ruling = self.by_hard_rules(&subject);
        watch(hard, subject, self.judge(query).decision.decided(), &mut ruling);
        ruling.notes.clear();
        ruling
    }

    fn stages(&self, query: &Query<'_>) -> Vec<(Stage, Verdict)> {
        let subject = self.subject(query);
        let entitled = self.entitlements.check(&subject).map(Option::unwrap_or_default);
        let entitled = entitled.map_or_else(Verdict::Deny, Verdict::Allow);
        let ruled = self.by_rules(&subject).decision;
        let mut sequenced = Verdict::allow().into();
        watch(&self.sequences, subject, entitled.decided().max(ruled.decided()), &mut sequenced);
        vec![
            (Stage::Entitlements, entitled),
            (Stage::Rules, ruled),
            (Stage::Sequences, sequenced.decision),
        ]
    }

    fn checks(&self, query: &Query<'_>) -> Vec<&ExternalCheck> {
        let call = self.subject(query);
        let holds =
            |on: &[Clause]| call.each().any(|one| on.iter().any(|c| c.holds(&one).is_some()));
        let each = self.provisions.checks.iter().zip(&self.checked);
        each.filter(|(_, on)| holds(on)).map(|(check, _)| check).collect()
    }

    fn provisions(&self) -> &Provisions {
        &self.provisions
    }

    fn could_allow(&self, query: &Query<'_>) -> Verdict {
        let subject = self.subject(query);
        let members = query.call().capability().members();
        let each = members.iter().map(|member| {
            let entitled = self.entitlements.check_capability(member);
            Verdict::from(entitled.and_then(|()| self.rules.could_allow(member, &subject)))
        });
        let lenient = each.min_by_key(|verdict| verdict.decided() == Decided::Deny);
        lenient.unwrap_or_else(Verdict::allow)
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn resolved(&self) -> String {
        self.resolved.clone()
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy").field("name", &self.name).finish_non_exhaustive()
    }
}
