use serde_json::Value;
use writgate_core::{Call, Refusal};

/// Reads a call's arguments under their synonyms, and notices those that nothing has read.
///
/// Case, `_` and `-` do not count in a name. The first of each list is the documented one.
pub(crate) struct Arguments<'a> {
    call: &'a Call,
    known: Vec<&'static str>,
    read: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// The names in `exact` have no synonyms, or a rule on `parameters` could be dodged by one.
    pub(crate) fn of(call: &'a Call, exact: &[&'static str]) -> Self {
        Self { call, known: exact.into(), read: exact.into() }
    }

    /// The name that the caller used, and the value.
    pub(super) fn find(
        &mut self,
        names: &[&'static str],
    ) -> Result<Option<(&'a str, &'a Value)>, Refusal> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|b| !b"_-".contains(b)).map(|b| b.to_ascii_lowercase())
        }
        self.known.extend(names.first().filter(|name| !self.known.contains(name)));
        let mut given = self.call.args().iter().filter(|(key, value)| {
            !value.is_null() && names.iter().any(|name| letters(name).eq(letters(key)))
        });
        let Some((key, value)) = given.next() else { return Ok(None) };
        if let Some((other, _)) = given.next() {
            let (key, other) = (short(key), short(other));
            return Err(Refusal::invalid(format!("`{key}` and `{other}` mean the same; give one")));
        }
        self.read.push(key);
        Ok(Some((key, value)))
    }

    pub(crate) fn text(&mut self, names: &[&'static str]) -> Result<Option<&'a str>, Refusal> {
        self.typed(names, "a string", Value::as_str)
    }

    pub(super) fn needed(&mut self, names: &[&'static str]) -> Result<&'a str, Refusal> {
        let name = names.first().copied().unwrap_or_default();
        self.text(names)?.map_or_else(|| self.call.text(name), Ok)
    }

    pub(super) fn flag(&mut self, names: &[&'static str]) -> Result<Option<bool>, Refusal> {
        self.typed(names, "true or false", |v| v.as_bool().or_else(|| v.as_str()?.parse().ok()))
    }

    pub(super) fn count(&mut self, names: &[&'static str]) -> Result<Option<u64>, Refusal> {
        self.typed(names, "a whole number, 0 or more", |value| {
            let text = value.as_str().or_else(|| Some(value.as_number()?.as_str()))?;
            text.strip_suffix(".0").unwrap_or(text).parse().ok()
        })
    }

    /// How many results are wanted. More than `most` means `most`.
    pub(crate) fn limit(&mut self, usual: usize, most: usize) -> Result<usize, Refusal> {
        match self.count(&["limit", "maxResults", "maxEntries", "maxMatches", "topK", "k"])? {
            None => Ok(usual),
            Some(0) => Err(Refusal::invalid(format!("`limit` is 1 to {most}"))),
            Some(limit) => Ok(limit.try_into().unwrap_or(most).min(most)),
        }
    }

    /// Accepts a flag that other tools have, if it asks for what happens anyway.
    pub(super) fn always(&mut self, names: &[&'static str], value: bool) -> Result<(), Refusal> {
        let known = self.known.len();
        let given = self.flag(names)?;
        self.known.truncate(known);
        let Some(name) = names.first().filter(|_| given == Some(!value)) else { return Ok(()) };
        Err(Refusal::invalid(format!("`{name}` of {} can only be {value}", self.call.capability())))
    }

    /// Refuses what is left, since to ignore `append` or `dryRun` would do harm.
    pub(crate) fn finish(self) -> Result<(), Refusal> {
        const REMARKS: [&str; 4] = ["description", "explanation", "justification", "reason"];
        let is_read = |key: &str| self.read.contains(&key) || REMARKS.contains(&key);
        let unread = self.call.args().iter().find(|(key, value)| !value.is_null() && !is_read(key));
        unread.map_or(Ok(()), |(key, _)| {
            let (capability, key, known) =
                (self.call.capability(), short(key), self.known.join(", "));
            Err(Refusal::invalid(format!("{capability} has no argument `{key}`; it takes {known}")))
        })
    }

    fn typed<T>(
        &mut self,
        names: &[&'static str],
        kind: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Refusal> {
        let Some((key, value)) = self.find(names)? else { return Ok(None) };
        let wrong = || format!("`{}` of {} must be {kind}", short(key), self.call.capability());
        read(value).map(Some).ok_or_else(|| Refusal::invalid(wrong()))
    }
}

fn short(key: &str) -> String {
    key.chars().take(40).collect()
}
