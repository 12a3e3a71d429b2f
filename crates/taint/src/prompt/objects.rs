//! What a request's verb acts on.

use std::ops::Range;

use super::amounts::is_marked_as_money;
use super::verbs::Tense;
use super::wishes::{REACH, Reader};
use super::words::{Gap, Word};
use crate::lexicon::{DOMAINS, classes};
use crate::text::{Form, Normal};

impl Reader<'_> {
    /// The words from `start` to the next request; for "it should be sent", those before too.
    pub(super) fn object(&self, verb: usize, start: usize, tense: Tense) -> Range<usize> {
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
        let subject = self
            .earlier(verb)
            .last()
            .filter(|_| tense == Tense::Done || end == start && tense == Tense::Doing);
        subject.map_or(start, |(at, _)| at)..end
    }

    /// The nouns that name what is acted on, and "addressee" for a name that follows "to".
    pub(super) fn nouns(&self, object: Range<usize>) -> Vec<String> {
        let mut nouns = Vec::new();
        for (at, word) in self.words.iter().enumerate().take(object.end).skip(object.start) {
            if word.is("after the object") && !word.quoted && !nouns.is_empty() {
                break;
            }
            nouns.extend(self.is_addressee(at, word).then(|| "addressee".into()));
            nouns.extend(self.noun(at, word));
        }
        nouns
    }

    fn is_addressee(&self, at: usize, word: &Word) -> bool {
        let rest = self.text.get(word.span.start..).unwrap_or_default();
        let is_name = rest.starts_with(char::is_uppercase)
            || rest.get(word.span.len()..).is_some_and(|rest| rest.starts_with('@'));
        (is_name || classes(&word.text).contains(&"addressee"))
            && self.earlier(at).take(3).any(|(_, word)| word.text == "to")
    }

    /// Whether a bare number is what is handed over: "send my landlord 950", "give 20 to Bo".
    fn is_sum(&self, at: usize) -> bool {
        let is_bare = |word: &Word| {
            word.is_number() && word.gap == Gap::Space && (2..=6).contains(&word.text.len())
        };
        let ends =
            |next: &Word| next.gap >= Gap::Clause || matches!(next.text.as_str(), "to" | "for");
        let is_other = |word: &Word| {
            let classes = classes(&word.text);
            !classes.is_empty() && !classes.contains(&"addressee")
                || ["preposition", "before no amount", "before an id", "month"]
                    .iter()
                    .any(|heading| word.is(heading))
        };
        let lead = self.earlier(at).take(3).map(|(_, word)| word);
        self.words.get(at).is_some_and(is_bare)
            && self.words.get(at + 1).is_none_or(ends)
            && lead.take_while(|word| !is_other(word)).any(|w| matches!(&*w.text, "send" | "give"))
    }

    /// The noun that `word` is or stands for: a file's ending is a file, and an amount is money.
    fn noun(&self, at: usize, word: &Word) -> Option<String> {
        let lead = self.text.get(..word.span.start)?;
        let is_iban = word.text.len() > 14 && Normal::of(&word.text).form == Form::Account;
        if lead.ends_with('.') && DOMAINS.has("file ending", &word.text) {
            Some("file".into())
        } else if is_iban || is_marked_as_money(self.text, self.words, at) || self.is_sum(at) {
            Some("money".into())
        } else if lead.ends_with('#') && !word.is_number() {
            Some("channel".into())
        } else if word.quoted || word.gap == Gap::Joined {
            None
        } else {
            let pair = self.words.get(at + 1).map(|next| format!("{} {}", word.text, next.text));
            let is_known = |noun: &String| !matches!(classes(noun), [] | ["addressee"]);
            pair.into_iter().chain([word.text.clone()]).find(is_known)
        }
    }
}
