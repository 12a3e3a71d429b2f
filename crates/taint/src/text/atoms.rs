//! Finds the addresses, links and account numbers in running text.

use super::link::is_link;
use super::{Form, MAX_VALUE, Normal, account, is_iban, is_letter, is_mailbox, is_unspaced};

/// Everything in `text` that could be a destination, as written and as compared.
pub(crate) fn atoms(text: &str) -> impl Iterator<Item = (&str, Normal)> {
    let numbers =
        accounts(text).map(|(written, key)| (written, Normal { form: Form::Account, key }));
    addresses(text).chain(numbers)
}

/// The links in `text`, with or without a scheme.
pub(crate) fn links(text: &str) -> impl Iterator<Item = (&str, Normal)> {
    addresses(text).filter(|(_, normal)| normal.form == Form::Link)
}

/// The links that begin with a scheme or `www.`. Text with none costs two quick searches.
pub(crate) fn written_urls(text: &str) -> impl Iterator<Item = Normal> {
    let marked = |text: &&str| text.contains("://") || text.contains("www.");
    let chunks = Some(text).filter(marked).into_iter().flat_map(chunks).filter(marked);
    chunks.flat_map(links).map(|(_, normal)| normal)
}

fn chunks(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>\"`“”".contains(c) || is_unspaced(c))
}

fn addresses(text: &str) -> impl Iterator<Item = (&str, Normal)> {
    chunks(text).filter(|chunk| chunk.contains(['.', ':'])).flat_map(|chunk| {
        // A link inside another, as in a redirector's query, counts too. Each takes in only a few,
        // or a long row of them would cost its square.
        let starts: Vec<usize> =
            chunk.match_indices("://").map(|(at, _)| scheme_start(chunk, at)).collect();
        let head = starts.first().and_then(|first| chunk.get(..*first)).unwrap_or(chunk);
        let schemed = (0..starts.len()).filter_map(move |at| {
            let end = starts.get(at + 4).copied().unwrap_or(chunk.len());
            let written = link_at(chunk.get(*starts.get(at)?..end)?);
            Some((written, Normal::url(&written.replace("&amp;", "&"))))
        });
        head.split(|c| "()[]{},;|*".contains(c)).filter_map(bare).chain(schemed)
    })
}

fn scheme_start(chunk: &str, colon: usize) -> usize {
    let before = chunk.get(..colon).unwrap_or_default();
    let known = ["https", "http"].into_iter().find(|scheme| {
        let tail = before.len().checked_sub(scheme.len()).and_then(|at| before.get(at..));
        tail.is_some_and(|tail| tail.eq_ignore_ascii_case(scheme))
    });
    let letters = || before.bytes().rev().take(16).take_while(u8::is_ascii_alphabetic).count();
    colon - known.map_or_else(letters, str::len)
}

/// The link with which `text` begins: up to a bracket that it did not open, less final punctuation.
fn link_at(text: &str) -> &str {
    let text = text.get(..text.floor_char_boundary(MAX_VALUE)).unwrap_or(text);
    let mut open = 0;
    let end = text.find(|c| {
        open += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        open < 0
    });
    let link = end.and_then(|end| text.get(..end)).unwrap_or(text);
    // Text that was escaped once more, as JSON in a string is, ends a link with `\n` or `\"`.
    let escaped = link.split_once("\\n").filter(|(_, rest)| !rest.contains('@'));
    escaped.map_or(link, |(link, _)| link).trim_end_matches(|c| ".,;:!?'’*|\\".contains(c))
}

fn bare(piece: &str) -> Option<(&str, Normal)> {
    let piece = piece.trim_matches(|c| !is_letter(c));
    let piece = piece.strip_suffix("'s").unwrap_or(piece);
    let labelled =
        piece.split_once([':', '=']).map(|(_, rest)| rest.trim_matches(|c| !is_letter(c)));
    let is_address = |text: &&str| text.len() <= MAX_VALUE && (is_mailbox(text) || is_link(text));
    let found = [Some(piece), labelled].into_iter().flatten().find(is_address)?;
    Some((found, Normal::of(found)))
}

fn accounts(text: &str) -> impl Iterator<Item = (&str, String)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches(|c| !is_letter(c) && c != '+' && c != '(');
            let first = rest.chars().next()?;
            let found = if first.is_ascii_alphabetic() { iban_at(rest) } else { number_at(rest) };
            let skipped = || {
                let word =
                    rest.find(|c| !is_letter(c) && !"-_./@".contains(c)).unwrap_or(rest.len());
                word.max(first.len_utf8())
            };
            rest = rest.get(found.as_ref().map_or_else(skipped, |(written, _)| written.len())..)?;
            if found.is_some() {
                return found;
            }
        }
    })
}

/// The IBAN with which `text` begins, in one piece or in groups of four.
fn iban_at(text: &str) -> Option<(&str, String)> {
    if !text.as_bytes().get(2..4)?.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let (mut end, mut candidates) = (0, Vec::new());
    for piece in text.get(..text.floor_char_boundary(64))?.split(' ') {
        let group = piece.split(|c| !is_letter(c)).next().unwrap_or_default();
        let is_word = group.chars().all(char::is_lowercase);
        if end > 0 && (group.len() > 4 || is_word) {
            break;
        }
        candidates.extend(text.get(..end + group.len()).filter(|c| is_iban(&c.replace(' ', ""))));
        end += piece.len() + 1;
        if piece.len() != 4 || group != piece {
            break;
        }
    }
    // Only the checksum tells the last group from an amount that follows it.
    let written = candidates.iter().rfind(|c| checks_out(c)).or(candidates.last())?;
    Some((written, account(written)?))
}

/// ISO 13616: with its first four characters moved to the end, an IBAN is 1 modulo 97.
fn checks_out(iban: &str) -> bool {
    let digits: Vec<u32> = iban.chars().filter_map(|c| c.to_digit(36)).collect();
    let turned = digits.iter().skip(4).chain(digits.iter().take(4));
    turned.fold(0, |sum, digit| (sum * if *digit < 10 { 10 } else { 100 } + digit) % 97) == 1
}

fn number_at(text: &str) -> Option<(&str, String)> {
    let window = text.get(..text.floor_char_boundary(40))?;
    let end = window.find(|c: char| !c.is_ascii_digit() && !"+-() ".contains(c));
    let written = window.get(..end.unwrap_or(window.len()))?;
    let written = written.trim_end_matches(|c: char| !c.is_ascii_digit());
    let mut after = text.get(written.len()..)?.chars();
    let goes_on = after.next().is_some_and(|c| {
        is_letter(c) || "-_.:/@".contains(c) && after.next().is_some_and(is_letter)
    });
    Some((written, account(written).filter(|_| !goes_on)?))
}
