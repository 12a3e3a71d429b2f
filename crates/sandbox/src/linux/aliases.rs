//! The other names of protected files: hard links, and second mounts of the same folder.
//! A command cannot make either, but it could use one that is there already.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::{Error, Step};

/// Paths without links, each with whether it is a folder.
pub(super) type Paths = BTreeMap<PathBuf, bool>;

const MAX_ENTRIES: usize = 2_000_000;

/// The hard links beneath `roots` to the files in `protected`. Nothing is searched unless a
/// file has more links than are protected, which is rare.
pub(super) fn hard_links(protected: &Paths, roots: &[&Path]) -> Result<Paths, Error> {
    let mut search = Search { unseen: BTreeMap::new(), seen: BTreeSet::new(), entries: 0 };
    for (path, &is_dir) in protected {
        // Folders outside the sandbox can be as large as a home, and are not looked into.
        if !is_dir || roots.iter().any(|root| path.starts_with(root)) {
            search.count_links(path)?;
        }
    }
    search.unseen.retain(|_, links| *links > 0);
    let inodes: BTreeSet<u64> = search.unseen.keys().map(|id| id.1).collect();
    let (mut found, mut closed) = (Paths::new(), Paths::new());
    let mut pending: Vec<PathBuf> = roots.iter().rev().map(|root| root.to_path_buf()).collect();
    while let Some(path) = pending.pop().filter(|_| !search.unseen.is_empty()) {
        search.spend(&path)?;
        let listing = match fs::symlink_metadata(&path) {
            Ok(_) if path == Path::new("/proc") || path == Path::new("/sys") => continue,
            Ok(file) if file.is_dir() => fs::read_dir(&path),
            Ok(file) => {
                if search.is_new_name(&path, &file) {
                    found.insert(path, false);
                }
                continue;
            }
            Err(error) => Err(error),
        };
        match listing {
            Ok(entries) => {
                for entry in entries.flatten() {
                    search.spend(&path)?;
                    let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
                    if is_dir || inodes.contains(&entry.ino()) {
                        pending.push(entry.path());
                    }
                }
            }
            // An earlier command may have closed the folder to keep a link from this search.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let folder = path.ancestors().find(|path| path.is_dir());
                closed.extend(folder.map(|folder| (folder.to_owned(), true)));
            }
            Err(_) => {}
        }
    }
    if !search.unseen.is_empty() {
        found.append(&mut closed);
    }
    Ok(found)
}

struct Search {
    /// For each device and inode, how many of its names have not been met.
    unseen: BTreeMap<(u64, u64), u64>,
    seen: BTreeSet<PathBuf>,
    entries: usize,
}

impl Search {
    fn count_links(&mut self, top: &Path) -> Result<(), Error> {
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            self.spend(top)?;
            let Ok(file) = fs::symlink_metadata(&path) else { continue };
            if file.is_dir() {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| entry.path()));
            } else if file.is_file() && file.nlink() > 1 && self.seen.insert(path) {
                let links = self.unseen.entry((file.dev(), file.ino())).or_insert(file.nlink());
                *links = links.saturating_sub(1);
            }
        }
        Ok(())
    }

    fn is_new_name(&mut self, path: &Path, file: &Metadata) -> bool {
        let id = (file.dev(), file.ino());
        let Some(links) = self.unseen.get_mut(&id) else { return false };
        if !self.seen.insert(path.to_owned()) {
            return false;
        }
        *links -= 1;
        if *links == 0 {
            self.unseen.remove(&id);
        }
        true
    }

    fn spend(&mut self, path: &Path) -> Result<(), Error> {
        self.entries += 1;
        if self.entries <= MAX_ENTRIES {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "gave up looking for hard links to protected files after {MAX_ENTRIES} entries, in \
             `{}`: replace such links with copies, or name smaller folders",
            path.display()
        )))
    }
}

/// The caller's mounts.
pub(super) struct MountTable(Vec<Mount>);

struct Mount {
    device: Vec<u8>,
    /// The part of the device that is mounted.
    root: PathBuf,
    point: PathBuf,
}

impl MountTable {
    pub(super) fn read() -> Result<Self, Error> {
        let path = "/proc/self/mountinfo";
        let table = fs::read(path).map_err(|error| Error::at(Step::Resolve, path, error))?;
        let mounts = table.split(|&byte| byte == b'\n').filter_map(|line| {
            let mut fields = line.split(|&byte| byte == b' ').skip(2);
            let device = fields.next()?.to_vec();
            Some(Mount { device, root: unescape(fields.next()?), point: unescape(fields.next()?) })
        });
        Ok(Self(mounts.collect()))
    }

    /// Wherever else one of `protected`, or a part of it, is mounted.
    pub(super) fn aliases(&self, protected: &Paths) -> Paths {
        let mut found = Paths::new();
        for path in protected.keys() {
            let holders = self.0.iter().filter(|mount| path.starts_with(&mount.point));
            let Some(home) = holders.max_by_key(|mount| mount.point.as_os_str().len()) else {
                continue;
            };
            let Some(on_device) = rebase(path, &home.point, &home.root) else { continue };
            for other in self.0.iter().filter(|mount| mount.device == home.device) {
                let whole = rebase(&on_device, &other.root, &other.point).zip(Some(path.clone()));
                let part = Some(other.point.clone()).zip(rebase(&other.root, &on_device, path));
                let Some((alias, original)) = whole.or(part).filter(|(a, b)| a != b) else {
                    continue;
                };
                // A mount that a later one covers is still in the table.
                if let (Ok(a), Ok(b)) = (alias.symlink_metadata(), original.symlink_metadata())
                    && (a.dev(), a.ino()) == (b.dev(), b.ino())
                {
                    found.insert(alias, a.is_dir());
                }
            }
        }
        found
    }
}

fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}

/// The table writes white space and backslashes as three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    let mut rest = field;
    loop {
        let (byte, after) = match rest {
            [b'\\', a, b, c, after @ ..] => ((a & 3) << 6 | (b & 7) << 3 | (c & 7), after),
            [byte, after @ ..] => (*byte, after),
            [] => return OsString::from_vec(bytes).into(),
        };
        bytes.push(byte);
        rest = after;
    }
}
