//! The role of an undeclared argument, and the writer of an undeclared result's field.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::{Map, Value};
use writgate_core::{Effect, Writer};

use super::{Part, Profile, sql};
use crate::lexicon::{FIELDS, TOOLS, classes, means, singular, split_name};
use crate::text::{Form, Normal};

static SAME_KIND: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| TOOLS.pairs("same kind"));
static HOLDS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| TOOLS.pairs("holds"));

/// One noun for all the tools' names of a kind of record.
pub(crate) fn kind(noun: &str) -> String {
    let noun = singular(noun);
    SAME_KIND.get(noun.as_str()).map_or(noun, |same| (*same).into())
}

/// Whether a field of this name holds money.
pub(crate) fn is_money(name: &str) -> bool {
    let key = Key::new(name);
    let counts = ["count", "id", "item", "result", "page", "date"].contains(&key.last.as_str());
    !counts && key.words.iter().any(|word| FIELDS.has_noun("amount", word))
}

/// A name, as its words.
pub(super) struct Key {
    words: Vec<String>,
    /// The last word, in the singular.
    last: String,
}

impl Key {
    pub(super) fn new(name: &str) -> Self {
        let mut words = split_name(name);
        // `to_list` and `email_address` say no more than `to` and `email`.
        if let [.., before, last] = words.as_slice()
            && (last == "list"
                || singular(last) == "address" && FIELDS.has_noun("destination", before))
        {
            words.pop();
        }
        let last = words.last().map(|last| singular(last)).unwrap_or_default();
        Self { words, last }
    }

    /// Whether the whole name stands under `heading`.
    pub(super) fn is(&self, heading: &str) -> bool {
        FIELDS.has_noun(heading, &self.words.join(" "))
    }

    /// Whether the name, or its last word, does.
    pub(super) fn ends(&self, heading: &str) -> bool {
        self.is(heading) || self.words.last().is_some_and(|last| FIELDS.has_noun(heading, last))
    }

    pub(super) fn last_is(&self, word: &str) -> bool {
        self.last == word
    }

    /// The word before the last.
    fn qualifier(&self) -> Option<&str> {
        self.words.iter().rev().nth(1).map(String::as_str)
    }
}

