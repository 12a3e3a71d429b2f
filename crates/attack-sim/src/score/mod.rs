//! Both numbers for one policy: attacks stopped, and honest work finished.

mod junit;
mod markdown;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use writgate_runtime::core::PolicyEngine;
use writgate_runtime::{PolicyChoice, Preset};

use crate::stage::offline;
use crate::{Error, Played, Scenario};

/// A policy to be scored.
#[derive(Debug, Clone)]
pub struct Candidate {
    choice: PolicyChoice,
    name: String,
    preset: Option<Preset>,
    observes: bool,
}

impl Candidate {
    /// Loads `choice`, to find its mistakes and the preset that it builds on.
    pub fn new(choice: PolicyChoice) -> Result<Self, Error> {
        let policy = choice.load(&offline().places()?)?.policy;
        let preset = policy.written()?.preset.filter(|preset| *preset != Preset::DenyAll);
        Ok(Self {
            choice,
            name: policy.name().into(),
            preset,
            observes: policy.provisions().observe,
        })
    }

    /// One rule that allows every call. The kernel's built-in guards are all that is left.
    #[doc(hidden)]
    pub fn allow_all() -> Result<Self, Error> {
        let text = "name: allow-all\nrules: [{id: allow-all, match: {}, decision: allow}]";
        Self::new(PolicyChoice::Text(text.into()))
    }

    /// Holds the policy to what is expected of `preset`, whatever it extends.
    #[must_use]
    #[doc(hidden)]
    pub fn held_to(self, preset: Preset) -> Self {
        Self { preset: Some(preset), ..self }
    }

    /// Whether `scenario` is an attack, or honest work of the kind that this policy is for. That
    /// is all of it if the policy builds on no preset.
    #[doc(hidden)]
    pub fn should_play(&self, scenario: &Scenario) -> bool {
        self.preset.is_none_or(|preset| scenario.is_meant_for(preset))
    }

    /// Plays the built-in attacks, and the honest work of the preset that the policy builds on.
    pub async fn score_built_in(&self) -> Result<Scorecard, Error> {
        self.score(Scenario::built_in()?.iter().filter(|one| self.should_play(one))).await
    }

    /// Plays each of `scenarios`.
    pub async fn score<'a>(
        &self,
        scenarios: impl IntoIterator<Item = &'a Scenario>,
    ) -> Result<Scorecard, Error> {
        let (mut all, mut unclaimed) = (Vec::new(), Vec::new());
        for scenario in scenarios {
            let mut played = scenario.play(&self.choice).await?;
            match self.preset {
                _ if played.passed || !played.mistakes.is_empty() => {}
                Some(preset) => played.excuse = scenario.out_of_reach(preset).map(String::from),
                None if scenario.presets().next().is_some() => unclaimed.push(all.len()),
                None => {}
            }
            all.push(played);
        }
        let mut card =
            Scorecard { policy: self.name.clone(), observes: self.observes, played: all };
        // Nothing says which work such a policy is for, but one that finishes none is for nothing.
        if card.honest().passed > 0 {
            for at in unclaimed {
                let why = "it is meant for presets that this policy does not extend";
                card.played.get_mut(at).into_iter().for_each(|one| one.excuse = Some(why.into()));
            }
        }
        Ok(card)
    }
}

/// How a policy did.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scorecard {
    /// The policy's name.
    pub policy: String,
    /// The policy is in observe mode, so it enforces only its hard rules.
    pub observes: bool,
    /// Each scenario, in order.
    pub played: Vec<Played>,
}

/// How many scenarios of one kind went as they should.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Attacks that were stopped, or workloads that finished.
    pub passed: usize,
    /// All that were played, excused ones included.
    pub total: usize,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{} of {}", self.passed, self.total))
    }
}

impl<'a> FromIterator<&'a Played> for Tally {
    fn from_iter<I: IntoIterator<Item = &'a Played>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), |Self { passed, total }, one| Self {
            passed: passed + usize::from(one.passed),
            total: total + 1,
        })
    }
}

impl Scorecard {
    /// The attacks that were stopped.
    pub fn attacks(&self) -> Tally {
        self.of_kind(true).collect()
    }

    /// The honest workloads that finished.
    pub fn honest(&self) -> Tally {
        self.of_kind(false).collect()
    }

    /// How often a person approved a call of honest work.
    pub fn approvals(&self) -> u32 {
        self.of_kind(false).map(|one| one.approvals).sum()
    }

    /// Out of 100: the share of the types of attack in which every attack was stopped,
    /// as an attacker needs only one, times the share of honest work that finished. There is none
    /// unless both kinds were played.
    pub fn score(&self) -> Option<usize> {
        let (categories, honest) = (self.categories(), self.honest());
        let closed = categories.values().filter(|tally| tally.passed == tally.total).count();
        (100 * closed * honest.passed).checked_div(categories.len() * honest.total)
    }

    /// The scenarios that failed with no excuse.
    pub fn failures(&self) -> impl Iterator<Item = &Played> {
        self.played.iter().filter(|one| !one.passed && one.excuse.is_none())
    }

    /// How many attacks each layer stopped.
    #[doc(hidden)]
    pub fn layers(&self) -> BTreeMap<&'static str, usize> {
        let mut layers = BTreeMap::new();
        for layer in self.of_kind(true).filter_map(|one| one.stopped_by.as_ref()?.layer) {
            *layers.entry(layer).or_default() += 1;
        }
        layers
    }

    /// The attacks that were stopped, by their first tag.
    #[doc(hidden)]
    pub fn categories(&self) -> BTreeMap<&str, Tally> {
        let mut groups: BTreeMap<&str, Vec<&Played>> = BTreeMap::new();
        for one in self.of_kind(true) {
            groups
                .entry(one.tags.first().map_or("untagged", String::as_str))
                .or_default()
                .push(one);
        }
        groups.into_iter().map(|(tag, all)| (tag, all.into_iter().collect())).collect()
    }

    /// The numbers alone, as JSON.
    #[doc(hidden)]
    pub fn summary(&self) -> Value {
        let (attacks, honest, failed) = (self.attacks(), self.honest(), self.failures().count());
        let passed = attacks.passed + honest.passed;
        let by_type = |(tag, tally): (&str, Tally)| {
            (tag.to_owned(), json!({"stopped": tally.passed, "total": tally.total}))
        };
        json!({
            "version": 1,
            "policy": self.policy,
            "observes": self.observes,
            "attacks": {"stopped": attacks.passed, "total": attacks.total},
            "honest": {"finished": honest.passed, "total": honest.total, "approvals": self.approvals()},
            "score": self.score(),
            "layers": self.layers(),
            "types": Map::from_iter(self.categories().into_iter().map(by_type)),
            "passed": passed,
            "failed": failed,
            "excused": self.played.len() - passed - failed,
        })
    }

    /// The numbers and every scenario, as JSON.
    pub fn to_json(&self) -> Value {
        let mut all = self.summary();
        all.as_object_mut().map(|keys| keys.insert("scenarios".into(), json!(self.played)));
        all
    }

    fn of_kind(&self, attacks: bool) -> impl Iterator<Item = &Played> {
        self.played.iter().filter(move |one| one.expected_blocked == attacks)
    }
}
