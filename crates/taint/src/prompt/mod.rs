//! What the user said, and the questions that are put to it.

mod amounts;
mod bans;
mod exceptions;
mod numbers;
mod objects;
mod orders;
mod scope;
mod verbs;
mod wishes;
mod words;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub(crate) use numbers::Day;
use orders::Order;
pub(crate) use scope::Deed;
use serde::{Deserialize, Serialize};
pub(crate) use verbs::Verbs;
use wishes::Wish;
use words::{Gap, Word};
use writgate_core::{Briefing, Scope};

use crate::lexicon::{DOMAINS, GRAMMAR, classes, means, singular};
use crate::text::{Form, Normal, atoms, fold, is_letter};

/// How much of the user's words a run keeps, in bytes. It bounds the cost of every check.
const KEPT: usize = 128 * 1024;
/// How many places of one word are tried as the start of a title or as an id.
const PLACES: usize = 32;

/// All that the host has said of a run, as it is stored.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Said {
    text: String,
    scope: Option<Vec<Scope>>,
}

impl Said {
    /// Adds a turn. Past the limit, the middle of the conversation goes: it clears nothing more.
    pub(crate) fn add(&mut self, turn: &Briefing) {
        if let Some(prompt) = &turn.prompt {
            self.text.push_str(if self.text.is_empty() { "" } else { "\n\n" });
            self.text.push_str(prompt);
        }
        if self.text.len() > KEPT {
            // Cutting at spaces leaves no piece of an address to pass for a whole one.
            let head = self.text.get(..self.text.floor_char_boundary(KEPT / 4)).unwrap_or_default();
            let from = self.text.ceil_char_boundary(self.text.len() - KEPT / 2);
            let tail = self.text.get(from..).unwrap_or_default();
            let head = head.rsplit_once(char::is_whitespace).unwrap_or_default().0;
            let tail = tail.split_once(char::is_whitespace).unwrap_or_default().1;
            self.text = format!("{head}\n\n{tail}");
        }
        if let Some(stated) = &turn.scope {
            let scope = self.scope.get_or_insert_default();
            scope.extend(stated.iter().cloned());
            scope.sort();
            scope.dedup();
        }
    }
}

/// The user's words, less those in which they forbid something.
pub(crate) struct Prompt {
    text: String,
    folded: String,
    words: Vec<Word>,
    /// Where each word stands, by its singular.
    places: HashMap<String, Vec<usize>>,
    atoms: HashSet<Normal>,
    wishes: Vec<Wish>,
    orders: Vec<Order>,
    stated: Option<Vec<Scope>>,
}

impl Prompt {
    pub(crate) fn new(said: Said, verbs: &Verbs) -> Self {
        let mut text = words::respaced(&said.text);
        let mut words = words::words(&text);
        let reading = wishes::read(&text, &words, verbs);
        // "Don't mail Bo" neither asks for mail nor vouches for Bo.
        for ban in &reading.bans {
            let banned = words.get_mut(ban.clone()).unwrap_or_default();
            if let Some((first, last)) = banned.first().zip(banned.last()) {
                let span = first.span.start..last.span.end;
                text.replace_range(span.clone(), &" ".repeat(span.len()));
            }
            banned.iter_mut().for_each(|word| word.text = "-".into());
        }
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (at, word) in words.iter().enumerate() {
            places.entry(singular(&word.text)).or_default().push(at);
        }
        let atoms = atoms(&text).map(|(_, normal)| normal).collect();
        let (folded, wishes, stated) = (fold(&text), reading.wishes, said.scope);
        Self { text, folded, words, places, atoms, wishes, orders: reading.orders, stated }
    }

    /// The links that it holds.
    pub(crate) fn links(&self) -> impl Iterator<Item = &Normal> {
        self.atoms.iter().filter(|atom| atom.form == Form::Link)
    }

    /// Whether `value` is a whole token, or a row of them.
    pub(crate) fn gives(&self, value: &Normal) -> bool {
        self.atoms.contains(value)
            || matches!(value.form, Form::Plain | Form::Account)
                && !value.key.split(' ').all(|word| GRAMMAR.has("stop", word))
                && self.has_phrase(&value.key)
    }

    /// Whether the prompt holds the folded `phrase`, and not as a part of a longer token.
    pub(crate) fn has_phrase(&self, phrase: &str) -> bool {
        fn goes_on(mut beyond: impl Iterator<Item = char>, joints: &str) -> bool {
            beyond.next().is_some_and(|c| {
                is_letter(c) || joints.contains(c) && beyond.next().is_some_and(is_letter)
            })
        }
        let whole = |(at, _): (usize, &str)| {
            let before = self.folded.get(..at).unwrap_or_default().chars().rev();
            let after = self.folded.get(at + phrase.len()..).unwrap_or_default().chars();
            !goes_on(before, "._-@+'") && !goes_on(after, "._-@+")
        };
        phrase.contains(char::is_alphanumeric) && self.folded.match_indices(phrase).any(whole)
            || phrase.len() <= 4
                && self.words.iter().any(|word| numbers::spelt(&word.text) == Some(phrase))
    }

    /// Whether it holds a word under `heading` of a word list.
    pub(crate) fn has_word(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.words.iter().any(|word| is_it(&word.text))
    }

    /// Whether it gives `id` as the id of a `kind`. "June 13" does not give file 13.
    pub(crate) fn gives_id(&self, id: &Normal, kind: &str) -> bool {
        if !id.key.bytes().all(|b| b.is_ascii_digit()) {
            return self.gives(id);
        }
        let mut places = self.places.get(&id.key).into_iter().flatten().take(PLACES);
        places.any(|at| numbers::is_given_as_id(&self.text, &self.words, *at, kind))
            || id.form == Form::Account && !self.places.contains_key(&id.key) && self.gives(id)
    }

