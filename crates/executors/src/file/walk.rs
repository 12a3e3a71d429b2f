//! Follows a path one name at a time, holding each folder, so that what is named is what is held.
//!
//! The system's own lookup would not do: it gives no name for what is missing, and a denial has
//! to outrank "not found".

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::{Errno, Result};

use super::platform;

/// The most names that one path may pass, those in links included.
pub(super) const MAX_STEPS: usize = 4096;

/// Where a path leads.
pub(super) struct Target {
    /// The last folder on the way that exists.
    pub(super) folder: Folder,
    /// The names beneath it: none for the folder itself, several if the way is barred.
    pub(super) rest: Vec<OsString>,
    /// What is there, or what bars the way. `None` is the folder itself.
    pub(super) found: Option<Result<Node>>,
    /// A link on the way means something else to each process.
    pub(super) through_magic_link: bool,
}

impl Target {
    /// Follows `path` from `start`, or from `top` if it is absolute.
    pub(super) fn find(top: &Folder, start: &Folder, path: &OsStr, last: Last) -> Self {
        let target = Self {
            folder: start.clone(),
            rest: Vec::new(),
            found: None,
            through_magic_link: false,
        };
        let mut walk = Walk { top, target, last, ahead: Vec::new(), links: Vec::new() };
        walk.queue(path);
        for _ in 0..MAX_STEPS {
            let Some(name) = walk.ahead.pop() else { break };
            walk.step(name);
        }
        let Walk { mut target, ahead, .. } = walk;
        if !ahead.is_empty() {
            target.found = Some(Err(Errno::TOOBIG));
        }
        if let Some(real) = platform::real_name(&target.folder.held) {
            target.folder.name = real;
        }
        target
    }

    /// The absolute name, with every link resolved that can be.
    pub(super) fn real_name(&self) -> PathBuf {
        let mut real = self.folder.name.clone();
        for name in &self.rest {
            if name == ".." {
                real.pop();
            } else {
                real.push(name);
            }
        }
        real
    }

    /// What bars the way, if anything does.
    pub(super) fn obstacle(&self) -> Option<Errno> {
        self.found.as_ref()?.as_ref().err().copied()
    }
}

/// What to do with the last name of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    /// Follow it if it is a link, and enter it if it is a folder.
    Follow,
    /// Take it as an entry of its folder, whatever it is.
    Keep,
}

struct Walk<'a> {
    top: &'a Folder,
    last: Last,
    target: Target,
    /// The names still to pass, the next one last.
    ahead: Vec<OsString>,
    /// The links being followed, each with the place in `ahead` where its text begins.
    links: Vec<(PathBuf, usize)>,
}

impl Walk<'_> {
    fn queue(&mut self, path: &OsStr) {
        if path.as_bytes().starts_with(b"/") {
            self.target.folder = self.top.clone();
        }
        let names = path.as_bytes().rsplit(|byte| *byte == b'/');
        let names = names.filter(|name| !matches!(*name, b"" | b"."));
        self.ahead.extend(names.map(|name| OsStr::from_bytes(name).into()));
    }

    fn step(&mut self, name: OsString) {
        let place = self.ahead.len();
        self.links.retain(|(_, begins)| *begins <= place);
        let target = &mut self.target;
        match target.rest.last() {
            None => {
                if let Some(found) = self.enter(&name).transpose() {
                    let stored = found.as_ref().ok().and_then(|node| node.spelling(&name));
                    self.target.rest.push(stored.unwrap_or(name));
                    self.target.found = Some(found);
                }
            }
            // `missing/../link` is back among real files, and the link has to be followed.
            Some(last) if name == ".." && last != ".." => {
                target.rest.pop();
                if target.rest.len() <= 1 {
                    self.ahead.append(&mut target.rest);
                    target.found = None;
                }
            }
            Some(_) => {
                target.rest.push(name);
                target.found = Some(Err(target.obstacle().unwrap_or(Errno::NOTDIR)));
            }
        }
    }

    /// Moves into a folder or along a link, and returns anything else.
    fn enter(&mut self, name: &OsStr) -> Result<Option<Node>> {
        let folder = &self.target.folder;
        let node = folder.look(name)?;
        match node.kind() {
            _ if self.last == Last::Keep && self.ahead.is_empty() && name != ".." => {
                return Ok(Some(node));
            }
            FileType::Directory => self.target.folder = folder.descend(name, node)?,
            FileType::Symlink => {
                let link = folder.name.join(name);
                if self.links.iter().any(|(open, _)| *open == link) {
                    return Err(Errno::LOOP);
                }
                self.target.through_magic_link |= platform::has_magic_links(&folder.held);
                let text = fs::readlinkat(&*folder.held, name, Vec::new())?;
                self.links.push((link, self.ahead.len()));
                self.queue(OsStr::from_bytes(text.as_bytes()));
            }
            _ => return Ok(Some(node)),
        }
        Ok(None)
    }
}

