//! The body of a PEM, OpenSSH, PGP or PuTTY private key, however its lines are wrapped or quoted.

use std::ops::Range;

use crate::bytes::{after, begins, ends_line, head, holds, run};
use crate::judge;
use crate::mask::Span;

pub(crate) const NAME: &str = "private-key";
pub(crate) const TRIGGERS: [&str; 2] = ["begin ", "private-lines: "];

/// The most that may lie between two lines of a body: headers, quotes, line numbers.
const GAP: usize = 200;

/// Looks for a block whose first line is at `at`, and says how far the text is dealt with.
pub(crate) fn find(text: &[u8], at: usize, spans: &mut Vec<Span<'_>>) -> usize {
    let Some(start) = opening(after(text, at)).map(|length| at + length) else { return at };
    let Some(body) = body(text, start) else { return start };
    spans.push(Span::new(body.clone(), NAME));
    body.end
}

/// Whether `line` opens a block and holds nothing of it, as in a file that is given as a list.
pub(crate) fn is_opening_line(line: &[u8]) -> bool {
    let line = line.trim_ascii().strip_prefix(b"-----").unwrap_or_default();
    opening(line) == Some(line.len())
}

fn opening(text: &[u8]) -> Option<usize> {
    if let Some(rest) = text.strip_prefix(b"Private-Lines: ") {
        return Some(text.len() - rest.len() + run(rest, |byte| byte.is_ascii_digit()));
    }
    let title =
        head(text, run(head(text, 64), |byte| byte.is_ascii_alphanumeric() || byte == b' '));
    let dashes = run(head(after(text, title.len()), 5), |byte| byte == b'-');
    let private = [&b"PRIVATE KEY"[..], b"SECRET KEY", b"STATIC KEY"];
    (dashes >= 3 && begins(title, b"BEGIN ") && private.iter().any(|kind| holds(title, kind)))
        .then_some(title.len() + dashes)
}

fn body(text: &[u8], start: usize) -> Option<Range<usize>> {
    // `sure` spans what is certainly key material, and `seen` every word since the opening line.
    let (mut sure, mut seen): (Option<Range<usize>>, Option<Range<usize>>) = (None, None);
    let extend = |span: &Option<Range<usize>>, word: &Range<usize>| {
        Some(span.as_ref().map_or(word.start, |span| span.start)..word.end)
    };
    let (mut at, mut breaks, mut adjoins, mut quoted) = (start, 0, true, false);
    while at < sure.as_ref().map_or(start, |sure| sure.end) + GAP {
        let rest = after(text, at);
        let length = base64_length(rest);
        at += match rest {
            [] | [b'{' | b'}', ..] | [b'"', b':', ..] => break,
            [b'-', b'-', b'-', ..] => {
                let dashes = run(head(rest, 8), |byte| byte == b'-' || byte == b' ');
                let plain = !quoted && ends_line(after(text, start));
                let closed = begins(after(rest, dashes), b"END") && (plain || sure.is_some());
                return if closed { seen } else { sure };
            }
            [b'\\', b'n' | b'r' | b't', ..] | [b'\n', ..] => {
                breaks += usize::from(matches!(rest, [b'\n', ..] | [_, b'n', ..]));
                if rest.starts_with(b"\n") { 1 } else { 2 }
            }
            [byte, ..] if length == 0 => {
                quoted |= b"\"'`".contains(byte);
                adjoins &= byte.is_ascii_whitespace() || *byte == b'\\';
                1
            }
            _ => {
                let (word, range) = (head(rest, length), at..at + length);
                let next_line = adjoins && (breaks == 1 || sure.is_none() && breaks > 0);
                let alone = next_line && ends_line(after(rest, length));
                let material = length >= 16
                    && (adjoins || length >= 40)
                    && (judge::has_digit(word) || !judge::is_camel(word));
                if material || alone && (sure.is_some() || length >= 8) {
                    sure = extend(&sure, &range);
                }
                if word.iter().any(u8::is_ascii_alphabetic) {
                    seen = extend(&seen, &range);
                }
                (breaks, adjoins) = (0, material);
                length
            }
        };
    }
    sure
}

/// Some JSON encoders escape the slash.
fn base64_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += run(after(text, length), |b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
        if !after(text, length).starts_with(b"\\/") {
            return length;
        }
        length += 2;
    }
}
