//! A file with several names may be read only if each of them may.
//!
//! No system tells a file's other names, so they are searched for. One that is not found could be
//! anything, and is forgiven only where a package manager links from a store of its own.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Stat;
use writgate_core::{Access, FileFact, Labels};

use super::failure::Failure;
use super::locate::Workspace;
use super::screen::Screen;
use super::tree::{Entry, Next, Tree};
use super::walk::{Folder, Node};

/// Folders that pnpm, Bun, uv, conda and a local `git clone` fill with hard links.
const LINKED_FOLDERS: [&str; 4] = ["/node_modules/", "/site-packages/", ".git/objects/", "/.pixi/"];
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin/", "/usr/lib/", "/usr/share/", "/nix/store/"];
/// Deep enough for `~/.config/gh/hosts.yml`, and not for a package store.
const HOME_DEPTH: usize = 3;

/// The names of the files that have several, found when first needed.
pub(super) struct HardLinks<'a> {
    workspace: &'a Workspace,
    /// Where the call is at work.
    near: &'a Folder,
    /// Whether the call reads one file, so that the search can end at that file's last name.
    single: bool,
    census: Option<Census>,
}

#[derive(Default)]
struct Census {
    names: HashMap<Identity, BTreeSet<PathBuf>>,
    partial: bool,
}

/// A file's device and inode.
type Identity = (i128, i128);

impl<'a> HardLinks<'a> {
    pub(super) fn of_one(workspace: &'a Workspace, near: &'a Folder) -> Self {
        Self { workspace, near, single: true, census: None }
    }

    pub(super) fn of_many(workspace: &'a Workspace, near: &'a Folder) -> Self {
        Self { workspace, near, single: false, census: None }
    }

    pub(super) fn has_several(node: &Node) -> bool {
        node.is_file() && node.stat.st_nlink > 1
    }

    /// Checks the other names of `node`, which is known as `name`, and gives their labels.
    pub(super) fn clear(
        &mut self,
        screen: &Screen,
        name: &Path,
        node: &Node,
    ) -> Result<Labels, Failure> {
        let mut labels = Labels::default();
        if !Self::has_several(node) {
            return Ok(labels);
        }
        // What a package manager installs is readable by all. Keys seldom are.
        let installed = is_installed(name) && node.stat.st_mode & 0o004 != 0;
        let census = self.census.take().unwrap_or_else(|| self.take_census(node, installed));
        let census = self.census.insert(census);
        let names = census.names.get(&identity(&node.stat)).into_iter().flatten();
        let mut found = 1;
        let mut allowed = true;
        for other in names.filter(|other| *other != name) {
            let shown = other.strip_prefix(&self.workspace.root.name).unwrap_or(other);
            let fact = FileFact::new(other.to_string_lossy(), Access::Read);
            let finding = screen.plain(fact, &shown.to_string_lossy());
            allowed &= screen.passes(&finding) && !finding.secret;
            labels.join(&finding.labels);
            found += 1;
        }
        if allowed && (found >= links(node) || installed && !census.partial) {
            return Ok(labels);
        }
        Err(Failure::Forbidden(
            "a hard link is read only if all its names lie in the root and may be read, and here \
             one is denied, secret or elsewhere; replace the link with a copy, or remove its other \
             names"
                .into(),
        ))
    }

    fn take_census(&self, wanted: &Node, installed: bool) -> Census {
        let Workspace { root, places, protected, .. } = self.workspace;
        let mut census = Census::default();
        let mut search = |folder: &Folder, enters: &dyn Fn(&Entry<'_>) -> bool| {
            let mut done = false;
            let tree = Tree::visit(folder, &mut |entry| {
                if Self::has_several(entry.node) {
                    let names = census.names.entry(identity(&entry.node.stat)).or_default();
                    names.insert(entry.folder.name.join(entry.name));
                }
                let names = census.names.get(&identity(&wanted.stat)).map_or(0, BTreeSet::len);
                done = self.single && names >= links(wanted);
                Ok(match done {
                    true => Next::Stop,
                    false if entry.node.is_folder() && enters(entry) => Next::Enter,
                    false => Next::Skip,
                })
            });
            census.partial |= !done && tree.is_ok_and(|tree| tree.cut_short);
        };
        // Packages are most of a tree, and one installed file's twin among them is as public as it.
        let skips = self.single && installed && !is_installed(&root.name.join(""));
        search(root, &|entry| {
            !(skips && is_installed(&entry.folder.name.join(entry.name).join("")))
        });
        if !self.near.name.starts_with(&root.name) {
            search(self.near, &|entry| !self.single || entry.depth < HOME_DEPTH);
        }
        if let Some(home) = places.home().and_then(|home| Folder::open(home.as_ref()).ok()) {
            search(&home, &|entry| entry.relative.starts_with('.') && entry.depth < HOME_DEPTH);
        }
        let own: Vec<PathBuf> = protected.iter().flat_map(dunce::canonicalize).collect();
        own.iter().flat_map(|path| Folder::open(path)).for_each(|own| search(&own, &|_| true));
        for (file, path) in own.into_iter().filter_map(|path| Some((path.metadata().ok()?, path))) {
            census.names.entry((file.dev().into(), file.ino().into())).or_default().insert(path);
        }
        census
    }
}

fn is_installed(name: &Path) -> bool {
    let name = name.to_string_lossy();
    LINKED_FOLDERS.iter().any(|folder| name.contains(folder))
        || SYSTEM_FOLDERS.iter().any(|folder| name.starts_with(folder))
}

fn identity(stat: &Stat) -> Identity {
    (stat.st_dev.into(), stat.st_ino.into())
}

fn links(node: &Node) -> usize {
    usize::try_from(i128::from(node.stat.st_nlink)).unwrap_or(usize::MAX)
}
