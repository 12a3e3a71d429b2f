//! From the path that a caller wrote to facts, and a hold on what they name.

use std::io;
use std::path::Path;

use rustix::io::Errno;
use writgate_core::{Access, Code, Effect, Fact, Facts, FileFact, Places, Refusal};

use super::places::unusable_root;
use super::platform;
use super::walk::{Folder, MAX_STEPS, Target};

/// The most bytes in a path, as written and as resolved.
const MAX_PATH: usize = 4096;

/// The folders from which paths resolve.
#[derive(Debug)]
pub(super) struct Workspace {
    places: Places,
    root: Folder,
    top: Folder,
}

/// A caller's path, resolved.
pub(super) struct Located {
    /// As the caller wrote it.
    pub(super) path: String,
    pub(super) target: Target,
    pub(super) facts: Facts,
}

impl Workspace {
    pub(super) fn open(places: Places) -> io::Result<Self> {
        let name = Path::new(places.root());
        let root = dunce::canonicalize(name)
            .and_then(|real| Ok(Folder::open(&real)?))
            .map_err(|error| unusable_root(name, &error))?;
        Ok(Self { root, top: Folder::open(Path::new("/"))?, places })
    }

    /// Resolves `path` for a call with `effect`. It changes nothing.
    pub(super) fn locate(&self, path: &str, effect: Effect) -> Result<Located, Refusal> {
        let unplaced = |reason: String| Refusal::invalid(reason).with_facts(Facts::new(effect));
        if path.is_empty() || path.len() > MAX_PATH {
            return Err(unplaced(format!("`path` is 1 to {MAX_PATH} bytes, as in \"docs/a.txt\"")));
        }
        // C would stop at a NUL, so that much of the path is the attempt which rules should see.
        let (text, cut) = path.split_once('\0').map_or((path, false), |(head, _)| (head, true));
        let asked = self.places.resolve(text).map_err(|error| unplaced(error.to_string()))?;
        let expanded = self.places.expand(text).map_err(|error| unplaced(error.to_string()))?;
        let target = self.find(if text.starts_with('~') { &expanded } else { text });

        // Many programs drop `link/..` as text, where the system would follow the link. These
        // facts also stand for calls that such a program carries out, so both ends are judged.
        let by_text = text.split('/').any(|name| name == "..").then(|| self.find(&asked));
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

    fn find(&self, path: &str) -> Target {
        Target::find(&self.top, &self.root, path.as_ref())
    }
}

impl Located {
    /// Whether the path is written so that it can only mean a folder.
    pub(super) fn is_spelt_as_folder(&self) -> bool {
        matches!(self.path.rsplit('/').next(), Some("" | "." | ".."))
    }

    /// Adds the facts to a refusal of the call's other arguments.
    pub(super) fn refuse(&self, refusal: Refusal) -> Refusal {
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
