use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::id::serde_as_text;

/// The identity that calls.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    id: PrincipalId,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    roles: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<String, String>,
}

impl Principal {
    /// A principal with no roles.
    pub fn new(id: &str) -> Result<Self, Invalid> {
        id.parse::<PrincipalId>().map(Self::from)
    }

    /// The owner of [`RunId::KERNEL`](crate::RunId::KERNEL), and of a run until it is opened.
    pub fn kernel() -> Self {
        Self::from(PrincipalId("writgate".into()))
    }

    /// Adds a role, which rules can match.
    #[must_use]
    pub fn with_role(mut self, role: impl Into<String>) -> Self {
        self.roles.insert(role.into());
        self
    }

    /// Adds an attribute, which requirements can ask for.
    #[must_use]
    pub fn with_attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    /// Its name.
    pub fn id(&self) -> &PrincipalId {
        &self.id
    }

    /// Its roles, in order.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.roles.iter().map(String::as_str)
    }

    /// Whether it has the role `role`.
    pub fn has_role(&self, role: &str) -> bool {
        self.roles.contains(role)
    }

    /// The value of one attribute.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }
}

impl From<PrincipalId> for Principal {
    fn from(id: PrincipalId) -> Self {
        Self { id, roles: BTreeSet::new(), attributes: BTreeMap::new() }
    }
}

/// A principal's name: 1 to 256 bytes with no control characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrincipalId(String);

impl PrincipalId {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PrincipalId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.trim().is_empty() || text.len() > 256 || text.chars().any(char::is_control) {
            return Err(Invalid::new(
                "a principal's id is 1 to 256 bytes of text with no control characters",
            ));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for PrincipalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(PrincipalId);
