use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::mask::{self, Span};
use crate::sieve::Sieve;
use crate::words::Words;
use crate::{Error, judge};

/// `\b` alone would miss a secret after `\n` in a JSON string, `%20` in a URL or a colour code.
const WORD_START: &str = r"(?:\b|_|\\[nrt]|\\u00[0-9a-fA-F]{2}|%[0-9a-fA-F]{2}|\[[0-9;]*m)";

/// Finds one kind of secret by a regular expression.
#[derive(Debug, Clone)]
pub struct Detector {
    name: Cow<'static, str>,
    triggers: Vec<String>,
    pattern: Cow<'static, str>,
    spares_placeholders: bool,
    compiled: OnceLock<Option<Regex>>,
}

impl Detector {
    /// Runs `pattern` on each line that holds one of `triggers`, in any ASCII case.
    ///
    /// The first group that takes part in a match, or else the whole match, becomes
    /// `[REDACTED:<name>]`.
    pub fn new(name: &str, triggers: &[&str], pattern: &str) -> Result<Self, Error> {
        if !mask::is_name(name.as_bytes()) {
            return Err(Error::Name);
        }
        if triggers.is_empty() || triggers.iter().any(|text| text.len() < Sieve::<()>::SHORTEST) {
            return Err(Error::Triggers);
        }
        Ok(Self {
            name: name.to_owned().into(),
            triggers: triggers.iter().map(|text| text.to_string()).collect(),
            pattern: pattern.to_owned().into(),
            spares_placeholders: false,
            compiled: Some(Regex::new(pattern).map_err(Error::Pattern)?).into(),
        })
    }

    pub(crate) fn built_in() -> impl Iterator<Item = Self> {
        let mut labelled = false;
        let lines = include_str!("../detectors.txt").lines();
        lines.filter(|line| !line.starts_with('#')).filter_map(move |line| {
            labelled |= line == "[labelled]";
            let (name, rest) = line.split_once(' ')?;
            let (triggers, pattern) = rest.trim_start().split_once(' ')?;
            Some(Self {
                name: name.into(),
                triggers: triggers.split(',').map(|text| text.replace('+', " ")).collect(),
                pattern: pattern.trim().into(),
                spares_placeholders: labelled,
                compiled: OnceLock::new(),
            })
        })
    }

    pub(crate) fn triggers(&self) -> impl Iterator<Item = &str> {
        self.triggers.iter().map(AsRef::as_ref)
    }

    pub(crate) fn find<'a>(
        &'a self,
        text: &[u8],
        line: Range<usize>,
        words: &Words,
        spans: &mut Vec<Span<'a>>,
    ) {
        let Some(regex) = self.regex() else {
            // A detector that cannot look must not let the line pass.
            return spans.push(Span::new(line, &self.name));
        };
        let (offset, line) = (line.start, text.get(line).unwrap_or_default());
        // Unlike the search for groups, this allocates nothing.
        if !regex.is_match(line) {
            return;
        }
        for groups in regex.captures_iter(line) {
            let found = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match());
            if !(self.spares_placeholders && judge::is_placeholder(found.as_bytes(), words)) {
                spans.push(Span::new(offset + found.start()..offset + found.end(), &self.name));
            }
        }
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let pattern = self.pattern.replace("{start}", WORD_START);
            RegexBuilder::new(&pattern).unicode(false).build().ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_file_is_a_sound_detector() {
        let lines = include_str!("../detectors.txt").lines();
        let expected = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '[']));
        assert_eq!(Detector::built_in().count(), expected.count());
        for detector in Detector::built_in() {
            assert!(mask::is_name(detector.name.as_bytes()), "{detector:?}");
            assert!(detector.triggers().all(|text| text.len() >= Sieve::<()>::SHORTEST));
            assert!(detector.regex().is_some(), "{detector:?}");
        }
    }
}
