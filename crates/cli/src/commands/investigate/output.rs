//! Files that are read and written, with `-` for the standard streams.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;
use writgate_audit::SqliteLedger;

use crate::Error;
use crate::screen::{self, GOOD, Screen, write_escaped};
use crate::settings::Settings;

/// Stdout, or a file for its owner alone that appears whole or not at all.
pub(super) enum Output {
    Stdout,
    File(BufWriter<NamedTempFile>, PathBuf),
    /// A pipe or a device, which cannot be replaced.
    Stream(BufWriter<File>),
}

impl Output {
    pub(super) fn to(settings: &Settings, path: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self::Stdout);
        };
        if path.metadata().is_ok_and(|there| !there.is_file()) {
            let stream = File::options().write(true).open(path);
            return Ok(Self::Stream(BufWriter::new(stream.map_err(Error::file("write", path))?)));
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if let Some(what) = irreplaceable(settings, &real) {
            let path = path.display();
            return Err(Error::usage(format!("{path} is {what}; write to another file")));
        }
        let folder = real.parent().filter(|folder| *folder != Path::new(""));
        let staged = NamedTempFile::new_in(folder.unwrap_or(Path::new(".")));
        // The system's own message would name the staged file.
        let staged = staged.map_err(|why| match why.kind() {
            io::ErrorKind::NotFound => io::Error::other("there is no such folder"),
            other => other.into(),
        });
        let staged = staged.map_err(Error::file("write", path))?;
        Ok(Self::File(BufWriter::new(staged), real))
    }

    pub(super) fn is_stdout(&self) -> bool {
        matches!(self, Self::Stdout)
    }

    pub(super) fn write(&mut self, screen: &mut Screen, text: &str) -> io::Result<()> {
        match self {
            Self::Stdout => screen.raw_json(text),
            Self::File(file, _) => write_escaped(file, text),
            Self::Stream(stream) => write_escaped(stream, text),
        }
    }

    /// Puts the file in place, and says so.
    pub(super) fn finish(self, screen: &mut Screen) -> Result<(), Error> {
        match self {
            Self::Stdout => Ok(()),
            Self::Stream(mut stream) => Ok(stream.flush()?),
            Self::File(file, path) => {
                let placed = file.into_inner().map_err(io::Error::from).and_then(|staged| {
                    staged.as_file().sync_all()?;
                    Ok(staged.persist(&path)?)
                });
                placed.map_err(Error::file("write", &path))?;
                screen::note(GOOD, "wrote", &path.display());
                Ok(screen.json(&serde_json::json!({"file": path.to_string_lossy()}))?)
            }
        }
    }
}

/// What the file at `real` is, if a slip of the hand must not replace it.
fn irreplaceable(settings: &Settings, real: &Path) -> Option<&'static str> {
    let mut start = Vec::new();
    File::open(real).and_then(|file| file.take(15).read_to_end(&mut start)).ok()?;
    if start == b"SQLite format 3" {
        return Some("a database");
    }
    if real.extension().is_some_and(|end| end == "yaml" || end == "yml") {
        return Some("YAML, as a policy is");
    }
    let mut own = Vec::from_iter(settings.keys.iter().map(|folder| folder.join("keys.json")));
    own.extend(settings.policy.iter().map(PathBuf::from).chain(settings.checkpoint_sink.clone()));
    if let Ok(home) = settings.home() {
        let beside = |name| home.checkpoint_folder().with_file_name(name);
        own.extend(["checkpoints", "credentials", "keys", "trusted"].map(beside));
        own.extend(SqliteLedger::files(home.ledger_path()));
    }
    let holds = |path: &PathBuf| path.canonicalize().is_ok_and(|path| real.starts_with(path));
    own.iter().any(holds).then_some("one of the kernel's own files")
}

pub(super) fn input(path: &Path) -> Result<Box<dyn Read>, Error> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(Error::file("read", path))?))
}

/// `report` with the field `name`, which says in one word what it found.
pub(super) fn with_verdict(mut report: Value, name: &str, holds: bool) -> Value {
    if let Value::Object(fields) = &mut report {
        fields.insert(name.into(), holds.into());
    }
    report
}

/// Names the file that an error is about.
pub(super) fn about(path: &Path) -> impl Fn(writgate_forensics::Error) -> Error {
    move |error| match error {
        writgate_forensics::Error::Io(why) if why.kind() != io::ErrorKind::BrokenPipe => {
            Error::file("read", path)(why)
        }
        why @ (writgate_forensics::Error::Unusable(_) | writgate_forensics::Error::Newer(_)) => {
            Error::usage(format!("{}: {why}", path.display()))
        }
        other => other.into(),
    }
}
