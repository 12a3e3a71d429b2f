//! Walks the folders that a command gets, and notes where its rights differ from those around.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use writgate_core::{Fault, FaultKind, Labels};

use super::judge::{Judge, Level};
use super::landmarks::{ANY_NAME, Landmarks};

const MAX_ENTRIES: usize = 2_000_000;
/// A deeper folder is hidden.
const MAX_DEPTH: usize = 200;
/// A folder that would need more rules than this to show a part of it is hidden whole.
const MAX_RULES_IN_CLOSED: usize = 2000;

/// What the sandbox is to show. Its paths are real names.
pub(super) struct View<'a> {
    judge: &'a Judge<'a>,
    /// With none, each file is judged.
    landmarks: Option<&'a Landmarks>,
    /// Whether a closed folder shows its files' names, so that Git does not take them for deleted.
    keeps_names: bool,
    /// The least that the admitted facts need, at a path and beneath it.
    needs: BTreeMap<PathBuf, Need>,
    /// The folders in which anything might be open. Elsewhere only what is needed is looked for.
    searched: Vec<PathBuf>,
    pub(super) rules: Vec<(PathBuf, Rule)>,
    /// The labels of what can be read.
    pub(super) labels: Vec<(PathBuf, Labels)>,
    entries: usize,
    opened: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Grant(Level),
    Limit(Level),
}

#[derive(Clone, Copy)]
struct Need {
    here: Level,
    beneath: Level,
    /// It is shown as it is, and not looked into.
    as_it_is: bool,
}

impl<'a> View<'a> {
    pub(super) fn new(
        judge: &'a Judge<'a>,
        landmarks: Option<&'a Landmarks>,
        keeps_names: bool,
    ) -> Self {
        let (needs, searched, rules, labels) = Default::default();
        Self {
            judge,
            landmarks,
            keeps_names,
            needs,
            searched,
            rules,
            labels,
            entries: 0,
            opened: 0,
        }
    }

    /// Gives `path` at least `level`. What is in a folder is still judged.
    pub(super) fn need(&mut self, path: &Path, level: Level) {
        for folder in path.ancestors() {
            let nothing = Need { here: Level::Closed, beneath: Level::Closed, as_it_is: false };
            let need = self.needs.entry(folder.into()).or_insert(nothing);
            let own = if folder == path { &mut need.here } else { &mut need.beneath };
            *own = level.max(*own);
        }
    }

    /// Has all of `folder` looked through, and keeps the folders above it from limiting it.
    pub(super) fn search(&mut self, folder: &Path) {
        if !self.is_searched(folder) {
            self.need(folder, Level::Closed);
            for above in folder.ancestors().skip(1) {
                self.needs.entry(above.into()).and_modify(|need| need.beneath = Level::Write);
            }
            self.searched.push(folder.into());
        }
    }

    /// Keeps the walk out of `path`, unless something needed lies in it.
    pub(super) fn spare(&mut self, path: &Path) {
        self.need(path, Level::Read);
        self.needs.entry(path.into()).and_modify(|need| need.as_it_is = true);
    }

    /// Has `path` judged, though it is or lies in something spared.
    pub(super) fn unspare(&mut self, path: &Path) {
        self.need(path, Level::Closed);
        self.needs
            .entry(path.into())
            .and_modify(|need| (need.here, need.as_it_is) = (Level::Closed, false));
    }

    /// Whether the admitted facts write to `path` or beneath it.
    pub(super) fn is_written(&self, path: &Path) -> bool {
        self.needs.get(path).is_some_and(|need| need.here.max(need.beneath) == Level::Write)
    }

    pub(super) fn is_searched(&self, path: &Path) -> bool {
        self.searched.iter().any(|top| path.starts_with(top))
    }

