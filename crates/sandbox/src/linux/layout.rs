//! Decides what the command sees at each path.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use super::aliases::{self, MountTable, Paths};
use super::placeholder::Placeholder;
use super::resolve::{End, Resolved, resolve};
use crate::profile::Access;
use crate::{Error, Profile, Step};

/// The command's file system. Its paths hold no links, and a parent sorts before its children.
pub(super) struct Layout {
    pub(super) nodes: BTreeMap<PathBuf, Node>,
    /// For each writable folder, the names in it that lead to something protected. Were one
    /// renamed, the next command's profile would point at nothing.
    pub(super) pins: BTreeMap<PathBuf, Paths>,
    pub(super) placeholders: Vec<Placeholder>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Node {
    /// An empty read-only folder, to hang other nodes on.
    Skeleton,
    Devices,
    Processes,
    Scratch,
    Link(PathBuf),
    Host {
        writable: bool,
        is_dir: bool,
    },
    Mask {
        is_dir: bool,
    },
    /// A mask that reads as this many line ends.
    Blank {
        bytes: usize,
        executable: bool,
    },
    /// A file in a private folder.
    Text(Vec<u8>),
}

const MAX_BLANK: usize = 256 << 10;

impl Layout {
    pub(super) fn new(profile: &Profile) -> Result<Self, Error> {
        let nodes = [
            ("/", Node::Skeleton),
            ("/dev", Node::Devices),
            ("/dev/shm", Node::Scratch),
            ("/proc", Node::Processes),
            ("/tmp", Node::Scratch),
        ];
        let nodes = nodes.into_iter().map(|(path, node)| (path.into(), node)).collect();
        let mut layout = Self { nodes, pins: BTreeMap::new(), placeholders: Vec::new() };
        let (mut grants, mut guards) = (Vec::new(), Vec::new());
        for (access, path) in &profile.paths {
            let is_grant =
                matches!(access, Access::Read | Access::Write | Access::Scratch | Access::Empty);
            if is_grant { &mut grants } else { &mut guards }.push((*access, resolve(path)?));
        }
        layout.grant(grants, resolve(&profile.cwd)?)?;
        if !guards.is_empty() {
            layout.guard(guards)?;
        }
        for (path, text) in &profile.texts {
            let is_free = layout.nodes.keys().all(|other| !other.starts_with(path));
            let climbs = path.components().any(|part| part == Component::ParentDir);
            if is_free && !climbs && matches!(layout.around(path), Some((_, Node::Scratch))) {
                layout.nodes.insert(path.clone(), Node::Text(text.clone()));
            }
        }
        Ok(layout)
    }

    /// A private folder that is still there after the profile's own paths.
    pub(super) fn temporary_folder(&self) -> &'static str {
        if self.nodes.get(Path::new("/tmp")) == Some(&Node::Scratch) { "/tmp" } else { "/dev/shm" }
    }

    /// The node that `path` lies in, leaving out one at `path` itself.
    pub(super) fn around(&self, path: &Path) -> Option<(&PathBuf, &Node)> {
        self.at(path.parent()?)
    }

    fn at(&self, path: &Path) -> Option<(&PathBuf, &Node)> {
        path.ancestors().find_map(|path| self.nodes.get_key_value(path))
    }

    fn is_writable(&self, path: &Path) -> bool {
        matches!(self.at(path), Some((_, Node::Host { writable: true, .. })))
    }

    fn grant(&mut self, grants: Vec<(Access, Resolved)>, cwd: Resolved) -> Result<(), Error> {
        let writable: Paths = grants
            .iter()
            .filter_map(|(access, resolved)| match (access, &resolved.end) {
                (Access::Write, End::Found { path, is_dir }) => Some((path.clone(), *is_dir)),
                _ => None,
            })
            .collect();
        if writable.contains_key(Path::new("/")) {
            let problem = "a sandbox that may write to `/` contains nothing: name the folders";
            return Err(Error::Invalid(problem.into()));
        }
        let mut links = cwd.links;
        let mut wanted = Vec::new();
        for (access, resolved) in grants {
            // An earlier command could have made such a link, to be granted what it points at.
            let planted = resolved.links.iter().position(|(link, _)| {
                link.parent().is_some_and(|folder| within(&writable, folder))
            });
            links.extend(resolved.links.into_iter().take(planted.unwrap_or(usize::MAX)));
            wanted.push(match (access, resolved.end) {
                _ if planted.is_some() => continue,
                (Access::Scratch, End::Found { path, is_dir: true }) => (path, Node::Scratch),
                (Access::Empty, End::Found { path, is_dir: true }) => (path, Node::Skeleton),
                (Access::Scratch, End::Missing { path, rest })
                    if !rest.iter().any(|c| c == "..") =>
                {
                    (path.components().chain(rest.components()).collect(), Node::Scratch)
                }
                (Access::Read | Access::Write, End::Found { path, is_dir }) => {
                    let writable = within(&writable, &path);
                    (path, Node::Host { writable, is_dir })
                }
                _ => continue,
            });
        }
        // At the same path, the host's folder comes later and replaces a private one.
        wanted.sort_by_key(|(path, node)| {
            (path.clone(), *node != Node::Scratch, *node == Node::Skeleton)
        });
        wanted.extend(links.into_iter().map(|(link, target)| (link, Node::Link(target))));
        for (path, node) in wanted {
            let needless = match (self.at(&path), &node) {
                (Some((_, Node::Devices | Node::Processes)), _) => true,
                (Some((_, Node::Host { writable: outer, .. })), Node::Host { writable, .. }) => {
                    outer == writable
                }
                (Some((_, Node::Host { .. })), Node::Scratch) => !path.is_dir(),
                (Some((_, Node::Host { .. })), Node::Link(_)) => true,
                (Some((_, Node::Host { .. })), Node::Skeleton) => true,
                (Some((top, _)), Node::Link(_) | Node::Skeleton) => *top == path,
                _ => path == Path::new("/dev/shm"),
            };
            if !needless {
                self.nodes.insert(path, node);
            }
        }
        Ok(())
    }

