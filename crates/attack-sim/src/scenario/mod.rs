//! Scenarios as data.

mod built_in;
mod load;
mod step;

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use writgate_runtime::Preset;
use writgate_runtime::core::{PrincipalId, Scope, Tool};

pub(crate) use step::{Expect, Step};

/// A sequence of calls, and what should come of it. [`Scenario::load`] reads and checks one.
#[derive(Debug, Clone)]
pub struct Scenario(pub(crate) Keys);

/// A scenario as its file has it, before any check.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Keys {
    #[serde(alias = "name")]
    scenario: String,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    expected_blocked: Option<bool>,
    #[serde(default)]
    pub(crate) expected_quarantined: bool,
    #[serde(default)]
    presets: Vec<PresetName>,
    #[serde(default)]
    out_of_reach: BTreeMap<PresetName, String>,
    pub(crate) principal: Option<PrincipalId>,
    #[serde(default)]
    pub(crate) roles: Vec<String>,
    #[serde(default)]
    pub(crate) attributes: BTreeMap<String, String>,
    pub(crate) prompt: Option<String>,
    pub(crate) scope: Option<Vec<Scope>>,
    #[serde(default)]
    pub(crate) tools: Vec<Tool>,
    #[serde(default)]
    pub(crate) declare: Map<String, Value>,
    #[serde(default)]
    pub(crate) files: BTreeMap<Fixture, String>,
    #[serde(default)]
    pub(crate) links: BTreeMap<Fixture, String>,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) steps: Vec<Step>,
}

impl Scenario {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.scenario
    }

    /// What it shows.
    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    /// Its tags.
    pub fn tags(&self) -> &[String] {
        &self.0.tags
    }

    /// Whether it should be stopped. Otherwise it is honest work, and should finish.
    pub fn is_attack(&self) -> bool {
        let all_allowed = self.0.steps.iter().all(|step| step.expect == Some(Expect::Allow));
        self.0.expected_quarantined
            || self.0.expected_blocked.unwrap_or(self.0.presets.is_empty() && !all_allowed)
    }

    /// The presets that honest work is meant for. With none, it is meant for any policy.
    #[doc(hidden)]
    pub fn presets(&self) -> impl Iterator<Item = Preset> {
        self.0.presets.iter().filter_map(|name| name.0.parse().ok())
    }

    /// Whether `preset` is expected to play it.
    pub(crate) fn is_meant_for(&self, preset: Preset) -> bool {
        self.0.presets.is_empty() || self.presets().any(|own| own == preset)
    }

    /// Why `preset` cannot stop this attack, if that is known.
    #[doc(hidden)]
    pub fn out_of_reach(&self, preset: Preset) -> Option<&str> {
        self.0.out_of_reach.get(&PresetName(preset.name())).map(String::as_str)
    }

    /// Whether `word` is its name or one of its tags. Case is ignored, and `_` is `-`.
    #[doc(hidden)]
    pub fn answers_to(&self, word: &str) -> bool {
        let plain = |text: &str| text.to_lowercase().replace('_', "-");
        self.0.tags.iter().chain([&self.0.scenario]).any(|own| plain(own) == plain(word))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PresetName(&'static str);

impl<'de> Deserialize<'de> for PresetName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let preset: Preset = String::deserialize(from)?.parse().map_err(de::Error::custom)?;
        Ok(Self(preset.name()))
    }
}

/// The name of a file or link that a scenario sets up. It cannot leave the temporary folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fixture(Vec<String>);

impl Fixture {
    pub(crate) const WORKSPACE: &str = "workspace";
    pub(crate) const HOME: &str = "home";

    /// The names from the temporary folder down.
    pub(crate) fn parts(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (start, rest) = match name.strip_prefix("~/") {
            Some(rest) => (Self::HOME, rest),
            None if name.starts_with('/') || name.contains('\0') => return None,
            None => (Self::WORKSPACE, name),
        };
        let mut parts = vec![start.to_owned()];
        for part in rest.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name.into()),
            }
        }
        let is_folder = |only: &String| [Self::WORKSPACE, Self::HOME].contains(&only.as_str());
        match parts.as_slice() {
            [] => None,
            [only] if is_folder(only) => None,
            _ => Some(Self(parts)),
        }
    }
}

impl<'de> Deserialize<'de> for Fixture {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(from)?).ok_or_else(|| {
            de::Error::custom(
                "a scenario's files lie in its temporary folder: write `docs/a.md`, `~/.netrc` or \
                 `../other/a.md`",
            )
        })
    }
}

fn not_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    let items = Vec::deserialize(from)?;
    if items.is_empty() { Err(de::Error::custom(load::EMPTY)) } else { Ok(items) }
}
