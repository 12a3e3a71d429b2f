//! Finds and reads the checkpoints that speak of a ledger, or of the place where it is kept.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Take};
use std::path::{Path, PathBuf};

use super::files::{self, real_path};
use crate::lines::whole_len;
use crate::{AuditError, Checkpoint, Finding, FindingKind, Head, Report, Verification, Verifier};

/// Several times the longest line that is written. A longer one is read in pieces, and fails.
const MAX_LINE: u64 = 4 << 20;

/// The checkpoint files as they stood at one moment. A snapshot of the database that is taken
/// afterwards holds all that they sign, whatever other processes go on to write.
pub(crate) struct Sources<'a> {
    how: &'a Verification,
    /// Its file, if it is one.
    ledger: Option<&'a Path>,
    id: Option<&'a str>,
    files: Vec<Source>,
    /// The logs of other ledgers that were last kept at this ledger's path.
    displaced: Vec<PathBuf>,
}

struct Source {
    path: PathBuf,
    file: File,
    len: u64,
    /// Whose log it is. A copy has no owner: it may hold a part of a log, or several logs.
    owner: Option<String>,
}

impl Source {
    fn open(path: &Path) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let file = File::open(path)?;
        let (len, _) = whole_len(&file, files::OPENING)?;
        Ok(Self { path: path.into(), file, len, owner: None })
    }
}

impl<'a> Sources<'a> {
    pub(crate) fn find(
        how: &'a Verification,
        ledger: Option<&'a Path>,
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
            logs.retain(|path| {
                path.extension() == Some(files::EXTENSION.as_ref()) && path.is_file()
            });
            logs.sort();
            let places = sources.places(dir);
            for path in logs {
                sources.consider(&path, &places).map_err(|e| AuditError::io(path, e))?;
            }
        }
        for path in &how.files {
            sources.files.push(Source::open(path).map_err(|e| AuditError::io(path, e))?);
        }
        Ok(sources)
    }

    /// What a log in `dir` may call this ledger.
    fn places(&self, dir: &Path) -> Vec<String> {
        let both = |ledger| [files::place(dir, ledger), files::place(dir, &real_path(ledger))];
        self.ledger.into_iter().flat_map(both).collect()
    }

    /// Whether `name` is this ledger, or one of the machines that write it.
    fn is_ours(&self, name: &str) -> bool {
        let rest = self.id.and_then(|id| name.strip_prefix(id));
        rest.is_some_and(|writer| writer.is_empty() || writer.starts_with('-'))
    }

    fn consider(&mut self, path: &Path, places: &[String]) -> io::Result<()> {
        let source = Source::open(path)?;
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        let owner = stem.filter(|stem| self.is_ours(stem)).map(String::from);
        match files::find_back(&source.file, source.len, Checkpoint::parse)? {
            last if owner.is_some()
                && (stem == self.id || last.as_ref().map(|(l, _)| l.ledger()) == stem) =>
            {
                self.files.push(Source { owner, ..source });
            }
            Some((last, _)) if self.is_ours(last.ledger()) => self.files.push(source),
            Some((last, _)) if places.iter().any(|place| Some(place.as_str()) == last.path()) => {
                self.displaced.push(source.path);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether `report` misses records that a checkpoint written since may have pruned.
    pub(crate) fn may_explain(&self, report: &Report) -> bool {
        let has_grown =
            |source: &Source| source.file.metadata().is_ok_and(|m| m.len() > source.len);
        report.findings.iter().any(|finding| finding.kind == FindingKind::MissingRecord)
            && self.files.iter().any(has_grown)
    }

    /// Starts giving `verifier` every checkpoint of the ledger.
    pub(crate) fn read(&self, verifier: &mut Verifier) -> Reading<'_> {
        for log in &self.displaced {
            verifier.add(self.replaced(log));
        }
        let waiting = self.files.iter().map(|source| (source, None)).collect();
        Reading { sources: self, waiting, pass: None }
    }

    /// Several machines may send `ledger.db` to one copy, and only their keys tell them apart.
    fn was_here(&self, other: &Checkpoint) -> bool {
        let dirs = self.how.dirs.iter().flat_map(|dir| self.places(dir));
        let mut places = dirs.chain(self.ledger.map(|at| real_path(at).to_string_lossy().into()));
        self.how.keys.contains(&other.key())
            && places.any(|place| Some(place.as_str()) == other.path())
    }

    fn name(&self) -> String {
        self.ledger.map_or_else(|| "the ledger".into(), |path| path.display().to_string())
    }

    fn replaced(&self, log: &Path) -> Finding {
        let (ledger, log) = (self.name(), log.display());
        let what = format!(
            "{log} signs a ledger that was at {ledger} and is not there now: it was deleted, \
             emptied, damaged or replaced. If that was meant, archive the log by moving it to \
             another folder"
        );
        Finding::new(FindingKind::ReplacedLedger, what)
    }
}

/// Goes through each file once, and once more for each further writer whose log it holds.
pub(crate) struct Reading<'a> {
    sources: &'a Sources<'a>,
    waiting: VecDeque<(&'a Source, Option<String>)>,
    pass: Option<Pass<'a>>,
}

struct Pass<'a> {
    source: &'a Source,
    reader: BufReader<Take<&'a File>>,
    line: u64,
    /// The only writer that a later pass looks at. The first one judges all other lines.
    only: Option<String>,
    has_ours: bool,
    writers: BTreeSet<String>,
    /// Other ledgers, and whether each was kept at this one's path.
    others: BTreeMap<String, bool>,
}

