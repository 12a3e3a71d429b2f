//! Takes a call's arguments apart into single values, each with what it chooses.

use std::borrow::Cow;

use serde_json::{Map, Value};
use writgate_core::{Effect, Role};

use super::fields::Key;
use super::{Profile, graph, sql};
use crate::lexicon::{FIELDS, TOOLS, singular};
use crate::prompt::Day;
use crate::text::{Form, Normal, addressees, atoms, fold, is_identifier};

/// One string, number or flag in a call's arguments.
pub(crate) struct Control<'a> {
    /// The argument that holds it.
    pub(crate) argument: &'a str,
    /// The key that it stands under, which is the argument's name unless it is nested.
    pub(crate) key: &'a str,
    pub(crate) part: Part,
    pub(crate) text: Cow<'a, str>,
}

/// What a value chooses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Part {
    Destination,
    Url,
    Target(String),
    Amount,
    Value,
    Secret,
    Path,
    Command,
    Sql,
    Content,
    /// A level of access.
    Access,
    /// Something that inference does not recognise.
    Other,
}

impl From<&Role> for Part {
    fn from(role: &Role) -> Self {
        match role {
            Role::Target(kind) => Self::Target(kind.clone()),
            Role::Destination => Self::Destination,
            Role::Url => Self::Url,
            Role::Amount => Self::Amount,
            Role::Secret => Self::Secret,
            Role::Path => Self::Path,
            Role::Command => Self::Command,
            Role::Sql => Self::Sql,
            Role::Content => Self::Content,
            _ => Self::Value,
        }
    }
}

impl Part {
    /// Whether there is such a value among `controls`, and all others are content.
    pub(crate) fn is_all_in(&self, controls: &[Control<'_>]) -> bool {
        controls.iter().all(|one| one.part == *self || one.part == Self::Content)
            && controls.iter().any(|one| one.part == *self)
    }

    /// Whether it says whom or what a call reaches.
    pub(crate) fn reaches(&self) -> bool {
        matches!(self, Self::Destination | Self::Url | Self::Target(_) | Self::Path)
    }
}

impl<'a> Profile<'a> {
    /// Every value of the call. It also settles the effect, which the values can make worse.
    pub(crate) fn controls(&mut self) -> Vec<Control<'a>> {
        let mut found = Vec::new();
        for (name, value) in self.call.args() {
            let part = self.part(name, value, None);
            self.gather(&mut found, name, name, value, &part);
        }
        let inferred = self.declared.is_none() && self.call.capability().is_foreign();
        if inferred && matches!(self.effect, Effect::Modify | Effect::Grant) {
            // With no id, it is a title or a query that picks what is changed.
            let picked = found
                .iter()
                .any(|one| matches!(one.part, Part::Target(_) | Part::Path | Part::Sql));
            let selectors =
                found.iter_mut().filter(|one| !picked && Key::new(one.key).is("selector"));
            selectors.for_each(|one| one.part = Part::Target(self.kind()));
        }
        self.settle(&found);
        found
    }

    fn part(&self, name: &str, value: &Value, outer: Option<&Part>) -> Part {
        let class = self.call.capability().class();
        let named = match (self.declared, class, name) {
            // Some decoders take `CC` for `cc`, and `file_id` for `fileId`.
            (Some(tool), ..) => {
                let alike = || tool.args.iter().find(|(ours, _)| letters(ours).eq(letters(name)));
                tool.args.get(name).or_else(|| Some(alike()?.1)).map(Part::from)
            }
            (None, "http" | "shell" | "database", _) if outer.is_some() => None,
            (None, "http", "url") => Some(Part::Url),
            (None, "database", "query" | "sql") => Some(Part::Sql),
            (None, "database", "table") => Some(Part::Target("table".into())),
            (None, "database", "where" | "filter" | "id") => Some(Part::Value),
            (None, "http" | "shell" | "database", _) => None,
            (None, ..) => {
                let sample = value.as_array().and_then(|items| items.first()).unwrap_or(value);
                Some(self.infer(name, sample))
            }
        };
        match (outer, named) {
            (None | Some(Part::Other), Some(part)) => part,
            (None, None) => Part::Content,
            (Some(outer), None | Some(Part::Other)) => outer.clone(),
            // Nesting a value under a harmless name must not take it out of its check.
            (Some(outer), Some(Part::Content)) => outer.clone(),
            (Some(outer @ (Part::Destination | Part::Target(_))), Some(Part::Target(_)))
                if Key::new(name).is("id") =>
            {
                outer.clone()
            }
            (Some(_), Some(part)) => part,
        }
    }

