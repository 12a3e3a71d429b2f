//! A value without quotes, which may as well be a variable, a type or the next word of a sentence.

use super::label::{Form, Label};
use crate::bytes::{after, begins, ends_line, head, is_word, run, skip_blanks, starts_in};
use crate::judge::{self, JUDGED, has_digit, is_camel, is_upper};
use crate::words::{Kind, Words};

/// The length of the label's value, if it is a secret.
pub(super) fn secret(label: &Label<'_>, kind: Kind, words: &Words) -> Option<usize> {
    let Label { name, form, rest, .. } = *label;
    if !label.quote.is_empty() && form == Form::Colon {
        // After a quoted key, JSON has a number and source has an expression.
        let length = run(rest, |byte| byte.is_ascii_digit() || b"-+.eE".contains(&byte));
        let number = head(rest, length);
        let whole = !rest.get(length).is_some_and(|next| is_word(*next));
        let secret = whole && length >= 4 && has_digit(number);
        return (secret && judge::is_secret(name, kind, number, words)).then_some(length);
    }
    let value = head(rest, length(head(rest, JUDGED), form));
    let following = after(rest, value.len());
    let secret = value.len() >= 3
        && match form {
            Form::Code => false,
            Form::Query | Form::EncodedQuery | Form::Flag => !starts_in(value, b"{["),
            Form::Element => following.starts_with(b"</") || value.len() == JUDGED,
            Form::FlagThenWord => is_argument(label, value, following, words),
            Form::Environment | Form::Tight | Form::Spaced | Form::Colon => {
                !judge::is_expression(rest) && is_literal(label, value, following, words)
            }
        }
        && judge::is_secret(name, kind, value, words);
    secret.then(|| length(rest, form))
}

fn length(text: &[u8], form: Form) -> usize {
    let in_query = matches!(form, Form::Query | Form::EncodedQuery);
    let ends = |at: &usize| match after(text, *at) {
        [b' ' | b'\t', ..] => form != Form::Element,
        [..=b' ' | b'"' | b'\'' | b'`', ..] => true,
        rest @ [b'<', ..] => in_query || begins(rest, b"</") || begins(rest, b"<br"),
        [b'\\', next, ..] => b"nrtu\"'\\\n".contains(next),
        [b'&' | b'#' | b')' | b'>', ..] if in_query => true,
        rest @ [b'%', ..] => form == Form::EncodedQuery && begins(rest, b"%26"),
        [b';' | b'&' | b',', next @ ..] => {
            let name = run(head(next, 32), |byte| is_word(byte) || byte == b' ');
            name > 0 && starts_in(after(next, name), b"=:") || next.starts_with(b"&")
        }
        _ => false,
    };
    let mut value = head(text, (0..text.len()).find(ends).unwrap_or(text.len()));
    let opens = value.iter().any(|byte| b"([{".contains(byte));
    while let [rest @ .., last] = value
        && (b",;:\\".contains(last) || !opens && b")]}".contains(last))
    {
        value = rest;
    }
    value.len()
}

/// Tells `--password hunter2` from "the --password option" and `--password PASSWORD`.
fn is_argument(label: &Label<'_>, value: &[u8], following: &[u8], words: &Words) -> bool {
    let switch = ["--no-", "--ask-", "--prompt-", "--show-", "--with-", "--use-"];
    let sentence = head(label.rest, run(head(label.rest, JUDGED), |byte| byte != b'\n'));
    let noun =
        ["flag", "option", "argument", "and", "instead"].iter().any(|w| value == w.as_bytes());
    let last = ends_line(following) || starts_in(skip_blanks(following), b"-|&;>");
    label.name.starts_with(b"--")
        && !switch.iter().any(|start| begins(label.name, start.as_bytes()))
        && !starts_in(value, b"-[(|>")
        && (has_digit(value) || !is_upper(value) && !noun && (last || !words.is_prose(sentence)))
}

/// Tells `password: hunter2` from `password: Password,` and `password = new_password`.
fn is_literal(label: &Label<'_>, value: &[u8], following: &[u8], words: &Words) -> bool {
    let next = skip_blanks(following);
    let in_code = starts_in(next, b",;)}]=|+*?") || next.starts_with(b"as ");
    let last = ends_line(next) || starts_in(next, b"#'");
    let tight = matches!(label.form, Form::Environment | Form::Tight);
    let whole_line = last && (label.starts_line || is_upper(label.name));
    let path = value.strip_suffix(b".").unwrap_or(value);
    let (dotted, named) = (path.contains(&b'.'), words.has_stem(value));

    if path.iter().all(|byte| byte.is_ascii_digit() || b"._-".contains(byte))
        || begins(value, b"0x")
    {
        return value.len() >= 32 || value.len() >= 4 && !dotted && (tight || !in_code);
    }
    if !path.iter().all(|byte| is_word(*byte) || b".&*?".contains(byte)) {
        return tight || has_digit(value) || whole_line;
    }
    let capitals = value.len() >= 16 && value.iter().all(u8::is_ascii_uppercase);
    if judge::is_random(value) || capitals {
        return true;
    }
    if starts_in(value, b"&*") || dotted && (named || in_code || !has_digit(value) && !tight) {
        return false;
    }
    let joined = value.contains(&b'_') || is_camel(value);
    match (label.form, has_digit(value)) {
        (Form::Environment, _) => !(starts_in(next, b",)") && (joined || named)),
        (Form::Tight, true) => !(starts_in(next, b",)") && (joined || named)),
        (Form::Tight, false) => !(starts_in(next, b",)") || dotted || joined && named),
        (Form::Colon, true) if in_code => {
            let type_name = value.first().is_some_and(u8::is_ascii_uppercase) && value.len() < 8;
            !(joined || named || type_name) && value.len() >= 6
        }
        (_, true) if in_code => false,
        (_, true) => !dotted && (label.form == Form::Colon || !(joined && named)),
        (Form::Colon, false) => whole_line && (is_upper(label.name) || !is_camel(value)),
        (_, false) => whole_line && !joined && value.len() >= 6,
    }
}
