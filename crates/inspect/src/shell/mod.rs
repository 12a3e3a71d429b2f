//! What a bash command line would run, read, write and reach.

mod builtin;
mod expand;
mod find;
mod grammar;
mod harmless;
mod hosts;
mod knowledge;
mod operands;
mod options;
mod picks;
mod program;
mod scan;
mod scripts;
mod search;
mod surroundings;
mod syntax;
mod touched;
mod walk;
mod word;

use std::collections::BTreeSet;

use writgate_core::{Access, CommandFact, HostFact};

#[doc(hidden)]
pub use self::picks::Picks;
#[doc(hidden)]
pub use self::search::Search;
#[doc(hidden)]
pub use self::surroundings::Surroundings;
use self::walk::Walker;
use self::word::Word;

/// The longest command line, in bytes. A here-document may hold a whole source file.
#[doc(hidden)]
pub const MAX_LENGTH: usize = 1 << 20;
/// How deeply groups, substitutions and wrappers may nest.
#[doc(hidden)]
pub const MAX_DEPTH: usize = 32;
/// The most commands in one line, counting each turn of a `for` loop.
#[doc(hidden)]
pub const MAX_COMMANDS: usize = 1000;
/// The most words in one line, and the most files.
#[doc(hidden)]
pub const MAX_WORDS: usize = 20_000;

/// What a command line would touch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Analysis {
    /// Every program that would run, wrappers and builtins included. Never empty.
    pub commands: Vec<CommandFact>,
    /// The files that the line names.
    pub files: Vec<FileUse>,
    /// The hosts that the line names. A networked command may reach others.
    pub hosts: Vec<HostFact>,
    /// Why commands are opaque, in plain words that quote no argument. Empty if none is.
    pub reasons: Vec<String>,
    /// Each folder in which a program may run, spelt as a [`FileUse`]'s is.
    #[doc(hidden)]
    pub folders: BTreeSet<String>,
    /// The commands that are known to use the network, and not just presumed to.
    reaching: BTreeSet<usize>,
}

impl Analysis {
    /// The same line, run in a sandbox that decides each connection. A command is then no longer
    /// `networked` merely because it is opaque.
    #[must_use]
    pub fn sandboxed(mut self) -> Self {
        for (index, command) in self.commands.iter_mut().enumerate() {
            (command.sandboxed, command.networked) = (true, self.reaching.contains(&index));
        }
        self
    }

    /// Whether any command is known to use the network, and not just presumed to.
    #[doc(hidden)]
    pub fn reaches_network(&self) -> bool {
        !self.reaching.is_empty()
    }

    /// Whether any part of the line is not fully understood.
    pub fn is_opaque(&self) -> bool {
        self.commands.iter().any(|command| command.opaque)
    }

    /// Whether the whole line, redirects included, is known to only read, on this machine.
    pub fn is_read_only(&self) -> bool {
        self.commands.iter().all(|command| command.read_only)
    }
}

/// A file or folder as the line names it. Nothing here has been looked up.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FileUse {
    /// The name, unquoted. A first component `~` is the home folder; a file of that name is `./~`.
    pub path: String,
    /// What a relative `path` starts from, after any `cd` or `git -C`. Empty is the folder in
    /// which the line starts; otherwise it is relative to that, absolute, or begins with `~`.
    pub folder: String,
    /// The file may be changed, made or removed. Otherwise it is read.
    written: bool,
    /// It is written by being removed.
    pub removed: bool,
    /// `path` is a pattern for the shell to expand, in which `\` escapes the next character.
    pub glob: bool,
    /// If it is a folder, all that is beneath it is touched too.
    pub recursive: bool,
    /// Only names, sizes and times are looked at, as by `ls` or `find`.
    pub names_only: bool,
    /// Its command only reads, and shows no more of it than a listing of its folder would.
    #[doc(hidden)]
    pub glanced: bool,
    /// The word may be no file at all: it looks like a path, or stands where one could.
    pub guessed: bool,
    /// It is searched, so of what lies beneath it only the files that match are shown.
    #[doc(hidden)]
    pub search: Option<Search>,
    /// The command is not given the folder, but these names from beneath it.
    #[doc(hidden)]
    pub picks: Option<Picks>,
    /// It is a folder, or a pattern in `.`, that gains the names which this pattern matches from `folder`.
    #[doc(hidden)]
    pub gains: Option<String>,
}

impl FileUse {
    /// Whether the file is read or written.
    pub fn access(&self) -> Access {
        if self.written { Access::Write } else { Access::Read }
    }

    /// `path` joined to `folder`. For a glob, the folder's own characters are escaped.
    pub fn joined(&self) -> String {
        if self.glob {
            word::join(&word::escape(&self.folder), &self.path)
        } else {
            word::join(&self.folder, &self.path)
        }
    }
}

/// Analyses `line` as `bash -c` would run it.
pub fn analyse(line: &str) -> Analysis {
    let mut walker = Walker::default();
    walker.script(line, true, &walk::start());
    walker.finish(line)
}

/// The same, for a caller that can tell what lies where the line starts.
#[doc(hidden)]
pub fn analyse_in(line: &str, surroundings: impl Surroundings + 'static) -> Analysis {
    let mut walker = Walker::default();
    walker.surroundings = Some(Box::new(surroundings));
    walker.script(line, true, &walk::start());
    walker.finish(line)
}

/// Analyses a program and its arguments, which no shell will expand.
pub fn analyse_argv(words: &[String]) -> Analysis {
    let mut walker = Walker::default();
    if words.len() > MAX_WORDS || words.iter().map(String::len).sum::<usize>() > MAX_LENGTH {
        walker.give_up(format!("the command is over {MAX_WORDS} words or {MAX_LENGTH} bytes"));
    } else {
        let words: Vec<_> = words.iter().map(Word::literal).collect();
        walker.program(&words, &program::Setting::new(walk::start()));
    }
    walker.finish(words.first().map_or("", String::as_str))
}
