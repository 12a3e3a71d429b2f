//! Rules that earlier ones leave nothing to decide.
//!
//! It compares matchers key by key, so it finds no rule that is covered only by several which each
//! take a part of its paths or values. What it does report is certain.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;
use writgate_core::{
    Access, CommandFact, Decided, FileFact, HostFact, HostPattern, PathPattern, PolicyEngine, Seen,
    Source, Stance,
};

use super::{Passage, Place};
use crate::chain::Chain;
use crate::matcher::{Argument, CLASSES, Clause, Kinds, Pattern, Patterns, Test, class_of};
use crate::{Diagnostics, Policy, read};

/// A rule whose calls are all decided before it is tried.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[doc(hidden)]
pub struct Shadowed {
    /// Its id.
    pub rule: String,
    /// Where it stands.
    pub place: Place,
    /// The earlier rules that decide its calls, with their places.
    pub by: Vec<(String, Place)>,
    /// They decide as it would, so removing it changes nothing.
    pub redundant: bool,
    /// It restricts and they allow, so it still catches other tools and other spellings.
    pub partly: bool,
}

/// One alternative of a rule's matcher.
struct Branch<'a> {
    clause: &'a Clause,
    decision: Decided,
    rule: &'a Passage,
}

impl Policy {
    /// The most rules that [`shadowed`](Self::shadowed) compares with one another.
    #[doc(hidden)]
    pub const MAX_COMPARED: usize = 2000;

    /// The rules that are shadowed, among the first [`MAX_COMPARED`](Self::MAX_COMPARED). One
    /// preset's overriding of another is left out.
    #[doc(hidden)]
    pub fn shadowed(&self) -> Result<Vec<Shadowed>, Diagnostics> {
        let written = self.written()?;
        let passages: BTreeMap<&str, &Passage> =
            written.rules.iter().map(|rule| (rule.name.as_str(), rule)).collect();
        let (chain, places) = Chain::from_resolved(&self.resolved())?;
        let mut rules = read::chain(chain, &places)?.0.rules;
        // A hard denial holds wherever it stands.
        rules
            .sort_by_key(|(rule, _)| (!rule.hard || rule.decision != Decided::Deny, rule.priority));
        let (mut earlier, mut found) = (Vec::new(), Vec::new());
        for (rule, clauses) in rules.iter().take(Self::MAX_COMPARED) {
            let Some(passage) = passages.get(rule.id.as_str()) else { continue };
            let branch = |clause| Branch { clause, decision: rule.decision, rule: passage };
            let own: Vec<Branch<'_>> = clauses.iter().map(branch).collect();
            found.extend(shadow(&own, &earlier).filter(|_| !rule.hard));
            earlier.extend(own);
        }
        Ok(found)
    }
}

fn shadow(own: &[Branch<'_>], earlier: &[Branch<'_>]) -> Option<Shadowed> {
    let (mut by, mut redundant, mut partly) = (Vec::new(), true, false);
    for later in own {
        let rivals: Vec<&Branch<'_>> = earlier.iter().filter(|one| one.is_wider(later)).collect();
        if rivals.is_empty() {
            return None;
        }
        let native = ["file", "http", "shell"]
            .into_iter()
            .find(|class| Kinds::of_class(class) == Some(later.clause.kinds()));
        let names = later.capabilities();
        let is_direct = |name: &String| native.is_none_or(|class| class == class_of(name));
        let has_direct = names.iter().any(is_direct);
        for name in &names {
            let first = rivals.iter().find(|one| one.names(name));
            if has_direct && !is_direct(name) {
                // A rule that restricts also holds for other tools, and one that allows does not.
                partly |=
                    first.is_none() && rivals.iter().all(|one| one.decision == Decided::Allow);
                continue;
            }
            let first = first?;
            redundant &= first.decision == later.decision;
            partly |= first.decision == Decided::Allow
                && later.decision != Decided::Allow
                && first.clause.tests().any(|test| !is_on_the_run(test));
            let named = (first.rule.name.clone(), first.rule.place.clone());
            by.extend((!by.contains(&named)).then_some(named));
        }
    }
    let Passage { name, place, .. } = own.first()?.rule;
    let by_design = place.built_in && by.iter().all(|(_, place)| place.built_in);
    let (rule, place, redundant) = (name.clone(), place.clone(), redundant && !partly);
    (!by_design && !by.is_empty()).then_some(Shadowed { rule, place, by, redundant, partly })
}

fn is_on_the_run(test: &Test) -> bool {
    test.is_on_input() || matches!(test, Test::Principal(_) | Test::Role(_))
}

