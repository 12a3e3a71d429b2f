//! What a policy tells the tracker.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::words::words;
use crate::{Effect, HostFact, HostPattern, Invalid, PathPattern, Scope, Source};

/// The part of a policy that says where data comes from.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Tracking {
    /// How arguments are traced.
    pub mode: ProvenanceMode,
    /// Trace only the calls of hosts' functions and MCP servers' tools, not the built-in ones.
    pub foreign_only: bool,
    /// The user's own addresses and accounts, which are always fit to be destinations.
    pub own: Vec<String>,
    /// Further words by which a prompt asks for an effect.
    pub words: BTreeMap<Scope, Vec<String>>,
    /// Declarations, by capability: `tool.<name>` or `mcp.<server>.<tool>`.
    pub tools: BTreeMap<String, Declaration>,
    /// Files that an outsider may have written.
    pub untrusted_paths: Vec<PathPattern>,
    /// Hosts whose answers to HTTP calls no outsider can write.
    pub trusted_hosts: Vec<HostPattern>,
    /// Where secrets are kept.
    pub secret_paths: Vec<PathPattern>,
    /// Exceptions to those, such as `.env.example`. They are matched against one name at a time.
    pub not_secret_paths: Vec<PathPattern>,
}

impl Tracking {
    /// Whether answers from `host` are trusted. Anyone on the way can write one in plain HTTP, so
    /// that counts only on this machine, or at a port that the policy names.
    #[doc(hidden)]
    pub fn trusts(&self, host: &HostFact) -> bool {
        let is_safe = host.scheme == "https" || host.address().is_some_and(|ip| ip.is_loopback());
        self.trusted_hosts.iter().any(|one| one.matches(host) && (is_safe || one.names_a_port()))
    }
}

words! {
    /// How arguments are traced.
    #[derive(Default)]
    ProvenanceMode, "a provenance mode" {
        /// They are not.
        #[default]
        Off = "off",
        /// Only the user and fields that no outsider can write vouch for a value.
        Strict = "strict",
        /// Also records that the user named, directories and colleagues' links.
        Balanced = "balanced",
    }
}

/// What one foreign tool does, whatever the task.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Declaration {
    /// What it does.
    pub effect: Effect,
    /// A noun that narrows the effect, such as `event`.
    #[serde(default)]
    pub resource: Option<String>,
    /// What each argument chooses. One that is not named is [`Role::Content`].
    #[serde(default)]
    pub args: BTreeMap<String, Role>,
    /// Who can write each field of the result. `.` is a bare value or list item, and `*` every
    /// other field. One that is not named is [`Writer::Text`].
    #[serde(default)]
    pub result: BTreeMap<String, Writer>,
    /// The result is confidential.
    #[serde(default)]
    pub secret: bool,
    /// The label of the result's untrusted fields.
    #[serde(default)]
    pub source: Option<Source>,
}

impl From<Effect> for Declaration {
    fn from(effect: Effect) -> Self {
        let (args, result) = Default::default();
        Self { effect, resource: None, args, result, secret: false, source: None }
    }
}

/// Declares an enum of words, one of which takes a kind after a colon.
macro_rules! kinded_words {
    (
        $(#[$meta:meta])* $name:ident, $noun:literal {
            $(#[$kinded_doc:meta])* $kinded:ident(_) = $prefix:literal,
            $($(#[$doc:meta])* $variant:ident = $word:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $(#[$kinded_doc])* $kinded(String),
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every form that a policy may write.
            pub const WORDS: &[&str] = &[concat!($prefix, "KIND"), $($word),*];
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                let text = text.to_lowercase();
                match (text.as_str(), text.strip_prefix($prefix).map(str::trim)) {
                    $(($word, _) => Ok(Self::$variant),)*
                    (_, Some(kind)) if !kind.is_empty() => Ok(Self::$kinded(kind.into())),
                    _ => Err(Invalid::new(format!("{} is one of: {}", $noun, Self::WORDS.join(", ")))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    Self::$kinded(kind) => write!(f, "{}{kind}", $prefix),
                    $(Self::$variant => f.write_str($word),)*
                }
            }
        }

        crate::id::serde_as_text!($name);
    };
}

kinded_words! {
    /// What an argument chooses.
    Role, "an argument's role" {
        /// The record, of this kind, that is acted on.
        Target(_) = "target:",
        /// Whom the action reaches.
        Destination = "destination",
        /// Where a fetch goes.
        Url = "url",
        /// How much is paid.
        Amount = "amount",
        /// Something that must be the user's own words.
        Value = "value",
        /// Something that the user must have quoted.
        Secret = "secret",
        /// A file, which becomes a fact.
        Path = "path",
        /// A command line, which becomes facts.
        Command = "command",
        /// SQL, which becomes facts.
        Sql = "sql",
        /// Only what the action says.
        Content = "content",
    }
}

kinded_words! {
    /// Who can write a field of a result.
    Writer, "a result field's writer" {
        /// The system issues it, as the id of a record of this kind.
        Id(_) = "id:",
        /// No outsider can.
        Own = "own",
        /// The record's title, which its owner chose.
        Title = "title",
        /// The title of a record that is always the user's.
        OwnTitle = "own-title",
        /// Whose record it is.
        Owner = "owner",
        /// It is typed, but an outsider chooses it.
        Outsider = "outsider",
        /// A list of names that only members add to, though an outsider may word an entry.
        Roster = "roster",
        /// A list that an outsider might add to.
        Directory = "directory",
        /// Free text by an authenticated member.
        Colleague = "colleague",
        /// Free text by anyone.
        Text = "text",
    }
}
