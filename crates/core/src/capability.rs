use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::id::serde_as_text;
use crate::{Class, Effect, Invalid, Safety};

/// A registered action.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capability {
    /// Its name.
    pub id: CapabilityId,
    /// What it does, before any argument is known.
    pub effect: Effect,
    /// One line for people.
    pub description: String,
    /// Words by which a search finds it.
    pub tags: Vec<String>,
    /// Its safety class and sensitivity. If it has either, callers must meet their requirements.
    pub class: Class,
    /// The JSON Schema that its arguments must fit.
    pub schema: Option<Value>,
}

impl Capability {
    /// Describes the capability `id`.
    pub fn new(id: &str, effect: Effect, description: &str) -> Result<Self, Invalid> {
        let (tags, class, schema) = Default::default();
        Ok(Self { id: id.parse()?, effect, description: description.into(), tags, class, schema })
    }

    /// Sets the safety class.
    #[must_use]
    pub fn with_safety(mut self, safety: Safety) -> Self {
        self.class.safety = Some(safety);
        self
    }

    /// Adds a sensitivity: `pii`, `pci`, `secrets`, or one that the policy has a requirement for.
    #[must_use]
    pub fn with_sensitivity(mut self, sensitivity: &str) -> Self {
        self.class.sensitivity.insert(sensitivity.to_lowercase());
        self
    }

    /// Shows only these fields of its rows, except to the role `pii_reader`.
    #[must_use]
    pub fn with_allowed_fields(mut self, fields: &[&str]) -> Self {
        self.class.allowed_fields = Some(fields.iter().map(|field| (*field).into()).collect());
        self
    }

    /// Adds words by which a search finds it.
    #[must_use]
    pub fn with_tags(mut self, tags: &[&str]) -> Self {
        self.tags.extend(tags.iter().map(|tag| (*tag).into()));
        self
    }

    /// Sets the JSON Schema that its arguments must fit.
    #[must_use]
    pub fn with_schema(self, schema: Value) -> Self {
        Self { schema: Some(schema), ..self }
    }
}

/// A capability's name: a class, a dot and an action, as in `file.read`.
///
/// Names ignore case, except for the action of `tool.` and `mcp.`, which is someone else's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CapabilityId(String);

/// Names that stand for several actions, in grants, entitlements and rules.
const GROUPS: &[(&str, &[&str])] = &[
    ("file.read", &["read", "list", "search"]),
    ("file.write", &["write", "edit", "move", "delete"]),
    ("http.read", &["get", "head", "options"]),
    ("http.write", &["post", "put", "patch", "delete"]),
    ("database.read", &["query"]),
    ("database.write", &["exec", "mutate"]),
];

impl CapabilityId {
    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part before the first dot.
    pub fn class(&self) -> &str {
        self.0.split_once('.').map_or("", |(class, _)| class)
    }

    /// The part after the first dot.
    pub fn action(&self) -> &str {
        self.0.split_once('.').map_or("", |(_, action)| action)
    }

    /// Whether this names a host's function or an MCP server's tool.
    pub fn is_foreign(&self) -> bool {
        matches!(self.class(), "tool" | "mcp")
    }

    /// The capabilities that the name stands for: several for `http.read`, else just itself.
    pub fn members(&self) -> Vec<Self> {
        let member = |action: &&str| self.with_action(action);
        self.group().map_or_else(|| vec![self.clone()], |all| all.iter().map(member).collect())
    }

    /// Whether `other` is among [`members`](Self::members).
    pub fn covers(&self, other: &Self) -> bool {
        self == other
            || self.class() == other.class()
                && self.group().is_some_and(|actions| actions.contains(&other.action()))
    }

    /// The other names that stand for it.
    pub(crate) fn groups(&self) -> impl Iterator<Item = Self> + Clone {
        let holds = |(name, actions): &&(&str, &[&str])| {
            *name != self.0
                && name.strip_prefix(self.class()).is_some_and(|rest| rest.starts_with('.'))
                && actions.contains(&self.action())
        };
        GROUPS.iter().filter(holds).map(|(name, _)| Self((*name).into()))
    }

    pub(crate) fn with_action(&self, action: &str) -> Self {
        Self(format!("{}.{action}", self.class()))
    }

    fn group(&self) -> Option<&'static [&'static str]> {
        GROUPS.iter().find(|(name, _)| *name == self.0).map(|(_, actions)| *actions)
    }
}

impl FromStr for CapabilityId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        // Frameworks name tools freely: `Search the web`, `github/create_issue`, `天気`.
        let named = |c: char| c.is_alphanumeric() || "_-./:@+ ()'&,".contains(c);
        let (class, action) = text
            .split_once('.')
            .filter(|(class, _)| !class.is_empty() && class.chars().all(plain))
            .filter(|(_, action)| !action.is_empty() && action.trim() == *action)
            .filter(|(_, action)| text.len() <= 256 && action.chars().all(named))
            .ok_or_else(|| {
                Invalid::new(
                    "a capability is a class, a dot and an action, as in `file.read` or \
                     `tool.send_email`, in at most 256 bytes",
                )
            })?;
        let id = Self(format!("{}.{action}", class.to_ascii_lowercase()));
        Ok(if id.is_foreign() { id } else { Self(id.0.to_ascii_lowercase()) })
    }
}

impl fmt::Display for CapabilityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(CapabilityId);