impl Branch<'_> {
    /// Whether it holds wherever `later` does, the capability's name aside.
    fn is_wider(&self, later: &Self) -> bool {
        let (kinds, theirs) = (self.clause.kinds(), later.clause.kinds());
        (kinds == Kinds::NONE || kinds.with(theirs) == kinds)
            && self.clause.tests().all(|wide| match wide {
                Test::Names(_) => true,
                Test::Sources(any) if any.contains(&Source::ModelGenerated) => true,
                _ => later.clause.tests().any(|narrow| self.follows(wide, later, narrow)),
            })
    }

    fn follows(&self, wide: &Test, later: &Self, narrow: &Test) -> bool {
        match (wide, narrow) {
            (Test::Effect(wide), Test::Effect(narrow)) => wide.with(*narrow) == *wide,
            (Test::Principal(wide), Test::Principal(narrow))
            | (Test::Role(wide), Test::Role(narrow)) => narrow.is_subset(wide),
            (Test::Seen(wide), Test::Seen(narrow)) => narrow.iter().all(|seen| {
                wide.contains(seen) || *seen == Seen::SecretFile && wide.contains(&Seen::Secret)
            }),
            (Test::Sources(wide), Test::Sources(narrow)) => narrow.iter().all(|s| wide.contains(s)),
            (Test::Seen(wide), Test::Sources(narrow)) => {
                wide.contains(&Seen::Untrusted) && narrow.iter().all(|s| s.is_untrusted())
            }
            (Test::Access(wide), Test::Access(narrow)) => wide == narrow,
            (Test::Flag(wide, a), Test::Flag(narrow, b)) => (wide, a) == (narrow, b),
            (Test::Path(wide), Test::Path(narrow)) => within(wide, narrow, holds_path),
            (Test::Host(wide), Test::Host(narrow)) => within(wide, narrow, holds_host),
            (Test::Command(wide), Test::Command(narrow)) => within(wide, narrow, |wide, narrow| {
                let words = narrow.to_string().split(' ').map(String::from).collect();
                wide.matches(&CommandFact::new(words))
            }),
            (Test::Argument(wide), Test::Argument(narrow)) if wide.name == narrow.name => {
                let passes = |value: &String| wide.passes(value, Stance::Permit);
                narrow.among.as_ref().is_some_and(|values| values.iter().all(passes))
                    || self
                        .as_written(wide)
                        .is_some_and(|own| later.as_written(narrow) == Some(own))
            }
            _ => false,
        }
    }

    /// The test of an argument in its author's words, where there can be only one.
    fn as_written(&self, argument: &Argument) -> Option<&Value> {
        let matcher = self.rule.value.get("match").filter(|own| own.get("anyOf").is_none())?;
        matcher.get("parameters")?.get(&argument.name)
    }

    fn names(&self, capability: &str) -> bool {
        let covers = |test: &Test| match test {
            Test::Names(names) => names.cover(capability),
            _ => true,
        };
        self.clause.tests().all(covers)
    }

    /// The built-in capabilities that it names, and a stand-in for each set of others.
    fn capabilities(&self) -> BTreeSet<String> {
        const OTHER: &str = "another-name";
        let mut words = BTreeSet::from([OTHER.to_owned(), format!("{OTHER}.{OTHER}")]);
        words_of(self.rule.value.get("match").unwrap_or(&Value::Null), false, &mut words);
        let words: BTreeSet<String> = words.iter().map(|one| one.replace('*', OTHER)).collect();
        let built_in = CLASSES.iter().flat_map(|class| {
            // `http.read` and its like are groups, which no call is.
            let is_group = |action: &str| {
                matches!(class.name, "http" | "database") && matches!(action, "read" | "write")
            };
            let actions = class.actions.iter().filter(move |action| !is_group(action));
            actions.map(|action| format!("{}.{action}", class.name))
        });
        let classes = words.iter().map(String::as_str).chain(["tool", "mcp"]);
        let others = classes.filter(|class| !class.contains('.')).flat_map(|class| {
            words.iter().map(move |action| format!("{}.{action}", class.to_lowercase()))
        });
        let whole = words.iter().filter(|word| word.contains('.')).cloned();
        let is_custom = |name: &String| CLASSES.iter().all(|class| class.name != class_of(name));
        let all = built_in.chain(others.chain(whole).filter(is_custom));
        all.filter(|name| self.names(name)).collect()
    }
}

/// The classes, actions and capabilities that a matcher names.
fn words_of(value: &Value, is_name: bool, words: &mut BTreeSet<String>) {
    match value {
        Value::String(word) if is_name => drop(words.insert(word.clone())),
        Value::Array(items) => items.iter().for_each(|item| words_of(item, is_name, words)),
        Value::Object(keys) => {
            for (key, inner) in keys.iter().filter(|(key, _)| *key != "parameters") {
                words_of(
                    inner,
                    matches!(key.as_str(), "toolClass" | "action" | "capability"),
                    words,
                );
            }
        }
        _ => {}
    }
}

fn within<P: Pattern>(wide: &Patterns<P>, narrow: &Patterns<P>, holds: fn(&P, &P) -> bool) -> bool {
    narrow.list().iter().all(|one| wide.list().iter().any(|wider| holds(wider, one)))
}

fn holds_path(wide: &PathPattern, narrow: &PathPattern) -> bool {
    let holds = |name: &str| wide.matches(&FileFact::new(name, Access::Read));
    match (wide.glob(), narrow.glob()) {
        (None, _) | (_, None) => holds(narrow.base()),
        (ours, theirs) => (wide.base(), ours) == (narrow.base(), theirs),
    }
}

fn holds_host(wide: &HostPattern, narrow: &HostPattern) -> bool {
    let text = narrow.to_string();
    let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((name, port)) => (name, port.parse().unwrap_or(443_u16)),
        None => (text.as_str(), 443),
    };
    let name = name.replace('*', "another-name");
    // A pattern with no port, or with any, stands for more than one.
    let urls =
        [format!("https://{name}:{port}"), format!("http://{name}"), format!("https://{name}:1")];
    let hosts = urls.iter().filter_map(|url| HostFact::parse(url, Access::Read).ok());
    let mut hosts = hosts.filter(|host| narrow.matches(host)).peekable();
    hosts.peek().is_some() && hosts.all(|host| wide.matches(&host))
}
