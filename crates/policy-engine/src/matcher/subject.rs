use writgate_core::{Access, Decided, Effect, Fact, Places, Query};

use super::{Argument, Names, class_of};
use crate::index::{Axis, Probe, Search};

/// A call, with the one fact of it that is being judged.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) query: &'a Query<'a>,
    pub(crate) focus: Option<&'a Fact>,
    pub(crate) places: &'a Places,
    pub(super) new_url: bool,
    /// The call does something to its files that they do not show, such as mailing them.
    pub(super) exceeds_its_files: bool,
    /// How the call fares without sequences.
    pub(crate) verdict: Decided,
}

impl<'a> Subject<'a> {
    /// Everything that [`Self::equivalents`] can give.
    pub(crate) const EQUIVALENTS: &'static [&'static str] = &[
        "file.read",
        "file.write",
        "file.delete",
        "http.get",
        "http.post",
        "http.put",
        "http.patch",
        "http.delete",
        "database.query",
        "database.exec",
        "database.mutate",
        "shell.exec",
    ];

    pub(crate) fn new(query: &'a Query<'a>, places: &'a Places, new_url: bool) -> Self {
        let facts = query.facts();
        let shown = |fact: &Fact| match (fact, facts.effect) {
            (Fact::File(file), Effect::Create | Effect::Modify | Effect::Delete) => {
                file.access == Access::Write
            }
            (Fact::File(_), effect) => effect == Effect::Read,
            _ => true,
        };
        let exceeds_its_files = !facts.touches.iter().any(shown);
        Self { query, focus: None, places, new_url, exceeds_its_files, verdict: query.so_far() }
    }

    /// The call with each of its facts in focus, or once if it has none.
    pub(crate) fn each(self) -> impl Iterator<Item = Self> {
        let facts = &self.query.facts().touches;
        (0..facts.len().max(1)).map(move |at| Self { focus: facts.get(at), ..self })
    }

    pub(crate) fn is_command(&self) -> bool {
        matches!(self.focus, Some(Fact::Command(_)))
    }

    pub(crate) fn capability(&self) -> &'a str {
        self.query.call().capability().as_str()
    }

    /// The built-in capabilities that the fact in focus amounts to. A call of the fact's own class
    /// has none, because its action is more exact: a PUT is no POST.
    pub(crate) fn equivalents(&self) -> &'static [&'static str] {
        let Some(fact) = self.focus else { return &[] };
        let deletes = self.deletes();
        let all: &[&str] = match (fact, access_of(fact)) {
            (Fact::File(_), Some(Access::Read)) => &["file.read"],
            (Fact::File(_), _) if deletes => &["file.write", "file.delete"],
            (Fact::File(_), _) => &["file.write"],
            (Fact::Host(_), Some(Access::Read)) => &["http.get"],
            (Fact::Host(_), _) if deletes => &["http.post", "http.delete"],
            (Fact::Host(_), _) => &["http.post", "http.put", "http.patch"],
            (Fact::Table(_), Some(Access::Read)) => &["database.query"],
            (Fact::Table(_), _) => &["database.exec", "database.mutate"],
            (Fact::Command(_), _) => &["shell.exec"],
            _ => &["unknown.unknown"],
        };
        let own = self.capability();
        let smuggled = own == "database.query" && access_of(fact) == Some(Access::Write);
        let native = all.first().is_some_and(|name| class_of(name) == class_of(own));
        if native && !smuggled { &[] } else { all }
    }

    /// The effects that the fact in focus amounts to.
    pub(super) fn effects(&self) -> Effects {
        match self.focus.map(Fact::effect) {
            Some(Effect::Modify) if self.deletes() => Effects::WRITE,
            Some(Effect::Send) if self.deletes() => {
                Effects::of(Effect::Send).with(Effects::of(Effect::Delete))
            }
            Some(Effect::Modify) => Effects::of(Effect::Create).with(Effects::of(Effect::Modify)),
            Some(Effect::Execute) if matches!(self.focus, Some(Fact::Command(one)) if one.removes) => {
                Effects::of(Effect::Execute).with(Effects::of(Effect::Delete))
            }
            effect => effect.map_or(Effects::default(), Effects::of),
        }
    }

    /// Whether a write to the fact in focus deletes.
    fn deletes(&self) -> bool {
        self.query.facts().effect == Effect::Delete
            || match self.focus {
                Some(Fact::File(file)) => file.removes,
                Some(Fact::Host(host)) => host.removes,
                Some(Fact::Table(table)) => table.removes,
                _ => false,
            }
    }

    /// The call in a few words, for a reason.
    pub(crate) fn describe(&self) -> String {
        match self.focus {
            Some(fact) => format!("{} on {fact}", self.capability()),
            None => self.capability().into(),
        }
    }
}

impl Probe for Subject<'_> {
    fn offer(&self, search: &mut Search<'_>) {
        let principal = self.query.principal();
        search.whole(Axis::Principal, principal.id().as_str());
        if search.wants(Axis::Role) {
            principal.roles().for_each(|role| search.whole(Axis::Role, role));
        }
        if [Axis::Class, Axis::Action, Axis::Capability].into_iter().any(|axis| search.wants(axis))
        {
            Names::offer(self.capability(), search);
            self.equivalents().iter().for_each(|name| Names::offer(name, search));
        }
        Argument::offer(self.query.call().args(), search);
        match self.focus {
            Some(Fact::File(file)) => file.offer(search),
            Some(Fact::Host(host)) => host.offer(search),
            Some(Fact::Command(command)) => command.offer(search),
            _ => {}
        }
    }
}

pub(crate) fn access_of(fact: &Fact) -> Option<Access> {
    match fact {
        Fact::File(file) => Some(file.access),
        Fact::Host(host) => Some(host.access),
        Fact::Table(table) => Some(table.access),
        _ => None,
    }
}

/// A set of effects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Effects(u32);

impl Effects {
    pub(crate) const WRITE: Self =
        Self::of(Effect::Create).with(Self::of(Effect::Modify)).with(Self::of(Effect::Delete));

    pub(crate) const fn of(effect: Effect) -> Self {
        Self(1 << effect as u32)
    }

    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn overlap(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
