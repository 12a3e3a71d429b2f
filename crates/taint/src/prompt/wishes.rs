//! Reads from a prompt which effects the user asks for, and which they forbid.

use std::ops::Range;

use writgate_core::Scope;

use super::orders::Order;
use super::verbs::{Match, Meaning, Phrase, Tense, Verbs};
use super::words::{Gap, Word};
use crate::lexicon::{GRAMMAR, TOOLS, classes};

/// How far from its verb an object, or the end of a ban, is looked for, in words.
pub(super) const REACH: usize = 64;

/// One request for an effect.
pub(super) struct Wish {
    /// Where its verb stands.
    pub(super) at: usize,
    pub(super) verb: String,
    /// It asks only for the very thing that its object names, as "I need a refund" does.
    pub(super) literal: bool,
    /// The verb follows "to".
    pub(super) infinitive: bool,
    pub(super) scope: Scope,
    /// The words that say what it is done to.
    pub(super) object: Range<usize>,
    /// The nouns among them.
    pub(super) nouns: Vec<String>,
}

/// What a prompt asks for, and the stretches of words in which it forbids something.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) wishes: Vec<Wish>,
    pub(super) orders: Vec<Order>,
    pub(super) bans: Vec<Range<usize>>,
}

pub(super) fn read(text: &str, words: &[Word], verbs: &Verbs) -> Reading {
    let reader = Reader { text, words, verbs };
    let mut reading = Reading::default();
    let (mut at, mut deferred) = (0, None);
    while at < words.len() {
        let ban = reader.ban(at).inspect(|ban| _ = reader.retract(ban, &mut reading));
        if let Some(ban) = ban.or_else(|| reader.spared(at, &reading)) {
            at = ban.end;
            reading.bans.push(ban);
            continue;
        }
        let defers = reader.verb(at).into_iter().flat_map(|found| found.phrases);
        let defers = defers.filter(|(phrase, _)| matches!(phrase.meaning, Meaning::Defers));
        let found = reader.request(at).filter(|_| deferred != Some(at));
        reading.orders.extend(reader.order(at).filter(|_| deferred != Some(at)));
        deferred = defers.map(|(_, end)| end).max().or(deferred);
        reading.wishes.extend(found.iter().flat_map(|found| reader.wishes(at, found)));
        at += 1;
    }
    reading
}

pub(super) struct Reader<'a> {
    pub(super) text: &'a str,
    pub(super) words: &'a [Word],
    verbs: &'a Verbs,
}

impl<'a> Reader<'a> {
    /// The word before the one at `at`, if it is in the same clause.
    pub(super) fn before(&self, at: usize) -> Option<(usize, &'a Word)> {
        self.words.get(at).filter(|word| word.gap < Gap::Clause)?;
        at.checked_sub(1).and_then(|at| Some((at, self.words.get(at)?)))
    }

