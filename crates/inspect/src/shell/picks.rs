//! Which of the names beneath a folder are handed to a command.

use std::collections::BTreeSet;

use super::Search;
use super::knowledge::{self, Mark};
use super::word::{Word, file_name};

/// A longer expression of `find` is taken to pick any name.
const MAX_TERMS: usize = 256;

/// The names that a command is handed, as by `find` or `grep -l`. It errs toward "may".
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Picks {
    /// Any of them.
    Any,
    /// Those that match one of these patterns, which are in lower case and have only `*`.
    Named(BTreeSet<String>),
    /// The files of which this search shows something.
    Matching(Search),
}

impl Picks {
    /// Whether a file or folder of this name may be one.
    pub fn may_name(&self, name: &str) -> bool {
        let Self::Named(patterns) = self else { return true };
        let name = name.to_uppercase().to_lowercase();
        patterns.iter().any(|pattern| matches(pattern, &name))
    }

    /// The names that the shell's `glob` ends in.
    pub(super) fn of_glob(glob: &str) -> Option<Self> {
        // `.*` and `a*/.` can stand for a folder's whole content.
        let last =
            glob.rsplit('/').next().filter(|last| !last.is_empty() && !last.starts_with('.'));
        patterns(last?).map(Self::Named)
    }

    /// What `find` acts on or prints, given all its `words` and those that are its `expression`.
    pub(super) fn of_find(words: &[Word], roots: &[Word], expression: &[&Word]) -> Self {
        let is_known = words.len() <= MAX_TERMS && words.iter().all(|word| word.exact().is_some());
        let picks = is_known.then(|| acted_on(expression)).flatten().map(Self::Named);
        // A starting point is tested too, and all the rest lies in it.
        let spares_roots = |picks: &Self| {
            !roots.iter().any(|root| root.text == "~" || picks.may_name(file_name(&root.text)))
        };
        picks.filter(spares_roots).unwrap_or(Self::Any)
    }
}

/// Patterns of which a name matches one, or `None` if it may be any.
type Known = Option<BTreeSet<String>>;

/// A pair of parentheses, or the whole expression.
#[derive(Default)]
struct Group {
    entry: Known,
    alternatives: Vec<Known>,
    negated: bool,
}

fn acted_on(expression: &[&Word]) -> Known {
    let program = knowledge::program("find")?;
    let mut words = expression.iter().map(|word| word.text.as_str());
    let (mut group, mut outer) = (Group::default(), Vec::new());
    let (mut known, mut actions, mut negates): (Known, Vec<Known>, bool) = (None, vec![], false);
    while let Some(word) = words.next() {
        let negated = std::mem::take(&mut negates);
        match word {
            "!" | "-not" => negates = true,
            "-o" | "-or" => {
                group.alternatives.push(std::mem::replace(&mut known, group.entry.clone()));
            }
            "(" => {
                let inner = Group { entry: known.clone(), alternatives: Vec::new(), negated };
                outer.push(std::mem::replace(&mut group, inner));
            }
            ")" => {
                let mut inner = std::mem::replace(&mut group, outer.pop()?);
                inner.alternatives.push(known);
                known = if inner.negated { inner.entry } else { either(inner.alternatives) };
            }
            "-name" | "-iname" => {
                let given = patterns(words.next()?).filter(|_| !negated);
                known = known.or(given);
            }
            "-print" | "-print0" | "-delete" => actions.push(known.clone()),
            "-exec" | "-ok" => {
                actions.push(known.clone());
                let mut last = "";
                words.find(|word| {
                    let before = std::mem::replace(&mut last, *word);
                    *word == ";" || (*word == "+" && before == "{}")
                })?;
            }
            _ => {
                let (_, marks) = program.options().find(|(name, _)| *name == word)?;
                if [Mark::Wrapper, Mark::Inline, Mark::Write, Mark::Opaque]
                    .iter()
                    .any(|mark| marks.has(*mark))
                {
                    return None;
                }
                if marks.role().is_some() {
                    words.next();
                }
            }
        }
    }
    group.alternatives.push(known);
    either(if actions.is_empty() { group.alternatives } else { actions })
}

fn either(cases: Vec<Known>) -> Known {
    let cases: Option<Vec<_>> = cases.into_iter().collect();
    Some(cases?.into_iter().flatten().collect())
}

fn patterns(glob: &str) -> Known {
    let is_simple = glob.is_ascii() && glob.len() <= 255 && !glob.contains(['[', '\\', '/']);
    is_simple.then(|| BTreeSet::from([glob.to_lowercase().replace('?', "*")]))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((front, end)) = pattern.rsplit_once('*') else { return pattern == name };
    let mut parts = front.split('*');
    let rest = name.strip_prefix(parts.next().unwrap_or_default());
    let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(end))
}

#[cfg(test)]
mod tests {
    use crate::shell::analyse;

    fn may_reach_env(expression: &str) -> bool {
        let found = analyse(&format!("find . {expression}"));
        let mut handed = found.files.iter().filter_map(|file| file.picks.as_ref()).peekable();
        handed.peek().is_none() || handed.any(|picks| picks.may_name(".env"))
    }

    #[test]
    fn a_name_counts_unless_the_expression_cannot_pick_it() {
        for expression in [
            "-delete",
            "-delete -name '*.rs'",
            "-iname '.E?V' -delete",
            "-name '*e*v' -delete",
            "-name '[.]env' -delete",
            "-name '.' -exec rm -r {} +",
            "-name *.rs -delete",
            "! -name '*.rs' -delete",
            "! \\( -name '*.rs' -o -name '*.py' \\) -delete",
            "-name '*.rs' -o -delete",
            "-name '*.rs' , -delete",
            "-name '*.rs' -o -type f | xargs cat",
            "-name '*.rs' -delete -o -exec cat {} +",
            "\\( -name '*.rs' -o -true \\) -delete",
            "! -path -name -delete",
            "-exec echo + -name a \\; -delete",
        ] {
            assert!(may_reach_env(expression), "{expression}");
        }
        for expression in [
            "-name '*.pyc' -delete",
            "-name __pycache__ -type d -prune -exec rm -rf {} +",
            "-name '*.rs' -not -path './target/*' | xargs wc -l",
            "-name '*.rs' -o -name '*.toml' | xargs cat",
            "-type f \\( -name '*.ts' -o -name 'test_*' \\) -exec cat {} \\;",
            "-path ./target -prune -o -name '*.rs' -print0 | xargs -0 cat",
        ] {
            assert!(!may_reach_env(expression), "{expression}");
        }
    }
}
