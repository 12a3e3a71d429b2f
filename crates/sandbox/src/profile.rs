//! What a command may touch.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;

/// What a command may touch. It starts with nothing; hidden beats read-only, which beats
/// writable, which beats readable, whatever the order of the calls.
///
/// A relative path is taken from the working directory. A path that does not exist when the
/// command starts is skipped, except by [`reserve`](Self::reserve).
#[derive(Clone)]
#[must_use]
pub struct Profile {
    pub(crate) cwd: PathBuf,
    pub(crate) paths: Vec<(Access, PathBuf)>,
    pub(crate) texts: BTreeMap<PathBuf, Vec<u8>>,
    pub(crate) env: BTreeMap<OsString, OsString>,
    pub(crate) limits: Limits,
    pub(crate) port: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Scratch,
    Empty,
    ReadOnly,
    Reserved,
    Hidden,
    Blank,
}

const MAX_PATHS: usize = 20_000;
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const SYSTEM: &str = include_str!("system-paths.txt");

impl Profile {
    /// An empty profile with this absolute working directory, which it does not make readable.
    pub fn new(working_directory: impl Into<PathBuf>) -> Self {
        Self {
            cwd: working_directory.into(),
            paths: Vec::new(),
            texts: BTreeMap::new(),
            env: BTreeMap::from([("PATH".into(), DEFAULT_PATH.into())]),
            limits: Limits::default(),
            port: None,
        }
    }

    /// Lets the command read the system's programs and libraries, and the parts of `/etc` that
    /// they need. Password hashes, private keys and the settings of services are not among them.
    pub fn read_system(self) -> Self {
        Self::system_paths().fold(self, Self::read)
    }

    /// What [`read_system`](Self::read_system) grants.
    pub fn system_paths() -> impl Iterator<Item = &'static Path> {
        SYSTEM.lines().filter(|line| line.starts_with('/')).map(Path::new)
    }

    /// Lets the command read and execute this file, or everything in this folder.
    pub fn read(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Read, path.as_ref())
    }

    /// Lets the command read, execute and change this file, or everything in this folder.
    pub fn write(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Write, path.as_ref())
    }

    /// Puts a private, empty, writable folder here, as at `/tmp`. Paths granted beneath it show
    /// through, which suits a home folder.
    pub fn scratch(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Scratch, path.as_ref())
    }

    /// Puts an empty folder that cannot be written here, unless a granted or private one is here.
    /// Paths granted beneath it show through.
    pub fn empty(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Empty, path.as_ref())
    }

    /// Starts a private folder with a file in it. A path in any other folder is skipped.
    pub fn file(mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) -> Self {
        self.texts.insert(self.cwd.join(path), content.into());
        self
    }

    /// Keeps this file or folder from being changed, moved or removed. It grants nothing.
    pub fn read_only(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::ReadOnly, path.as_ref())
    }

    /// Like [`read_only`](Self::read_only), and a path that does not exist cannot be created. An
    /// empty folder holds the first missing name, on the host too, while the command runs.
    pub fn reserve(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Reserved, path.as_ref())
    }

    /// Keeps this file or folder from being read, changed, moved or removed, under any name.
    pub fn hide(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Hidden, path.as_ref())
    }

    /// Like [`hide`](Self::hide), but a file reads as empty lines, for programs that stop at one
    /// that they cannot open. Up to 256 KiB it keeps its size, which is how Git notices a change.
    pub fn blank(self, path: impl AsRef<Path>) -> Self {
        self.with(Access::Blank, path.as_ref())
    }

    /// Sets a variable. The command gets these, a default `PATH` and `TMPDIR`, and no others.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Listens on this port of the sandbox's own `127.0.0.1`, for the caller to serve: see
    /// [`Child::listener`](crate::Child::listener). Every port is free in a new sandbox.
    pub fn listen(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    fn with(mut self, access: Access, path: &Path) -> Self {
        self.paths.push((access, self.cwd.join(path)));
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let has_nul = |text: &OsStr| text.as_encoded_bytes().contains(&0);
        let bad_variable = self.env.iter().find(|(name, value)| {
            let malformed = name.is_empty() || name.as_encoded_bytes().contains(&b'=');
            malformed || has_nul(name) || has_nul(value)
        });
        let mut paths =
            self.paths.iter().map(|(_, path)| path).chain(self.texts.keys()).chain([&self.cwd]);
        let problem = if !self.cwd.is_absolute() {
            format!("the working directory `{}` must be absolute", self.cwd.display())
        } else if self.paths.len() > MAX_PATHS {
            format!("a profile holds at most {MAX_PATHS} paths: name folders, not their files")
        } else if let Some(path) = paths.find(|path| has_nul(path.as_os_str())) {
            format!("the path {path:?} holds a NUL byte")
        } else if let Some((name, _)) = bad_variable {
            // What follows an `=` is a value, and may be secret.
            let name = name.to_string_lossy();
            let name = name.split('=').next().unwrap_or_default();
            format!("the variable {name:?} needs a name without `=`, and no NUL byte")
        } else if self.port == Some(0) {
            "the listener needs a port other than 0, so that the command can be told it".into()
        } else if self.limits.scratch_bytes == 0 {
            "`scratch_bytes` must be more than 0".into()
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem))
    }
}

/// Leaves out the values of variables, which may be secret.
impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("cwd", &self.cwd)
            .field("paths", &self.paths)
            .field("env", &self.env.keys())
            .field("limits", &self.limits)
            .field("port", &self.port)
            .finish()
    }
}

/// Resource limits. `u64::MAX` lifts one, and none rises above the caller's own. Core dumps are
/// always off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Processes and threads in the sandbox at once: 4,096. For root it is a rough bound.
    pub processes: u64,
    /// The size of a file that the command writes: 16 GiB.
    pub file_bytes: u64,
    /// Open descriptors of one process: 65,536.
    pub open_files: u64,
    /// Private writable memory of one process: 16 GiB. Address space that is only reserved, as
    /// by Node, Go and Java, does not count. AddressSanitizer needs this lifted.
    pub memory_bytes: u64,
    /// The contents of each private folder, which are held in memory: 4 GiB.
    pub scratch_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            processes: 4096,
            file_bytes: 16 << 30,
            open_files: 65_536,
            memory_bytes: 16 << 30,
            scratch_bytes: 4 << 30,
        }
    }
}
