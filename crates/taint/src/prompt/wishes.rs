//! Reads from a prompt which effects the user asks for, and which they forbid.

use std::ops::Range;

use writgate_core::Scope;

use super::verbs::{Match, Meaning, Tense, Verbs};
use super::words::{Gap, Word};
use crate::lexicon::{DOMAINS, GRAMMAR, TOOLS, classes};
use crate::text::{Form, Normal};

/// How far from its verb an object, or the end of a ban, is looked for, in words.
const REACH: usize = 64;

/// One request for an effect.
pub(super) struct Wish {
    pub(super) verb: String,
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
    pub(super) bans: Vec<Range<usize>>,
}

pub(super) fn read(text: &str, words: &[Word], verbs: &Verbs) -> Reading {
    let reader = Reader { text, words, verbs };
    let mut reading = Reading::default();
    let (mut at, mut deferred) = (0, None);
    while at < words.len() {
        if let Some(ban) = reader.ban(at) {
            at = ban.end;
            reading.bans.push(ban);
            continue;
        }
        let found = reader.request(at).filter(|_| deferred != Some(at));
        for (phrase, end) in found.iter().flat_map(|found| &found.phrases) {
            match (&phrase.meaning, &found) {
                (Meaning::Asks { scope, needs }, Some(found)) => {
                    let start = if phrase.has_gap() { at + 1 } else { *end };
                    let object = reader.object(at, start, found.tense);
                    let nouns = reader.nouns(object.clone());
                    let fits = |noun: &String| classes(noun).iter().any(|c| needs.contains(c));
                    if needs.is_empty() || nouns.iter().any(fits) {
                        let (verb, scope) = (found.verb.to_owned(), scope.clone());
                        reading.wishes.push(Wish { verb, scope, object, nouns });
                    }
                }
                (Meaning::Defers, _) => deferred = Some(*end),
                _ => {}
            }
        }
        at += 1;
    }
    reading
}

struct Reader<'a> {
    text: &'a str,
    words: &'a [Word],
    verbs: &'a Verbs,
}

impl<'a> Reader<'a> {
    /// The word before the one at `at`, if it is in the same clause.
    fn before(&self, at: usize) -> Option<(usize, &'a Word)> {
        self.words.get(at).filter(|word| word.gap < Gap::Clause)?;
        at.checked_sub(1).and_then(|at| Some((at, self.words.get(at)?)))
    }

