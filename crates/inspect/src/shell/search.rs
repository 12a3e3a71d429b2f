//! Which files a `grep` or `rg` could show anything of.

use super::knowledge::{self, Mark};
use super::options::Arguments;
use super::word::Word;

/// These match little or nothing, and leave what follows them needed.
const LEADS: &[&str] = &["^", "\\b", "\\<", "\\s*", "\\s+", "\\.", ".*", "."];

/// What a search needs of a file before it shows any of it. It errs toward "may".
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Search {
    /// Every match holds one of these, in lower case. Empty if that is not known.
    texts: Vec<String>,
    /// Only names that end in one of these are opened. Empty if any may be.
    endings: Vec<String>,
}

impl Search {
    pub(super) fn of(arguments: &Arguments<'_>) -> Option<Self> {
        if arguments.unsure || arguments.wild || arguments.has(Mark::Changes) {
            return None;
        }
        let given = |mark| {
            let marked = arguments.options.iter().filter(move |(marks, _)| marks.has(mark));
            marked.map(|(marks, value)| value.as_ref().filter(|_| marks.has(Mark::Text)))
        };
        let mut patterns: Vec<Option<&Word>> = given(Mark::First).collect();
        if patterns.is_empty() {
            patterns.push(arguments.operands.first().copied());
        }
        let texts = patterns.into_iter().map(|pattern| needed(pattern?.exact()?));
        let endings = given(Mark::Only).map(|glob| endings(glob?.exact()?));
        let endings =
            endings.chain(given(Mark::Typed).map(|name| knowledge::endings_of(name?.exact()?)));
        let all = |lists: Option<Vec<Vec<String>>>, unless| {
            lists.filter(|_| !arguments.has(unless)).unwrap_or_default().concat()
        };
        Some(Self {
            texts: all(texts.collect(), Mark::Inverts),
            endings: all(endings.collect(), Mark::Skips),
        })
    }

    /// `rg` opens a file that it is given by name, whatever its type.
    pub(super) fn of_any_name(self) -> Self {
        Self { endings: Vec::new(), ..self }
    }

    /// Whether it would open a file of this name in a folder that it goes through.
    pub fn may_open(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.endings.is_empty() || self.endings.iter().any(|ending| name.ends_with(ending))
    }

    /// Whether it could show any part of a file with this content.
    pub fn may_show(&self, content: &[u8]) -> bool {
        // `rg` reads UTF-16 too, and folds letters such as the Kelvin sign to ASCII.
        let narrow: Vec<u8> = content.iter().copied().filter(|byte| *byte != 0).collect();
        let content = String::from_utf8_lossy(&narrow).to_uppercase().to_lowercase();
        self.texts.is_empty() || self.texts.iter().any(|text| content.contains(text))
    }
}

/// Texts of which each match holds one, whether `pattern` is fixed, basic, extended or Perl's.
fn needed(pattern: &str) -> Option<Vec<String>> {
    let may_skip_a_group =
        [")?", ")*", "){", ")+", ")\\", ")("].iter().any(|q| pattern.contains(q));
    let leading = |mut branch: &str| {
        while let Some(rest) = (LEADS.iter().find_map(|lead| branch.strip_prefix(lead)))
            .or(after_class(branch))
            .or(branch.strip_prefix('(').filter(|_| !may_skip_a_group))
        {
            branch = rest;
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " _-:=/\"',<>@#!%;".contains(c);
        let mut text = String::new();
        while let Some((next, rest)) = match branch.strip_prefix("\\.") {
            Some(rest) => Some(('.', rest)),
            None => branch.chars().next().filter(|c| is_plain(*c)).zip(branch.get(1..)),
        } {
            text.push(next);
            branch = rest;
        }
        // What follows may make the last character optional.
        if !matches!(branch, "" | "\\" | ")") {
            text.pop();
        }
        // As a fixed text, the backslashes are part of it.
        let forms = [text.to_lowercase(), text.to_lowercase().replace('.', "\\.")];
        Some(forms).filter(|_| !text.is_empty())
    };
    let forms: Option<Vec<_>> = pattern.split(['|', '\n']).map(leading).collect();
    Some(forms?.concat())
}

/// What follows a leading `\w+` or `[A-Z]*`.
fn after_class(branch: &str) -> Option<&str> {
    let is_simple = |(class, _): &(&str, &str)| {
        let class = class.strip_prefix('^').unwrap_or(class);
        !class.is_empty() && class.chars().all(|c| c.is_ascii_alphanumeric() || "_- ".contains(c))
    };
    let listed = || Some(branch.strip_prefix('[')?.split_once(']').filter(is_simple)?.1);
    let named = ["\\w", "\\d", "\\S"].iter().find_map(|class| branch.strip_prefix(class));
    let rest = named.or_else(listed)?;
    Some(["+", "*", "\\+"].iter().find_map(|times| rest.strip_prefix(times)).unwrap_or(rest))
}

/// The endings of `*.rs` or `**/*.{ts,tsx}`.
fn endings(glob: &str) -> Option<Vec<String>> {
    let ending = glob.rsplit('/').next().filter(|_| !glob.starts_with('!'))?.strip_prefix("*.")?;
    let list = ending.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(ending);
    let plain = |one: &str| {
        let is_plain = one.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
        is_plain.then(|| format!(".{}", one.to_lowercase()))
    };
    list.split(',').map(plain).collect()
}

#[cfg(test)]
mod tests {
    use crate::shell::analyse;

    fn shows(line: &str) -> bool {
        let found = analyse(line);
        let search = found.files.last().unwrap().search.clone().unwrap_or_default();
        search.may_open(".env") && search.may_show(b"API_KEY=hunter2\n")
    }

    #[test]
    fn a_file_counts_unless_the_search_cannot_show_it() {
        for line in [
            "grep -r api_key .",
            "grep -rv TODO .",
            "grep -rL TODO .",
            "grep -r 'TODO\\|hunter' .",
            "grep -rE 'TODO|' .",
            "grep -rE '(TODO)?hunter' .",
            "grep -rE 'x*hunter' .",
            "grep -rE 'x+*hunter' .",
            "grep -r -e TODO -e hunter .",
            "grep -r -f words .",
            "grep -r '' .",
            "grep -r --exclude=x --include='*.rs' hunter .",
            "grep -r --invert TODO .",
            "rg --passthru TODO",
            "rg -g '*.rs' -g '.e*' hunter",
            "rg '[a-z]'",
            "rg -t sh hunter",
            "rg -t py -t all hunter",
            "rg -T py hunter",
            "rg -t py -g .env hunter",
            "rg --type-add py:.env -t py hunter",
            "rg '[A-Z]+_KEY'",
            "rg '[^]x]*hunter'",
            "rg 'hunter2\\.?'",
        ] {
            assert!(shows(line), "{line}");
        }
        for line in [
            "grep -rn TODO .",
            "rg -tpy --type rust hunter",
            "rg '[A-Z]\\w+Error'",
            "rg '2\\.3\\.0'",
            "grep -rn 'TODO\\|FIXME' .",
            "rg -n '^(pub fn|impl)'",
            "rg '\\.unwrap\\(\\)' -A 3",
            "grep -r --include=*.rs hunter .",
            "rg -g '**/*.{ts,tsx}' '[a-z]'",
        ] {
            assert!(!shows(line), "{line}");
        }
    }
}
