//! A secret that its name announces: in a file of settings, source, a URL or a command line.

use std::ops::Range;

use super::label::{self, Form, Label};
use super::{bare, cookie};
use crate::bytes::{after, begins, head, is_word, run, starts_in};
use crate::judge;
use crate::mask::Span;
use crate::words::{Kind, Words};

/// Looks at what follows `name`, which is of `kind`, and says how far the text is dealt with.
pub(crate) fn find(
    text: &[u8],
    (name, kind): (Range<usize>, Kind),
    words: &Words,
    spans: &mut Vec<Span<'_>>,
) -> usize {
    let (before, end) = (head(text, name.start), name.end);
    // These count only in a query or an environment, and are common keys in JSON.
    if matches!(kind, Kind::Query | Kind::Long) && after(text, end).starts_with(b"\":") {
        return end;
    }
    let found = Label::read(text, name).and_then(|label| {
        let start = text.len() - label.rest.len();
        let in_query = matches!(label.form, Form::Query | Form::EncodedQuery);
        let kind = match kind {
            kind @ (Kind::Cookie | Kind::SetCookie) => {
                let start = start + label::quote_length(label.rest);
                return Some(cookie::find(text, start, kind, words, spans));
            }
            Kind::Token if in_query || label.name.starts_with(b"--") => Kind::Always,
            Kind::Token if is_syntax_error(before, &label) => Kind::Long,
            Kind::Query if !in_query => return None,
            Kind::Long if !in_query && label.form != Form::Environment => return None,
            kind => kind,
        };
        let mut span = value(&label, kind, words)?;
        span.range = start + span.range.start..start + span.range.end;
        let end = span.range.end;
        spans.push(span);
        Some(end)
    });
    found.unwrap_or(end)
}

/// As in `unrecognized token: "1a2b3c"`, where a parser quotes its input. A server may quote a real
/// token in the same words, so a long one still counts.
fn is_syntax_error(before: &[u8], label: &Label<'_>) -> bool {
    let words = ["unrecognized ", "unrecognised ", "unexpected ", "illegal "];
    let ends = |word: &str| {
        begins(after(before, before.len().saturating_sub(word.len())), word.as_bytes())
    };
    label.form == Form::Colon
        && label.name.eq_ignore_ascii_case(b"token")
        && words.into_iter().any(ends)
}

/// The secret, counted from the start of the label's value.
fn value(label: &Label<'_>, kind: Kind, words: &Words) -> Option<Span<'static>> {
    let detector = match label.form {
        Form::Query | Form::EncodedQuery => "query-parameter",
        Form::Flag | Form::FlagThenWord => "flag",
        _ => "assignment",
    };
    let prefix = match label.rest {
        [b'b' | b'r' | b'u' | b'@', b'"' | b'\'', ..] => 1,
        // The last of three quotes is read as the opening one.
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => 2,
        _ => 0,
    };
    let quote = head(after(label.rest, prefix), label::quote_length(after(label.rest, prefix)));
    if quote.is_empty() {
        let length = bare::secret(label, kind, words)?;
        let quote = match label.quote {
            b"\"" if label.form == Form::Colon => "\"",
            b"\\\"" if label.form == Form::Colon => "\\\"",
            b"\\\\\\\"" if label.form == Form::Colon => "\\\\\\\"",
            _ => "",
        };
        return Some(Span { quote, ..Span::labelled(0..length, detector) });
    }
    let start = prefix + quote.len();
    let value = quoted(after(label.rest, start), quote)?;
    let (skipped, kind) = judge::scheme(value).map_or((0, kind), |length| (length, Kind::Always));
    judge::is_secret(label.name, kind, after(value, skipped), words)
        .then(|| Span::labelled(start + skipped..start + value.len(), detector))
}

/// What stands between `quote` and its partner, or the end of a line that was cut short.
pub(super) fn quoted<'t>(text: &'t [u8], quote: &[u8]) -> Option<&'t [u8]> {
    let (mark, level) = (*quote.last()?, quote.len());
    // In `"token=" + token` and `input("Password: ")` the quote closes a string.
    if starts_in(text, b" \t),;]}") {
        return None;
    }
    let mut escapes = 0;
    for (at, &byte) in text.iter().enumerate() {
        if byte == b'\n' {
            break;
        }
        // Each level of nesting doubles the backslashes of a quote that is part of the value.
        // YAML and SQL write an apostrophe inside a value twice.
        let doubled = at > 0
            && matches!(after(text, at - 1), [_, b'\'', b'\'', next, ..] | [b'\'', b'\'', next, ..] if is_word(*next));
        if byte == mark && !doubled && escapes % (2 * level) < level {
            let value = head(text, at - escapes.min(level - 1));
            let joins =
                starts_in(value, b"+.") && matches!(value.last(), Some(b'+' | b'.' | b'(' | b' '));
            let opens_another = text.get(at + 1).is_some_and(|next| is_word(*next));
            return (!joins && !opens_another).then_some(value);
        }
        escapes = if byte == b'\\' { escapes + 1 } else { 0 };
    }
    let value = head(text, run(text, |byte| is_word(byte) || b"+/=-.!@#".contains(&byte)));
    (judge::has_digit(value) && !starts_in(value, b"+.")).then_some(value)
}