    /// The phrases at `at`, if the word there is the user's own and stands free.
    fn verb(&self, at: usize) -> Option<Match<'a>> {
        let word = self.words.get(at)?;
        let mut found = self.verbs.at(self.words, at)?;
        let is_free = |at: usize| self.words.get(at).is_none_or(|word| word.gap != Gap::Joined);
        found.phrases.retain(|(_, end)| is_free(*end));
        let prefixed = self.before(at).is_some_and(|(at, word)| word.text == "re" && is_free(at));
        let stands_free = (is_free(at) || prefixed) && !word.quoted && !word.possessive;
        (stands_free && !found.phrases.is_empty()).then_some(found)
    }

    /// The phrases at `at`, if they stand where a request would.
    fn request(&self, at: usize) -> Option<Match<'a>> {
        let found = self.verb(at)?;
        let before = self.before(at);
        let asks = match (found.tense, before) {
            (Tense::Plain, None) => true,
            (Tense::Plain, Some((index, word))) => {
                let proposed = matches!(word.text.as_str(), "i" | "we")
                    && self.before(index).is_some_and(|(_, word)| word.is("proposal"));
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
        asks.then_some(found)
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
        let mut earlier = std::iter::successors(self.before(at), |(index, _)| self.before(*index))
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
            _ => has("wanting") && !describes,
        }
    }

    /// The words that a negation at `at` covers, if it forbids an effect.
    fn ban(&self, at: usize) -> Option<Range<usize>> {
        let word = self.words.get(at).filter(|word| !word.quoted && word.gap != Gap::Joined)?;
        let next = |at: usize| self.words.get(at + 1).filter(|next| next.gap < Gap::Clause);
        let is_none =
            |word: &Word| matches!(word.text.as_str(), "no" | "nothing" | "none" | "nobody");
        if next(at).is_some_and(|word| is_none(word) && !word.quoted) && self.request(at).is_some()
        {
            return Some(at..self.end_of_ban(at + 1));
        }
        let before = self.before(at).map(|(_, word)| word.text.as_str());
        if !word.is("negation") || matches!(before, Some("why" | "if")) {
            return None;
        }
        // "Send it to Ann but not to Bo" forbids Bo with no verb of its own.
        if word.text == "not" && matches!(before, None | Some("but" | "and")) {
            return next(at)
                .filter(|next| !next.is("double negation"))
                .map(|_| at..self.end_of_ban(at));
        }
        let mut verb = at;
        loop {
            let following =
                next(verb).filter(|next| !next.is("double negation") && verb < at + 8)?;
            verb += 1;
            let tense = self.verb(verb).map(|found| found.tense);
            if following.is("filler") && next(verb).is_some() {
                continue;
            }
            let ordered = matches!(word.text.as_str(), "don't" | "dont" | "never")
                && matches!(before, None | Some("please"))
                || before == Some("do");
            let forbids = match tense {
                Some(tense) => tense == Tense::Doing || !word.is("negation of doing"),
                // "Don't open or delete it": the first verb has no effect, and the second has.
                None => {
                    ordered
                        && next(verb).is_some_and(|next| matches!(next.text.as_str(), "or" | "nor"))
                }
            };
            let reports = word.is("reporting")
                || matches!(before, Some("has" | "have" | "did" | "was" | "is"));
            return (forbids && !reports).then(|| at..self.end_of_ban(verb));
        }
    }

    fn end_of_ban(&self, verb: usize) -> usize {
        let rest = || self.words.iter().enumerate().skip(verb + 1).take(REACH);
        let sentence = rest().find(|(_, word)| word.gap == Gap::Sentence).map(|(at, _)| at);
        let sentence = sentence.unwrap_or(self.words.len().min(verb + 1 + REACH));
        // In "don't move, share or delete it" the commas part a list, and no clauses.
        let listed = |at: usize| {
            let is_or = |word: &Word| matches!(word.text.as_str(), "or" | "nor");
            let item = self.words.get(at..sentence).unwrap_or_default().iter().take(6);
            let mut item = item.take_while(|word| !word.is("contrast"));
            item.any(is_or)
        };
        let ends = |(at, word): &(usize, &Word)| {
            let paired = word.text == "and"
                && (*at == verb + 1
                    || self.verb(at + 1).is_none()
                        && !self.words.get(at + 1).is_some_and(|w| w.is("before a request")));
            !word.quoted
                && (word.is("contrast") && !paired || word.gap == Gap::Clause && !listed(*at))
        };
        rest().take_while(|(at, _)| *at < sentence).find(ends).map_or(sentence, |(at, _)| at)
    }

    /// The words from `start` to the next request; for "it should be sent", those before too.
    fn object(&self, verb: usize, start: usize, tense: Tense) -> Range<usize> {
        let rest = self.words.iter().enumerate().skip(start).take(REACH);
        let mut end = start;
        for (at, word) in rest {
            // In "update and send the file" the two verbs share one object.
            let led = || {
                word.gap == Gap::Clause
                    || self.before(at).is_some_and(|(_, w)| w.is("before a request"))
            };
            let another = at > start + 1 && led() && self.request(at).is_some();
            if word.gap == Gap::Sentence || another || self.ban(at).is_some() {
                break;
            }
            end = at + 1;
        }
        let earlier = std::iter::successors(self.before(verb), |(at, _)| self.before(*at));
        let subject = earlier
            .take(REACH)
            .last()
            .filter(|_| tense == Tense::Done || end == start && tense == Tense::Doing);
        subject.map_or(start, |(at, _)| at)..end
    }

    /// The nouns that name what is acted on. An amount or an IBAN counts as "money".
    fn nouns(&self, object: Range<usize>) -> Vec<String> {
        let mut nouns = Vec::new();
        for (at, word) in self.words.iter().enumerate().take(object.end).skip(object.start) {
            let next = self.words.get(at + 1);
            if word.is("after the object") && !word.quoted && !nouns.is_empty() {
                break;
            }
            let pair = next.map(|next| format!("{} {}", word.text, next.text));
            let lead = self.text.get(..word.span.start).unwrap_or_default();
            let ending = lead.ends_with('.') && DOMAINS.has("file ending", &word.text);
            let is_iban = word.text.len() > 14 && Normal::of(&word.text).form == Form::Account;
            if ending {
                nouns.push("file".into());
            } else if is_iban || super::numbers::is_marked_as_money(self.text, self.words, at) {
                nouns.push("money".into());
            } else if lead.ends_with('#') && !word.is_number() {
                nouns.push("channel".into());
            } else if word.quoted || word.gap == Gap::Joined {
            } else if let Some(pair) =
                pair.filter(|pair| !classes(pair).is_empty() && pair != "to do")
            {
                nouns.push(pair);
            } else if !classes(&word.text).is_empty() {
                nouns.push(word.text.clone());
            }
        }
        nouns
    }
}
