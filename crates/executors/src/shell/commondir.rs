//! Removes a `commondir` that a command made in a repository.
//!
//! That file sends Git to another folder for its settings and hooks. No placeholder can hold the
//! name, because Git stops at one that it cannot read.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) const NAME: &str = "commondir";

/// A `commondir` that may not be written, as it was before the command.
pub(super) struct Commondir {
    path: PathBuf,
    /// If one was there, it may be another command's, so the name alone does not identify it.
    before: Option<Birth>,
    /// The folders that lead to it, outermost first. The sandbox keeps them from being moved.
    way: Vec<(PathBuf, Permissions)>,
}

#[derive(PartialEq, Eq)]
struct Birth(Option<SystemTime>);

impl Commondir {
    /// The one beside `sibling`, if that is a repository's settings or hooks.
    pub(super) fn beside(sibling: &Path) -> Option<Self> {
        let is_gits = sibling.ends_with("config") || sibling.ends_with("hooks");
        let folder = sibling.parent().filter(|_| is_gits)?;
        folder.iter().find(|name| *name == ".git")?;
        let with_mode = |at: &Path| Some((at.into(), at.metadata().ok()?.permissions()));
        let mut way: Vec<_> = folder.ancestors().filter_map(with_mode).collect();
        way.reverse();
        let path = folder.join(NAME);
        Some(Self { before: birth(&path).ok(), path, way })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the file if it is new, and gives a note that says so.
    pub(super) fn sweep(&self) -> Option<String> {
        let removed = self.remove().or_else(|_| {
            // The command may have closed a folder, to keep the file.
            for (folder, mode) in &self.way {
                if folder.metadata().is_ok_and(|now| now.permissions() != *mode) {
                    drop(fs::set_permissions(folder, mode.clone()));
                }
            }
            self.remove()
        });
        let path = self.path.display();
        match removed {
            Ok(false) => None,
            Ok(true) => Some(format!("{path} was removed: the policy does not let it be written")),
            Err(error) => Some(format!("remove {path} before you run Git there: {error}")),
        }
    }

    fn remove(&self) -> io::Result<bool> {
        match birth(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
            Ok(now) if self.before.as_ref() == Some(&now) => Ok(false),
            Ok(_) if self.path.is_dir() => fs::remove_dir_all(&self.path).map(|()| true),
            Ok(_) => fs::remove_file(&self.path).map(|()| true),
        }
    }
}

fn birth(path: &Path) -> io::Result<Birth> {
    Ok(Birth(path.symlink_metadata()?.created().ok()))
}
