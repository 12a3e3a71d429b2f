//! The variables that a command gets, and the toolchains that they point to.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use writgate_sandbox::Profile;

use super::{Egress, Shell, git};

/// Where the proxy listens, inside the sandbox.
pub(super) const PROXY_PORT: u16 = 43128;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

const PASSED: &str = "LANG LANGUAGE LC_ALL LC_CTYPE TZ USER LOGNAME NO_COLOR RUSTUP_TOOLCHAIN \
    PYENV_VERSION GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

/// Each toolchain's variable, its usual place in the home folder, and the parts that hold no
/// credential. With no parts, all of it is programs.
const TOOLCHAINS: &[(&str, &str, &[&str])] = &[
    ("CARGO_HOME", ".cargo", &["bin", "git", "registry"]),
    ("RUSTUP_HOME", ".rustup", &[]),
    ("PYENV_ROOT", ".pyenv", &[]),
    ("NVM_DIR", ".nvm", &["versions"]),
    ("VIRTUAL_ENV", "", &[]),
    ("CONDA_PREFIX", "", &[]),
    ("GOROOT", "", &[]),
    ("JAVA_HOME", "", &[]),
];

/// Packages in the home folder, which are too many to judge one by one where a policy opens them.
const CACHES: &str = "go/pkg/mod .npm/_cacache .local/lib .local/share/uv/python .cache/pip \
    .cache/uv .m2/repository .gradle/caches";

/// A scrubbed environment.
pub(super) struct Environment {
    pub(super) variables: BTreeMap<String, OsString>,
    /// Installed programs, which a command may read as it may the system's.
    pub(super) toolchains: Vec<PathBuf>,
    /// Folders in which programs expect to write.
    pub(super) homes: Vec<PathBuf>,
}

impl Environment {
    pub(super) fn new(shell: &Shell) -> Self {
        let home = shell.places.home().map(Path::new);
        let mut path: Vec<PathBuf> = Vec::new();
        let own = env::var_os("PATH").unwrap_or_default();
        for folder in env::split_paths(&own).chain(env::split_paths(SYSTEM_PATH)) {
            path.extend((folder.is_absolute() && !path.contains(&folder)).then_some(folder));
        }
        let homes = Vec::from_iter(home.map(PathBuf::from));
        let mut new = Self { variables: BTreeMap::new(), toolchains: Vec::new(), homes };
        new.find_toolchains(home, &path);
        // A service is often started with a PATH that lacks them.
        let installed = new.toolchains.iter().filter(|folder| folder.ends_with("bin"));
        path.extend(installed.filter(|folder| !path.contains(folder)).cloned().collect::<Vec<_>>());
        new.set("PATH", env::join_paths(&path).unwrap_or_else(|_| SYSTEM_PATH.into()));
        new.set("HOME", home.unwrap_or(Path::new("/tmp")));
        new.set("LANG", "C.UTF-8");
        new.set("TERM", "dumb");
        new.pass(PASSED.split(' '));
        if shell.foreground.is_some() {
            new.pass(["TERM", "COLORTERM"]);
        }
        new.pass(shell.settings.env.iter().map(String::as_str));
        new
    }

    /// Tells programs of the proxy, or that there is no network.
    pub(super) fn route(&mut self, egress: Egress) {
        if egress == Egress::Closed {
            // Cargo would spend its retries on the index before using what it has.
            self.variables.entry("CARGO_NET_OFFLINE".into()).or_insert("true".into());
            return;
        }
        let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
        let direct = if egress == Egress::Proxied { "localhost,127.0.0.1,::1" } else { "" };
        for (name, value) in [("http", &*proxy), ("https", &proxy), ("all", &proxy), ("no", direct)]
        {
            self.set(&format!("{name}_proxy"), value);
            self.set(&format!("{name}_proxy").to_uppercase(), value);
        }
        self.set("NODE_USE_ENV_PROXY", "1");
    }

