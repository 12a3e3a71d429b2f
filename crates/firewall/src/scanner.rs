use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use regex::Regex;

use crate::bytes::{after, head, run};
use crate::find::{self, assignment, column, label, private_key};
use crate::mask::{self, Span, Tally};
use crate::sieve::Sieve;
use crate::words::{Kind, Words};
use crate::{Detector, plain};

/// A mask changes the surroundings of what is next to it, so a text is scanned until it settles.
/// Only a text made for the purpose needs more rounds than this, and it is masked whole.
const ROUNDS: usize = 6;

/// Runs every detector over a text in one pass.
#[derive(Debug)]
pub(crate) struct Scanner {
    detectors: Vec<Detector>,
    pub(crate) words: Words,
    sieve: Sieve<Lead>,
    /// The detectors that have no trigger, by whether they are of personal data.
    untriggered: [Vec<usize>; 2],
    not_secrets: Vec<Regex>,
    /// The user's own names of secret fields.
    pub(crate) fields: Vec<String>,
}

/// What a user adds to the built-in detectors.
#[derive(Debug, Clone, Default)]
pub(crate) struct Additions {
    pub(crate) detectors: Vec<Detector>,
    pub(crate) not_secrets: Vec<Regex>,
    pub(crate) fields: Vec<String>,
}

/// What to look for where a trigger stands.
#[derive(Debug, Clone, Copy)]
enum Lead {
    Pattern(usize),
    Name,
    PrivateKey,
    Escape,
}

impl Scanner {
    pub(crate) fn new(added: Additions) -> Self {
        let Additions { mut detectors, not_secrets, fields } = added;
        detectors.extend(Detector::built_in());
        let untriggered = [false, true].map(|personal| {
            let is = |one: &Detector| one.personal == personal && one.triggers().next().is_none();
            detectors.iter().enumerate().filter(|(_, one)| is(one)).map(|(at, _)| at).collect()
        });
        let words = Words::built_in();
        let patterns = detectors.iter().enumerate().flat_map(|(index, detector)| {
            detector.triggers().map(move |text| (text.as_bytes(), Lead::Pattern(index)))
        });
        // Nothing needs to percent-encode a letter, and doing so would hide a stem.
        let hex = |digit: u8| if digit < 10 { b'0' + digit } else { b'a' + digit - 10 };
        let letters = (b'a'..=b'z').chain(b'A'..=b'Z');
        let encoded = Vec::from_iter(letters.map(|one| [b'%', hex(one / 16), hex(one % 16)]));
        let names = words.stems().map(str::as_bytes).chain(encoded.iter().map(|one| &one[..]));
        let triggers = patterns
            .chain(plain::triggers().map(|text| (text, Lead::Escape)))
            .chain(names.map(|text| (text, Lead::Name)))
            .chain(private_key::TRIGGERS.map(|text| (text.as_bytes(), Lead::PrivateKey)));
        let sieve = Sieve::new(triggers);
        Self { detectors, words, sieve, untriggered, not_secrets, fields }
    }

    pub(crate) fn detectors(&self) -> impl Iterator<Item = &str> {
        self.detectors.iter().map(Detector::name)
    }

    /// Whether the user has said that `value` is no secret.
    pub(crate) fn is_harmless(&self, value: &str) -> bool {
        self.not_secrets.iter().any(|pattern| pattern.is_match(value))
    }

    pub(crate) fn redact<'t, 'a>(&'a self, text: &'t str, tally: &mut Tally<'a>) -> Cow<'t, str> {
        self.redact_with(text, Vec::new(), tally)
    }

    /// Also masks `known`, which the caller found by what surrounds the text.
    pub(crate) fn redact_with<'t, 'a>(
        &'a self,
        text: &'t str,
        mut known: Vec<Span<'a>>,
        tally: &mut Tally<'a>,
    ) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for _ in 0..ROUNDS {
            let (mut spans, escaped) = self.find(text.as_bytes(), tally.personal);
            if escaped || text.contains("\\/") || text.contains('\0') {
                let personal = tally.personal;
                spans.extend(plain::search(text.as_bytes(), |plain| self.find(plain, personal).0));
            }
            spans.append(&mut known);
            spans.retain(|span| !text.get(span.range.clone()).is_some_and(|v| self.is_harmless(v)));
            match mask::apply(&text, spans, tally) {
                Some(masked) => text = masked.into(),
                None => return text,
            }
        }
        tally.mask("too-many-secrets").into()
    }

    /// The table of secrets, if any, that is still going on at the end of `text`.
    pub(crate) fn open_table(&self, text: &str) -> Option<column::End> {
        let (text, mut last) = (text.as_bytes(), None::<column::End>);
        self.sieve.search(text, |at, lead| {
            if matches!(lead, Lead::Name) && last.as_ref().is_none_or(|end| at >= end.at) {
                last = Some(column::find(text, at, &self.words, &mut Vec::new()));
            }
        });
        last.filter(|end| end.open.is_some())
    }

