//! Values that the text does not show, but that follow from where the line starts.

use super::syntax::Simple;
use super::walk::{Folders, Walker};
use super::word::{Kind, Word, file_name, is_home};
use super::{FileUse, Picks, harmless};

/// More redirects than this are not compared with each pattern.
const MAX_OPENED: usize = 8;

/// What lies around a line. A `folder` is absolute, or relative to where the line starts. With no
/// answer, the line is judged on its text alone.
pub trait Surroundings {
    /// The absolute name of `folder`, if every shell would give the same.
    fn absolute(&self, folder: &str) -> Option<String>;

    /// The words that bash would make of `pattern` in `folder`, if they are few.
    fn matches(&mut self, folder: &str, pattern: &str) -> Option<Vec<String>>;

    /// Each folder, from `folder` upward, that Git could take for the top of its repository.
    fn tops(&self, folder: &str) -> Option<Vec<String>>;
}

impl Walker {
    /// The value of `$PWD`.
    pub(super) fn here(&self, folders: &Folders) -> Option<Word> {
        // A new shell looks its folder up again, and the line may have put a link there.
        let folder = only(folders).filter(|_| self.depth == 0 || self.is_untouched())?;
        self.surroundings.as_ref()?.absolute(folder).map(Word::literal)
    }

    /// The values that a `for` loop takes from `word`.
    pub(super) fn turns(&mut self, word: Word, folders: &Folders) -> Vec<Word> {
        let names = match (&word.kind, only(folders).filter(|_| self.is_untouched())) {
            (Kind::Glob(pattern), Some(folder)) if !is_home(pattern) && !self.makes(pattern) => {
                self.surroundings.as_mut().and_then(|around| around.matches(folder, pattern))
            }
            _ => None,
        };
        names.map_or_else(|| vec![word], |names| names.into_iter().map(Word::literal).collect())
    }

    /// Where `cd "$(git rev-parse --show-toplevel)"` is meant to lead, and all that it may lead to.
    pub(super) fn top(&self, simple: &Simple, folders: &Folders) -> Option<(Word, Folders)> {
        let is_quoted = harmless::goes_to_top(&simple.words).filter(|_| self.is_untouched())?;
        let folder = only(folders)?;
        let tops = self.surroundings.as_ref()?.tops(folder)?;
        if !is_quoted && tops.iter().any(|top| splits(top)) {
            return None;
        }
        // If Git fails, `cd ""` stays and a bare `cd` goes home.
        let astray = if is_quoted { folder } else { "~" };
        let nearest = Word::literal(tops.first()?);
        Some((nearest, tops.into_iter().chain([astray.to_owned()]).collect()))
    }

    /// Whether a redirect around the loop, which is opened first, could make a name that matches.
    fn makes(&self, pattern: &str) -> bool {
        let picks = Picks::of_glob(pattern).unwrap_or(Picks::Any);
        let may_match = |file: &FileUse| file.glob || picks.may_name(file_name(&file.path));
        self.opened.len() > MAX_OPENED || self.opened.iter().any(may_match)
    }

    /// Whether the files are still as they were when the line began.
    fn is_untouched(&self) -> bool {
        self.repeats == 0 && self.found.commands.iter().all(|command| command.read_only)
    }
}

/// Whether bash makes anything but this one word of `text`, where it is not quoted.
pub(super) fn splits(text: &str) -> bool {
    text.is_empty() || text.contains([' ', '\t', '\n', '*', '?', '['])
}

fn only(folders: &Folders) -> Option<&str> {
    folders.first().filter(|folder| folders.len() == 1 && !is_home(folder)).map(String::as_str)
}
