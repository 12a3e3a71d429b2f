//! The forms that values take anywhere in a policy.

use std::fmt::Display;
use std::ops::RangeInclusive;

use writgate_core::{CommandPattern, HostPattern, Invalid, PathPattern, Places, Stance};

use crate::diagnostic::Mistake;
use crate::spelling::{nearest, quoted, suggest};
use crate::yaml::{Entry, Node};

/// Reads one file. A method that returns nothing has said why.
pub(super) struct Reader<'a> {
    pub(super) places: &'a Places,
    pub(super) built_in: bool,
    pub(super) errors: Vec<Mistake>,
    pub(super) warnings: Vec<Mistake>,
}

impl Reader<'_> {
    pub(super) fn error(&mut self, at: &Node, message: impl Into<String>, help: impl Into<String>) {
        self.errors.push(Mistake::new(at.span, message).help(help));
    }

    pub(super) fn warn(&mut self, at: &Node, message: impl Into<String>, help: impl Into<String>) {
        if !self.built_in {
            self.warnings.push(Mistake::new(at.span, message).help(help));
        }
    }

    pub(super) fn expected<T>(&mut self, node: &Node, what: &str, help: &str) -> Option<T> {
        self.error(node, format!("expected {what}, found {}", node.describe()), help);
        None
    }

    /// A map with none but `keys`, and keys that start with `x-`, which can hold anchors.
    pub(super) fn map<'n>(
        &mut self,
        node: &'n Node,
        what: &str,
        keys: &[&str],
    ) -> Option<&'n Node> {
        if !node.is_map() {
            return self.expected(
                node,
                what,
                &format!("write a map with the keys: {}", keys.join(", ")),
            );
        }
        for entry in node.entries() {
            let key = entry.name();
            // A suggestion is dear, and a file that is no policy may have a million keys.
            if self.errors.len() > 10 * crate::Diagnostics::MAX_PER_DOCUMENT {
                break;
            }
            if !keys.contains(&key) && !key.starts_with("x-") {
                let help = match key.split_once(':') {
                    Some((start, _)) if keys.contains(&start) => {
                        "put a space after the colon".into()
                    }
                    _ => suggest(key, keys),
                };
                self.error(&entry.key, format!("unknown key {} in {what}", quoted(key)), help);
            }
        }
        Some(node)
    }

    /// A map whose keys the author chooses.
    pub(super) fn named<'n>(&mut self, node: &'n Node, example: &str) -> &'n [Entry] {
        if !node.is_map() {
            self.expected::<()>(node, "a map", &format!("write it as in `{example}`"));
        }
        node.entries()
    }

    /// The value of a key that must be there. A misspelling of it has been reported already.
    pub(super) fn required<'n>(
        &mut self,
        map: &'n Node,
        key: &str,
        help: &str,
    ) -> Option<&'n Node> {
        let misspelt = |entry: &Entry| nearest(entry.name(), &[key]).is_some();
        let found = map.get(key);
        if found.is_none() && !map.entries().iter().any(misspelt) {
            self.error(map, format!("the key `{key}` is missing"), help);
        }
        found
    }

    /// Words for people, on one line.
    pub(super) fn prose(&mut self, node: &Node) -> Option<String> {
        let Some(text) = node.scalar() else {
            return self.expected(
                node,
                "text",
                "put quotes around text that holds `: ` or brackets",
            );
        };
        let is_tidy = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !text.contains("  ");
        if is_tidy {
            return Some(text.trim().into());
        }
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }

    /// A value that is compared with something, so every character counts.
    pub(super) fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        let Some(text) = node.scalar().filter(|_| !node.is_null()) else {
            let help = "give a value, in quotes if it is `~` or holds `#`, `: ` or brackets";
            return self.expected(node, "text", help);
        };
        if node.plain().is_some_and(|text| text.starts_with(['“', '”', '‘', '’', '„', '«']))
        {
            self.error(node, "curly quotes do not quote in YAML", "use straight quotes");
            return None;
        }
        Some(text)
    }

    /// A name. Spaces around it, which a copy from a page leaves behind, are no part of it.
    pub(super) fn name<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        let name = self.text(node)?.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
        });
        if name.is_empty() || name.contains(char::is_control) {
            return self.expected(node, "a name on one line", "give one, or remove the key");
        }
        Some(name)
    }

    /// A list, or one value that stands for a list of itself.
    pub(super) fn list<'n, T>(
        &mut self,
        node: &'n Node,
        mut read: impl FnMut(&mut Self, &'n Node) -> Option<T>,
    ) -> Vec<T> {
        if node.is_null() {
            self.expected::<()>(node, "a list", "give one, write `[]` for none, or remove the key");
        } else if node.plain().is_some_and(|text| text.contains(", ")) {
            let help = "write a list in brackets, as in `[a, b]`, or quote it if it is one value";
            self.error(node, format!("{} is read as one value", node.describe()), help);
            return Vec::new();
        }
        node.items().iter().filter_map(|item| read(self, item)).collect()
    }

    /// A list of names.
    pub(super) fn words(&mut self, node: &Node) -> Vec<String> {
        self.list(node, |reader, item| reader.name(item).map(String::from))
    }

    /// One of `words`, in any case.
    pub(super) fn word<T: Copy>(
        &mut self,
        node: &Node,
        what: &str,
        words: &[(&str, T)],
    ) -> Option<T> {
        let given = self.name(node)?;
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(given));
        if found.is_none() {
            let valid: Vec<&str> = words.iter().map(|(word, _)| *word).collect();
            self.error(node, format!("unknown {what} {}", quoted(given)), suggest(given, &valid));
        }
        found.map(|(_, value)| *value)
    }

    /// One of `all`, by the word that it is shown as.
    pub(super) fn choice<T: Copy + Display>(
        &mut self,
        node: &Node,
        what: &str,
        all: &[T],
    ) -> Option<T> {
        let names: Vec<String> = all.iter().map(T::to_string).collect();
        let words: Vec<_> = names.iter().map(String::as_str).zip(all.iter().copied()).collect();
        self.word(node, what, &words)
    }

    pub(super) fn truth(&mut self, node: &Node) -> Option<bool> {
        node.truth().or_else(|| self.expected(node, "true or false", "write one of the two"))
    }

    pub(super) fn number(&mut self, node: &Node, range: RangeInclusive<u32>) -> Option<u32> {
        let digits = node.scalar().map(|text| text.trim().trim_end_matches(".0").replace('_', ""));
        digits.and_then(|n| n.parse().ok()).filter(|n| range.contains(n)).or_else(|| {
            let help = format!("write a number from {} to {}", range.start(), range.end());
            self.expected(node, "a whole number in range", &help)
        })
    }

    /// Reports a value that its own parser refused.
    pub(super) fn valid<T>(
        &mut self,
        node: &Node,
        what: &str,
        parsed: Result<T, Invalid>,
    ) -> Option<T> {
        let message = || format!("{} is not a valid {what}", node.describe());
        parsed.map_err(|why| self.error(node, message(), why.to_string())).ok()
    }

    pub(super) fn paths(&mut self, node: &Node, stance: Stance) -> Vec<PathPattern> {
        self.list(node, |reader, item| {
            let text = reader.name(item)?;
            // A preset must load for a user with no home, who has no files there either.
            if reader.built_in && text.starts_with('~') && reader.places.home().is_none() {
                return None;
            }
            let parsed = foreign_syntax(text).map_or_else(
                || PathPattern::parse(text, reader.places, stance),
                |why| Err(Invalid::new(why)),
            );
            reader.valid(item, "path", parsed)
        })
    }

    pub(super) fn host(&mut self, node: &Node, stance: Stance) -> Option<HostPattern> {
        let parsed = match self.name(node)? {
            text if text.contains([',', ';']) => Err(Invalid::new("list each host on its own")),
            text => HostPattern::parse(text, stance),
        };
        self.valid(node, "host", parsed)
    }

    pub(super) fn commands(&mut self, node: &Node, stance: Stance) -> Vec<CommandPattern> {
        self.list(node, |reader, item| {
            let parsed = CommandPattern::parse(reader.name(item)?, stance);
            reader.valid(item, "command", parsed)
        })
    }
}

/// Spellings from other tools that would load here as a path that no file has.
fn foreign_syntax(path: &str) -> Option<&'static str> {
    let escapes_a_letter = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '.');
    if path.split('\\').skip(1).any(escapes_a_letter) || path.ends_with("\\**") {
        Some("separate folders with `/`")
    } else if path.starts_with(['$', '%']) {
        Some("variables are not expanded: write `~/` for the home and `./` for the root")
    } else if path.starts_with('!') {
        Some("a path cannot be negated: use deniedPaths, or an earlier rule")
    } else {
        None
    }
}
