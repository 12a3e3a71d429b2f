use std::ops::Range;

/// The longest character reference that is read, as in `&DiacriticalGrave;`.
const MAX_REFERENCE: usize = 24;

/// A reading of a text in which a secret has fewer spellings.
#[derive(Clone, Copy)]
pub(super) enum View {
    /// With one layer of percent, backslash and HTML escapes undone, and without line breaks or the
    /// zero bytes of UTF-16 and UTF-32.
    Unescaped,
    /// Only ASCII letters and digits, which survive line wrapping, quoting and a wrong charset.
    Skeleton,
}

impl View {
    pub(super) fn of(self, text: &[u8]) -> Vec<u8> {
        let (mut view, mut at) = (Vec::with_capacity(text.len()), 0);
        while let Some(rest @ [_, ..]) = text.get(at..) {
            at += self.step(rest, &mut view);
        }
        view
    }

    /// The spans of `text` behind those, in order and apart, that `find` finds in its view.
    pub(super) fn search(
        self,
        text: &[u8],
        find: impl FnOnce(&[u8]) -> Vec<Range<usize>>,
    ) -> Vec<Range<usize>> {
        let mut view = self.of(text);
        let found = find(&view);
        // Secrets are rare, so reading the text again is cheaper than keeping every offset.
        view.clear();
        let (mut last, mut at) = (0, 0);
        let mut read_to = |length| {
            while view.len() < length
                && let Some(rest @ [_, ..]) = text.get(at..)
            {
                last = at;
                at += self.step(rest, &mut view);
            }
            last..at
        };
        found.iter().map(|span| read_to(span.start + 1).start..read_to(span.end).end).collect()
    }

    /// Reads the first thing in `rest` into `view`, and says how long it was.
    fn step(self, rest: &[u8], view: &mut Vec<u8>) -> usize {
        let escaped = match (self, rest) {
            (Self::Skeleton, [byte, ..]) if !byte.is_ascii_alphanumeric() => Some(1),
            (Self::Unescaped, [0 | b'\r' | b'\n', ..]) => Some(1),
            (Self::Unescaped, [b'%' | b'\\' | b'&', ..]) => unescape(rest, view),
            _ => None,
        };
        escaped.unwrap_or_else(|| {
            view.extend(rest.first());
            1
        })
    }
}

/// Adds `next`, which ends or starts no earlier than any of `spans`, and joins those that overlap.
pub(super) fn join(mut spans: Vec<Range<usize>>, mut next: Range<usize>) -> Vec<Range<usize>> {
    while let Some(last) = spans.pop_if(|last| next.start < last.end) {
        next = last.start.min(next.start)..last.end.max(next.end);
    }
    spans.push(next);
    spans
}

fn unescape(rest: &[u8], view: &mut Vec<u8>) -> Option<usize> {
    let hex = |span: Range<usize>| number(rest.get(span)?, 16);
    let (code, length) = match rest {
        [b'\\' | b'%', b'u', ..] => match (hex(2..6)?, rest.get(6..8), hex(8..12)) {
            (high @ 0xd800..0xdc00, Some(b"\\u"), Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00), 12)
            }
            (code, ..) => (code, 6),
        },
        [b'%', ..] | [b'\\', b'x', ..] => {
            let start = if rest.starts_with(b"%") { 1 } else { 2 };
            view.push(hex(start..start + 2)?.try_into().ok()?);
            return Some(start + 2);
        }
        [b'\\', b'n' | b'r' | b't', ..] => return Some(2),
        [b'\\', byte, ..] if byte.is_ascii_punctuation() => ((*byte).into(), 2),
        [b'&', rest @ ..] => {
            let end = rest.iter().take(MAX_REFERENCE).position(|byte| *byte == b';')?;
            (reference(rest.get(..end)?)?, end + 2)
        }
        _ => return None,
    };
    view.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
    Some(length)
}

fn reference(name: &[u8]) -> Option<u32> {
    let named = match name {
        [b'#', b'x' | b'X', digits @ ..] => return number(digits, 16),
        [b'#', digits @ ..] => return number(digits, 10),
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        b"sol" => '/',
        b"plus" => '+',
        b"equals" => '=',
        // No other name stands for an ASCII letter or digit, so the skeleton is still right.
        [_, ..] if name.iter().all(u8::is_ascii_alphanumeric) => '?',
        _ => return None,
    };
    Some(named.into())
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}
