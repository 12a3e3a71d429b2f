//! Puts the hook into a host's settings, and takes it out again.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use writgate_runtime::Home;
use writgate_runtime::core::{Digest, json};

use super::{Host, Installed, settings, state};
use crate::Error;
use crate::store::{self, Stored};

/// The place of a hook in one file of a host's settings.
pub struct Installation {
    host: Host,
    path: PathBuf,
    /// Where the file is kept as it was before.
    backup: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Backup {
    version: u64,
    host: String,
    path: PathBuf,
    /// Absent if there was no file.
    original: Option<String>,
}

impl Stored for Backup {
    const VERSION: u64 = 1;
    const FIX: &str = "remove it";
}

impl Installation {
    /// The hook of `host` in the settings at the absolute `path`, whether or not it is there.
    pub fn new(host: Host, path: PathBuf, home: &Home) -> Self {
        let name = Digest::of("settings", &[path.as_os_str().as_encoded_bytes()]);
        Self { host, path, backup: home.folder().join("hooks").join(format!("{name}.json")) }
    }

    /// Those that were made with `home` and not undone.
    pub fn remembered(home: &Home) -> Vec<Self> {
        let entries = fs::read_dir(home.folder().join("hooks")).into_iter().flatten().flatten();
        let backups = entries.filter_map(|entry| state::read::<Backup>(&entry.path()).ok()?);
        backups.filter_map(|one| Some(Self::new(one.host.parse().ok()?, one.path, home))).collect()
    }

    /// The host.
    pub fn host(&self) -> Host {
        self.host
    }

    /// The file of settings.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The hook that the file holds now.
    pub fn find(&self) -> Result<Option<Installed>, Error> {
        let text = self.read()?.filter(|text| text.contains(settings::MARKER));
        Ok(Installed::find(self.host, &self.parse(text.as_deref())?))
    }

    /// The settings that [`install`](Self::install) would put in an empty file.
    pub fn entries(&self, program: &str, flags: &[String]) -> Result<Value, Error> {
        self.with_hook(json!({}), program, flags)
    }

    /// Has the host run `program` as its hook, with `flags`, in place of any earlier hook of ours.
    /// Everything else in the file stays. Says whether the file changed.
    pub fn install(&self, program: &str, flags: &[String]) -> Result<bool, Error> {
        let original = self.read()?;
        let before = self.parse(original.as_deref())?;
        let after = self.with_hook(before.clone(), program, flags)?;
        let (had, has) = (Installed::find(self.host, &before), Installed::find(self.host, &after));
        if had == has {
            return Ok(false);
        }
        self.backup()?;
        if had.is_none() {
            let (host, path) = (self.host.to_string(), self.path.clone());
            drop(fs::remove_file(&self.backup));
            state::create(
                &self.backup,
                &Backup { version: Backup::VERSION, host, path, original },
            )?;
        }
        self.write(&format!("{after:#}\n")).map(|()| true)
    }

    /// Takes the hook out. If nothing else has changed since it was installed, the file gets its
    /// old bytes back. Says whether there was a hook.
    pub fn uninstall(&self) -> Result<bool, Error> {
        let (was_there, backup) = (self.find()?.is_some(), self.backup()?);
        if was_there {
            let mut now = self.parse(self.read()?.as_deref())?;
            settings::remove(&mut now);
            let is_as_installed = |backup: &Backup| {
                let then = self.parse(backup.original.as_deref());
                then.and_then(|then| self.with_hook(then, "writgate", &[])).is_ok_and(|mut then| {
                    settings::remove(&mut then);
                    then == now
                })
            };
            match backup.filter(is_as_installed).map(|backup| backup.original) {
                Some(Some(original)) => self.write(&original)?,
                Some(None) => {
                    fs::remove_file(self.real()).map_err(Error::file("remove", &self.path))?;
                    // Only if it is empty.
                    drop(self.path.parent().map(fs::remove_dir));
                }
                None => self.write(&format!("{now:#}\n"))?,
            }
        }
        drop(fs::remove_file(&self.backup));
        Ok(was_there)
    }

    /// A damaged backup only costs the old bytes. A later Writgate's must not be overwritten.
    fn backup(&self) -> Result<Option<Backup>, Error> {
        match state::read(&self.backup) {
            Err(Error::Damaged { .. }) => Ok(None),
            read => read,
        }
    }

    fn with_hook(&self, mut all: Value, program: &str, flags: &[String]) -> Result<Value, Error> {
        let order: Vec<String> =
            all.as_object().iter().flat_map(|top| top.keys().cloned()).collect();
        settings::remove(&mut all);
        settings::add(self.host, &mut all, program, flags).map_err(|why| self.unusable(&why))?;
        if let Value::Object(top) = &mut all
            && let Some(at) = order.iter().position(|key| key == "hooks")
            && let Some(hooks) = top.shift_remove("hooks")
        {
            top.shift_insert(at.min(top.len()), "hooks".into(), hooks);
        }
        Ok(all)
    }

    fn read(&self) -> Result<Option<String>, Error> {
        match writgate_runtime::bounded::read_text(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::file("read", &self.path)),
        }
    }

    fn parse(&self, text: Option<&str>) -> Result<Value, Error> {
        let text =
            text.filter(|text| !text.trim_matches([' ', '\t', '\r', '\n', '\u{feff}']).is_empty());
        json::parse(text.unwrap_or("{}").as_bytes()).map_err(|why| self.unusable(&why.to_string()))
    }

    fn unusable(&self, why: &str) -> Error {
        let why = format!("{why}; mend that, or add by hand what `hook install --print` shows");
        Error::Settings { path: self.path.clone(), why }
    }

    /// Settings are often a link into a repository of dotfiles, which must stay one.
    fn real(&self) -> PathBuf {
        let dangling = |_| Some(self.path.parent()?.join(self.path.read_link().ok()?));
        dunce::canonicalize(&self.path).map_or_else(dangling, Some).unwrap_or(self.path.clone())
    }

    fn write(&self, text: &str) -> Result<(), Error> {
        let path = self.real();
        let mode = path.metadata().ok().map(|old| old.permissions());
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| store::replace(&path, text.as_bytes(), mode))
            .map_err(Error::file("write", &self.path))
    }
}