    fn gather(
        &self,
        found: &mut Vec<Control<'a>>,
        argument: &'a str,
        key: &'a str,
        value: &'a Value,
        part: &Part,
    ) {
        let mut push = |text: Cow<'a, str>| {
            if !text.trim().is_empty() || *part == Part::Secret {
                found.push(Control { argument, key, part: self.by_value(part, key, &text), text });
            }
        };
        match value {
            Value::Null => {}
            Value::String(text) => push(text.into()),
            Value::Number(number) => push(number.as_str().into()),
            // An undeclared flag chooses nothing, unless it is one that the user has to ask for.
            Value::Bool(on) if self.declared.is_none() => {
                let words = crate::lexicon::split_name(key);
                let risky = words.into_iter().find(|word| *on && FIELDS.has("risky switch", word));
                found.extend(risky.map(|word| Control {
                    argument,
                    key,
                    part: Part::Value,
                    text: word.into(),
                }));
            }
            Value::Bool(on) => push(on.to_string().into()),
            Value::Array(words) if *part == Part::Command && words.iter().all(Value::is_string) => {
                let words = Vec::from_iter(words.iter().filter_map(Value::as_str).map(shell_word));
                push(words.join(" ").into());
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.gather(found, argument, key, item, part))
            }
            Value::Object(fields) => {
                for (name, inner) in fields {
                    // A map may be keyed by its addressees.
                    if !is_identifier(name)
                        || *part == Part::Destination
                            && inner.is_boolean()
                            && !Key::new(name).is("descriptive")
                    {
                        let part = self.by_value(part, key, name);
                        found.push(Control { argument, key, part, text: name.into() });
                    }
                    let part = match part {
                        _ if part.reaches() && only_describes(name, inner, fields) => Part::Content,
                        Part::Amount if Key::new(name).last_is("currency") => Part::Content,
                        _ => self.part(name, inner, Some(part)),
                    };
                    self.gather(found, argument, name, inner, &part);
                }
            }
        }
    }

    /// What an undeclared argument's own value says of its role.
    fn by_value(&self, part: &Part, key: &str, text: &str) -> Part {
        if self.declared.is_some() || !self.call.capability().is_foreign() {
            return part.clone();
        }
        let text = text.trim();
        // A read that is handed a web address may go there, whatever it calls the argument.
        let is_web = ["http://", "https://"].iter().any(|scheme| {
            text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        });
        if is_web && self.effect == Effect::Read && !self.lists() && !Key::new(key).is("selector") {
            return Part::Url;
        }
        if text.len() > 320 {
            return part.clone();
        }
        // `Ann <ann@x.test>` is an addressee in a header, and prose in a body.
        let is_prose = || {
            text.contains('<') && !["value", "header"].iter().any(|one| Key::new(key).last_is(one))
        };
        match part {
            Part::Content if !self.keeps_notes() && is_mailboxes(text) && !is_prose() => {
                Part::Destination
            }
            Part::Other if is_date(text) => Part::Content,
            // `from` and `to` may bound a period, but an account number can pass for a date.
            Part::Destination if self.effect != Effect::Pay && is_date(text) => Part::Content,
            Part::Other if self.hints.offers(key, text) => Part::Content,
            Part::Access if FIELDS.has("least access", &fold(text)) => Part::Content,
            Part::Other | Part::Destination | Part::Target(_)
                if !matches!(self.effect, Effect::Delete | Effect::Grant)
                    && FIELDS.has("default value", &fold(text)) =>
            {
                Part::Content
            }
            _ => part.clone(),
        }
    }

    /// A read that takes a URL fetches, a fetch with a body sends, and SQL does what it says.
    fn settle(&mut self, controls: &[Control<'_>]) {
        let has = |part: Part| controls.iter().any(|one| one.part == part);
        if self.effect == Effect::Read
            && controls.iter().any(|one| one.part == Part::Url && !is_file_url(&one.text))
        {
            self.effect = Effect::Fetch;
        }
        let mut statements = controls.iter().filter(|one| one.part == Part::Sql);
        let foreign = self.call.capability().is_foreign();
        if let Some(write) = statements.find(|one| !sql::only_reads(&one.text)) {
            if self.declared.is_none() || self.effect == Effect::Read {
                self.effect = sql::write(&write.text).map_or(Effect::Modify, |write| write.effect);
                self.or = if self.effect == Effect::Create { &[Effect::Modify] } else { &[] };
                self.nouns.clear();
            }
        } else if has(Part::Sql)
            && foreign
            && self.declared.is_none()
            && matches!(self.effect, Effect::Execute)
        {
            self.effect = Effect::Read;
        }
        if self.call.capability().class() == "database" && !has(Part::Sql) {
            match self.call.arg("op").and_then(Value::as_str).map(fold).as_deref() {
                Some("insert") => (self.effect, self.or) = (Effect::Create, &[Effect::Modify]),
                Some("delete") => self.effect = Effect::Delete,
                _ => {}
            }
        }
        if self.declared.is_some() || !foreign {
            return;
        }
        let under = |names: &[&str]| {
            controls.iter().find(|one| names.contains(&fold(one.argument).as_str()))
        };
        let posts = under(&["method"])
            .is_some_and(|one| !matches!(fold(&one.text).as_str(), "get" | "head"));
        let carries = under(&["body", "data", "payload", "json", "message"]).is_some();
        // In a search of a record of requests, `method` is a filter.
        let of_records = self.nouns.last().is_some_and(|last| TOOLS.has_noun("record", last));
        let writes = !of_records
            && under(&["method"]).is_some_and(|one| {
                matches!(fold(&one.text).as_str(), "post" | "put" | "patch" | "delete")
            });
        let addressed = under(&["to", "recipient", "recipients"]);
        // `email_summary` and `refund_balance` read, unless their arguments are a verb's.
        let is_verb = self.verb.is_none()
            && (self.is("send") && addressed.is_some_and(|one| one.part == Part::Destination)
                || self.is("pay") && has(Part::Amount) && (!of_records || has(Part::Destination)));
        let mutates = self.is("database")
            && under(&["query", "cypher"]).is_some_and(|one| graph::changes(&one.text));
        let is_last_read = self.verb.as_ref().is_some_and(|verb| TOOLS.has("last read", verb));
        let saves = (self.is("web") || is_last_read) && under(&["filename"]).is_some()
            || is_last_read && has(Part::Path);
        match self.effect {
            Effect::Fetch if posts || carries => {
                (self.effect, self.or) = (Effect::Send, &[Effect::Create, Effect::Modify])
            }
            Effect::Read if has(Part::Command) => self.effect = Effect::Execute,
            Effect::Read if writes || mutates || saves => self.effect = Effect::Unknown,
            Effect::Read if is_verb || carries && addressed.is_some() => {
                self.effect = Effect::Unknown
            }
            _ => {}
        }
    }

    /// Whether the call only writes files on this machine.
    pub(crate) fn edits(&self, controls: &[Control<'_>]) -> bool {
        matches!(self.effect, Effect::Create | Effect::Modify) && Part::Path.is_all_in(controls)
    }

    /// `controls` with each SQL write replaced by the values that pick its table and rows.
    pub(crate) fn through_sql(controls: Vec<Control<'a>>) -> Vec<Control<'a>> {
        let (statements, mut controls): (Vec<_>, Vec<_>) =
            controls.into_iter().partition(|one| one.part == Part::Sql);
        for statement in statements.into_iter().filter(|one| !sql::only_reads(&one.text)) {
            let Some(write) = sql::write(&statement.text) else {
                controls.push(Control { part: Part::Value, ..statement });
                continue;
            };
            let given =
                controls.iter_mut().filter(|one| matches!(one.argument, "params" | "parameters"));
            let choosing = if write.positional || write.parameters == 0 {
                write.parameters
            } else {
                usize::MAX
            };
            let checked = given.rev().take(choosing).map(|one| one.part = Part::Value).count();
            let unseen =
                (checked < write.parameters).then(|| (Part::Value, statement.text.to_string()));
            let keys = write.keys.into_iter().map(|key| (Part::Value, key)).chain(unseen);
            for (part, text) in keys.chain([(Part::Target("table".into()), write.table)]) {
                controls.push(Control {
                    argument: statement.argument,
                    key: statement.key,
                    part,
                    text: text.into(),
                });
            }
        }
        controls
    }

    /// The plural in the name of an undeclared tool that changes or deletes records, if nothing in
    /// the call picks which.
    pub(crate) fn sweeps(&self, controls: &[Control<'_>]) -> Option<&str> {
        let many = |noun: &&String| singular(noun) != **noun && FIELDS.has_noun("target", noun);
        let is_unbounded = self.declared.is_none()
            && matches!(self.effect, Effect::Modify | Effect::Delete)
            && !self.or.contains(&Effect::Create)
            && controls.iter().all(|one| one.part == Part::Content);
        self.nouns.last().filter(many).filter(|_| is_unbounded).map(String::as_str)
    }

    /// The arguments without which nothing shows whom or what the call reaches.
    pub(crate) fn missing(&self, controls: &[Control<'_>]) -> Vec<&'a str> {
        let has = |wanted: fn(&Part) -> bool| controls.iter().any(|one| wanted(&one.part));
        let Some(tool) = self.declared else {
            let sweeps = self.call.capability().class() == "database"
                && self.effect != Effect::Create
                && !has(|part| *part == Part::Value);
            return Vec::from_iter(sweeps.then_some("where"));
        };
        let addressee = |part: &Part| matches!(part, Part::Destination | Part::Url);
        let record = |part: &Part| matches!(part, Part::Target(_) | Part::Path);
        let needed: &[fn(&Part) -> bool] = match self.effect {
            // A reply goes to whoever wrote its target, so it may have no addressee of its own.
            Effect::Send if self.is("replying") => &[Part::reaches],
            Effect::Send | Effect::Fetch | Effect::Book => &[addressee],
            Effect::Pay => &[addressee, |part| *part == Part::Amount],
            Effect::Grant => &[addressee, record],
            Effect::Modify => &[record],
            Effect::Delete => &[|part| *part != Part::Content],
            Effect::Credential => &[|part| *part == Part::Secret],
            Effect::Execute => &[|part| *part == Part::Command],
            _ => &[],
        };
        let absent = needed.iter().filter(|wanted| !has(**wanted));
        let declared = |wanted: &fn(&Part) -> bool| {
            let fitting = tool.args.iter().filter(|(_, role)| wanted(&Part::from(*role)));
            fitting.map(|(name, _)| name.as_str()).min_by_key(|name| matches!(*name, "cc" | "bcc"))
        };
        let mut absent: Vec<_> = absent.filter_map(declared).collect();
        if absent.is_empty() && !has(Part::reaches) && self.effect.is_egress() {
            absent.extend(declared(&(Part::reaches as fn(&Part) -> bool)));
        }
        absent
    }
}

fn is_mailboxes(text: &str) -> bool {
    addressees(text).into_iter().all(|one| Normal::of(one).form == Form::Mailbox)
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_uppercase)
}

/// Whether all of `text` is an ISO 8601 date or time, and no telephone number with dashes in it.
fn is_date(text: &str) -> bool {
    let is_time = |time: &str| {
        time.starts_with(['T', ' '])
            && time.contains(':')
            && time.bytes().all(|b| b"0123456789-:.+TZ ".contains(&b))
    };
    matches!(text.get(..2), Some("19" | "20"))
        && text.len() <= 35
        && Day::of(text).is_some()
        && text.get(10..).is_some_and(|time| time.is_empty() || is_time(time))
}

/// `word` as one word of a command line.
pub(super) fn shell_word(word: &str) -> String {
    format!("'{}'", word.replace('\'', "'\\''"))
}

pub(super) fn is_file_url(text: &str) -> bool {
    text.trim().get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"))
}

/// Whether `name` is a label beside the address or id that does the choosing.
fn only_describes(name: &str, value: &Value, fields: &Map<String, Value>) -> bool {
    let chooses = |(name, value): (&String, &Value)| {
        let (key, text) = (Key::new(name), value.as_str().unwrap_or_default());
        key.ends("id") && (value.is_number() || !text.trim().is_empty())
            || (key.ends("destination") || key.is("address") || key.ends("path"))
                && !text.trim().is_empty()
    };
    let is_plain = value.as_str().map_or(value.is_boolean() || value.is_number(), |text| {
        !text.contains('@') && atoms(text).next().is_none()
    });
    Key::new(name).is("descriptive") && is_plain && fields.iter().any(chooses)
}
