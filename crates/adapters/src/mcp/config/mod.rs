//! Clients' lists of servers: reading them, wrapping each in the proxy, and undoing that.

mod clients;
mod entry;
mod format;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::clients::Client;
use self::entry::Entry;
pub use self::entry::Wrapper;
use self::format::Text;
use super::Server;
use crate::{Error, store};

const BACKUP: &str = ".writgate-backup";

/// A client's file of servers, in JSON or, for Codex, TOML.
pub struct Configuration {
    path: PathBuf,
    text: Text,
}

/// What became of one server in a [`Configuration`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Its name in the file.
    pub server: String,
    /// Why it was left as it was, if it was.
    pub skipped: Option<&'static str>,
}

impl Configuration {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = writgate_runtime::bounded::read(path).map_err(Error::file("read", path))?;
        let is_toml = path.to_string_lossy().trim_end_matches(BACKUP).ends_with(".toml");
        let text = Text::parse(bytes, is_toml);
        let text = text.map_err(|why| Error::Settings { path: path.into(), why })?;
        Ok(Self { path: path.into(), text })
    }

    /// Where [`install`](Self::install) keeps the file as it was.
    pub fn backup(&self) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(BACKUP);
        name.into()
    }

    /// Its servers, but for those that are switched off, to be put behind one proxy.
    pub fn servers(&self) -> Result<Vec<Server>, Error> {
        let blame = |name: &str, why: Error| {
            Error::Usage(format!("{}: {name}: {why}", self.path.display()))
        };
        let mut servers = Vec::new();
        for (place, entry) in self.text.entries() {
            let name = place.last().map_or("", String::as_str);
            let entry = entry::unwrapped(&entry).unwrap_or(entry);
            servers.extend(entry::server(name, &entry).map_err(|why| blame(name, why))?);
        }
        if servers.is_empty() {
            let path = self.path.display();
            return Err(Error::Usage(format!(
                "{path} lists no server; add one under `mcpServers`"
            )));
        }
        Ok(servers)
    }

    /// Wraps each server, after making a backup. Doing it twice is the same as once.
    pub fn install(&self, wrapper: &Wrapper, is_trial: bool) -> Result<Vec<Change>, Error> {
        let plain = self.plain();
        let (mut wrapped, mut changes) = (plain.clone(), Vec::new());
        for (place, entry) in plain.entries() {
            let server = place.last().cloned().unwrap_or_default();
            let outcome = wrapper.wrapped(&server, &entry);
            changes.push(Change { server, skipped: outcome.as_ref().err().copied() });
            outcome.into_iter().for_each(|entry| wrapped.set(&place, &entry));
        }
        if !is_trial && wrapped.value() != self.text.value() {
            // A link by the backup's name is replaced: a cloned repository could aim it anywhere.
            self.write(&self.backup(), &plain)?;
            self.write(&self.real(), &wrapped)?;
        }
        Ok(changes)
    }

    /// Unwraps each server, and keeps whatever else has been changed since.
    pub fn uninstall(&self, is_trial: bool) -> Result<Vec<Change>, Error> {
        let ours =
            self.text.entries().into_iter().filter(|(_, one)| entry::unwrapped(one).is_some());
        let changes: Vec<_> = ours
            .filter_map(|(mut place, _)| Some(Change { server: place.pop()?, skipped: None }))
            .collect();
        if !is_trial && !changes.is_empty() {
            self.write(&self.real(), &self.plain())?;
            drop(fs::remove_file(self.backup()));
        }
        Ok(changes)
    }

    /// The file with no server wrapped. If nothing else has changed, that is the backup's bytes.
    fn plain(&self) -> Text {
        let backup = Self::read(&self.backup()).ok().map(|backup| backup.text);
        let earlier = backup.as_ref().map(Text::entries).unwrap_or_default();
        let mut plain = self.text.clone();
        for (place, entry) in self.text.entries() {
            let Some(unwrapped) = entry::unwrapped(&entry) else { continue };
            let original =
                earlier.iter().find(|(at, _)| *at == place).map(|(_, original)| original);
            let original = original.filter(|original| is_same(original, &unwrapped));
            plain.set(&place, original.unwrap_or(&unwrapped));
        }
        backup.filter(|backup| backup.value() == plain.value()).unwrap_or(plain)
    }

    /// The file is often a link into a repository of dotfiles, which must stay one.
    fn real(&self) -> PathBuf {
        dunce::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }

    /// Replaces `path` in one step, with the file's own permissions, as it may hold credentials.
    fn write(&self, path: &Path, text: &Text) -> Result<(), Error> {
        let replace = || {
            let mode = fs::metadata(&self.path)?.permissions();
            store::replace(&std::path::absolute(path)?, text.rendered().as_bytes(), Some(mode))
        };
        replace().map_err(Error::file("write", path))
    }
}

/// Whether `unwrapped` says what `original` said, in whatever spelling.
fn is_same(original: &Entry, unwrapped: &Entry) -> bool {
    let again = Wrapper::new("writgate", Vec::new()).with_remote().wrapped("", original);
    again.ok().and_then(|again| entry::unwrapped(&again)).map(Value::from)
        == Some(unwrapped.clone().into())
}
