use std::ops::Range;

use crate::bytes::{
    after, begins, ends_line, head, is_blank, is_word, percent, run, skip, skip_blanks, starts_in,
};
use crate::judge::{JUDGED, is_camel, is_upper};

/// A name, and the punctuation that gives it a value.
pub(super) struct Label<'t> {
    pub(super) name: &'t [u8],
    pub(super) form: Form,
    /// The quote after the name, with the backslashes that escape it.
    pub(super) quote: &'t [u8],
    /// Whether only indentation, a list's dash or `export` stands before it.
    pub(super) starts_line: bool,
    /// The text from the value on.
    pub(super) rest: &'t [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// `?name=value`
    Query,
    /// `%3Fname%3Dvalue`
    EncodedQuery,
    /// `--name=value`
    Flag,
    /// `--name value`
    FlagThenWord,
    /// `<name>value</name>`
    Element,
    /// `NAME=value`
    Environment,
    /// `name=value`
    Tight,
    /// `name = value`
    Spaced,
    /// `name: value`
    Colon,
    /// `name: Type = "value"`, `"NAME", "value"` and `name => "value"`: only a quoted value counts.
    Code,
}

impl<'t> Label<'t> {
    pub(super) fn read(text: &'t [u8], name: Range<usize>) -> Option<Self> {
        let (before, rest) = (head(text, name.start), after(text, name.end));
        let name = text.get(name)?;
        let quote = head(rest, quote_length(rest));
        let flag = name.starts_with(b"-");
        let closed = after(rest, quote.len());
        let closed = closed.strip_prefix(b"]").filter(|_| !quote.is_empty()).unwrap_or(closed);
        let paired = value_field(closed);
        let closed = paired.unwrap_or(closed);
        let in_query =
            ["?", "&", "&amp;", "#", "\\u0026"].iter().any(|s| before.ends_with(s.as_bytes()));

        let (form, rest) = match (closed, skip_blanks(closed)) {
            (_, [b':', b':', ..] | [b':', b'/', b'/', ..]) => return None,
            (_, [b'=', b'=' | b'~', ..]) => return None,
            // An arm of a `match` on a variant, and a term that Markdown defines.
            (_, [b'=', b'>', ..]) if quote.is_empty() && is_camel(name) => return None,
            (_, [b':', ..]) if quote == b"`" => return None,
            // A Makefile's variable.
            (_, [b':' | b'?', b'=', rest @ ..]) if is_upper(name) && starts_line(before) => {
                (Form::Spaced, skip_blanks(rest))
            }
            (_, [b'=', b'>', rest @ ..] | [b':', b'=', rest @ ..]) => {
                (Form::Code, skip_blanks(rest))
            }
            ([b'=', rest @ ..], _) if in_query => (Form::Query, rest),
            ([b'=', rest @ ..], _) if flag => (Form::Flag, rest),
            ([b'=', rest @ ..], _) if is_upper(name) => (Form::Environment, rest),
            ([b'=', rest @ ..], _) if !rest.starts_with(b" ") => (Form::Tight, rest),
            (_, [b'=', rest @ ..]) => (Form::Spaced, skip_blanks(rest)),
            // In `ok ? "password" : "text"` and `${PASSWORD:-x}` the colon assigns nothing.
            (_, [b':', ..]) if is_choice(before, quote) => return None,
            // A part of `AWS::IAM::AccessKey`, or of an ARN.
            (_, [b':', ..]) if before.ends_with(b"::") => return None,
            ([b':', b'!'..=b'~', ..], _) if name == b"secret" && before.ends_with(b":") => {
                return None;
            }
            (_, [b':', rest @ ..]) => match initialiser(rest) {
                Some(rest) => (Form::Code, rest),
                None => (Form::Colon, below(skip_blanks(rest))),
            },
            ([b'%', b'3', b'D' | b'd', rest @ ..], _) => (Form::EncodedQuery, rest),
            ([b'>', rest @ ..], _) if before.ends_with(b"<") => (Form::Element, rest),
            ([b',', rest @ ..], _) if !quote.is_empty() && flag => {
                (Form::FlagThenWord, skip_blanks(rest))
            }
            ([b',', rest @ ..], _) if is_definition(before, name, quote) => {
                (Form::Code, skip_blanks(rest))
            }
            ([b' ' | b'\t', ..], rest) if flag && quote.is_empty() => (Form::FlagThenWord, rest),
            _ if quote.is_empty() => (Form::Code, after_words(before, closed)?),
            _ => return None,
        };
        let quote = if paired.is_some() { &[] } else { quote };
        Some(Self { name, form, quote, starts_line: paired.is_some() || starts_line(before), rest })
    }
}

/// The end of the name that holds the position `at`.
#[inline]
pub(crate) fn name_end(text: &[u8], at: usize) -> usize {
    let mut end = at;
    loop {
        end += run(after(text, end), in_name);
        if !percent(after(text, end)).is_some_and(in_name) {
            return end;
        }
        end += 3;
    }
}

/// Its start.
#[inline]
pub(crate) fn name_start(text: &[u8], at: usize) -> usize {
    let mut start = at;
    loop {
        start -= head(text, start).iter().rev().take_while(|byte| in_name(**byte)).count();
        let escape = start.checked_sub(1).map_or(&[][..], |from| after(text, from));
        start += match (percent(escape), escape) {
            (Some(byte), _) if in_name(byte) => {
                start -= 1;
                continue;
            }
            (Some(_), _) => 2,
            (_, [b'\\', b'n' | b'r' | b't', ..]) => 1,
            (_, [b'\\', b'u', b'0', b'0', ..]) => 5,
            _ => 0,
        };
        return start.min(at);
    }
}

