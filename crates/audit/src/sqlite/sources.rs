//! Finds and reads the checkpoints that speak of a ledger, or of the place where it is kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use super::{Verification, log, real_path};
use crate::lines::whole_len;
use crate::{AuditError, Checkpoint, Finding, FindingKind, Head, Verifier};

/// Several times the longest line that is written. A longer one is read in pieces, and fails.
const MAX_LINE: u64 = 4 << 20;

/// The checkpoint files as they stood at one moment. A snapshot of the database that is taken
/// afterwards holds all that they sign, whatever other processes go on to write.
pub(super) struct Sources<'a> {
    how: &'a Verification,
    ledger: &'a Path,
    id: Option<&'a str>,
    files: Vec<Source>,
    /// The logs of other ledgers that were last kept at this ledger's path.
    displaced: Vec<PathBuf>,
}

struct Source {
    path: PathBuf,
    file: File,
    len: u64,
    /// It was named by the user, and may hold a part of the log, or several ledgers' logs.
    is_copy: bool,
}

impl Source {
    fn open(path: &Path, is_copy: bool) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let file = File::open(path)?;
        let (len, _) = whole_len(&file, log::OPENING)?;
        Ok(Self { path: path.into(), file, len, is_copy })
    }
}

impl<'a> Sources<'a> {
    pub(super) fn find(
        how: &'a Verification,
        ledger: &'a Path,
        id: Option<&'a str>,
    ) -> Result<Self, AuditError> {
        let mut sources = Self { how, ledger, id, files: Vec::new(), displaced: Vec::new() };
        for dir in &how.dirs {
            let mut logs = match fs::read_dir(dir) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                listing => listing
                    .and_then(|all| all.map(|e| Ok(e?.path())).collect::<io::Result<Vec<_>>>())
                    .map_err(|error| AuditError::io(dir, error))?,
            };
            logs.retain(|path| path.extension() == Some(log::EXTENSION.as_ref()) && path.is_file());
            logs.sort();
            let places = sources.places(dir);
            for path in logs {
                sources.consider(dir, &path, &places).map_err(|e| AuditError::io(path, e))?;
            }
        }
        for path in &how.files {
            sources.files.push(Source::open(path, true).map_err(|e| AuditError::io(path, e))?);
        }
        Ok(sources)
    }

    /// What a log in `dir` may call this ledger.
    fn places(&self, dir: &Path) -> [String; 2] {
        [log::place(dir, self.ledger), log::place(dir, &real_path(self.ledger))]
    }

    fn consider(&mut self, dir: &Path, path: &Path, places: &[String]) -> io::Result<()> {
        let source = Source::open(path, false)?;
        if self.id.is_some_and(|id| log::path(dir, id) == path) {
            self.files.push(source);
        } else if let Some((last, _)) = log::find_back(&source.file, source.len, Checkpoint::parse)?
        {
            if Some(last.ledger()) == self.id {
                self.files.push(Source { is_copy: true, ..source });
            } else if places.iter().any(|place| Some(place.as_str()) == last.path()) {
                self.displaced.push(source.path);
            }
        }
        Ok(())
    }

    /// Gives `verifier` every checkpoint of the ledger, and `look_up` every head that they sign.
    pub(super) fn read(
        &self,
        verifier: &mut Verifier,
        mut look_up: impl FnMut(&mut Verifier, &Head) -> Result<(), AuditError>,
    ) -> Result<(), AuditError> {
        for log in &self.displaced {
            verifier.add(self.replaced(log));
        }
        self.files.iter().try_for_each(|source| self.read_one(source, verifier, &mut look_up))
    }

    fn read_one(
        &self,
        source: &Source,
        verifier: &mut Verifier,
        look_up: &mut impl FnMut(&mut Verifier, &Head) -> Result<(), AuditError>,
    ) -> Result<(), AuditError> {
        let fail = |error| AuditError::io(&source.path, error);
        let name = source.path.display().to_string();
        if source.is_copy {
            verifier.begin_excerpt(&name)
        } else {
            verifier.begin_log(&name)
        }
        (&source.file).rewind().map_err(fail)?;
        let mut reader = BufReader::with_capacity(1 << 16, (&source.file).take(source.len));
        let (mut line, mut has_ours) = (Vec::new(), false);
        let mut others = BTreeMap::new();
        for number in 1.. {
            line.clear();
            if reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).map_err(fail)? == 0 {
                break;
            }
            match Checkpoint::parse(&line) {
                None if line.trim_ascii().is_empty() => {}
                None => {
                    let newer = Checkpoint::newer(&line);
                    if let Some((found, _)) = newer.filter(|(_, key)| self.how.keys.contains(key)) {
                        let (path, known) = (source.path.clone(), Checkpoint::VERSION);
                        return Err(AuditError::Newer { path, found, known });
                    }
                    verifier.parsed(number, None);
                }
                Some(other) if Some(other.ledger()) != self.id => {
                    // Otherwise changing the id in a line would be a way to hide it.
                    if source.is_copy && other.is_signed() {
                        others.insert(other.ledger().to_owned(), self.was_here(&other));
                    } else {
                        verifier.parsed(number, None);
                    }
                }
                ours => {
                    has_ours = true;
                    let heads = verifier.parsed(number, ours);
                    heads.iter().try_for_each(|head| look_up(verifier, head))?;
                }
            }
        }
        if others.values().any(|was_here| *was_here) {
            verifier.add(self.replaced(&source.path));
        } else if !has_ours && !others.is_empty() {
            let what = format!(
                "{name} signs other ledgers only: {} was emptied or replaced, or these are not \
                 its checkpoints",
                self.ledger.display()
            );
            verifier.add(Finding::new(FindingKind::ReplacedLedger, what));
        }
        Ok(())
    }

    /// Several machines may send `ledger.db` to one copy, and only their keys tell them apart.
    fn was_here(&self, other: &Checkpoint) -> bool {
        let dirs = self.how.dirs.iter().flat_map(|dir| self.places(dir));
        let mut places = dirs.chain([real_path(self.ledger).to_string_lossy().into()]);
        self.how.keys.contains(&other.key())
            && places.any(|place| Some(place.as_str()) == other.path())
    }

    fn replaced(&self, log: &Path) -> Finding {
        let (ledger, log) = (self.ledger.display(), log.display());
        let what = format!(
            "{log} signs a ledger that was at {ledger} and is not there now: it was deleted, \
             emptied, damaged or replaced. If that was meant, archive the log by moving it to \
             another folder"
        );
        Finding::new(FindingKind::ReplacedLedger, what)
    }
}