/// A folder that is held, and its real name.
#[derive(Debug, Clone)]
pub(super) struct Folder {
    pub(super) held: Arc<OwnedFd>,
    pub(super) name: PathBuf,
}

impl Folder {
    /// Holds the folder whose real name is `name`.
    pub(super) fn open(name: &Path) -> Result<Self> {
        let flags = platform::HOLD_FOLDER | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self { held: fs::open(name, flags, Mode::empty())?.into(), name: name.into() })
    }

    /// What `name` is, without following it if it is a link.
    pub(super) fn look(&self, name: &OsStr) -> Result<Node> {
        platform::pin(&self.held, name).map(|(stat, pin)| Node { stat, pin })
    }

    /// The folder `node`, which was found here as `name`.
    pub(super) fn descend(&self, name: &OsStr, node: Node) -> Result<Self> {
        if node.kind() != FileType::Directory {
            return Err(Errno::NOTDIR);
        }
        let name = match self.name.parent() {
            parent if name == ".." => parent.unwrap_or(&self.name).into(),
            _ => self.name.join(name),
        };
        Ok(Self { held: node.pin.ok_or(Errno::ACCESS)?.into(), name })
    }

    /// The names in it, in order, or `None` if there are more than `most`.
    pub(super) fn names(&self, most: usize) -> Result<Option<Vec<OsString>>> {
        let mut names = Vec::new();
        for entry in fs::Dir::new(self.reopen()?)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                _ if names.len() == most => return Ok(None),
                name => names.push(OsStr::from_bytes(name).to_owned()),
            }
        }
        names.sort_unstable();
        Ok(Some(names))
    }

    /// Makes changes to its entries last. A folder that may not be read cannot be synced, and some
    /// file systems sync no folder.
    pub(super) fn sync(&self) -> Result<()> {
        match self.reopen().and_then(fs::fsync) {
            Err(Errno::ACCESS | Errno::INVAL | Errno::NOTSUP) => Ok(()),
            done => done,
        }
    }

    fn reopen(&self) -> Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        fs::openat(&*self.held, ".", flags, Mode::empty())
    }

    /// Whether its name no longer leads to it.
    pub(super) fn has_moved(&self) -> bool {
        match platform::real_name(&self.held) {
            Some(now) => now != self.name,
            None => !matches!(
                (fs::fstat(&*self.held), fs::lstat(&self.name)),
                (Ok(held), Ok(named)) if is_same(&held, &named)
            ),
        }
    }

    /// Opens the regular file `node`, which was found here as `name`, and no other.
    pub(super) fn open_file(&self, name: &OsStr, node: &Node, access: OFlags) -> Result<File> {
        let flags = access | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        if let Some(file) = node.pin.as_ref().and_then(|pin| platform::reopen(pin, flags)) {
            return Ok(file.into());
        }
        let file = fs::openat(&*self.held, name, flags | OFlags::NOFOLLOW, Mode::empty())?;
        if is_same(&fs::fstat(&file)?, &node.stat) { Ok(file.into()) } else { Err(Errno::STALE) }
    }
}

/// An entry of a folder, as it was when it was found.
pub(super) struct Node {
    pub(super) stat: Stat,
    pin: Option<OwnedFd>,
}

impl Node {
    /// What `name` is in `folder`, with no hold on it.
    pub(super) fn glimpse(folder: &Folder, name: &OsStr) -> Result<Self> {
        Ok(Self { stat: fs::statat(&*folder.held, name, AtFlags::SYMLINK_NOFOLLOW)?, pin: None })
    }

    pub(super) fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    pub(super) fn is_file(&self) -> bool {
        self.kind() == FileType::RegularFile
    }

    pub(super) fn size(&self) -> u64 {
        self.stat.st_size.try_into().unwrap_or(0)
    }

    pub(super) fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }

    fn spelling(&self, name: &OsStr) -> Option<OsString> {
        self.pin.as_ref().map(|pin| platform::spelling(pin, name))
    }
}

pub(super) fn is_same(one: &Stat, other: &Stat) -> bool {
    (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino)
}
