//! Puts the hook into a host's settings, and takes it out again.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use writgate_runtime::Home;
use writgate_runtime::core::{Digest, json};

use super::{Error, Host, Installed, session, settings};

const VERSION: u32 = 1;

/// The place of a hook in one file of a host's settings.
pub struct Installation {
    host: Host,
    path: PathBuf,
    /// Where the file is kept as it was before.
    backup: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Backup {
    version: u32,
    host: String,
    path: PathBuf,
    /// Absent if there was no file.
    original: Option<String>,
}

impl Installation {
    /// The hook of `host` in the settings at the absolute `path`, whether or not it is there.
    pub fn new(host: Host, path: PathBuf, home: &Home) -> Self {
        let name = Digest::of("settings", &[path.as_os_str().as_encoded_bytes()]);
        Self { host, path, backup: session::state(home, "hooks").join(format!("{name}.json")) }
    }

    /// Those that were made with `home` and not undone.
    pub fn remembered(home: &Home) -> Vec<Self> {
        let entries = fs::read_dir(session::state(home, "hooks")).into_iter().flatten().flatten();
        let backups = entries.filter_map(|entry| Backup::read(&entry.path()));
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
        let text = self.read()?.filter(|text| text.contains("--installed"));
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
        if had.is_none() {
            let (host, path) = (self.host.to_string(), self.path.clone());
            let backup = serde_json::to_vec(&Backup { version: VERSION, host, path, original });
            drop(fs::remove_file(&self.backup));
            backup
                .map_err(io::Error::from)
                .and_then(|backup| session::create(&self.backup, &backup))
                .map_err(Error::io("write", &self.backup))?;
        }
        self.write(&format!("{after:#}\n")).map(|()| true)
    }

    /// Takes the hook out. If nothing else has changed since it was installed, the file gets its
    /// old bytes back. Says whether there was a hook.
    pub fn uninstall(&self) -> Result<bool, Error> {
        let was_there = self.find()?.is_some();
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
            match Backup::read(&self.backup).filter(is_as_installed).map(|backup| backup.original) {
                Some(Some(original)) => self.write(&original)?,
                Some(None) => {
                    fs::remove_file(self.real()).map_err(Error::io("remove", &self.path))?;
                    // Only if it is empty.
                    drop(self.path.parent().map(fs::remove_dir));
                }
                None => self.write(&format!("{now:#}\n"))?,
            }
        }
        drop(fs::remove_file(&self.backup));
        Ok(was_there)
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
        match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::io("read", &self.path)),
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

    /// Replaces the file in one step, as the host may be reading it.
    fn write(&self, text: &str) -> Result<(), Error> {
        let path = self.real();
        let write = || {
            let folder = path.parent().unwrap_or(&path);
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            if let Ok(old) = path.metadata() {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(Error::io("write", &self.path))
    }
}

impl Backup {
    fn read(path: &Path) -> Option<Self> {
        let backup: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (backup.version == VERSION).then_some(backup)
    }
}
