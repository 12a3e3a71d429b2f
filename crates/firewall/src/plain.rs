//! A text as a reader understands it: without colour codes or the NULs of UTF-16, and without the
//! escapes that some JSON writers give to plain characters, as in `https:\/\/` and `password\u003d`.

use std::ops::Range;

use crate::bytes::{after, head, percent, run};
use crate::mask::Span;

/// A stretch of a text, and the one byte, if any, that it stands for.
type Escape = (Range<usize>, Option<u8>);

/// The most bytes between the brackets and the letter of a colour code.
const LONGEST_CODE: usize = 48;

/// How the escapes begin, other than `\/`, which is too short for a trigger.
pub(crate) fn triggers<'a>() -> impl Iterator<Item = &'a [u8]> {
    let codes = b"\x1b[0\x1b[1\x1b[2\x1b[3\x1b[4\x1b[5\x1b[6\x1b[7\x1b[8\x1b[9\x1b[;\x1b[m\x1b[K";
    codes.chunks(3).chain([b"\\u00".as_slice()])
}

/// What `find` finds in the plain form of `text`, at its places in `text` itself.
pub(crate) fn search<'a>(text: &[u8], find: impl FnOnce(&[u8]) -> Vec<Span<'a>>) -> Vec<Span<'a>> {
    let (mut plain, mut copied) = (Vec::new(), 0);
    for (range, byte) in escapes(text) {
        plain.extend_from_slice(text.get(copied..range.start).unwrap_or_default());
        plain.extend(byte);
        copied = range.end;
    }
    if copied == 0 {
        return Vec::new();
    }
    plain.extend_from_slice(after(text, copied));
    let mut spans = find(&plain);
    spans.retain(|span| !span.range.is_empty());
    // A colour code at the edge of a secret stays outside its mask.
    spans.sort_by_key(|span| span.range.start);
    put_back(text, spans.iter_mut().map(|span| &mut span.range.start), true);
    spans.sort_by_key(|span| span.range.end);
    put_back(text, spans.iter_mut().map(|span| &mut span.range.end), false);
    spans
}

/// Turns rising places of the plain form into places of `text`.
fn put_back<'p>(text: &[u8], places: impl Iterator<Item = &'p mut usize>, past_codes: bool) {
    let (mut escapes, mut removed) = (escapes(text).peekable(), 0);
    for place in places {
        while let Some((range, byte)) = escapes.next_if(|(range, byte)| {
            range.start < *place + removed + usize::from(past_codes && byte.is_none())
        }) {
            removed += range.len() - usize::from(byte.is_some());
        }
        *place += removed;
    }
}

fn escapes(text: &[u8]) -> impl Iterator<Item = Escape> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + after(text, at).iter().position(|b| matches!(b, b'\\' | 0x1b | 0))?;
            // Each level of JSON inside JSON adds backslashes.
            let slashes = run(after(text, start), |byte| byte == b'\\');
            at = start + slashes.max(1);
            let rest = after(text, at);
            let found = match (slashes, rest) {
                (0, _) if text.get(start) == Some(&0) => {
                    is_wide(text, start).then_some((start..at, None))
                }
                (0, _) => colour(rest).map(|length| (start..at + length, None)),
                (_, [b'/', ..]) => Some((start..at + 1, Some(b'/'))),
                (_, [b'u', b'0', b'0', high, low, rest @ ..]) => {
                    match percent(&[b'%', *high, *low]) {
                        Some(0x1b) => colour(rest).map(|length| (start..at + 5 + length, None)),
                        // A quote keeps its backslashes, which tell whose string it ends.
                        Some(b'"') => (slashes % 2 == 1).then_some((at..at + 5, Some(b'"'))),
                        Some(b'\\') => None,
                        Some(byte @ b' '..=b'~') => Some((start..at + 5, Some(byte))),
                        _ => None,
                    }
                }
                _ => None,
            };
            if let Some((range, _)) = &found {
                at = range.end;
                return found;
            }
        }
    })
}

/// Whether the NUL at `at` is half of a letter in UTF-16, and does not end an item of a list.
fn is_wide(text: &[u8], at: usize) -> bool {
    matches!(after(text, at), [_, _, 0, ..]) || matches!(head(text, at), [.., 0, _])
}

/// The length of the `[1;31m` or `[K` at the start of `text`.
fn colour(text: &[u8]) -> Option<usize> {
    let code = text.strip_prefix(b"[")?;
    let length = run(head(code, LONGEST_CODE), |byte| byte.is_ascii_digit() || byte == b';');
    matches!(code.get(length), Some(b'm' | b'K')).then_some(length + 2)
}
