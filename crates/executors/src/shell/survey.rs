use std::path::{Path, PathBuf};

use writgate_core::{CommandFact, Facts, FileFact};

use super::facts::is_plain;

/// All that is known of a line before it runs.
pub(super) struct Survey {
    pub(super) facts: Facts,
    /// The real name of the folder in which it starts.
    pub(super) cwd: PathBuf,
    pub(super) named: Vec<Named>,
    /// Its programs run no code of the workspace's, and touch only what their words name.
    pub(super) is_plain: bool,
    /// The paths as the line spells them, where links make that differ from their real names.
    pub(super) spellings: Vec<PathBuf>,
    /// It lists names by a pattern, which is to pass over hidden files.
    pub(super) lists_by_pattern: bool,
    /// It names a file to write in the sandbox's private `/tmp`.
    pub(super) writes_scratch: bool,
}

/// A file among the facts, and how the line uses it.
pub(super) struct Named {
    pub(super) file: FileFact,
    pub(super) recursive: bool,
    pub(super) names_only: bool,
    pub(super) guessed: bool,
}

impl Survey {
    /// Whether any command of the line is one of `programs`.
    pub(super) fn runs(&self, programs: &[&str]) -> bool {
        let names = self.facts.commands().filter_map(|one| one.words.first()?.rsplit('/').next());
        names.into_iter().any(|name| programs.contains(&name))
    }

    /// Whether it has a program that stops at a file which it cannot open, and no other that
    /// could copy a blank stand-in as if it were the file.
    pub(super) fn takes_blanks(&self) -> bool {
        const SEARCHERS: &[&str] = &["git", "grep", "egrep", "fgrep", "rg", "diff"];
        let searches = |one: &CommandFact| {
            let name = one.words.first().and_then(|program| program.rsplit('/').next());
            name.is_some_and(|name| SEARCHERS.contains(&name))
        };
        self.runs(SEARCHERS)
            && !self.runs(&["cp", "mv"])
            && self.facts.commands().all(|one| searches(one) || is_plain(one))
    }

    /// Whether it writes whole trees, whose files the facts do not list.
    pub(super) fn copies_trees(&self) -> bool {
        let trees = || self.named.iter().filter(|named| named.recursive && !named.names_only);
        trees().next().is_some() && self.runs(&["cp"])
    }

    /// Whether an option may make a program follow the links in a tree.
    pub(super) fn follows_links(&self) -> bool {
        let readers =
            self.facts.commands().filter(|one| one.words.first().is_some_and(|name| name != "ls"));
        readers.flat_map(|one| &one.words).any(|word| {
            let is_short = word.starts_with('-') && !word.starts_with("--");
            (is_short && word.contains(['R', 'L']))
                || word.contains("-follow")
                || word.contains("-dereference")
        }) || self.runs(&["diff", "tar", "zip", "scp"])
    }
}

impl Named {
    pub(super) fn exact(file: FileFact) -> Self {
        Self { file, recursive: false, names_only: false, guessed: false }
    }

    pub(super) fn path(&self) -> &Path {
        Path::new(&self.file.path)
    }
}