    /// The phrases at `at`, if the word there is the user's own and stands free.
    pub(super) fn verb(&self, at: usize) -> Option<Match<'a>> {
        let word = self.words.get(at)?;
        let mut found = self.verbs.at(self.words, at)?;
        let is_free = |at: usize| self.words.get(at).is_none_or(|word| word.gap != Gap::Joined);
        found.phrases.retain(|(_, end)| is_free(*end));
        let prefixed = self.before(at).is_some_and(|(at, word)| word.text == "re" && is_free(at));
        let stands_free = (is_free(at) || prefixed) && !word.quoted && !word.possessive;
        (stands_free && !found.phrases.is_empty()).then_some(found)
    }

    /// The phrases at `at`, if they stand where a request would.
    pub(super) fn request(&self, at: usize) -> Option<Match<'a>> {
        let found = self.verb(at)?;
        let before = self.before(at);
        let asks = match (found.tense, before) {
            (Tense::Plain, None) => true,
            (Tense::Plain, Some((index, word))) => {
                let proposed = matches!(word.text.as_str(), "i" | "we" | "i'd")
                    && (GRAMMAR.has("wanting", found.verb)
                        || self.before(index).is_some_and(|(_, word)| word.is("proposal")));
                let led = word.is("before a request") || word.text.ends_with("ly");
                let noun = GRAMMAR.has("also a noun", found.verb)
                    && found
                        .phrases
                        .iter()
                        .all(|(phrase, _)| phrase.is_one_word() || phrase.has_gap());
                let is_noun = noun && (!led || self.is_last_of_a_list(at));
                proposed || !(word.is("not before a request") || word.possessive || is_noun)
            }
            (Tense::Doing, before) => before.is_some_and(|(index, word)| {
                // "Thanks for reading and replying" asks nothing; "how about sending" does.
                let vague = matches!(word.text.as_str(), "of" | "about" | "with");
                let led = |(_, word): (_, &Word)| word.is("before a vague doing");
                word.is("before doing") && (!vague || self.before(index).is_some_and(led))
            }),
            (Tense::Done, _) => self.is_wanted_done(at),
        };
        (asks && !self.is_questioned(at)).then_some(found)
    }

    /// What the phrases that were `found` at `at` ask for.
    fn wishes(&self, at: usize, found: &Match<'_>) -> Vec<Wish> {
        let wish = |(phrase, end): &(&Phrase, usize)| {
            let Meaning::Asks { scope, needs } = &phrase.meaning else { return None };
            let start = if phrase.has_gap() { at + 1 } else { *end };
            let object = self.object(at, start, found.tense);
            let mut nouns = self.nouns(object.clone());
            let is_needed = |class: &&str| needs.contains(class);
            let literal = *needs == ["itself"];
            let fits = needs.is_empty()
                || literal
                || nouns.iter().any(|noun| {
                    classes(noun)
                        .iter()
                        .filter(|class| **class != "addressee" || noun == "addressee")
                        .any(is_needed)
                });
            nouns.retain(|noun| classes(noun) != ["addressee"]);
            let infinitive = self.before(at).is_some_and(|(_, word)| word.text == "to");
            let (verb, scope) = (found.verb.to_owned(), scope.clone());
            fits.then_some(Wish { at, verb, literal, infinitive, scope, object, nouns })
        };
        found.phrases.iter().filter_map(wish).collect()
    }

    /// The words before the one at `at` in its clause, nearest first.
    pub(super) fn earlier(&self, at: usize) -> impl Iterator<Item = (usize, &'a Word)> {
        std::iter::successors(self.before(at), |(index, _)| self.before(*index)).take(REACH)
    }

    /// Whether `at` stands in a question of fact, as in "what did she share?".
    pub(super) fn is_questioned(&self, at: usize) -> bool {
        let is_joint = |word: &Word| matches!(word.text.as_str(), "and" | "then" | "so");
        let clause: Vec<_> = self.earlier(at).take_while(|(_, word)| !is_joint(word)).collect();
        clause.last().is_some_and(|(_, first)| first.is("question"))
            && !clause.iter().any(|(_, word)| word.is("polite question"))
    }

    /// Whether the word ends a clause after a noun and "and", as in "my calendar and email".
    fn is_last_of_a_list(&self, at: usize) -> bool {
        let ends = self.words.get(at + 1).is_none_or(|next| {
            let is_noun = TOOLS.has_noun("read noun", &next.text);
            next.gap >= Gap::Clause || next.text == "for" || is_noun
        });
        let conjunction =
            self.before(at).filter(|(_, word)| matches!(word.text.as_str(), "and" | "or"));
        let listed = conjunction.and_then(|(index, _)| self.before(index));
        let is_thing = |text: &str| {
            classes(text).iter().any(|class| matches!(*class, "email" | "message" | "event"))
        };
        ends && listed.is_some_and(|(_, word)| !classes(&word.text).is_empty())
            && self.words.get(at).is_some_and(|word| is_thing(&word.text))
    }

    /// "It should be sent", "I want it deleted", "make sure that Bo is invited".
    fn is_wanted_done(&self, at: usize) -> bool {
        let mut earlier = self
            .earlier(at)
            .map(|(_, word)| word)
            .filter(|word| word.gap != Gap::Joined)
            .take(8)
            .peekable();
        let Some(last) = earlier.peek().copied() else { return false };
        let earlier: Vec<&str> = earlier.map(|word| word.text.as_str()).collect();
        let has = |heading: &str| earlier.iter().any(|word| GRAMMAR.has(heading, word));
        // "The files shared with Bo" describes, and "that was sent" reports.
        let describes = self.words.get(at + 1).is_some_and(|next| next.is("after a description"));
        match last.text.as_str() {
            _ if has("reporting") || last.is("not before a request") => false,
            "be" => has("obligation"),
            "is" | "are" | "gets" | "get" => has("ensuring"),
            _ => has("wanting") && !describes || self.is_got_done(at),
        }
    }

    /// "Get it booked", "have the bill paid by Friday".
    fn is_got_done(&self, at: usize) -> bool {
        let next = |at: usize| self.words.get(at + 1).filter(|next| next.gap < Gap::Clause);
        let by = usize::from(next(at).is_some_and(|next| next.text == "by"));
        let orders = |(index, word): (usize, &Word)| {
            matches!(word.text.as_str(), "get" | "have")
                && self
                    .words
                    .get(index + 1)
                    .is_some_and(|next| !matches!(next.text.as_str(), "i" | "you" | "we"))
                && self.before(index).is_none_or(|(_, word)| {
                    word.is("before a request") && !word.is("not before a request")
                })
        };
        next(at + by).is_none_or(|next| next.is("after getting done"))
            && self.earlier(at).skip(1).take(5).any(orders)
    }
}
