//! What a tool does: as declared, or as inferred from its name and schema.

mod controls;
mod fields;
mod graph;
mod hints;
mod name;
mod outline;
pub(crate) mod shipped;
mod sql;

pub(crate) use controls::{Control, Part};
pub(crate) use fields::{is_money, kind};
pub(crate) use hints::Hints;
use writgate_core::{Call, Declaration, Effect, Facts, Source};

use crate::lexicon::{TOOLS, classes, singular, split_name};

/// All that is known of the tool behind one call.
pub(crate) struct Profile<'a> {
    pub(crate) call: &'a Call,
    pub(crate) declared: Option<&'a Declaration>,
    /// The server, if the declaration is a shipped one.
    pub(crate) shipped: Option<&'static shipped::Server>,
    pub(crate) effect: Effect,
    /// Effects that a request for this call might name instead.
    pub(crate) or: &'static [Effect],
    /// The verb in its name, if it is undeclared.
    pub(crate) verb: Option<String>,
    /// Nouns for its resource.
    pub(crate) nouns: Vec<String>,
    /// The words of its name.
    pub(crate) name: Vec<String>,
    /// Every word of its name, and of its server's.
    words: Vec<String>,
    hints: Hints,
}

impl<'a> Profile<'a> {
    /// The profile of a host's function or a server's tool, before its arguments are looked at.
    pub(crate) fn foreign(call: &'a Call, declared: Option<&'a Declaration>, hints: Hints) -> Self {
        let name::Name { effect, or, verb, nouns, own: name, words } =
            name::read(call.capability());
        let inferred = Self {
            call,
            declared,
            shipped: None,
            effect: hints.tighten(effect),
            or,
            verb,
            nouns,
            name,
            words,
            hints,
        };
        match declared {
            None => inferred,
            Some(tool) => Self {
                effect: tool.effect,
                or: &[],
                verb: None,
                nouns: tool.resource.as_deref().map_or(inferred.nouns, split_name),
                ..inferred
            },
        }
    }

    /// The profile of a driver's capability, or `None` where the policy's rules judge alone.
    pub(crate) fn built_in(call: &'a Call, facts: &Facts) -> Option<Self> {
        use Effect::{Book, Create, Delete, Modify, Pay, Send};
        let capability = call.capability();
        let (effect, or): (_, &[_]) = match (capability.class(), capability.action()) {
            ("file" | "memory", _) => return None,
            ("http", "post") => (Send, &[Create, Modify, Pay, Book]),
            ("http", "put" | "patch") => (Modify, &[Create, Send]),
            ("http", "delete") => (Delete, &[]),
            _ => (facts.effect, &[]),
        };
        let inferred = Self::foreign(call, None, Hints::default());
        Some(Self { effect, or, verb: None, nouns: Vec::new(), name: Vec::new(), ..inferred })
    }

    /// Whether a word of its name stands under `heading` in the list for tools.
    pub(crate) fn is(&self, heading: &str) -> bool {
        self.words.iter().any(|word| TOOLS.has_noun(heading, word))
    }

    /// The noun for what it acts on or returns: "event" in `get_day_calendar_events`.
    pub(crate) fn head(&self) -> Option<&str> {
        let known = self.nouns.iter().rfind(|noun| !classes(noun).is_empty());
        known.or(self.nouns.last()).map(String::as_str)
    }

    /// The kind of record that a bare `id` names.
    pub(crate) fn kind(&self) -> String {
        // The id in `set_ticket_status` is the ticket's.
        let is_record =
            |noun: &&String| !classes(noun).is_empty() && !TOOLS.has_noun("read noun", noun);
        let record = self.nouns.iter().rfind(is_record).map(String::as_str);
        record.or(self.head()).map_or_else(|| "record".into(), kind)
    }

    /// Whether a request has to be for this resource. Any message is a send, and any payment a pay.
    pub(crate) fn is_narrow(&self) -> bool {
        let stated = self.declared.map(|tool| tool.resource.is_some());
        match self.effect {
            Effect::Create | Effect::Modify | Effect::Delete => stated.unwrap_or(true),
            Effect::Book | Effect::Grant => stated.unwrap_or(false),
            _ => false,
        }
    }

    /// Its effect and resource, as a host would state them in a scope.
    pub(crate) fn scope(&self) -> String {
        match self.head().filter(|_| self.is_narrow()) {
            Some(noun) => format!("{}:{}", self.effect, singular(noun)),
            None => self.effect.to_string(),
        }
    }

    /// The label of what outsiders wrote in its result.
    pub(crate) fn source(&self) -> Source {
        let inferred = match self.effect {
            Effect::Fetch => Source::Web,
            _ if self.is("mail") => Source::Email,
            _ if self.is("web") => Source::Web,
            _ => Source::Rag,
        };
        self.declared.and_then(|tool| tool.source).unwrap_or(inferred)
    }
}
