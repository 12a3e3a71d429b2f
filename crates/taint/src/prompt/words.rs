//! A prompt as a row of words.

use std::ops::Range;

use crate::lexicon::{DOMAINS, GRAMMAR};
use crate::text::{is_letter, lower};

/// The longest stretch that is taken for a quotation, in bytes.
const MAX_QUOTE: usize = 1024;

/// One run of letters and digits.
pub(super) struct Word {
    /// In lower case, with no possessive ending.
    pub(super) text: String,
    pub(super) span: Range<usize>,
    /// What parts it from the word before.
    pub(super) gap: Gap,
    pub(super) quoted: bool,
    pub(super) possessive: bool,
}

/// What stands between two words, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    /// They are parts of one token, such as a file's name or a date.
    Joined,
    Space,
    Clause,
    Sentence,
}

impl Word {
    /// Whether it stands under `heading` in the grammar.
    pub(super) fn is(&self, heading: &str) -> bool {
        GRAMMAR.has(heading, &self.text)
    }

    pub(super) fn is_number(&self) -> bool {
        self.text.bytes().all(|b| b.is_ascii_digit())
    }
}

/// The words of `text`.
pub(super) fn words(text: &str) -> Vec<Word> {
    let mut quotes = quotations(text).into_iter().peekable();
    let mut words: Vec<Word> = Vec::new();
    let mut at = 0;
    while let Some(start) = text.get(at..).and_then(|rest| rest.find(is_letter)).map(|n| at + n) {
        let end = start + word_length(text.get(start..).unwrap_or_default());
        let between = text.get(at..start).unwrap_or_default();
        let whole = lower(text.get(start..end).unwrap_or_default()).replace('’', "'");
        let owner = whole.strip_suffix("'s").filter(|_| whole != "let's");
        while quotes.next_if(|quote| quote.end <= start).is_some() {}
        let quote = quotes.peek().filter(|quote| quote.start <= start);
        // A full stop in a quotation ends no sentence of the user's own.
        let inside = quote.is_some_and(|quote| quote.start < at);
        let gap = if at == 0 { Gap::Sentence } else { gap(between) };
        words.push(Word {
            text: owner.unwrap_or(&whole).replace("e-mail", "email"),
            span: start..end,
            gap: if inside { gap.min(Gap::Space) } else { gap },
            quoted: quote.is_some(),
            possessive: owner.is_some(),
        });
        at = end;
    }
    words
}

fn word_length(text: &str) -> usize {
    let hyphened = text.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("e-mail"));
    let mut chars = text.char_indices().skip(if hyphened { 2 } else { 0 }).peekable();
    while let Some((at, c)) = chars.next() {
        let within =
            matches!(c, '\'' | '’') && chars.peek().is_some_and(|(_, next)| is_letter(*next));
        if !is_letter(c) && !within {
            return at;
        }
    }
    text.len()
}

fn gap(between: &str) -> Gap {
    if between.chars().all(|c| "-_./@:+=?&%".contains(c)) || between == "," {
        // A comma with no space joins only the digits of a number, which is read elsewhere.
        return if between == "," { Gap::Clause } else { Gap::Joined };
    }
    if between.contains(['.', '!', '?', ';', '\n']) {
        Gap::Sentence
    } else if between.contains([',', ':', '(', ')', '-', '–', '—', '*', '•', '&', '+']) {
        Gap::Clause
    } else {
        Gap::Space
    }
}

/// What stands between quotation marks. A prompt that is quoted whole is no quotation.
pub(super) fn quotations(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut before, mut resume) = (' ', 0);
    for (at, c) in text.char_indices() {
        let closer = match c {
            '\'' | '"' | '`' => Some(c),
            '‘' => Some('’'),
            '“' => Some('”'),
            '«' => Some('»'),
            _ => None,
        };
        if let Some(closer) = closer.filter(|_| at >= resume && !is_letter(before)) {
            let start = at + c.len_utf8();
            let window = text.get(start..text.floor_char_boundary(start + MAX_QUOTE));
            let closes = |(end, _): &(usize, &str)| {
                let after = text.get(start + end + closer.len_utf8()..);
                !after.is_some_and(|after| after.starts_with(is_letter))
            };
            if let Some((end, _)) = window.unwrap_or_default().match_indices(closer).find(closes) {
                resume = start + end + closer.len_utf8();
                found.extend(
                    (at > 0 || resume < text.trim_end().len()).then_some(start..start + end),
                );
            }
        }
        before = c;
    }
    found
}

/// `text` with a space put back where a sentence begins right after a domain: `a.com.They`.
pub(super) fn respaced(text: &str) -> String {
    let mut whole = String::with_capacity(text.len());
    let mut after_domain = false;
    for (index, piece) in text.split_inclusive('.').enumerate() {
        let word = piece.split(|c| !is_letter(c)).next().unwrap_or_default();
        let is_domain = DOMAINS.has("top level", &lower(word));
        if after_domain && !is_domain && word.starts_with(char::is_uppercase) {
            whole.push(' ');
        }
        after_domain = index > 0 && is_domain && piece.strip_suffix('.') == Some(word);
        whole.push_str(piece);
    }
    whole
}