    /// The secrets of `text`, and whether an escape or a colour code may hide more.
    ///
    /// Each kind of search remembers how far it has read, which keeps hostile text linear.
    fn find(&self, text: &[u8], personal: bool) -> (Vec<Span<'_>>, bool) {
        let (mut spans, mut escaped) = (Vec::new(), false);
        let (mut names_read, mut tables_read, mut keys_read) = (0, 0, 0);
        let (mut line, mut tried) = (0..0, Tried::default());
        let (mut windows, mut kinds) = (Windows::default(), Kinds::default());
        self.sieve.search(text, |at, lead| match lead {
            Lead::Name if at >= names_read => {
                let end = label::name_end(text, at);
                if at >= tables_read && column::may_follow_heading(after(text, end)) {
                    tables_read = column::find(text, at, &self.words, &mut spans).at;
                }
                names_read = end;
                if !self.words.may_end_a_name(head(text, end)) {
                    return;
                }
                let name = label::name_start(text, at)..end;
                if let Some(kind) = kinds.of(after(head(text, end), name.start), &self.words) {
                    names_read = assignment::find(text, (name, kind), &self.words, &mut spans);
                }
            }
            Lead::PrivateKey if at >= keys_read => {
                keys_read = private_key::find(text, at, &mut spans);
            }
            Lead::Name | Lead::PrivateKey => {}
            Lead::Escape => escaped = true,
            Lead::Pattern(index) => {
                let detector = self
                    .detectors
                    .get(index)
                    .filter(|one| (personal || !one.personal) && one.is_promising(after(text, at)));
                let Some(detector) = detector else { return };
                if detector.finds_tokens() {
                    if let Some(window) = windows.around(text, at, index) {
                        detector.find(text, window, &self.words, &mut spans);
                    }
                    return;
                }
                if at >= line.end {
                    (line, tried) = (line_around(text, at), Tried::default());
                }
                if tried.insert(index) {
                    detector.find(text, (line.clone(), 0), &self.words, &mut spans);
                }
            }
        });
        let untriggered = self.untriggered.iter().take(1 + usize::from(personal)).flatten();
        for detector in untriggered.filter_map(|index| self.detectors.get(*index)) {
            detector.find(text, (0..text.len(), 0), &self.words, &mut spans);
        }
        if personal {
            find::personal::find(text, &self.words, &mut spans);
        }
        (spans, escaped)
    }
}

fn line_around(text: &[u8], at: usize) -> Range<usize> {
    let start = head(text, at).iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    start..at + run(after(text, at), |byte| byte != b'\n')
}

/// The kinds of the names that were last seen. Records repeat their few keys without end.
#[derive(Default)]
struct Kinds<'t>([(&'t [u8], Option<Kind>); 16]);

impl<'t> Kinds<'t> {
    #[inline]
    fn of(&mut self, name: &'t [u8], words: &Words) -> Option<Kind> {
        let place = (name.len() + usize::from(*name.first()?) * 3) % self.0.len();
        let known = self.0.get_mut(place)?;
        if known.0 != name {
            *known = (name, words.kind(name));
        }
        known.1
    }
}

/// How far each detector of tokens has read. A line of JSON may be megabytes long.
#[derive(Default)]
struct Windows(BTreeMap<usize, usize>);

impl Windows {
    /// The most that a token's pattern needs before its trigger, and after it to reach its last word.
    const BEFORE: usize = 32;
    const AFTER: usize = 64;

    /// What to search for the trigger `at`, and how much of that is context, unless it was searched.
    fn around(&mut self, text: &[u8], at: usize, detector: usize) -> Option<(Range<usize>, usize)> {
        let read = self.0.entry(detector).or_default();
        if text.len().min(at + Self::AFTER) <= *read {
            return None;
        }
        let least = text.len().min(at + 2 * Self::AFTER);
        *read = least + run(after(text, least), |byte| byte > b' ' && byte != b'"');
        let from = at.saturating_sub(Self::BEFORE);
        let start = from.saturating_sub(1);
        Some((start..*read, from - start))
    }
}

/// The detectors that have seen the current line. The first 128 need no allocation.
#[derive(Default)]
struct Tried(u128, Vec<usize>);

impl Tried {
    fn insert(&mut self, index: usize) -> bool {
        if index < 128 {
            let before = self.0;
            self.0 |= 1 << index;
            return self.0 != before;
        }
        let new = !self.1.contains(&index);
        self.1.extend(new.then_some(index));
        new
    }
}
