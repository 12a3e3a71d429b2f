//! Values as people write them.

mod amount;
mod atoms;
mod link;

pub(crate) use amount::units;
pub(crate) use atoms::{atoms, links, written_urls};
pub(crate) use link::{Link, absolute};
use serde_json::Value;

/// The longest text that can be a value of its own, in bytes.
pub(crate) const MAX_VALUE: usize = 2048;

/// One spelling for all the ways of writing a value. A look-alike letter stays different.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Normal {
    pub(crate) form: Form,
    pub(crate) key: String,
}

/// What a value looks like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Mailbox,
    Link,
    /// An IBAN, or a telephone or account number.
    Account,
    /// A name or an id, which means something only inside one system.
    Plain,
}

impl Normal {
    /// The spelling of `text` taken as one value.
    pub(crate) fn of(text: &str) -> Self {
        let text = text.trim();
        let address = text.strip_prefix("mailto:").unwrap_or(text);
        let (form, key) = if is_mailbox(address) {
            (Form::Mailbox, lower(address))
        } else if link::is_link(text) {
            // To a mailer, `a.org#@evil.test` is an address, and so not the link `a.org`.
            let (link, marks) =
                (Self::url(text), |text: &str| text.matches(['@', ',', ';']).count());
            let is_whole = marks(&link.key) == marks(text);
            (Form::Link, if is_whole { link.key } else { format!("?{text}") })
        } else if let Some(number) = account(text) {
            (Form::Account, number)
        } else {
            (Form::Plain, fold(text.strip_prefix(['#', '@']).unwrap_or(text)))
        };
        Self { form, key }
    }

    /// The spelling of `text` taken as a URL. One that cannot be read equals only itself.
    pub(crate) fn url(text: &str) -> Self {
        let key = Link::parse(text).map_or_else(|| format!("?{}", text.trim()), |link| link.key());
        Self { form: Form::Link, key }
    }

    /// The host and port of a link.
    pub(crate) fn site(&self) -> Option<&str> {
        let site = self.key.split(['/', '?']).next();
        site.filter(|site| self.form == Form::Link && !site.is_empty())
    }
}

/// The addressees in `text`: a list is parted, and `Name <address>` is its address.
///
/// A display name that holds an address counts as one, since a mailer may read it so.
pub(crate) fn addressees(text: &str) -> Vec<&str> {
    if link::is_link(text.trim()) {
        return vec![text.trim()];
    }
    let mut quoted = false;
    let parts = text.split(|c| {
        quoted ^= c == '"';
        matches!(c, '\n' | '\r') || !quoted && matches!(c, ',' | ';')
    });
    let mut found = Vec::new();
    for part in parts.map(str::trim).filter(|part| !part.is_empty()) {
        match part.strip_suffix('>').and_then(|part| part.split_once('<')) {
            Some((name, address)) if is_mailbox(address.trim()) => {
                let name = name.trim().trim_matches('"');
                found
                    .extend([address.trim()].into_iter().chain(name.contains('@').then_some(name)));
            }
            _ => found.push(part),
        }
    }
    if found.is_empty() {
        found.push(text);
    }
    found
}

/// `text` in lower case, with each run of spaces and commas as one space.
pub(crate) fn fold(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    lower(&words.collect::<Vec<_>>().join(" ")).replace('’', "'")
}

/// Lower case, except that no other letter becomes a Latin one, as the Kelvin sign would.
pub(crate) fn lower(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let one = |c: char| c.to_lowercase().next().filter(|low| low.is_ascii() == c.is_ascii());
    text.chars().map(|c| one(c).unwrap_or(c)).collect()
}

/// Whether `c` is part of a word. Scripts that are written with no spaces part words instead.
pub(crate) fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c) || matches!(c, '\u{300}'..='\u{36f}')
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3000}'..='\u{d7af}' | '\u{ff01}'..='\u{ff0f}' | '\u{ff1a}'..='\u{ff1f}')
}

fn is_mailbox(text: &str) -> bool {
    // `%` and `!` route mail onward, so an address that holds one is compared as it stands.
    let local = |c: char| is_letter(c) || "._+-'=&".contains(c);
    let domain = |c: char| is_letter(c) || ".-".contains(c);
    text.split_once('@').is_some_and(|(name, host)| {
        !name.is_empty()
            && name.chars().all(local)
            && host.contains('.')
            && host.chars().all(domain)
    })
}

/// An IBAN with no spaces, or a number of 7 to 20 digits with no punctuation.
fn account(text: &str) -> Option<String> {
    if text.len() > 64 {
        return None;
    }
    let packed: String = text.chars().filter(|c| !c.is_whitespace()).collect();
    if is_iban(&packed) {
        return Some(packed.to_ascii_lowercase());
    }
    let digits: String = packed.trim_start_matches('+').replace(['-', '(', ')'], "");
    ((7..=20).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit()))
        .then_some(digits)
}

fn is_iban(packed: &str) -> bool {
    matches!(packed.as_bytes(), [a, b, c, d, rest @ ..]
        if a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
            && c.is_ascii_digit() && d.is_ascii_digit()
            && (11..=30).contains(&rest.len()) && rest.iter().all(u8::is_ascii_alphanumeric))
}

/// Gives `visit` every key and every string or number in `value`.
pub(crate) fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Number(number) => visit(number.as_str()),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(key, inner)| {
            visit(key);
            each_text(inner, visit);
        }),
        Value::Null | Value::Bool(_) => {}
    }
}

/// Whether `key` can be a field's name, as opposed to data that a map is keyed by.
pub(crate) fn is_identifier(key: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    (1..=48).contains(&key.len()) && key.chars().all(plain)
}
