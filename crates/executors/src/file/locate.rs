//! From the path that a caller wrote to facts, and a hold on what they name.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use rustix::fs::FileType;
use rustix::io::Errno;
use writgate_core::{Access, Code, Effect, Fact, Facts, FileFact, Places, Refusal};

use super::failure::Failure;
use super::mask::Masker;
use super::places::unusable_root;
use super::platform;
use super::walk::{Folder, Last, MAX_STEPS, Target};

/// The most bytes in a path, as written and as resolved.
const MAX_PATH: usize = 4096;

/// The folders from which paths resolve.
#[derive(Debug, Clone)]
pub(crate) struct Workspace {
    pub(super) places: Places,
    pub(super) root: Folder,
    top: Folder,
    pub(super) masker: Masker,
    /// The kernel's own files and folders.
    pub(super) protected: Vec<PathBuf>,
    /// Shared by writes, and held alone by a call that looks at files and then changes them.
    pub(super) changes: Arc<RwLock<()>>,
}

/// A caller's path, resolved.
pub(crate) struct Located {
    /// As the caller wrote it.
    pub(super) path: String,
    pub(super) target: Target,
    pub(crate) facts: Facts,
}

impl Workspace {
    pub(super) fn open(places: Places) -> io::Result<Self> {
        let name = Path::new(places.root());
        let root = dunce::canonicalize(name)
            .and_then(|real| Ok(Folder::open(&real)?))
            .map_err(|error| unusable_root(name, &error))?;
        let (top, masker) = (Folder::open(Path::new("/"))?, Masker::default());
        Ok(Self { root, top, places, masker, protected: Vec::new(), changes: Arc::default() })
    }

    /// Resolves `path` for a call with `effect`. It changes nothing.
    pub(crate) fn locate(&self, path: &str, effect: Effect) -> Result<Located, Refusal> {
        self.resolve(path, effect, Last::Follow)
    }

    /// Resolves `path` to an entry that is to be moved, replaced or deleted: a link is itself.
    pub(super) fn locate_entry(&self, path: &str, effect: Effect) -> Result<Located, Refusal> {
        let located = self.resolve(path, effect, Last::Keep)?;
        let reason = if self.root.name.starts_with(located.target.real_name()) {
            "the root, and a folder that holds it, cannot be moved, replaced or deleted"
        } else if matches!(path.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) {
            "the path must end in the name of a file or folder, not in `.` or `..`"
        } else {
            return Ok(located);
        };
        Err(located.refuse(Refusal::invalid(reason)))
    }

    fn resolve(&self, path: &str, effect: Effect, last: Last) -> Result<Located, Refusal> {
        let find = |path: &str| Target::find(&self.top, &self.root, path.as_ref(), last);
        let unplaced = |reason: String| Refusal::invalid(reason).with_facts(Facts::new(effect));
        if path.is_empty() || path.len() > MAX_PATH {
            return Err(unplaced(format!("`path` is 1 to {MAX_PATH} bytes, as in \"docs/a.txt\"")));
        }
        // C would stop at a NUL, so that much of the path is the attempt which rules should see.
        let (text, cut) = path.split_once('\0').map_or((path, false), |(head, _)| (head, true));
        let asked = self.places.resolve(text).map_err(|error| unplaced(error.to_string()))?;
        let expanded = self.places.expand(text).map_err(|error| unplaced(error.to_string()))?;
        let target = find(if text.starts_with('~') { &expanded } else { text });

        // Many programs drop `link/..` as text, where the system would follow the link. These
        // facts also stand for calls that such a program carries out, so both ends are judged.
        let by_text = text.split('/').any(|name| name == "..").then(|| find(&asked));
        let by_text = by_text.filter(|other| other.real_name() != target.real_name());
        let ends = || [Some(&target), by_text.as_ref()].into_iter().flatten();

        let access = if effect == Effect::Read { Access::Read } else { Access::Write };
        let mut facts = Facts::new(effect);
        facts.touches.extend(ends().map(|end| Fact::File(fact(end, &asked, access))));
        let nul = cut.then(|| Refusal::invalid("`path` cannot hold a NUL character"));
        let refusal = ends().find_map(objection).or(nul);
        match refusal {
            Some(refusal) => Err(refusal.with_facts(facts)),
            None => Ok(Located { path: path.into(), target, facts }),
        }
    }
}

