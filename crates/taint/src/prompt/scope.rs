//! Whether the user asked for a kind of effect on a kind of resource.

use std::collections::BTreeSet;

use writgate_core::{Effect, Scope};

use super::Prompt;
use super::numbers::{Day, days};
use super::orders::is_opposed;
use super::wishes::Wish;
use crate::lexicon::{classes, means, singular, split_name};

/// What a call would do, in the terms in which a user might ask for it.
pub(crate) struct Deed<'a> {
    pub(crate) effect: Effect,
    /// Effects that a request might name instead: to write is to create or to modify.
    pub(crate) or: &'a [Effect],
    /// The verb in an undeclared tool's name.
    pub(crate) verb: Option<&'a str>,
    /// The words of the tool's name.
    pub(crate) name: &'a [String],
    /// Nouns for its resource.
    pub(crate) nouns: &'a [String],
    /// Whether a prompt has to name the resource, where it names any.
    pub(crate) narrow: bool,
    /// It has values that are checked, so the scope does not have to tell one record from another.
    pub(crate) anchored: bool,
    /// The ids and titles of the records that it acts on.
    pub(crate) records: Vec<String>,
}

impl Deed<'_> {
    fn has_effect(&self, effect: Effect) -> bool {
        effect == self.effect || self.or.contains(&effect)
    }

    fn is_meant_by(&self, said: &str) -> bool {
        self.nouns.iter().any(|noun| means(said, noun))
    }

    /// Whether a scope that the host stated covers it.
    pub(super) fn is_within(&self, scope: &Scope) -> bool {
        let named = |resource: &String| {
            let words = split_name(resource);
            words.last().is_some_and(|last| self.nouns.iter().any(|noun| means(noun, last)))
        };
        self.has_effect(scope.effect) && scope.resource.as_ref().is_none_or(named)
    }
}

impl Prompt {
    /// Whether the host's scope, or else the prompt, covers `deed`.
    pub(crate) fn asks_for(&self, deed: &Deed<'_>) -> bool {
        match &self.stated {
            Some(scopes) => scopes.iter().any(|scope| deed.is_within(scope)),
            None => self.wishes_for(deed).next().is_some() || self.orders(deed),
        }
    }

    /// Whether each request for `deed` gives its day outright, and `day` is none of those.
    pub(crate) fn rules_out(&self, deed: &Deed<'_>, day: Day) -> bool {
        let elsewhen = |wish: &Wish| {
            let sentence = self.sentence_from(wish.object.start);
            let words = self.words.get(sentence.clone()).unwrap_or_default();
            let given = days(&self.text, &self.words, sentence);
            !given.is_empty()
                && !words.iter().any(|word| !word.quoted && word.is("relative day"))
                && !given.iter().any(|given| given.is_near(day))
        };
        // "An event on Monday to remind me" is one request, and its purpose.
        let is_purpose = |wish: &&Wish| wish.verb == "remind" && wish.infinitive;
        let mut wishes = self.wishes_for(deed).filter(|wish| !is_purpose(wish)).peekable();
        self.stated.is_none() && wishes.peek().is_some() && wishes.all(elsewhen)
    }

    fn wishes_for(&self, deed: &Deed<'_>) -> impl Iterator<Item = &Wish> {
        let spoken_of = self.words.iter().any(|word| !word.quoted && deed.is_meant_by(&word.text));
        let titles = deed.records.iter().flat_map(|record| self.title_at(record));
        let titles: BTreeSet<usize> = titles.collect();
        self.wishes.iter().filter(move |wish| self.covers(wish, deed, spoken_of, &titles))
    }

    /// `titles` are the places where the prompt names the deed's records.
    fn covers(
        &self,
        wish: &Wish,
        deed: &Deed<'_>,
        spoken_of: bool,
        titles: &BTreeSet<usize>,
    ) -> bool {
        if wish.literal {
            return deed.effect == wish.scope.effect
                && self.is_object(wish.object.clone(), deed.nouns);
        }
        if is_opposed(&wish.verb, deed.name) {
            return false;
        }
        let object = self.words.get(wish.object.clone()).unwrap_or_default();
        let named = wish.nouns.iter().any(|noun| deed.is_meant_by(noun));
        let spelt_out = || {
            let is_ours =
                |said: &str| deed.nouns.iter().any(|noun| singular(noun) == singular(said));
            object.iter().any(|word| {
                !word.quoted && is_ours(&word.text) && (classes(&word.text).is_empty() || named)
            })
        };
        if !deed.has_effect(wish.scope.effect) {
            // "Create a payment" asks for `create_payment`, whatever its effect is called.
            return deed.verb == Some(&wish.verb) && spelt_out();
        }
        if let Some(resource) = &wish.scope.resource {
            let same = |noun: &String| means(noun, resource);
            return deed.nouns.is_empty() || !deed.narrow || deed.nouns.iter().any(same);
        }
        if !deed.narrow || deed.nouns.is_empty() || named || spelt_out() {
            return true;
        }
        // To drop someone from a project is to remove a member.
        let is_a = |noun: &String, wanted: &[&str]| {
            classes(noun).iter().any(|class| wanted.contains(class))
        };
        if deed.effect == Effect::Delete
            && deed.nouns.iter().any(|noun| is_a(noun, &["user"]))
            && wish.nouns.iter().any(|noun| is_a(noun, &["channel", "repo", "project"]))
        {
            return true;
        }
        // "Delete the invoice" covers the file of that title.
        if titles.range(wish.object.clone()).next().is_some() {
            return true;
        }
        // Where the nouns cannot tell, as in "move my dentist to Friday", the check of the target
        // does. A new record has none, so "save it" must be of something that the prompt speaks of.
        let anchored = deed.anchored && deed.effect != Effect::Create;
        let is_person = |noun: &String| {
            is_a(noun, &["user"]) || deed.effect == Effect::Grant && is_a(noun, &["access"])
        };
        let same_verb = deed.verb == Some(&wish.verb) && deed.effect != Effect::Create;
        anchored && deed.nouns.iter().all(|noun| classes(noun).is_empty())
            || wish.nouns.iter().all(is_person) && (anchored || spoken_of || same_verb)
    }
}