#[inline]
fn in_name(byte: u8) -> bool {
    static IN_NAME: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        let mut rest = table.as_mut_slice();
        while let [first, others @ ..] = rest {
            *first = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            (rest, byte) = (others, byte.wrapping_add(1));
        }
        table
    };
    IN_NAME.get(usize::from(byte)) == Some(&true)
}

/// The length of the quote at the start, which JSON inside JSON escapes up to three times.
pub(super) fn quote_length(text: &[u8]) -> usize {
    let escapes = run(head(text, 7), |byte| byte == b'\\');
    if matches!(text.get(escapes), Some(b'"' | b'\'' | b'`')) { escapes + 1 } else { 0 }
}

/// What follows `value` in `name: DB_PASSWORD, value: x`, as JSON, YAML and XML write a pair.
fn value_field(text: &[u8]) -> Option<&[u8]> {
    let rest = skip(text, |byte| byte == b',' || byte.is_ascii_whitespace());
    let new_line = starts_in(text, b"\n\r");
    let rest = if new_line { past_prefix(rest) } else { rest };
    let quote = quote_length(rest);
    let rest = Some(after(rest, quote)).filter(|rest| begins(rest, b"value"))?;
    let rest = after(rest, "value".len() + quote);
    (rest.starts_with(b":") && (quote > 0 || new_line) || rest.starts_with(b"=\"")).then_some(rest)
}

/// `line` without what a diff, `grep` or `cat -n` has put before its indentation.
fn past_prefix(line: &[u8]) -> &[u8] {
    let length = run(head(line, JUDGED), |byte| !byte.is_ascii_whitespace());
    match head(line, length) {
        [.., b'0'..=b'9' | b'+' | b'-'] | [.., b'0'..=b'9', b':'] => {
            skip_blanks(after(line, length))
        }
        _ => line,
    }
}

/// What follows the name in `password[] = "x"`, `password string = "x"`, `#define PASSWORD "x"`
/// and Gradle's `storePassword "x"`.
fn after_words<'t>(before: &[u8], text: &'t [u8]) -> Option<&'t [u8]> {
    let declared = text.strip_prefix(b"[] = ").or(text.strip_prefix(b" string = "));
    declared.or_else(|| {
        let value = Some(skip_blanks(text)).filter(|rest| rest.len() < text.len())?;
        let quote = *value.first().filter(|first| b"\"'".contains(first))?;
        let length = run(head(after(value, 1), JUDGED), |byte| byte != quote && byte != b' ');
        let is_alone = ends_line(after(value, length + 2)) && value.get(length + 1) == Some(&quote);
        (is_alone && (starts_line(before) || before.ends_with(b"#define "))).then_some(value)
    })
}

/// What follows ` Type = ` in a declaration.
fn initialiser(text: &[u8]) -> Option<&[u8]> {
    let in_type = |byte| is_word(byte) || b" &'[]<>|;?.".contains(&byte);
    let length = run(head(text, JUDGED), in_type);
    let rest = after(text, length).strip_prefix(b"= ")?;
    head(text, length).ends_with(b" ").then_some(rest)
}

/// The first line of a YAML block scalar, or else `text` itself.
fn below(text: &[u8]) -> &[u8] {
    match text {
        [b'|' | b'>', b'-' | b'+', rest @ ..] | [b'|' | b'>', rest @ ..]
            if matches!(rest, [b'\n' | b'\r', ..]) =>
        {
            rest.trim_ascii_start()
        }
        _ => text,
    }
}

fn is_choice(before: &[u8], quote: &[u8]) -> bool {
    before.ends_with(b"${")
        || before.strip_suffix(quote).is_some_and(|before| before.ends_with(b" ? "))
}

/// As in `define('DB_PASSWORD', 'x')`.
fn is_definition(before: &[u8], name: &[u8], quote: &[u8]) -> bool {
    let calls = ["define(", "etenv(", "set_var(", "putenv(", "environ.get(", "ENV.fetch("];
    let call = before.strip_suffix(quote).filter(|_| !quote.is_empty() && is_upper(name));
    call.is_some_and(|call| {
        calls.iter().any(|name| call.trim_ascii_end().ends_with(name.as_bytes()))
    })
}

fn starts_line(before: &[u8]) -> bool {
    let mut before = before.strip_suffix(b"export ").unwrap_or(before);
    // A dotted name, as in a properties file, begins further left.
    let recent = before.iter().rev().take(JUDGED);
    if before.ends_with(b".") {
        let dotted = recent.take_while(|byte| is_word(**byte) || **byte == b'.').count();
        let (start, path) = before.split_at(before.len() - dotted);
        before = if matches!(path, b"self." | b"this.") { before } else { start };
    }
    let indent = before.iter().rev().take_while(|byte| is_blank(**byte) || **byte == b'-').count();
    let (before, indent) = before.split_at(before.len() - indent);
    match before {
        [] | [.., b'\n' | b'\r'] | [.., b'\\', b'n'] => true,
        // The lines of a diff, of `grep -n`, of `cat -n`, of `git blame` and of `grep -r`.
        [b'+'] | [.., b'\n', b'+'] | [.., b'0'..=b'9', b':'] => true,
        [.., b'0'..=b'9'] => indent.starts_with(b"\t"),
        [.., b' ', b'0'..=b'9', b')'] | [.., b'0'..=b'9', b'0'..=b'9', b')'] => !indent.is_empty(),
        [path @ .., b':'] => {
            let path = path.iter().rev().take(JUDGED);
            path.take_while(|byte| is_word(**byte) || b"./-".contains(byte)).any(|b| *b == b'.')
        }
        _ => false,
    }
}
