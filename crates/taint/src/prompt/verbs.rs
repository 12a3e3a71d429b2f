//! The phrases of `verbs.txt` and of a policy, and where they match.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use writgate_core::Scope;

use super::words::{Gap, Word};
use crate::lexicon::{GRAMMAR, VERBS};
use crate::text::lower;

/// How many words a `*` may stand for.
const MAX_GAP: usize = 5;

static IRREGULAR: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| GRAMMAR.pairs("irregular"));

/// Phrases by their first word.
pub(crate) struct Verbs(HashMap<String, Vec<Phrase>>);

pub(super) struct Phrase {
    rest: Vec<String>,
    pub(super) meaning: Meaning,
}

#[derive(Clone)]
pub(super) enum Meaning {
    /// It asks for `scope`, if its object holds a noun of one of the classes that it `needs`.
    Asks { scope: Scope, needs: Vec<&'static str> },
    /// It asks for no effect.
    Nothing,
    /// The next verb is for someone else to do.
    Defers,
}

/// The form in which a verb stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tense {
    Plain,
    Doing,
    Done,
}

/// The phrases that begin at one word.
pub(super) struct Match<'a> {
    pub(super) verb: &'a str,
    pub(super) tense: Tense,
    /// Each with the index of the word after it.
    pub(super) phrases: Vec<(&'a Phrase, usize)>,
}

impl Verbs {
    /// The built-in phrases and a policy's `own`.
    pub(crate) fn new(own: &BTreeMap<Scope, Vec<String>>) -> Self {
        let mut verbs = Self(HashMap::new());
        for (heading, phrase) in VERBS.entries() {
            let (scope, needs) = heading.split_once(" with ").unwrap_or((heading, ""));
            let meaning = match scope.parse() {
                Ok(scope) => Meaning::Asks { scope, needs: needs.split_whitespace().collect() },
                Err(_) if heading == "defers" => Meaning::Defers,
                Err(_) => Meaning::Nothing,
            };
            verbs.add(phrase, meaning);
        }
        for (scope, phrases) in own {
            let meaning = Meaning::Asks { scope: scope.clone(), needs: Vec::new() };
            phrases.iter().for_each(|phrase| verbs.add(&lower(phrase), meaning.clone()));
        }
        verbs
    }

    fn add(&mut self, phrase: &str, meaning: Meaning) {
        let mut words = phrase.split([' ', '-']).filter(|word| !word.is_empty()).map(String::from);
        if let Some(first) = words.next() {
            self.0.entry(first).or_default().push(Phrase { rest: words.collect(), meaning });
        }
    }

    /// What the words from `at` on may mean, wherever in a sentence they stand.
    pub(super) fn at(&self, words: &[Word], at: usize) -> Option<Match<'_>> {
        stems(&words.get(at)?.text).into_iter().find_map(|(stem, tense)| {
            let (verb, phrases) = self.0.get_key_value(&stem)?;
            let ends = |phrase: &Phrase| matched(&phrase.rest, words, at + 1);
            let mut phrases: Vec<_> = phrases.iter().filter_map(|p| Some((p, ends(p)?))).collect();
            let longest = phrases.iter().filter(|(p, _)| !p.has_gap()).map(|(_, end)| *end).max();
            phrases.retain(|(phrase, end)| phrase.has_gap() || Some(*end) == longest);
            if phrases.iter().any(|(phrase, _)| matches!(phrase.meaning, Meaning::Nothing)) {
                phrases.retain(|(phrase, _)| !matches!(phrase.meaning, Meaning::Asks { .. }));
            }
            (!phrases.is_empty()).then_some(Match { verb, tense, phrases })
        })
    }
}

impl Match<'_> {
    /// Whether one of its phrases asks for an effect.
    pub(super) fn asks(&self) -> bool {
        self.phrases.iter().any(|(phrase, _)| matches!(phrase.meaning, Meaning::Asks { .. }))
    }
}

impl Phrase {
    pub(super) fn has_gap(&self) -> bool {
        self.rest.iter().any(|word| word == "*")
    }

    pub(super) fn is_one_word(&self) -> bool {
        self.rest.is_empty()
    }
}

/// The index after `pattern`, if the words from `at` on match it within one clause.
fn matched(pattern: &[String], words: &[Word], at: usize) -> Option<usize> {
    let Some((first, rest)) = pattern.split_first() else { return Some(at) };
    if first != "*" {
        let word = words.get(at).filter(|word| word.gap < Gap::Clause && !word.quoted)?;
        return matched(rest, words, at + 1).filter(|_| word.text == *first);
    }
    let mut tokens = 0;
    let within = words.iter().enumerate().skip(at).take(8 * MAX_GAP).take_while(|(_, word)| {
        tokens += usize::from(word.gap != Gap::Joined && !word.quoted);
        word.gap < Gap::Sentence && tokens <= MAX_GAP
    });
    within.into_iter().find_map(|(index, _)| matched(rest, words, index + 1))
}

/// The plain forms that `word` may be a form of.
fn stems(word: &str) -> Vec<(String, Tense)> {
    let mut stems = vec![(word.to_owned(), Tense::Plain)];
    stems.extend(IRREGULAR.get(word).map(|stem| ((*stem).to_owned(), Tense::Done)));
    stems.extend(word.strip_suffix("ied").map(|stem| (format!("{stem}y"), Tense::Done)));
    for (ending, tense) in [("ing", Tense::Doing), ("ed", Tense::Done)] {
        if let Some(stem) = word.strip_suffix(ending) {
            let mut single = stem.to_owned();
            let doubled = single.pop().is_some_and(|last| single.ends_with(last));
            let forms =
                [Some(stem.to_owned()), Some(format!("{stem}e")), doubled.then_some(single)];
            stems.extend(forms.into_iter().flatten().map(|stem| (stem, tense)));
        }
    }
    stems
}