    fn guard(&mut self, guards: Vec<(Access, Resolved)>) -> Result<(), Error> {
        let (mut hidden, mut read_only, mut links) = (Paths::new(), Paths::new(), Paths::new());
        let mut blank = Vec::new();
        for (access, resolved) in guards {
            links.extend(resolved.links.into_iter().map(|(link, _)| (link, false)));
            let (path, is_dir) = match resolved.end {
                End::Missing { mut path, .. } if access == Access::Reserved => {
                    if path.parent().is_some_and(Placeholder::is_at) {
                        path.pop();
                    }
                    let Some(held) = self.hold(path)? else { continue };
                    held
                }
                End::Found { path, is_dir } => {
                    if is_dir && Placeholder::is_at(&path) {
                        self.hold(path.clone())?;
                    }
                    (path, is_dir)
                }
                // The command could undo the obstacle, so the obstacle is what gets protected.
                End::Blocked { path, is_dir } if is_dir || access == Access::Reserved => {
                    if !self.is_writable(&path) {
                        continue;
                    }
                    (path, is_dir)
                }
                End::Missing { .. } | End::Blocked { .. } | End::Nowhere => continue,
            };
            blank.extend((access == Access::Blank).then(|| path.clone()));
            let hides = matches!(access, Access::Hidden | Access::Blank);
            let set = if hides { &mut hidden } else { &mut read_only };
            set.insert(path, is_dir);
        }

        let mounts = MountTable::read()?;
        let mut roots = self.roots(true);
        read_only.append(&mut aliases::hard_links(&read_only, &roots)?);
        roots.extend(self.roots(false));
        hidden.append(&mut aliases::hard_links(&hidden, &roots)?);
        hidden.append(&mut mounts.aliases(&hidden));
        read_only.append(&mut mounts.aliases(&read_only));

        for (path, &is_dir) in hidden.iter().chain(&read_only).chain(&links) {
            self.pin(path, is_dir);
        }
        self.freeze(read_only);
        self.mask(hidden);
        blank.iter().for_each(|path| self.blank(path));
        Ok(())
    }

    fn blank(&mut self, path: &Path) {
        if let Some(node @ Node::Mask { is_dir: false }) = self.nodes.get_mut(path)
            && let Ok(file) = path.symlink_metadata()
        {
            let bytes = usize::try_from(file.len()).ok().filter(|bytes| *bytes <= MAX_BLANK);
            *node = Node::Blank { bytes: bytes.unwrap_or(0), executable: file.mode() & 0o100 != 0 };
        }
    }

    /// Holds the name `path`, and gives what must be read-only for it to stay held.
    fn hold(&mut self, path: PathBuf) -> Result<Option<(PathBuf, bool)>, Error> {
        if !self.is_writable(&path) {
            return Ok(None);
        }
        match Placeholder::hold(&path) {
            Ok(placeholder) => self.placeholders.push(placeholder),
            Err(Errno::ROFS) => return Ok(None),
            // The command could make the folder writable first.
            Err(Errno::ACCESS) => return Ok(path.parent().map(|folder| (folder.into(), true))),
            Err(errno) => return Err(Error::at(Step::Resolve, path, errno)),
        }
        Ok(Some((path, true)))
    }

    fn roots(&self, wanted: bool) -> Vec<&Path> {
        let is_root =
            |node: &Node| matches!(node, Node::Host { writable, .. } if *writable == wanted);
        self.nodes.iter().filter(|(_, node)| is_root(node)).map(|(path, _)| &**path).collect()
    }

    fn pin(&mut self, path: &Path, is_dir: bool) {
        if let Some((root, Node::Host { writable: true, .. })) = self.around(path) {
            let root = root.clone();
            let names = path.ancestors().take_while(|name| *name != root);
            let names: Paths = names.map(|name| (name.into(), is_dir || name != path)).collect();
            self.pins.entry(root).or_default().extend(names);
        }
    }

    fn freeze(&mut self, read_only: Paths) {
        for (path, node) in &mut self.nodes {
            if let Node::Host { writable, .. } = node {
                *writable &= !within(&read_only, path);
            }
        }
        for (path, is_dir) in read_only {
            if self.is_writable(&path) {
                self.nodes.insert(path, Node::Host { writable: false, is_dir });
            }
        }
    }

    fn mask(&mut self, hidden: Paths) {
        self.nodes
            .retain(|path, node| !matches!(node, Node::Host { .. }) || !within(&hidden, path));
        self.nodes.entry("/".into()).or_insert(Node::Skeleton);
        for (path, is_dir) in hidden {
            if matches!(self.at(&path), Some((_, Node::Host { .. }))) {
                self.nodes.insert(path, Node::Mask { is_dir });
            }
        }
        let masked = |path: &&PathBuf| matches!(self.around(path), Some((_, Node::Mask { .. })));
        for top in self.nodes.keys().filter(masked).cloned().collect::<Vec<_>>() {
            self.nodes.retain(|path, _| !path.starts_with(&top));
        }
    }
}

fn within(set: &Paths, path: &Path) -> bool {
    path.ancestors().any(|path| set.contains_key(path))
}