impl Reading<'_> {
    /// The heads that the next checkpoint signs, for the caller to look up.
    pub(crate) fn heads(
        &mut self,
        verifier: &mut Verifier,
    ) -> Result<Option<Vec<Head>>, AuditError> {
        loop {
            if let Some(mut pass) = self.pass.take() {
                if let Some(heads) = pass.heads(self.sources, verifier)? {
                    self.pass = Some(pass);
                    return Ok(Some(heads));
                }
                pass.conclude(self.sources, verifier);
                self.waiting.extend(pass.writers.into_iter().map(|name| (pass.source, Some(name))));
            }
            let Some((source, only)) = self.waiting.pop_front() else { return Ok(None) };
            self.pass = Some(Pass::begin(source, only, verifier)?);
        }
    }
}

impl<'a> Pass<'a> {
    fn begin(
        source: &'a Source,
        only: Option<String>,
        verifier: &mut Verifier,
    ) -> Result<Self, AuditError> {
        let name = source.path.display().to_string();
        match source.owner {
            Some(_) => verifier.begin_log(name),
            None => verifier.begin_excerpt(name),
        }
        (&source.file).rewind().map_err(|error| AuditError::io(&source.path, error))?;
        let reader = BufReader::with_capacity(1 << 16, (&source.file).take(source.len));
        let (writers, others) = Default::default();
        Ok(Self { source, reader, line: 0, only, has_ours: false, writers, others })
    }

    fn heads(
        &mut self,
        sources: &Sources<'_>,
        verifier: &mut Verifier,
    ) -> Result<Option<Vec<Head>>, AuditError> {
        let (source, trusted) = (self.source, &sources.how.keys);
        let writer = self.only.as_deref().or(source.owner.as_deref()).or(sources.id);
        let mut line = Vec::new();
        let read = self.reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line);
        if read.map_err(|error| AuditError::io(&source.path, error))? == 0 {
            return Ok(None);
        }
        self.line += 1;
        match Checkpoint::parse(&line) {
            Some(ours) if Some(ours.ledger()) == writer => {
                self.has_ours = true;
                return Ok(Some(verifier.parsed(self.line, Some(ours))));
            }
            _ if self.only.is_some() || line.trim_ascii().is_empty() => {}
            Some(other) if self.writers.contains(other.ledger()) => {}
            // The signature counts, or changing the id in a line would be a way to hide it.
            Some(other) if source.owner.is_none() && other.is_signed() => {
                if !sources.is_ours(other.ledger()) {
                    self.others.insert(other.ledger().into(), sources.was_here(&other));
                } else if trusted.contains(&other.key()) {
                    self.has_ours = true;
                    self.writers.insert(other.ledger().into());
                } else {
                    verifier.parsed(self.line, Some(other));
                }
            }
            _ => {
                let newer = Checkpoint::newer(&line).filter(|(_, key)| trusted.contains(key));
                if let Some((found, _)) = newer {
                    let (path, known) = (source.path.clone(), Checkpoint::VERSION);
                    return Err(AuditError::Newer { path, found, known });
                }
                verifier.parsed(self.line, None);
            }
        }
        Ok(Some(Vec::new()))
    }

    fn conclude(&self, sources: &Sources<'_>, verifier: &mut Verifier) {
        if self.others.values().any(|was_here| *was_here) {
            verifier.add(sources.replaced(&self.source.path));
        } else if !self.has_ours && !self.others.is_empty() {
            let what = format!(
                "{} signs other ledgers only: {} was emptied or replaced, or these are not its \
                 checkpoints",
                self.source.path.display(),
                sources.name()
            );
            verifier.add(Finding::new(FindingKind::ReplacedLedger, what));
        }
    }
}
