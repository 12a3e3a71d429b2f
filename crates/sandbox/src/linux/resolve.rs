//! What a path refers to, and the symbolic links on the way there.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Step};

pub(super) struct Resolved {
    pub(super) end: End,
    /// Where each link that was followed really lies, and what it says.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

/// Where a walk stopped. Each path is free of links.
pub(super) enum End {
    Found {
        path: PathBuf,
        is_dir: bool,
    },
    /// The first name that does not exist, and what was to follow it.
    Missing {
        path: PathBuf,
        rest: PathBuf,
    },
    /// A folder that may not be searched, or a file where a folder was needed.
    Blocked {
        path: PathBuf,
        is_dir: bool,
    },
    /// A loop of links, or `/proc`, whose links would mean the caller and not the command.
    Nowhere,
}

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

pub(super) fn resolve(path: &Path) -> Result<Resolved, Error> {
    let failed = |error| Error::at(Step::Resolve, path, error);
    let mut links = Vec::new();
    let (mut real, mut is_dir) = (PathBuf::from("/"), true);
    let mut rest = path.to_owned();
    let end = loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { break End::Found { path: real, is_dir } };
        let mut after = components.as_path().to_owned();
        match component {
            _ if !is_dir => break End::Blocked { path: real, is_dir },
            Component::RootDir => real = "/".into(),
            Component::ParentDir => drop(real.pop()),
            Component::CurDir | Component::Prefix(_) => {}
            Component::Normal(name) => {
                let next = real.join(name);
                if next == Path::new("/proc") || links.len() > MAX_LINKS {
                    break End::Nowhere;
                }
                match fs::symlink_metadata(&next) {
                    Ok(found) if found.is_symlink() => {
                        let target = fs::read_link(&next).map_err(failed)?;
                        after = target.join(after);
                        links.push((next, target));
                    }
                    Ok(found) => (real, is_dir) = (next, found.is_dir()),
                    Err(error) if error.kind() == ErrorKind::NotFound => {
                        break End::Missing { path: next, rest: after };
                    }
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                        break End::Blocked { path: real, is_dir };
                    }
                    Err(error) => return Err(failed(error)),
                }
            }
        }
        rest = after;
    };
    Ok(Resolved { end, links })
}