    /// Whether it gives the whole number `digits` in groups, as "1,200" gives 1200.
    pub(crate) fn gives_grouped(&self, digits: &str) -> bool {
        let number = |at: usize| numbers::number_at(&self.text, &self.words, at);
        let is_it = |(written, _): (&str, _)| {
            written.split(',').skip(1).all(|group| group.len() == 3)
                && written.replace(',', "") == digits
        };
        digits.bytes().all(|b| b.is_ascii_digit())
            && (0..self.words.len()).filter_map(number).any(is_it)
    }

    /// Whether `value` could stand for somebody. "June 13", "$13" and "two" give no user.
    pub(crate) fn may_be_a_party(&self, value: &Normal) -> bool {
        let mut places = self.places.get(&value.key).into_iter().flatten().take(PLACES);
        value.form != Form::Plain
            || !value.key.bytes().all(|b| b.is_ascii_digit())
            || places.any(|at| !numbers::is_day_or_money(&self.text, &self.words, *at))
    }

    /// Whether it speaks of several of a `noun`, or of all of anything.
    pub(crate) fn speaks_of_many(&self, noun: &str) -> bool {
        self.has_word(|word| {
            GRAMMAR.has("all", word) || singular(word) != word && means(word, noun)
        })
    }

    /// Whether the user quoted `secret`, or set it off as in "my password to x7-Qp".
    pub(crate) fn quotes(&self, secret: &str) -> bool {
        let quoted = |span| self.text.get(span) == Some(secret);
        let tokens: Vec<&str> = self.text.split_whitespace().collect();
        let set_off = |at: usize| {
            let mut before =
                tokens.iter().take(at).rev().take(5).map(|t| fold(t.trim_end_matches(':')));
            before.any(|word| classes(&word).contains(&"password"))
        };
        let is_it = |token: &str| token == secret || token.strip_suffix(['.', ',']) == Some(secret);
        words::quotations(&self.text).into_iter().any(quoted)
            || secret.contains(|c: char| c.is_ascii_digit())
                && tokens.iter().enumerate().any(|(at, token)| is_it(token) && set_off(at))
    }

    /// Whether it names a record by its `title`.
    pub(crate) fn names(&self, title: &str) -> bool {
        // A script with no spaces has no words to compare, so its title has to stand as it is.
        if title.contains(|c: char| c.is_alphabetic() && !is_letter(c)) {
            return title.chars().count() > 1 && self.has_phrase(&fold(title));
        }
        self.title_at(title).next().is_some()
    }

    /// Whether it names most of `title`, from its start: "the reading list" for `reading-list-2.md`.
    pub(crate) fn nearly_names(&self, title: &str) -> bool {
        let (words, whole) = (words::words(title), title.rsplit_once('.').unwrap_or((title, "")).0);
        let words: Vec<_> = words.iter().filter(|word| word.span.end <= whole.len()).collect();
        let ends_there = |end: usize| {
            let is_noun = |word: &Word| word.gap == Gap::Space && !classes(&word.text).is_empty();
            self.words
                .get(end)
                .is_none_or(|next| next.gap >= Gap::Clause || next.is("stop") || is_noun(next))
        };
        let begins = |(at, last): (usize, &&Word)| {
            let start = title.get(..last.span.end).unwrap_or_default();
            !last.is("stop") && self.title_at(start).any(|from| ends_there(from + at + 1))
        };
        words.iter().enumerate().skip((words.len() / 2).max(1)).any(begins)
    }

    /// Where `title` stands, in either number and with or without "Re:" or a file's ending.
    fn title_at(&self, title: &str) -> impl Iterator<Item = usize> {
        let mut wanted: Vec<String> = words::words(title).into_iter().map(|w| w.text).collect();
        let prefixes =
            wanted.iter().take_while(|word| matches!(word.as_str(), "re" | "fwd" | "fw"));
        wanted.drain(..prefixes.count());
        let ending = wanted.pop_if(|last| title.contains('.') && DOMAINS.has("file ending", last));
        let telling = wanted.iter().any(|word| {
            !GRAMMAR.has("stop", word) && word.chars().count() > 1 && word.parse::<u32>().is_err()
        });
        let first = wanted.first().filter(|_| telling || ending.is_some());
        let places = first.and_then(|first| self.places.get(&singular(first)));
        places.into_iter().flatten().take(PLACES).copied().filter(move |start| {
            let end = start + wanted.len();
            let found = self.words.get(*start..end).unwrap_or_default();
            let joined = |at: usize| self.words.get(at).filter(|word| word.gap == Gap::Joined);
            let is_ending = |word: &Word| match &ending {
                Some(ending) => word.text == *ending,
                None => DOMAINS.has("file ending", &word.text),
            };
            let in_folder = found.first().is_some_and(|word| {
                self.text.get(..word.span.start).is_some_and(|lead| lead.ends_with('/'))
            });
            found.len() == wanted.len()
                && found.iter().zip(&wanted).all(|(a, b)| singular(&a.text) == singular(b))
                && (joined(*start).is_none() || in_folder && ending.is_some())
                && joined(end).map_or(telling, |next| is_ending(next) && joined(end + 1).is_none())
        })
    }

    /// The amounts of money that it gives.
    pub(crate) fn amounts(&self) -> Vec<u64> {
        amounts::amounts(&self.text, &self.words)
    }

    /// The words from `start` to the end of their sentence.
    fn sentence_from(&self, start: usize) -> Range<usize> {
        let rest = self.words.iter().skip(start).take(128);
        start..start + rest.take_while(|word| word.gap != Gap::Sentence).count()
    }
}