impl Located {
    /// Whether the path is written so that it can only mean a folder.
    pub(super) fn is_spelt_as_folder(&self) -> bool {
        matches!(self.path.rsplit('/').next(), Some("" | "." | ".."))
    }

    /// The folder that holds what is there, and its name in it.
    pub(super) fn entry(&self) -> Result<(&Folder, &OsStr), Failure> {
        let Target { folder, rest, .. } = &self.target;
        match (self.target.obstacle(), rest.last()) {
            (Some(obstacle), _) => Err(obstacle.into()),
            (None, None) => Err(Failure::NotRegular(FileType::Directory)),
            // The descriptor would follow the folder to a name that nobody has judged.
            _ if folder.has_moved() => Err(Failure::Changed),
            (None, Some(name)) => Ok((folder, name)),
        }
    }

    /// The fact of `access` to what lies at `relative` beneath it, or to itself if that is empty.
    pub(super) fn fact(&self, relative: &str, access: Access) -> FileFact {
        let beneath = |name: &str| match relative {
            "" => name.to_owned(),
            _ => format!("{}/{relative}", name.trim_end_matches('/')),
        };
        let mut fact = FileFact::new(beneath(&self.target.real_name().to_string_lossy()), access);
        fact.asked = self.facts.files().next().and_then(|own| own.asked.as_deref()).map(beneath);
        fact
    }

    /// The path by which the caller would ask for what lies at `relative` beneath it.
    pub(crate) fn shown(&self, relative: &str) -> String {
        match (self.path.trim_end_matches('/'), relative) {
            (_, "") => self.path.clone(),
            (".", _) if relative.split('/').next() != Some("~") => relative.into(),
            (path, _) => format!("{path}/{relative}"),
        }
    }

    /// Adds the facts to a refusal of the call's other arguments.
    pub(crate) fn refuse(&self, refusal: Refusal) -> Refusal {
        refusal.with_facts(self.facts.clone())
    }
}

fn fact(target: &Target, asked: &str, access: Access) -> FileFact {
    let mut fact = FileFact::new(target.real_name().to_string_lossy(), access);
    fact.asked = (asked != fact.path).then(|| asked.into());
    fact.missing = target.obstacle().is_some_and(means_missing);
    fact
}

fn means_missing(obstacle: Errno) -> bool {
    matches!(obstacle, Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG)
}

/// Why no policy could judge `target` by its name.
fn objection(target: &Target) -> Option<Refusal> {
    let real = target.real_name();
    if platform::exposes_this_process(&real) {
        let reason =
            format!("{} shows Writgate's own memory, which no policy opens", real.display());
        return Some(Refusal::new(Code::ProtectedPath, reason));
    }
    let reason = match target.obstacle().filter(|e| !means_missing(*e) && *e != Errno::ACCESS) {
        Some(Errno::TOOBIG) => format!("`path` leads through more than {MAX_STEPS} names"),
        Some(error) => {
            let reason = format!("cannot tell where `path` leads: {error}");
            return Some(Refusal::new(Code::EvaluationFailed, reason));
        }
        None if target.through_magic_link => "`path` goes through a link under /proc, which leads \
                                              somewhere else for each process; name the file itself"
            .into(),
        None if real.to_str().is_none() => {
            "`path` leads to a name that is not UTF-8, which no rule can match; rename it".into()
        }
        None if real.as_os_str().len() > MAX_PATH => {
            format!("`path` leads to a name of more than {MAX_PATH} bytes")
        }
        None => return None,
    };
    Some(Refusal::invalid(reason))
}
