//! Requests in a tool's own words. No word list knows every trade's verbs, but "water the plants"
//! asks for `water_plants`, whatever its effect is called.

use std::ops::Range;

use super::Prompt;
use super::scope::Deed;
use super::verbs::Tense;
use super::wishes::Reader;
use super::words::{Gap, Word};
use crate::lexicon::{GRAMMAR, TOOLS, classes, singular};

/// A word that stands where the verb of a request would.
pub(super) struct Order {
    pub(super) at: usize,
    /// The word lists give it a meaning of its own.
    listed: bool,
    object: Range<usize>,
}

impl Reader<'_> {
    pub(super) fn order(&self, at: usize) -> Option<Order> {
        let word = self.words.get(at).filter(|word| word.gap != Gap::Joined)?;
        let next = self.words.get(at + 1).filter(|next| next.gap == Gap::Space)?;
        let is_led = |(index, before): (usize, &Word)| {
            let asks_you = || self.before(index).is_some_and(|(_, word)| word.text == "you");
            before.is("before an order") || before.text == "to" && asks_you()
        };
        if word.quoted || word.possessive || word.is("stop") || !self.before(at).is_none_or(is_led)
        {
            return None;
        }
        let listed = self.verb(at).is_some();
        let orders = if listed {
            self.request(at).is_some_and(|found| found.asks())
        } else {
            // "Page the team" is an order, where "page 3 is blank" is none.
            let is_noun = !classes(&word.text).is_empty() && !next.is("before an object");
            !is_noun && !next.is("after a subject") && !self.is_questioned(at)
        };
        (orders && !TOOLS.has("read", &word.text)).then(|| Order {
            at,
            listed,
            object: self.object(at, at + 1, Tense::Plain),
        })
    }
}

impl Prompt {
    /// Whether an order has the verb of the deed's tool, and a noun of it if the verb is common.
    pub(super) fn orders(&self, deed: &Deed<'_>) -> bool {
        self.orders.iter().any(|order| {
            let verb = self.words.get(order.at).map(|word| &word.text);
            let Some(at) = deed.name.iter().position(|word| Some(word) == verb) else {
                return false;
            };
            let nouns = deed.name.get(at + 1..).unwrap_or_default();
            self.is_object(order.object.clone(), nouns) || !order.listed && at == 0 && deed.anchored
        })
    }

    /// Whether one of `nouns` is itself what `object` begins with: "a new user", not "a user guide".
    pub(super) fn is_object(&self, object: Range<usize>, nouns: &[String]) -> bool {
        let is_link = |word: &Word| word.is("after the object") || word.is("preposition");
        let ends = |next: &Word| {
            next.gap >= Gap::Clause || next.is("stop") || is_link(next) || next.is_number()
        };
        let words = object.filter_map(|at| Some((self.words.get(at)?, self.words.get(at + 1))));
        let words = words.enumerate().take(6).take_while(|(n, (word, _))| {
            *n == 0 || !is_link(word) && word.gap < Gap::Clause && !word.is("contrast")
        });
        words.map(|(_, pair)| pair).any(|(word, next)| {
            let is_it = |noun: &String| singular(noun) == singular(&word.text);
            !word.quoted && !word.is("stop") && nouns.iter().any(is_it) && next.is_none_or(ends)
        })
    }
}

/// Whether a tool of this `name` undoes what `verb` asks for, as `unlock_door` does "lock".
pub(super) fn is_opposed(verb: &str, name: &[String]) -> bool {
    let undoes = |a: &str, b: &str| {
        ["un", "dis", "de"].iter().any(|prefix| a.strip_prefix(prefix) == Some(b))
            || GRAMMAR.has("opposite", &format!("{a} {b}"))
    };
    !name.iter().any(|word| word == verb)
        && name.iter().take(2).any(|word| undoes(word, verb) || undoes(verb, word))
}
