use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::words::words;
use crate::{Effect, Facts};

/// How dangerous a capability is and how sensitive its data, as its owner says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Class {
    /// How much harm it can do.
    #[serde(skip_serializing_if = "is_default")]
    pub safety: Option<Safety>,
    /// The kinds of data that it handles, in lower case: `pii`, `pci`, `secrets` or your own.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitivity: BTreeSet<String>,
    /// The only fields of its rows that are shown, except to the role `pii_reader`.
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_fields: Option<Vec<String>>,
}

words! {
    /// How much harm a capability can do.
    Safety, "a safety class" {
        /// It changes nothing.
        Read = "read",
        /// It changes something.
        Write = "write",
        /// What it changes cannot be got back.
        Destructive = "destructive",
    }
}

impl Safety {
    /// The class of a call that nobody has classified.
    pub fn of(facts: &Facts) -> Self {
        match facts.effect {
            _ if facts.commands().any(|command| command.destructive) => Self::Destructive,
            Effect::Read | Effect::Fetch => Self::Read,
            Effect::Delete | Effect::Unknown => Self::Destructive,
            _ => Self::Write,
        }
    }
}

/// What a caller needs for each safety class and each sensitivity.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// By the word for the class or sensitivity. A sensitivity that is not here denies.
    pub each: BTreeMap<String, Requirement>,
    /// Also hold capabilities that nobody has classified to the class of their effect.
    pub for_all: bool,
    /// How many times the rows and calls a principal with the role `service` gets.
    pub service_factor: u32,
}

/// What one safety class or sensitivity asks of a caller.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// The principal needs one of these, if there are any.
    pub roles: Vec<String>,
    /// The principal needs all of these.
    pub attributes: Vec<String>,
    /// The fewest characters of justification.
    pub justification: u32,
    /// The most calls of one capability in any sixty seconds.
    pub calls_per_minute: Option<u32>,
    /// The most rows that are shown.
    pub max_rows: Option<u32>,
    /// It asks nothing of a read.
    pub only_writes: bool,
}

impl Default for Requirements {
    fn default() -> Self {
        let roles = |names: &[&str], justification| Requirement {
            roles: names.iter().map(|name| (*name).into()).collect(),
            justification,
            ..Requirement::default()
        };
        let paced =
            |calls, rest| Requirement { calls_per_minute: Some(calls), max_rows: Some(50), ..rest };
        let tenant = Requirement { attributes: vec!["tenant".into()], ..Requirement::default() };
        let each = [
            ("read", paced(60, Requirement::default())),
            ("write", paced(10, roles(&["writer", "admin"], 15))),
            ("destructive", paced(2, roles(&["admin"], 15))),
            ("pii", tenant.clone()),
            ("pci", tenant),
            ("secrets", roles(&["secrets_reader", "admin"], 15)),
            ("memory", Requirement { only_writes: true, ..roles(&["memory_writer", "admin"], 0) }),
            ("sensitive-memory", roles(&["memory_reader_sensitive", "admin"], 0)),
        ];
        let each = each.into_iter().map(|(word, needs)| (word.into(), needs)).collect();
        Self { each, for_all: false, service_factor: 10 }
    }
}
