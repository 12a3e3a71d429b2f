use std::collections::BTreeSet;

use writgate_core::{
    Access, CommandPattern, Decided, Effect, Fact, HostPattern, Label, PathPattern, Query, Seen,
    Source, Stance,
};

use super::{Argument, Effects, Names, Patterns, Subject, access_of};

/// One key of a matcher.
#[derive(Debug)]
pub(crate) enum Test {
    Names(Names),
    Effect(Effects),
    Principal(BTreeSet<String>),
    Role(BTreeSet<String>),
    Seen(Vec<Seen>),
    Sources(Vec<Source>),
    Argument(Argument),
    Path(Patterns<PathPattern>),
    Host(Patterns<HostPattern>),
    Command(Patterns<CommandPattern>),
    Access(Access),
    Flag(Flag, bool),
    Verdict(Vec<Decided>),
}

/// A matcher that is true or false.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flag {
    Secret,
    OutsideRoot,
    Sandboxed,
    Networked,
    Destructive,
    ReadOnly,
    Opaque,
    Egress,
    Cleared,
    NewUrl,
}

impl Test {
    /// The kind of fact that it looks at, if it looks at just one.
    pub(crate) fn kind(&self) -> Kinds {
        match self {
            Self::Path(_) | Self::Flag(Flag::Secret | Flag::OutsideRoot, _) => Kinds::FILE,
            Self::Host(_) => Kinds::HOST,
            Self::Flag(Flag::Egress | Flag::Cleared | Flag::NewUrl, _) => Kinds::NONE,
            Self::Command(_) | Self::Flag(..) => Kinds::COMMAND,
            _ => Kinds::NONE,
        }
    }

    /// Whether it holds. Names and effects are left to the clause, which tests them together.
    pub(super) fn holds(&self, subject: &Subject<'_>, stance: Stance) -> bool {
        let query = subject.query;
        match self {
            Self::Names(_) | Self::Effect(_) => true,
            Self::Principal(ids) => ids.contains(query.principal().id().as_str()),
            Self::Role(roles) => query.principal().roles().any(|role| roles.contains(role)),
            Self::Seen(kinds) => kinds.iter().any(|kind| query.seen(*kind).is_some()),
            Self::Sources(sources) => sources.iter().any(|source| query.has_source(*source)),
            Self::Argument(test) => test.holds(query.call().arg(&test.name), stance),
            Self::Verdict(verdicts) => verdicts.contains(&subject.verdict),
            Self::Flag(Flag::Egress, wanted) => query.facts().is_egress() == *wanted,
            Self::Flag(Flag::Cleared, wanted) => query.is_cleared() == *wanted,
            Self::Flag(Flag::NewUrl, wanted) => subject.new_url == *wanted,
            Self::Access(access) if subject.focus.is_none() => {
                let reads = matches!(query.facts().effect, Effect::Read | Effect::Fetch);
                reads == (*access == Access::Read)
            }
            _ => subject.focus.and_then(|fact| self.on(fact, subject)).unwrap_or_else(|| {
                // In `{command: cp, path: ./out}`, each test also speaks of the other's fact.
                let facts = query.facts().touches.iter();
                let mut results = facts.filter_map(|fact| self.on(fact, subject)).peekable();
                match stance {
                    Stance::Permit => results.peek().is_some() && results.all(|held| held),
                    Stance::Restrict => results.any(|held| held),
                }
            }),
        }
    }

    /// Whether it holds of `fact`, if it looks at facts of that kind.
    fn on(&self, fact: &Fact, subject: &Subject<'_>) -> Option<bool> {
        Some(match (self, fact) {
            (Self::Path(paths), Fact::File(file)) => paths.find(file).is_some(),
            (Self::Host(hosts), Fact::Host(host)) => hosts.find(host).is_some(),
            (Self::Command(commands), Fact::Command(command)) => commands.find(command).is_some(),
            (Self::Access(access), _) => access_of(fact)? == *access,
            (Self::Flag(flag, wanted), _) => {
                *wanted
                    == match (flag, fact) {
                        (Flag::Secret, Fact::File(file)) => file.secret,
                        (Flag::OutsideRoot, Fact::File(file)) => {
                            !subject.places.is_in_root(&file.path)
                        }
                        (Flag::Sandboxed, Fact::Command(command)) => command.sandboxed,
                        (Flag::Networked, Fact::Command(command)) => command.networked,
                        (Flag::Destructive, Fact::Command(command)) => command.destructive,
                        (Flag::ReadOnly, Fact::Command(command)) => command.read_only,
                        (Flag::Opaque, Fact::Command(command)) => command.opaque,
                        _ => return None,
                    }
            }
            _ => return None,
        })
    }

    /// Whether it asks only what the run has taken in.
    pub(crate) fn is_on_input(&self) -> bool {
        matches!(self, Self::Seen(_) | Self::Sources(_))
    }

    /// The latest position at which the run took in what it asks for.
    pub(super) fn last_input(&self, query: &Query<'_>) -> Option<u64> {
        match self {
            Self::Sources(sources) if sources.contains(&Source::ModelGenerated) => {
                Some(query.position())
            }
            _ => query.last_labelled(|label| self.takes(label)),
        }
    }

    fn takes(&self, label: &Label) -> bool {
        match self {
            Self::Seen(kinds) => kinds.iter().any(|kind| label.is(*kind)),
            Self::Sources(sources) => sources.contains(&label.source),
            _ => false,
        }
    }

    /// A label that satisfies it, to name in a reason.
    pub(super) fn witness<'a>(&self, query: &Query<'a>) -> Option<&'a Label> {
        let Self::Seen(kinds) = self else { return None };
        kinds.iter().find_map(|kind| query.seen(*kind))
    }
}

/// A set of kinds of fact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const FILE: Self = Self(1);
    pub(crate) const HOST: Self = Self(2);
    pub(crate) const COMMAND: Self = Self(4);
    /// A table, or a call with no facts.
    const OTHER: Self = Self(8);
    /// All that is read or written.
    pub(super) const ACCESSED: Self = Self::FILE.with(Self::HOST).with(Self::OTHER);

    pub(super) fn of(fact: Option<&Fact>) -> Self {
        match fact {
            Some(Fact::File(_)) => Self::FILE,
            Some(Fact::Host(_)) => Self::HOST,
            Some(Fact::Command(_)) => Self::COMMAND,
            _ => Self::OTHER,
        }
    }

    /// The kind that every call of `class` has, where there is one.
    pub(crate) fn of_class(class: &str) -> Option<Self> {
        match class {
            "file" => Some(Self::FILE),
            "http" => Some(Self::HOST),
            "shell" => Some(Self::COMMAND),
            "database" => Some(Self::OTHER),
            _ => None,
        }
    }

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn overlap(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
