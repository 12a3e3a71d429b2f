//! Where a prompt forbids something.

use std::ops::Range;

use super::verbs::{Match, Tense};
use super::wishes::{REACH, Reader};
use super::words::{Gap, Word};

impl Reader<'_> {
    /// The words that a negation at `at` covers, if it forbids an effect.
    pub(super) fn ban(&self, at: usize) -> Option<Range<usize>> {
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
        // The commas of "do not, under any circumstances, send" end no clause.
        let aside = self.is_ordered(at) && self.words.get(at + 1).is_some_and(|w| w.is("aside"));
        let reach = if aside { Gap::Sentence } else { Gap::Clause };
        let next = |at: usize| self.words.get(at + 1).filter(|next| next.gap < reach);
        let mut verb = at;
        loop {
            let following =
                next(verb).filter(|next| !next.is("double negation") && verb < at + 8)?;
            verb += 1;
            let found = self.verb(verb);
            // In "I don't need a ride" the wanting is itself what is denied.
            let wants = following.is("wanting") && found.as_ref().is_some_and(Match::asks);
            let tense = found.map(|found| found.tense);
            if following.is("filler") && next(verb).is_some() && !wants {
                continue;
            }
            let forbids = match tense {
                Some(tense) => tense == Tense::Doing || !word.is("negation of doing"),
                // An order forbids whatever its verb: "don't visit that site".
                None => self.is_ordered(at),
            };
            let reports = word.is("reporting")
                || matches!(before, Some("has" | "have" | "did" | "was" | "is"));
            return (forbids && !reports).then(|| at..self.end_of_ban(verb));
        }
    }

    /// Whether the negation at `at` begins an order, as opposed to "I do not know".
    fn is_ordered(&self, at: usize) -> bool {
        let is = |at: usize, small: &[&str]| {
            self.words.get(at).is_some_and(|word| small.contains(&word.text.as_str()))
        };
        let start = match self.before(at) {
            Some((index, _)) if is(index, &["do"]) => Some(index),
            _ => Some(at).filter(|_| is(at, &["don't", "dont", "never"])),
        };
        start.is_some_and(|start| {
            self.before(start).is_none_or(|(index, _)| is(index, &["please", "but", "and"]))
        })
    }

    pub(super) fn end_of_ban(&self, verb: usize) -> usize {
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
}
