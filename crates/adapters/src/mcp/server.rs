//! A server, as the operator describes it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::{Host, Url};

use super::naming;
use crate::Error;

/// An MCP server to be guarded.
#[derive(Clone)]
#[must_use]
pub struct Server {
    name: String,
    /// The name that its command gives it.
    package: Option<String>,
    /// What follows the package on the command line.
    arguments: Vec<String>,
    pub(super) transport: Transport,
}

#[derive(Clone)]
pub(super) enum Transport {
    Command(Command),
    Url(Address),
}

#[derive(Clone)]
pub(super) struct Command {
    pub(super) words: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    pub(super) folder: Option<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Address {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
}

impl Command {
    pub(super) fn unstarted(&self, server: &str, cause: std::io::Error) -> Error {
        let program = self.words.first().map_or("", String::as_str);
        let action = format!("start `{program}` as the MCP server {server}");
        Error::io(action, "check its name, its folder and PATH")(cause)
    }
}

impl Server {
    /// A program and its arguments. It is named after them, never after what it says of itself.
    pub fn command(words: Vec<String>) -> Result<Self, Error> {
        if words.first().is_none_or(String::is_empty) {
            return Err(Error::Usage("the server's command is empty; name its program".into()));
        }
        let (name, arguments) = naming::of_command(&words);
        let (package, arguments) = (Some(name.clone()), arguments.to_vec());
        let transport = Transport::Command(Command { words, env: Vec::new(), folder: None });
        Ok(Self { name, package, arguments, transport })
    }

    /// A streamable HTTP endpoint. It is named after its host.
    pub fn url(url: &str) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::Usage("a server's URL looks like https://mcp.example.org/mcp".into())
        })?;
        let name = naming::of_url(&url);
        let transport = Transport::Url(Address { url, headers: HeaderMap::new() });
        Ok(Self { name, package: None, arguments: Vec::new(), transport })
    }

    /// Gives it the name that rules know it by, as in `mcp.<name>.<tool>`.
    pub fn named(self, name: &str) -> Result<Self, Error> {
        match naming::plain(name) {
            plain if plain == name => Ok(Self { name: plain, ..self }),
            plain => Err(Error::Usage(format!(
                "a server's name is up to 64 letters, digits, `-` and `_`, such as `{plain}`"
            ))),
        }
    }

    /// Sets a variable for a server that is a command.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        if let Transport::Command(command) = &mut self.transport {
            command.env.push((name.into(), value.into()));
        }
        self
    }

    /// Sets the working directory of a server that is a command.
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        if let Transport::Command(command) = &mut self.transport {
            command.folder = Some(folder.into());
        }
        self
    }

    /// Sends a header with each request to a server that is a URL.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let Transport::Url(address) = &mut self.transport else {
            return Err(Error::Usage("a header needs a server that is a URL".into()));
        };
        let parsed = (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim()));
        let (Ok(name), Ok(mut value)) = parsed else {
            return Err(Error::Usage("a header is a name and one line of text".into()));
        };
        value.set_sensitive(true);
        address.headers.append(name, value);
        Ok(self)
    }

    /// Starts its command as the arguments of `launcher`, such as a sandbox. The paths in it are
    /// made absolute, as that may start it in another folder.
    #[doc(hidden)]
    pub fn through(mut self, launcher: &[String]) -> Result<Self, Error> {
        let (here, folders) = (self.working_folder().unwrap_or_default(), self.folders());
        let Transport::Command(command) = &mut self.transport else {
            let name = &self.name;
            return Err(Error::Usage(format!(
                "{name} is a URL, so it does not run here; leave out --sandbox"
            )));
        };
        for (at, word) in command.words.iter_mut().enumerate() {
            let (path, is_on_path) = (here.join(&*word), at == 0 && !word.contains('/'));
            if !is_on_path && (path.is_file() || folders.contains(&path)) {
                *word = path.to_string_lossy().into();
            }
        }
        command.words.splice(..0, launcher.iter().cloned());
        Ok(self)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Which reference server it is, by its command or else its name: `filesystem`, `git` or `fetch`.
    pub(super) fn kind(&self) -> Option<&'static str> {
        self.package.as_deref().into_iter().chain([naming::stem(&self.name)]).find_map(|name| {
            ["filesystem", "git", "fetch"].into_iter().find(|kind| name.eq_ignore_ascii_case(kind))
        })
    }

    /// The folders that its command line opens to a filesystem or Git server.
    #[doc(hidden)]
    pub fn folders(&self) -> Vec<PathBuf> {
        let words = self.arguments.iter().map(|word| word.trim_start_matches("--repository="));
        let folder = |word: &str| {
            let path = self.working_folder()?.join(in_home(word).unwrap_or_else(|| word.into()));
            (!word.is_empty() && path.is_dir()).then_some(path)
        };
        match self.kind() {
            Some("filesystem" | "git") => words.filter_map(folder).collect(),
            _ => Vec::new(),
        }
    }

    /// What its command needs to read in order to start: each file that it names, or the whole
    /// `node_modules` or virtual environment in which that lies.
    #[doc(hidden)]
    pub fn installation(&self) -> BTreeSet<PathBuf> {
        let (Transport::Command(command), Some(here)) = (&self.transport, self.working_folder())
        else {
            return BTreeSet::new();
        };
        let path = std::env::var_os("PATH").unwrap_or_default();
        let program = command.words.first().and_then(|program| {
            std::env::split_paths(&path)
                .map(|at| here.join(at).join(program))
                .find(|at| at.is_file())
        });
        let named = command.words.iter().map(|word| here.join(word)).filter(|at| at.is_file());
        let is_top = |at: &&Path| at.ends_with("node_modules") || at.join("pyvenv.cfg").is_file();
        let top = |file: PathBuf| {
            dunce::canonicalize(file.ancestors().filter(is_top).last().unwrap_or(&file)).ok()
        };
        let real = |file: PathBuf| dunce::canonicalize(&file).into_iter().chain([file]);
        named.chain(program).flat_map(real).filter_map(top).collect()
    }

    /// Fails if its program is nowhere to be found, so that no run is opened in vain.
    pub(super) fn check_program(&self) -> Result<(), Error> {
        let (Transport::Command(command), Some(here)) = (&self.transport, self.working_folder())
        else {
            return Ok(());
        };
        let program = command.words.first().map_or("", String::as_str);
        let own = command.env.iter().rfind(|(name, _)| name == "PATH");
        let path = own.map(|(_, path)| OsString::from(path)).or_else(|| std::env::var_os("PATH"));
        let is_in = |folder: PathBuf| here.join(folder).join(program).exists();
        let is_found = if program.contains('/') {
            is_in(PathBuf::new())
        } else {
            path.is_none_or(|path| std::env::split_paths(&path).any(is_in))
        };
        if is_found {
            return Ok(());
        }
        Err(command.unstarted(&self.name, rustix::io::Errno::NOENT.into()))
    }

    pub(super) fn working_folder(&self) -> Option<PathBuf> {
        let Transport::Command(command) = &self.transport else { return None };
        std::path::absolute(command.folder.as_deref().unwrap_or(Path::new("."))).ok()
    }
}

/// `path` with the user's home for its `~`, if it begins with one.
pub(super) fn in_home(path: &str) -> Option<PathBuf> {
    let rest = Path::new(path).strip_prefix("~").ok()?;
    Some(std::env::home_dir()?.join(rest))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
