//! Visits all that lies beneath a folder, in order of name, and follows no link.

use std::ffi::OsStr;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use writgate_core::FaultKind;

use super::failure::Failure;
use super::walk::{Folder, Node, is_same};

/// How long one call may spend looking through files.
pub(super) const MAX_TIME: Duration = Duration::from_secs(60);
const MAX_ENTRIES: usize = 1_000_000;
/// Each level holds a descriptor.
const MAX_DEPTH: usize = 128;

/// One visit, and what it has left.
pub(super) struct Tree {
    room: usize,
    deadline: Instant,
    /// Something was passed over: a limit was reached, or the visitor stopped.
    pub(super) cut_short: bool,
    /// A folder could not be read, or changed as it was entered.
    pub(super) unreadable: bool,
}

/// Something beneath the folder.
pub(super) struct Entry<'a> {
    pub(super) folder: &'a Folder,
    pub(super) name: &'a OsStr,
    pub(super) node: &'a Node,
    /// Its path from where the visit began. Bytes that are not UTF-8 are U+FFFD.
    pub(super) relative: &'a str,
    /// 1 for what lies directly in the folder.
    pub(super) depth: usize,
}

/// Where a visit goes after an entry.
#[derive(PartialEq, Eq)]
pub(super) enum Next {
    /// Into it, if it is a folder.
    Enter,
    /// Into it, and then to the entry once more.
    EnterAndReturn,
    Skip,
    Stop,
}

type Visitor<'a> = dyn FnMut(&Entry<'_>) -> Result<Next, Failure> + 'a;

impl Tree {
    pub(super) fn visit(folder: &Folder, visitor: &mut Visitor<'_>) -> Result<Self, Failure> {
        let deadline = Instant::now() + MAX_TIME;
        let mut tree = Self { room: MAX_ENTRIES, deadline, cut_short: false, unreadable: false };
        tree.enter(folder, "", 1, visitor)?;
        Ok(tree)
    }

    /// Fails unless every entry was seen.
    pub(super) fn whole(&self) -> Result<(), Failure> {
        if self.cut_short {
            let cause = format!(
                "it holds more than can be judged in one call ({MAX_ENTRIES} entries, {MAX_DEPTH} \
                 levels or {} seconds); take it in parts",
                MAX_TIME.as_secs()
            );
            return Err(Failure::Other(FaultKind::TooLarge, cause));
        }
        let cause = "it holds a folder that cannot be read, so its content cannot be judged";
        if self.unreadable { Err(Failure::because(cause)) } else { Ok(()) }
    }

    fn enter(
        &mut self,
        folder: &Folder,
        prefix: &str,
        depth: usize,
        visitor: &mut Visitor<'_>,
    ) -> Result<Next, Failure> {
        // Entries are judged by the folder's name, which must still be its own.
        let names = if folder.has_moved() { Err(Errno::STALE) } else { folder.names(self.room) };
        let names = match names {
            Ok(Some(names)) if depth <= MAX_DEPTH => names,
            Ok(_) => return Ok(self.cut(Next::Skip)),
            Err(error) if depth == 1 => return Err(error.into()),
            Err(_) => return Ok(self.missed()),
        };
        self.room -= names.len();
        for name in &names {
            let node = match Node::glimpse(folder, name) {
                Ok(node) => node,
                Err(error) => {
                    self.unreadable |= error != Errno::NOENT;
                    continue;
                }
            };
            let relative = format!("{prefix}{}", name.to_string_lossy());
            let entry = Entry { folder, name, node: &node, relative: &relative, depth };
            let next = if Instant::now() < self.deadline { visitor(&entry)? } else { Next::Stop };
            let inside = match next {
                Next::Enter | Next::EnterAndReturn if node.is_folder() => match entry.hold() {
                    Some(inner) => {
                        self.enter(&inner, &format!("{relative}/"), depth + 1, visitor)?
                    }
                    None => self.missed(),
                },
                _ => Next::Skip,
            };
            if next == Next::Stop || inside == Next::Stop {
                return Ok(self.cut(Next::Stop));
            }
            if next == Next::EnterAndReturn {
                visitor(&entry)?;
            }
        }
        Ok(Next::Skip)
    }

    fn cut(&mut self, next: Next) -> Next {
        self.cut_short = true;
        next
    }

    fn missed(&mut self) -> Next {
        self.unreadable = true;
        Next::Skip
    }
}

impl Entry<'_> {
    /// Whether it is a version control system's own store, which nobody means to look through.
    pub(super) fn is_history(&self) -> bool {
        self.node.is_folder() && [".git", ".hg", ".svn", ".jj"].iter().any(|own| self.name == *own)
    }

    fn hold(&self) -> Option<Folder> {
        let now = self.folder.look(self.name).ok()?;
        is_same(&now.stat, &self.node.stat).then(|| self.folder.descend(self.name, now).ok())?
    }
}
