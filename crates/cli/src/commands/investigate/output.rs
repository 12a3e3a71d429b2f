//! Files that are read and written, with `-` for the standard streams.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::screen::{self, GOOD, Screen, write_escaped};
use crate::settings::Settings;
use crate::{Error, spare};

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
        spare::policies_and_state(settings, path)?;
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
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