    /// Takes the folders beneath `root` out of PATH, so that `ls` is not the workspace's own.
    pub(super) fn run_nothing_from(&mut self, root: &Path) {
        let folders = self.variables.get("PATH").into_iter().flat_map(env::split_paths);
        let path = env::join_paths(folders.filter(|folder| !folder.starts_with(root)));
        self.set("PATH", path.unwrap_or_else(|_| SYSTEM_PATH.into()));
    }

    /// Whether the real name `path` lies among the system's programs or in a toolchain.
    pub(super) fn is_installed(&self, path: &Path) -> bool {
        let toolchains = self.toolchains.iter().filter_map(|at| dunce::canonicalize(at).ok());
        toolchains.chain(Profile::system_paths().map(PathBuf::from)).any(|at| path.starts_with(at))
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// The program that a command's first word means.
    pub(super) fn find(&self, program: &str, cwd: &Path) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(cwd.join(program)).filter(|path| path.is_file());
        }
        let folders = env::split_paths(self.variables.get("PATH")?);
        folders.map(|folder| folder.join(program)).find(|path| path.is_file())
    }

    fn pass<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names.into_iter().filter(|name| !name.starts_with("WRITGATE_")) {
            env::var_os(name).into_iter().for_each(|value| self.set(name, value));
        }
    }

    fn find_toolchains(&mut self, home: Option<&Path>, path: &[PathBuf]) {
        for (variable, usual, parts) in TOOLCHAINS {
            // With another HOME, PATH still tells where toolchains were installed.
            let installed = path.iter().flat_map(|folder| folder.ancestors());
            let homes = installed
                .filter(|at| at.ends_with(usual) || at.ends_with(".cargo"))
                .filter_map(Path::parent);
            let mut usual = home
                .into_iter()
                .chain(homes)
                .filter(|_| !usual.is_empty())
                .map(|at| at.join(usual));
            let stated = env::var_os(variable).map(PathBuf::from).filter(|at| at.is_absolute());
            let Some(folder) = stated.or_else(|| usual.find(|at| at.is_dir())) else { continue };
            self.set(variable, &folder);
            if parts.is_empty() {
                self.toolchains.push(folder);
                continue;
            }
            // Cargo's settings name its mirrors, but may hold a token too.
            let is_clean = |text: String| !text.contains("token") && !text.contains('@');
            let settings = folder.join("config.toml");
            self.toolchains
                .extend(git::text_of(&settings).is_some_and(is_clean).then_some(settings));
            self.toolchains.extend(parts.iter().map(|part| folder.join(part)));
            self.homes.push(folder);
        }
        for folder in
            path.iter().filter(|at| ["bin", "sbin", "shims"].iter().any(|end| at.ends_with(end)))
        {
            let is_prefix = |at: &&Path| {
                ["pyvenv.cfg", "lib/node_modules/npm", "lib/rustlib"]
                    .iter()
                    .any(|sign| at.join(sign).exists())
            };
            let prefix = folder.parent().filter(is_prefix).filter(|at| !at.ends_with(".local"));
            self.toolchains.push(prefix.unwrap_or(folder).into());
        }
        // A variable that points at the home folder itself names no toolchain.
        self.toolchains.retain(|folder| home.is_none_or(|home| !home.starts_with(folder)));
    }
}

/// Whether `folder` is one of the well-known caches of packages beneath `home`.
pub(super) fn is_cache(folder: &Path, home: Option<&str>) -> bool {
    let rest = home.and_then(|home| folder.strip_prefix(home).ok());
    let own = TOOLCHAINS.iter().filter(|(_, usual, _)| !usual.is_empty());
    let toolchain = |rest: &Path| {
        own.clone().any(|(_, usual, parts)| {
            (parts.is_empty() && rest.starts_with(usual))
                || parts.iter().any(|part| rest.starts_with(Path::new(usual).join(part)))
        })
    };
    rest.is_some_and(|rest| {
        toolchain(rest) || CACHES.split(' ').any(|cache| rest.starts_with(cache))
    })
}
