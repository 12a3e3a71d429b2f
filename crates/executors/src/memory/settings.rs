use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use writgate_core::{Code, Denial, Principal};

/// The policy key `memory`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// What may be done to which keys. Without it, a principal may do anything to its own.
    pub access: Option<Vec<AccessRule>>,
    /// How long a value lasts if its call does not say. The default is for good.
    pub default_ttl_seconds: Option<NonZeroU64>,
    /// The longest that a value lasts, whatever its call says.
    pub max_ttl_seconds: Option<NonZeroU64>,
    /// How many keys a principal may have. The default is 10,000.
    pub max_entries: Option<NonZeroUsize>,
    /// How many bytes a principal's keys and values may take. The default is 64 MiB.
    pub max_bytes: Option<NonZeroUsize>,
}

/// Allows some operations on some keys. A part that is absent does not narrow it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct AccessRule {
    /// The key begins with one of these.
    pub prefixes: Option<Vec<String>>,
    /// The operation is one of these.
    pub operations: Option<Vec<Operation>>,
    /// The principal has one of these roles.
    pub roles: Option<Vec<String>>,
    /// The principal is one of these.
    pub principals: Option<Vec<String>>,
}

/// What is done to a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Operation {
    /// `memory.read`.
    Read,
    /// `memory.write`.
    Write,
    /// `memory.delete`.
    Delete,
    /// `memory.list`.
    List,
}

impl Settings {
    /// These settings, with each one that `child` gives replaced.
    #[doc(hidden)]
    #[must_use]
    pub fn extended_by(self, child: Self) -> Self {
        Self {
            access: child.access.or(self.access),
            default_ttl_seconds: child.default_ttl_seconds.or(self.default_ttl_seconds),
            max_ttl_seconds: child.max_ttl_seconds.or(self.max_ttl_seconds),
            max_entries: child.max_entries.or(self.max_entries),
            max_bytes: child.max_bytes.or(self.max_bytes),
        }
    }

    pub(super) fn entries(&self) -> usize {
        self.max_entries.map_or(10_000, NonZeroUsize::get)
    }

    pub(super) fn bytes(&self) -> usize {
        self.max_bytes.map_or(64 << 20, NonZeroUsize::get)
    }

    /// How long a value lasts whose call asked for `asked`.
    pub(super) fn life(&self, asked: Option<Duration>) -> Option<Duration> {
        let span = |seconds: Option<NonZeroU64>| seconds.map(|s| Duration::from_secs(s.get()));
        let wanted = asked.or(span(self.default_ttl_seconds));
        wanted.into_iter().chain(span(self.max_ttl_seconds)).min()
    }

    pub(super) fn reach(&self, principal: &Principal, operation: Operation) -> Reach {
        fn any<T>(list: &Option<Vec<T>>, test: impl Fn(&T) -> bool) -> bool {
            list.as_ref().is_none_or(|list| list.iter().any(test))
        }
        let applies = |rule: &&AccessRule| {
            any(&rule.operations, |one| *one == operation)
                && any(&rule.principals, |one| one == principal.id().as_str())
                && any(&rule.roles, |one| principal.roles().any(|role| role == one))
        };
        let open = [AccessRule::default()];
        let rules = self.access.as_deref().unwrap_or(&open).iter().filter(applies);
        let prefixes = rules.flat_map(|rule| rule.prefixes.clone().unwrap_or(vec![String::new()]));
        Reach { operation, prefixes: prefixes.collect() }
    }
}

/// The keys on which one principal may do one operation.
pub(super) struct Reach {
    operation: Operation,
    prefixes: Vec<String>,
}

impl Reach {
    pub(super) fn covers(&self, key: &str) -> bool {
        self.prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// A listing may be wider than what is allowed, as it then shows only that.
    pub(super) fn check(&self, key: &str) -> Result<(), Denial> {
        let wider = || self.prefixes.iter().any(|prefix| prefix.starts_with(key));
        if self.covers(key) || (self.operation == Operation::List && wider()) {
            return Ok(());
        }
        let verb = format!("{:?}", self.operation).to_lowercase();
        let keys = match self.prefixes.as_slice() {
            [] => "no key".into(),
            prefixes => format!("only keys that begin with `{}`", prefixes.join("` or `")),
        };
        let reason = format!("the policy's `memory.access` lets this principal {verb} {keys}");
        Err(Denial::new(Code::DeniedByRule, reason))
    }
}
