use std::borrow::Cow;
use std::mem;

use serde_json::{Map, Value};

use crate::budget::TOO_DEEP;
use crate::bytes::after;
use crate::checksum::is_card;
use crate::find::{cookie, private_key};
use crate::judge;
use crate::mask::{self, Span, Tally};
use crate::scanner::Scanner;
use crate::words::Kind;

pub(crate) const FIELD: &str = "secret-field";

/// One pass over a JSON value that masks its secrets, and what the pass found.
pub(crate) struct Walk<'a> {
    scanner: &'a Scanner,
    pub(crate) tally: Tally<'a>,
    pub(crate) too_deep: bool,
}

/// The name that a value stands under, if it announces a secret.
type Under<'n> = Option<(&'n str, Kind)>;

impl<'a> Walk<'a> {
    pub(crate) fn new(scanner: &'a Scanner, tally: Tally<'a>) -> Self {
        Self { scanner, tally, too_deep: false }
    }

    /// What nests deeper than `depth` is not scanned, so it is removed.
    pub(crate) fn over(&mut self, value: &mut Value, depth: usize) {
        self.value(value, None, depth);
    }

    fn value(&mut self, value: &mut Value, under: Under<'_>, depth: usize) {
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Number(number) => {
                // Smaller numbers are counts and switches.
                let digits = number.as_str().as_bytes();
                if under.is_some_and(|(name, kind)| {
                    digits.len() >= 3 && self.is_secret(name, kind, digits)
                }) {
                    self.hide(value, FIELD, false);
                }
            }
            Value::String(text) => self.string(text, under),
            Value::Array(_) | Value::Object(_) if depth == 0 => {
                dismantle(mem::replace(value, TOO_DEEP.into()));
                self.too_deep = true;
            }
            Value::Array(items) => self.items(items, under, depth - 1),
            Value::Object(fields) => self.fields(fields, under, depth - 1),
        }
    }

    fn string(&mut self, text: &mut String, under: Under<'_>) {
        let mut spans = Vec::new();
        match under {
            Some((_, kind @ (Kind::Cookie | Kind::SetCookie))) => {
                cookie::find(text.as_bytes(), 0, kind, &self.scanner.words, &mut spans);
            }
            Some((name, kind)) => {
                let scheme = judge::scheme(text.as_bytes());
                let (start, kind) = scheme.map_or((0, kind), |length| (length, Kind::Always));
                if self.is_secret(name, kind, after(text.as_bytes(), start)) {
                    spans.push(Span::labelled(start..text.len(), FIELD));
                }
            }
            None => {}
        }
        if let Cow::Owned(masked) = self.scanner.redact_with(text, spans, &mut self.tally) {
            *text = masked;
        }
    }

    /// An item may be the argument of a flag, the value of a pair, or a line of a private key.
    fn items(&mut self, items: &mut [Value], under: Under<'_>, depth: usize) {
        let pair = items.len() == 2;
        let (mut previous, mut in_key): (Option<&str>, bool) = (None, false);
        for item in items {
            let line = item.as_str().unwrap_or("-----");
            in_key &= !line.starts_with("-----");
            if in_key
                && !line.trim().contains(' ')
                && !line.is_empty()
                && !line.contains(mask::OPENING)
                && !self.tally.spares(private_key::NAME, false)
            {
                *item = self.tally.mask(private_key::NAME).into();
                continue;
            }
            let announced = previous.filter(|_| !line.starts_with("--")).and_then(|name| {
                let flag = name.starts_with("--") && !name.starts_with("--no-");
                let (name, kind) =
                    Some(name).filter(|_| flag || pair).and_then(|n| self.under(n))?;
                // `["password", "email"]` is a list of names, so a pair needs more of its value.
                Some((name, if kind == Kind::Always && !flag { Kind::Generated } else { kind }))
            });
            self.value(item, announced.or(under), depth);
            previous = item.as_str();
            in_key |= previous.is_some_and(|line| private_key::is_opening_line(line.as_bytes()));
        }
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, under: Under<'_>, depth: usize) {
        self.keys(fields);
        // As in `{"name": "DB_PASSWORD", "value": "..."}`.
        let is = |key: &str, word: &str| key.eq_ignore_ascii_case(word);
        let named = fields.iter().filter(|(key, _)| is(key, "name") || is(key, "key"));
        let named = named
            .filter_map(|(_, name)| self.under(name.as_str()?))
            .map(|(name, kind)| (name.to_owned(), kind))
            .next();
        let of_value = named.as_ref().map(|(name, kind)| (name.as_str(), *kind)).or(under);
        for (key, inner) in fields {
            // Other fields inherit nothing: a schema describes a `password` with an object.
            let under = if is(key, "value") { of_value } else { self.under(key) };
            self.value(inner, under, depth);
            if self.scanner.fields.iter().any(|field| is(key, field)) {
                self.hide_all(inner, FIELD, false);
            } else if self.tally.personal {
                self.personal(key, inner);
            }
        }
    }

    fn personal(&mut self, key: &str, value: &mut Value) {
        let is_id = key.ends_with("id") || key.ends_with("Id") || key.ends_with("ID");
        let card = |number: &str| !number.contains(['.', '-']) && is_card(number.as_bytes());
        if let Some(kind) = self.scanner.words.personal(key.as_bytes()) {
            self.hide_all(value, kind, true);
        } else if !is_id && value.as_number().is_some_and(|number| card(number.as_str())) {
            self.hide(value, "card", true);
        }
    }

    /// Masks a value, each of a list of them, or the one in `{"type": "home", "number": 1}`.
    fn hide_all(&mut self, value: &mut Value, name: &'a str, personal: bool) {
        let holds_it = |key: &str| matches!(key, "value" | "number" | "address");
        match value {
            Value::Array(items) => {
                items.iter_mut().for_each(|one| self.hide_all(one, name, personal))
            }
            Value::Object(fields) => {
                let inner = fields.iter_mut().filter(|(key, _)| holds_it(key));
                inner.for_each(|(_, one)| self.hide_all(one, name, personal));
            }
            _ => self.hide(value, name, personal),
        }
    }

    fn hide(&mut self, value: &mut Value, name: &'a str, personal: bool) {
        let text = value.as_str().or(value.as_number().map(|number| number.as_str()));
        let shown = text.filter(|text| {
            !text.is_empty()
                && mask::length(text.as_bytes()) != Some(text.len())
                && !self.scanner.is_harmless(text)
        });
        if shown.is_some() && !self.tally.spares(name, personal) {
            *value = self.tally.mask_as(name, personal).into();
        }
    }

    fn keys(&mut self, fields: &mut Map<String, Value>) {
        let scanner = self.scanner;
        let mut trial = self.tally.blank();
        if fields.keys().all(|key| matches!(scanner.redact(key, &mut trial), Cow::Borrowed(_))) {
            self.tally.unmasked |= trial.unmasked;
            return;
        }
        let mut copies = 1;
        for (key, inner) in mem::take(fields) {
            let masked = scanner.redact(&key, &mut self.tally);
            let mut key = masked.to_string();
            while fields.contains_key(&key) {
                copies += 1;
                key = format!("{masked} ({copies})");
            }
            fields.insert(key, inner);
        }
    }

    fn under<'n>(&self, name: &'n str) -> Under<'n> {
        let kind = self.scanner.words.kind(name.as_bytes())?;
        let counts = match kind {
            Kind::Query => false,
            Kind::Long => name.contains('_') && judge::is_upper(name.as_bytes()),
            _ => true,
        };
        // A key that is a sentence, a path or a mask only happens to end in such a word.
        let is_name = name.split(' ').nth(4).is_none() && !name.contains(['/', '=']);
        (counts && is_name && !name.contains(mask::OPENING)).then_some((name, kind))
    }

    fn is_secret(&self, name: &str, kind: Kind, value: &[u8]) -> bool {
        judge::is_secret(name.as_bytes(), kind, value, &self.scanner.words)
    }
}

/// Drops `value` without the recursion that would overflow the stack.
fn dismantle(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_values()),
            _ => {}
        }
    }
}