    /// Walks `top`, which the sandbox would otherwise show at the level `around`.
    pub(super) fn walk(&mut self, top: &Path, around: Level) -> Result<(), Fault> {
        match top.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let inside = self.level(top, true);
                self.folder(top, inside, around, 0)
            }
            Ok(_) => {
                let level = self.level(top, false);
                self.note(top, level, around);
                Ok(())
            }
            Err(_) => Ok(()),
        }
    }

    /// `inside` is the level of a name in `folder` that does not stand out.
    fn folder(
        &mut self,
        folder: &Path,
        inside: Level,
        around: Level,
        depth: usize,
    ) -> Result<(), Fault> {
        let need = self.needs.get(folder).copied();
        let own = need.map_or(inside, |need| inside.max(need.here).max(need.beneath.min(around)));
        if own > Level::Closed {
            self.note(folder, own, around);
            return self.entries_of(folder, inside, own, depth);
        }
        if need.is_none() && !self.is_searched(folder) {
            self.note(folder, own, around);
            return Ok(());
        }
        if around == Level::Closed {
            return self.entries_of(folder, inside, around, depth);
        }
        // Nothing can be shown beneath a hidden folder, so look first whether anything is to be.
        let (first, opened) = (self.rules.len(), self.opened);
        self.entries_of(folder, inside, Level::Read, depth)?;
        let shows = self.keeps_names || self.opened > opened;
        if shows && self.rules.len() - first <= MAX_RULES_IN_CLOSED {
            self.note(folder, Level::Read, around);
        } else {
            self.rules.truncate(first);
            self.note(folder, own, around);
        }
        Ok(())
    }

    fn entries_of(
        &mut self,
        folder: &Path,
        inside: Level,
        shown: Level,
        depth: usize,
    ) -> Result<(), Fault> {
        let listing = fs::read_dir(folder).and_then(|listing| {
            listing
                .map(|entry| entry.and_then(|one| Ok((one.file_name(), one.file_type()?))))
                .collect()
        });
        let listing: Vec<_> = match listing {
            Ok(listing) if depth < MAX_DEPTH => listing,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            // The command could open up a folder that this walk cannot see into.
            _ => {
                self.note(folder, Level::Closed, shown);
                return Ok(());
            }
        };
        self.spend(listing.len(), folder)?;
        let leads_to_a_need = self.needs.contains_key(folder);
        for (name, kind) in listing {
            let need = leads_to_a_need.then(|| self.needs.get(&folder.join(&name))).flatten();
            if let Some(spared) = need.filter(|need| need.as_it_is && need.beneath == Level::Closed)
            {
                self.note(&folder.join(name), spared.here, shown);
                continue;
            }
            let is_dir = kind.is_dir();
            let stands_out = need.is_some()
                || self.landmarks.is_none_or(|all| all.stands_out(folder, &name, is_dir));
            if !stands_out && !is_dir && inside == shown {
                self.opened += usize::from(shown > Level::Closed);
                continue;
            }
            let path = folder.join(name);
            let level = if stands_out { self.level(&path, is_dir) } else { inside };
            if is_dir {
                self.folder(&path, level, shown, depth + 1)?;
            } else if !kind.is_symlink() {
                self.note(&path, level, shown);
            } else if level < inside && !self.needs.contains_key(&path) {
                // A link is a name for its target, which only its own name can close.
                self.note(&path, level, shown.max(level));
            }
        }
        Ok(())
    }

    fn level(&mut self, path: &Path, is_dir: bool) -> Level {
        let (level, labels) =
            self.judge.level(&if is_dir { path.join(ANY_NAME) } else { path.into() });
        let needed =
            self.needs.get(path).filter(|_| !is_dir).map_or(Level::Closed, |need| need.here);
        if level.max(needed) > Level::Closed && !labels.is_empty() {
            self.labels.push((path.into(), labels));
        }
        level.max(needed)
    }

    fn note(&mut self, path: &Path, level: Level, around: Level) {
        self.opened += usize::from(level > Level::Closed);
        if level != around {
            let rule = if level > around { Rule::Grant(level) } else { Rule::Limit(level) };
            self.rules.push((path.into(), rule));
        }
    }

    fn spend(&mut self, entries: usize, folder: &Path) -> Result<(), Fault> {
        self.entries += entries;
        if self.entries <= MAX_ENTRIES {
            return Ok(());
        }
        let message = format!(
            "the folders open to this command hold more than {MAX_ENTRIES} files (the count ran \
             out in {}); choose a smaller root or narrower paths",
            folder.display()
        );
        Err(Fault::new(FaultKind::TooLarge, message))
    }
}
