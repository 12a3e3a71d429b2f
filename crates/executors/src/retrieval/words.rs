//! Prepares documents and questions for FTS5.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Stands between characters that are indexed one by one, and is removed from what is shown.
pub(super) const GAP: char = '\u{1f}';
const PASSAGE_BYTES: usize = 2000;
const MAX_TERMS: usize = 128;

/// Words that would match every English document.
const COMMON: &str = "a about an and are as at be by can do does for from how i in is it me my of \
                      on or our s that the this to was we what when where which who why with you";

/// `text` in pieces that end at a paragraph, a line or a word where they can.
pub(super) fn passages(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text.get(..text.floor_char_boundary(PASSAGE_BYTES))?;
        let after =
            |mark: &&str| Some(most.rfind(mark).filter(|at| *at > PASSAGE_BYTES / 2)? + mark.len());
        let end = ["\n\n", "\n", " "].iter().find_map(after).filter(|_| most.len() < text.len());
        let (passage, rest) = text.split_at_checked(end.unwrap_or(most.len()))?;
        text = rest;
        (!passage.is_empty()).then_some(passage)
    })
}

/// `text` as it is indexed. Where a script puts no space between words, each character is one.
pub(super) fn spaced(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let around = |c: char| is_unspaced(c).then_some(GAP);
    text.nfc().flat_map(|c| [around(c), Some(c), around(c)]).flatten().collect()
}

/// An FTS5 expression for any of the words in `query`. Each is quoted and holds no punctuation, so
/// nothing in it is syntax.
pub(super) fn expression(query: &str) -> Option<String> {
    let query = query.nfc().collect::<String>().to_lowercase();
    let mut terms: Vec<String> = Vec::new();
    for word in query.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)) {
        let letters: Vec<char> = word.chars().collect();
        for run in letters.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            let width = if run.iter().copied().all(is_unspaced) { 2 } else { usize::MAX };
            for term in run.windows(width.min(run.len())).map(String::from_iter) {
                let is_word = term.chars().any(char::is_alphanumeric);
                if is_word && terms.len() < MAX_TERMS && !terms.contains(&term) {
                    terms.push(term);
                }
            }
        }
    }
    let is_common = |term: &String| COMMON.split(' ').any(|common| common == term);
    if !terms.iter().all(is_common) {
        terms.retain(|term| !is_common(term));
    }
    let quoted: Vec<String> = terms.iter().map(|term| format!("\"{}\"", spaced(term))).collect();
    (!quoted.is_empty()).then(|| quoted.join(" OR "))
}

/// Thai, Lao, kana, Chinese characters, and Hangul, whose particles join the word before them.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xe00..=0xeff | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7a3 | 0x20000..=0x323af)
}
