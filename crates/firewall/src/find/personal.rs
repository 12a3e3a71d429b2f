//! Personal data that its key announces in JSON text, such as a file or the body of a response.

use super::{assignment, label};
use crate::bytes::{after, head, is_word, run, skip_blanks};
use crate::mask::Span;
use crate::words::Words;

/// Only the end of a key says what it holds.
const KEY_END: usize = 64;

pub(crate) fn find(text: &[u8], words: &Words, spans: &mut Vec<Span<'_>>) {
    let mut at = 0;
    while let Some(colon) = after(text, at).iter().position(|byte| *byte == b':') {
        let span = field(text, at + colon, words);
        at = span.as_ref().map_or(at + colon + 1, |span| span.range.end);
        spans.extend(span);
    }
}

/// The string or number after the `colon`, if the key before it is that of personal data.
fn field(text: &[u8], colon: usize, words: &Words) -> Option<Span<'static>> {
    let before = head(text, colon).trim_ascii_end().strip_suffix(b"\"")?;
    let escapes = before.iter().rev().take_while(|byte| **byte == b'\\').count();
    let before = head(before, before.len() - escapes);
    let in_key = before.iter().rev().take(KEY_END).take_while(|byte| **byte != b'"').count();
    let kind = words.personal(after(before, before.len() - in_key))?;

    let rest = skip_blanks(after(text, colon + 1));
    let opening = head(rest, label::quote_length(rest));
    let start = text.len() - rest.len() + opening.len();
    let (length, quote) = if opening.is_empty() {
        let digits = run(rest, |byte| byte.is_ascii_digit());
        let whole = !rest.get(digits).is_some_and(|next| is_word(*next) || b".-".contains(next));
        let quote = ["\"", "\\\"", "", "\\\\\\\""].get(escapes)?;
        (whole.then_some(digits)?, *quote)
    } else {
        (assignment::quoted(after(text, start), opening)?.len(), "")
    };
    let span = Span { quote, personal: true, ..Span::labelled(start..start + length, kind) };
    (length > 0).then_some(span)
}