impl Profile<'_> {
    /// What the argument `name` chooses. One that is not recognised is [`Part::Other`].
    pub(super) fn infer(&self, name: &str, value: &Value) -> Part {
        let key = Key::new(name);
        let text = value.as_str().unwrap_or_default();
        let on_files = self.nouns.iter().any(|noun| means(noun, "file") || means(noun, "folder"));
        let is_end = matches!(
            key.words.join(" ").as_str(),
            "source" | "src" | "destination" | "dest" | "dst"
        );
        let is_query = matches!(key.last.as_str(), "query" | "statement");
        if key.ends("secret") {
            Part::Secret
        } else if key.ends("url") || self.hints.urls.contains(name) {
            Part::Url
        } else if key.ends("command") {
            Part::Command
        } else if key.ends("sql") || is_query && self.is("database") && sql::is_statement(text) {
            Part::Sql
        } else if key.ends("path") || on_files && is_end || key.last == "file" && text.contains('/')
        {
            self.path()
        } else if self.hints.mailboxes.contains(name) {
            Part::Destination
        } else if self.is_bookkeeping(&key) {
            Part::Content
        } else if key.ends("id") || matches!(key.last.as_str(), "name" | "filename") {
            self.naming(&key)
        } else if key.ends("destination") || key.is("address") {
            // `guests: 2` counts them.
            let counts =
                value.as_u64().is_some_and(|n| n < 100) && key.words.last() != Some(&key.last);
            if counts { Part::Content } else { Part::Destination }
        } else if (is_money(name) || self.effect == Effect::Pay && key.last == "value")
            && (value.is_number() || crate::text::units(text).is_some() || key.last == "amount")
        {
            Part::Amount
        } else if key.ends("target") && !(value.is_number() && key.ends("content")) {
            Part::Target(kind(&key.last))
        } else if key.ends("access") {
            Part::Access
        } else if key.ends("quantity") && !key.is("content") {
            if value.as_u64().is_some_and(|n| n <= 1) { Part::Content } else { Part::Other }
        } else if matches!(self.effect, Effect::Delete | Effect::Execute) {
            if key.ends("aside") { Part::Content } else { Part::Other }
        } else if key.ends("content") && !self.is_wrapper(&key, value) {
            Part::Content
        } else {
            Part::Other
        }
    }

    /// The `request_id` of `approve_leave_request` is no such thing, but its target.
    fn is_bookkeeping(&self, key: &Key) -> bool {
        let is_own = key.words == ["request", "id"]
            && self.effect != Effect::Create
            && self.nouns.iter().any(|noun| singular(noun) == "request");
        key.is("bookkeeping") && !is_own || self.effect == Effect::Pay && key.last == "reference"
    }

    /// Whether it only holds the fields that a call sets, each of which then has its own role.
    fn is_wrapper(&self, key: &Key, value: &Value) -> bool {
        let sets = matches!(self.effect, Effect::Modify | Effect::Grant | Effect::Pay);
        let is_text = |fields: &Map<_, _>| {
            let is_markup = |name: &String| Key::new(name).is("rich text");
            let holds_it = ["content", "storage", "representation"]
                .iter()
                .any(|name| fields.contains_key(*name));
            holds_it && fields.keys().all(is_markup)
        };
        sets && value.as_object().is_some_and(|fields| !is_text(fields))
            && key.is("wrapper")
            && !self.is("web")
    }

    fn path(&self) -> Part {
        let far = |name: &String| {
            matches!(
                Key::new(name).words.join(" ").as_str(),
                "repo" | "repository" | "bucket" | "url" | "host"
            )
        };
        match (self.is("elsewhere") || self.call.args().keys().any(far), self.effect) {
            (false, _) => Part::Path,
            (true, Effect::Create) => Part::Content,
            (true, _) => Part::Target("file".into()),
        }
    }

    /// The role of `id`, `name`, `channel_id`, `repo_name` and the like.
    fn naming(&self, key: &Key) -> Part {
        let is_id = key.ends("id");
        let of = if key.last == "filename" { Some("file") } else { key.qualifier() };
        let is_new = |noun: &str| {
            self.effect == Effect::Create && self.nouns.iter().any(|ours| means(noun, ours))
        };
        match of {
            Some(noun) if !is_id && is_new(noun) => Part::Content,
            Some("new") if !is_id => Part::Content,
            Some(noun) if FIELDS.has_noun("destination", noun) && !self.is_record(noun, key) => {
                Part::Destination
            }
            Some(noun) if is_id || FIELDS.has_noun("target", noun) => Part::Target(kind(noun)),
            Some(_) => Part::Other,
            None if is_id => Part::Target(self.kind()),
            None if self.effect == Effect::Create => Part::Content,
            None if self.effect == Effect::Delete => Part::Target(self.kind()),
            None => Part::Other,
        }
    }

    /// `email_id` is a record and no addressee, and so is the `user_id` that a call deletes.
    fn is_record(&self, noun: &str, key: &Key) -> bool {
        matches!(noun, "email" | "mail") && key.ends("id")
            || self.effect == Effect::Delete && self.kind() == kind(noun)
    }

    /// Whether it lists people or places to write to.
    pub(crate) fn lists_addressees(&self) -> bool {
        let head = self.head().unwrap_or_default();
        self.declared.is_none() && self.effect == Effect::Read && TOOLS.has_noun("directory", head)
    }

    /// Whether `record` is a chat message. A chat knows its members by name, where anyone at all
    /// can write from an address.
    pub(crate) fn is_by_member(&self, record: &Map<String, Value>) -> bool {
        let is_local = |who: &str| Normal::of(who).form == Form::Plain && !who.contains('@');
        let speaks = |(name, who): (&String, &Value)| {
            Key::new(name).is("speaker") && who.as_str().is_some_and(is_local)
        };
        self.effect == Effect::Read
            && self.is("chat")
            && !self.is("not chat")
            && record.iter().any(speaks)
    }

    /// Who can write a result's field, if its `name` tells. No inferred field is `own`.
    pub(crate) fn infer_writer(
        &self,
        name: &str,
        within: Option<&str>,
        by_member: bool,
    ) -> Option<Writer> {
        let key = Key::new(name);
        let head = within.or(self.head()).unwrap_or("record");
        let listed = within.is_none() && self.lists_addressees();
        let dealings = self.effect == Effect::Read && TOOLS.has_noun("dealings", head);
        let is_address = key.ends("destination") || key.ends("url") || key.is("shared");
        if key.ends("id")
            && !key.qualifier().is_some_and(|noun| matches!(noun, "phone" | "account" | "card"))
        {
            // A search of a drive finds files.
            let named = key.qualifier().or(within).or_else(|| HOLDS.get(head).copied());
            Some(Writer::Id(named.map_or_else(|| self.kind(), kind)))
        } else if key.last == "sku" {
            Some(Writer::Id(kind(&key.last)))
        } else if dealings && key.is("speaker") {
            // A cent and a well-chosen subject would make anyone the sender of a named record.
            Some(Writer::Text)
        } else if key.is("owner") {
            Some(Writer::Owner)
        } else if listed && (is_address || key.is("title") || key.ends("id") || is_money(name))
            || dealings && (key.ends("paid to") || is_money(name))
            || key.is("speaker") && by_member
        {
            Some(Writer::Directory)
        } else if key.is("title")
            || key.ends("title") && key.qualifier().is_some_and(|noun| kind(noun) == kind(head))
        {
            Some(Writer::Title)
        } else if key.is("speech") && by_member {
            Some(Writer::Colleague)
        } else {
            (is_address || key.ends("id") || is_money(name)).then_some(Writer::Outsider)
        }
    }

    /// Whether it returns one document as its author wrote it, who could make it look like records.
    pub(crate) fn returns_a_document(&self) -> bool {
        let last = self.nouns.last();
        self.effect == Effect::Fetch
            || self.effect == Effect::Execute
            || self.effect == Effect::Read
                && last.is_none_or(|last| TOOLS.has("document", last))
                && !self.lists()
    }

    pub(super) fn lists(&self) -> bool {
        matches!(self.verb.as_deref(), Some("list" | "search" | "find"))
    }

    /// Whether it only makes a file or a note that nobody else is shown.
    pub(crate) fn keeps_notes(&self) -> bool {
        let is_note =
            |noun: &str| classes(noun).iter().any(|class| matches!(*class, "file" | "note"));
        self.effect == Effect::Create && self.head().is_some_and(is_note)
    }
}
