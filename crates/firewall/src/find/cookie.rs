//! The values in a `Cookie` or `Set-Cookie` header.

use crate::bytes::{after, head, is_word, run};
use crate::judge;
use crate::mask::Span;
use crate::words::{Kind, Words};

/// Reads the `name=value` pairs from `at` on, and says where they end.
pub(crate) fn find(
    text: &[u8],
    mut at: usize,
    kind: Kind,
    words: &Words,
    spans: &mut Vec<Span<'_>>,
) -> usize {
    loop {
        let name = run(head(after(text, at), 128), |byte| is_word(byte) || b"-.$%".contains(&byte));
        let Some(rest) = after(text, at + name).strip_prefix(b"=").filter(|_| name > 0) else {
            return at;
        };
        // A quote before a word opens the value; any other closes the string around the header.
        let quote = usize::from(matches!(rest, [b'"', next, ..] if is_word(*next)));
        let (start, rest) = (at + name + 1 + quote, after(rest, quote));
        let length = run(rest, |byte| byte > b' ' && !b";,\"'`\\".contains(&byte));
        if !judge::is_placeholder(head(rest, length), words) {
            spans.push(Span::labelled(start..start + length, "cookie"));
        }
        at = start + length + quote;
        let more = match kind {
            // Attributes follow the value, and a client may have joined several headers by commas.
            Kind::SetCookie => next_header(after(text, at)),
            _ => after(text, at).starts_with(b";").then_some(1),
        };
        let Some(gap) = more else { return at };
        at += gap + run(after(text, at + gap), |byte| byte == b' ');
    }
}

/// The distance to the next cookie, past attributes and the comma in a date.
fn next_header(text: &[u8]) -> Option<usize> {
    let line = head(text, run(head(text, 256), |byte| !b"\r\n\"\\".contains(&byte)));
    (1..line.len()).find(|at| {
        matches!(after(line, at - 1), [b',', b' ', next, ..] | [b',', next, ..]
            if next.is_ascii_alphabetic() || *next == b'_')
    })
}
