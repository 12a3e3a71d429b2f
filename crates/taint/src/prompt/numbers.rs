//! Which of a prompt's numbers are ids, and which are days.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::amounts::is_marked_as_money;
use super::words::{Gap, Word};
use crate::lexicon::{GRAMMAR, classes, means};

static SPELT: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| GRAMMAR.pairs("number"));
static MONTHS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    GRAMMAR.entries().filter(|(heading, _)| *heading == "month").map(|(_, name)| name).collect()
});

/// A day of the year. The year is left out, as people mostly leave it out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Day(u16);

impl Day {
    /// The day with which an ISO 8601 date or time begins.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let mut parts = text.trim().get(..10)?.split('-');
        parts.next().filter(|year| year.len() == 4)?.parse::<u16>().ok()?;
        Self::new(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?)
    }

    fn new(month: usize, day: u16) -> Option<Self> {
        const LENGTHS: [u16; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let earlier: u16 = LENGTHS.iter().take(month.checked_sub(1)?).sum();
        (month <= 12 && (1..=31).contains(&day)).then_some(Self(earlier + day))
    }

    /// Whether a time zone could make the two the same.
    pub(super) fn is_near(self, other: Self) -> bool {
        matches!(self.0.abs_diff(other.0), 0 | 1 | 364)
    }
}

/// The digits for a number that is written as a word.
pub(super) fn spelt(word: &str) -> Option<&'static str> {
    SPELT.get(word).copied()
}

pub(super) fn month(word: &Word) -> Option<usize> {
    let is_it = |name: &&str| {
        *name == word.text || matches!(word.text.len(), 3 | 4) && name.starts_with(&word.text)
    };
    MONTHS.iter().position(is_it).map(|at| at + 1)
}

/// The days that the words in `range` give outright: `2031-04-25`, "April 25th", "25 of April".
pub(super) fn days(text: &str, words: &[Word], range: Range<usize>) -> Vec<Day> {
    let day = |at: usize| {
        let word = words.get(at)?;
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.text.strip_suffix(end));
        digits.unwrap_or(&word.text).parse::<u16>().ok().filter(|day| *day <= 31)
    };
    let is = |at: usize, small: &str| words.get(at).is_some_and(|word| word.text == small);
    let at_word = |at: usize| {
        let word = words.get(at).filter(|word| !word.quoted)?;
        Day::of(text.get(word.span.start..)?).or_else(|| {
            let after = day(at + 1 + usize::from(is(at + 1, "the")));
            let before = at.checked_sub(1).and_then(|at| at.checked_sub(usize::from(is(at, "of"))));
            let number = before.and_then(day).filter(|_| word.gap == Gap::Space).or(after)?;
            Day::new(month(word)?, number)
        })
    };
    range.filter_map(at_word).collect()
}

/// The number that begins with the word at `at`, and the index of the word after it.
pub(super) fn number_at<'a>(
    text: &'a str,
    words: &'a [Word],
    at: usize,
) -> Option<(&'a str, usize)> {
    let first = words.get(at)?;
    if let Some(digits) = spelt(&first.text) {
        return Some((digits, at + 1));
    }
    let joined = |at: usize| {
        let word = words.get(at)?;
        let mark = text.get(words.get(at.checked_sub(1)?)?.span.end..word.span.start)?;
        (word.gap == Gap::Joined
            || mark == "," && word.text.starts_with(|c: char| c.is_ascii_digit()))
        .then_some(word)
    };
    if joined(at).is_some() || !first.text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let more = (at + 1..).map_while(joined).take(8).collect::<Vec<_>>();
    let end = more.last().map_or(first.span.end, |last| last.span.end);
    Some((text.get(first.span.start..end)?, at + 1 + more.len()))
}

/// Whether the number at `at` is a day of a month, or a sum of money.
pub(super) fn is_day_or_money(text: &str, words: &[Word], at: usize) -> bool {
    let Some(word) = words.get(at) else { return false };
    let before = at.checked_sub(1).and_then(|at| words.get(at)).filter(|_| word.gap == Gap::Space);
    let after = words.get(at + 1).filter(|next| next.gap == Gap::Space);
    word.text.len() <= 2 && before.into_iter().chain(after).any(|beside| month(beside).is_some())
        || is_marked_as_money(text, words, at)
}

/// Whether the number at `at` is given as the id of a `kind`: "file 13", "#13", "ids 12 and 13".
pub(super) fn is_given_as_id(text: &str, words: &[Word], at: usize, kind: &str) -> bool {
    let Some(word) = words.get(at) else { return false };
    let before = at.checked_sub(1).and_then(|at| words.get(at));
    let mark = before.and_then(|before| text.get(before.span.end..word.span.start));
    if mark == Some("/") && before.is_some_and(|before| means(&before.text, kind)) {
        // The record's own link, as in `…/tickets/13`.
        let goes_on = words.get(at + 1).is_some_and(|next| next.gap == Gap::Joined);
        return !goes_on || text.get(word.span.end..).is_some_and(|rest| rest.starts_with('/'));
    }
    let pair = at.checked_sub(2).and_then(|at| words.get(at)).zip(before);
    let pair = pair.map(|(first, second)| format!("{} {}", first.text, second.text));
    if number_at(text, words, at).is_none_or(|(_, next)| next != at + 1)
        || is_marked_as_money(text, words, at)
    {
        return false;
    }
    if pair.is_some_and(|pair| means(&pair, kind)) {
        return true;
    }
    let hashed = |word: &Word| text.get(..word.span.start).is_some_and(|lead| lead.ends_with('#'));
    let mut marked = hashed(word) || word.text.len() >= 5;
    let earlier = words.get(..at).unwrap_or_default().iter().rev().take(32);
    let mut earlier = earlier
        .skip_while(|word| word.is_number() || matches!(word.text.as_str(), "and" | "or"))
        .take(4);
    // The nearest noun says of what: "email 13" and "the email with id 13" clear no file.
    earlier
        .find_map(|word| {
            if word.is("before an id") {
                marked = true;
                None
            } else if means(&word.text, kind) {
                Some(true)
            } else if !classes(&word.text).is_empty() && !classes(kind).is_empty() {
                Some(false)
            } else {
                (!marked).then_some(false)
            }
        })
        .unwrap_or(marked)
}
