//! Whether a value that stands under a secret's name is a secret.

use crate::bytes::{after, begins, head, holds, is_word, run, skip, starts_in};
use crate::mask;
use crate::words::{Kind, Letters, Words};

/// A value is judged by this many bytes, so that a refusal costs little however long it is.
pub(crate) const JUDGED: usize = 96;

/// Whether `value`, which is known to be data and not code, is a secret under `name`.
pub(crate) fn is_secret(name: &[u8], kind: Kind, value: &[u8], words: &Words) -> bool {
    let value = head(value, JUDGED);
    let fits = match kind {
        Kind::Always => true,
        Kind::Generated | Kind::Query => is_generated(value),
        Kind::Token => {
            let compound = value.iter().any(|byte| b"-_".contains(byte)) && !is_upper(value);
            let plain =
                value.len() >= 8 && value.iter().all(|byte| is_word(*byte) || *byte == b'-');
            let named = words.has_stem(value) && !is_camel(value);
            is_generated(value) || plain && (compound || named || is_upper(name))
        }
        Kind::Long => value.len() >= 20 && is_generated(value) && !value.contains(&b'.'),
        Kind::Cookie | Kind::SetCookie => false,
    };
    fits && !is_placeholder(value, words)
        && !words.is_prose(value)
        && !is_location(value)
        && !repeats_name(name, value, words)
}

/// Whether `value` marks where a secret would go.
pub(crate) fn is_placeholder(value: &[u8], words: &Words) -> bool {
    let value = head(value, JUDGED);
    let reference = match value {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'#' | b'%', b'{' | b'(', ..] => true,
        [b'{', .., b'}'] | [b'<', .., b'>'] | [b'%', .., b'%'] | [b'%', _] => true,
        [b'_', b'_', .., b'_', b'_'] | [.., b'.', b'.', b'.'] => true,
        [b'#', colour @ ..] => colour.len() == 6 && colour.iter().all(u8::is_ascii_hexdigit),
        [b'[', inner @ .., b']'] => !has_digit(inner),
        [b'$', name @ ..] => {
            name.iter().all(|byte| is_word(*byte) || b".:".contains(byte))
                && (!has_digit(name) || is_upper(name))
        }
        _ => false,
    };
    let fills_in = !is_random(value)
        && (begins(value, b"your")
            || [&b"_here"[..], b"-here", b"your_", b"your-", b"replace_", b"replace-"]
                .iter()
                .any(|hint| holds(value, hint)));
    let is_filler = |byte: &u8| byte.is_ascii_punctuation() || b"xX ".contains(byte);
    reference
        || fills_in
        || value.iter().all(is_filler)
        || value.starts_with("•".as_bytes())
        || value.starts_with("…".as_bytes())
        || holds(value, mask::OPENING.trim_end_matches(':').as_bytes())
        || words.is_keyword(value)
}

/// The length of the scheme, such as `Bearer `, that stands before a credential.
pub(crate) fn scheme(value: &[u8]) -> Option<usize> {
    let schemes = ["bearer ", "basic ", "token ", "bot ", "apikey ", "digest ", "negotiate "];
    schemes.iter().find(|scheme| begins(value, scheme.as_bytes())).map(|scheme| scheme.len())
}

/// Whether `value` could have come from a generator, and is not a word or a few joined words.
fn is_generated(value: &[u8]) -> bool {
    let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let unbroken = value.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16);
    value.iter().all(|byte| byte.is_ascii_graphic() && !b"()[]{}<>".contains(byte))
        && (value.len() >= 6 && has_digit(value) && (letters > 0 || !value.contains(&b'.'))
            || unbroken && !is_camel(value)
            || letters >= 12 && value.contains(&b'-'))
}

/// Whether letters and digits alternate more than they do in any name.
pub(crate) fn is_random(value: &[u8]) -> bool {
    let changes = value.windows(2).filter(|pair| {
        matches!(pair, [a, b] if a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && a.is_ascii_digit() != b.is_ascii_digit())
    });
    value.len() >= 16 && changes.count() >= 5
}

/// A path or a URL says where a secret is kept.
fn is_location(value: &[u8]) -> bool {
    let base64 = value.len() >= 20
        && has_digit(value)
        && value.iter().any(u8::is_ascii_uppercase)
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/+=".contains(byte));
    let starts = ["/", "./", "../", "~/", "http://", "https://", "file:", "arn:", "op://", "c:\\"];
    let symbols = value.iter().any(|byte| b"!#$^*".contains(byte)) && !holds(value, b"${");
    !base64 && !symbols && starts.iter().any(|start| begins(value, start.as_bytes()))
}

/// As in `ACCESS_TOKEN = "access_token"` and `PASSWORD = "DB_PASSWORD"`.
fn repeats_name(name: &[u8], value: &[u8], words: &Words) -> bool {
    let (name, letters) = (Letters::of(name), Letters::of(value));
    let (name, letters) = (name.as_bytes(), letters.as_bytes());
    name == letters
        || letters.len() > 8 && name.ends_with(letters)
        || value.contains(&b'_')
            && is_upper(value)
            && !has_digit(value)
            && words.kind(value).is_some()
}

/// Whether unquoted text begins a call, an index, a generic type or a literal of some language.
pub(crate) fn is_expression(text: &[u8]) -> bool {
    let text = skip(head(text, JUDGED), |byte| b"&*!-@:".contains(&byte));
    let length = run(text, |byte| is_word(byte) || b".:?$".contains(&byte));
    let (path, rest) = (head(text, length), after(text, length));
    let word = head(text, run(text, |byte| !byte.is_ascii_whitespace() && !b"\"'".contains(&byte)));
    let closes = word.last().is_some_and(|last| b"()[],;?\\".contains(last));
    match rest {
        // A repetition in a grammar, as in `token = 1*tchar`, or a class in a regular expression.
        [b'*', ..] if matches!(path, [b'0'..=b'9']) => true,
        [b'\\', ..] if path.is_empty() => true,
        _ if holds(path, b"::") => true,
        [b'-', b'>', ..] | [b'!', b'(' | b'[' | b'{', ..] | [b' ', b'{', ..] => true,
        [b'<', b'/', ..] | [b'<', b'b', b'r', ..] => false,
        [b'<', ..] => closes || word.contains(&b'>') || !has_digit(word),
        [b'(' | b'[' | b'{', ..] => {
            path.is_empty() || closes || !has_digit(word) || path.iter().any(|b| b"._".contains(b))
        }
        _ => path.is_empty() && starts_in(rest, b"|>=") && !is_random(word),
    }
}

pub(crate) fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

pub(crate) fn is_upper(value: &[u8]) -> bool {
    !value.iter().any(u8::is_ascii_lowercase)
}

/// Whether `value` is words joined by capitals. Random letters change case far more often.
pub(crate) fn is_camel(value: &[u8]) -> bool {
    let humps = value.windows(2).filter(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z'])).count();
    let capitals = value.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    humps > 0 && capitals * 3 <= value.len()
}
