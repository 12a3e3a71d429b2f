//! Everything that `init` needs, worked out before the clone, while allocating is still safe.

use std::ffi::{CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getegid, geteuid, getrlimit, getuid};

use super::landlock::{Landlock, Rules};
use super::layout::Layout;
use super::mounts::{Extras, Mounts};
use super::report::Failure;
use super::seccomp::{self, StandIn};
use super::sys::Strings;
use crate::{Command, Error, Limits, Profile, Stdio, Step};

pub(super) struct Plan {
    pub(super) uid_map: String,
    pub(super) gid_map: String,
    pub(super) mounts: Mounts,
    pub(super) port: Option<u16>,
    pub(super) shares_terminal: bool,
    pub(super) streams: [Stdio; 3],
    pub(super) limits: [(Resource, Rlimit); 5],
    pub(super) cwd: CString,
    pub(super) rules: Rules,
    pub(super) filter: Vec<libc::sock_filter>,
    /// Where the program may be, in the order of `PATH`.
    pub(super) candidates: Vec<CString>,
    pub(super) args: Strings,
    pub(super) env: Strings,
}

impl Plan {
    pub(super) fn new(
        command: &Command,
        profile: &Profile,
        layout: &Layout,
        landlock: Landlock,
    ) -> Self {
        let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
        let streams = [command.stdin, command.stdout, command.stderr];
        let shares_terminal = command.shares_terminal();
        let extras = Extras {
            scratch_bytes: profile.limits.scratch_bytes,
            terminal: terminal(streams),
            pid_max: pid_max(&profile.limits),
        };
        let stand_in = StandIn {
            for_unix_sockets: !landlock.guards_unix_sockets(),
            for_signals: shares_terminal && !landlock.guards_signals(),
        };
        let mut env = profile.env.clone();
        env.entry("TMPDIR".into()).or_insert_with(|| layout.temporary_folder().into());
        let env = env.into_iter().map(|(name, value)| c_string([name, value].join("=".as_ref())));
        let args = [&command.program].into_iter().chain(&command.args).map(c_string);
        Self {
            uid_map: format!("{uid} {uid} 1"),
            gid_map: format!("{gid} {gid} 1"),
            mounts: Mounts::new(layout, &extras),
            port: profile.port,
            shares_terminal,
            streams,
            limits: limits(&profile.limits),
            cwd: c_string(&profile.cwd),
            rules: Rules::new(landlock, layout),
            filter: seccomp::filter(stand_in),
            candidates: candidates(&command.program, profile),
            args: Strings::new(args.collect()),
            env: Strings::new(env.collect()),
        }
    }

    pub(super) fn explain(&self, failure: Failure, command: &Command, profile: &Profile) -> Error {
        let source = io::Error::from(failure.errno);
        match failure.step {
            None => Error::exec(&command.program, source),
            Some(step @ Step::WorkingDirectory) => Error::at(step, &profile.cwd, source),
            Some(step) => {
                let path = failure.index.and_then(|index| self.mounts.path(index));
                Error::Setup { step, path, source }
            }
        }
    }
}

/// NUL bytes were refused when the command was checked. An empty string names no file.
pub(super) fn c_string(text: impl AsRef<OsStr>) -> CString {
    CString::new(text.as_ref().as_bytes()).unwrap_or_default()
}

fn candidates(program: &OsStr, profile: &Profile) -> Vec<CString> {
    match profile.env.get(OsStr::new("PATH")) {
        Some(path) if !program.as_bytes().contains(&b'/') => {
            std::env::split_paths(path).map(|folder| c_string(folder.join(program))).collect()
        }
        _ => vec![c_string(program)],
    }
}

fn terminal(streams: [Stdio; 3]) -> Option<PathBuf> {
    let own = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
    let mut inherited = own.into_iter().zip(streams).filter(|(_, kind)| *kind == Stdio::Inherit);
    let name = inherited.find_map(|(fd, _)| rustix::termios::ttyname(fd, Vec::new()).ok())?;
    Some(Path::new(OsStr::from_bytes(name.as_bytes())).into())
}

fn limits(limits: &Limits) -> [(Resource, Rlimit); 5] {
    [
        // `init` counts as one.
        (Resource::Nproc, limits.processes.saturating_add(1)),
        (Resource::Fsize, limits.file_bytes),
        (Resource::Nofile, limits.open_files),
        (Resource::Data, limits.memory_bytes),
        (Resource::Core, 0),
    ]
    .map(|(resource, wanted)| {
        let own = getrlimit(resource);
        let lower = |own: Option<u64>| Some(own.unwrap_or(u64::MAX).min(wanted));
        (resource, Rlimit { current: lower(own.current), maximum: lower(own.maximum) })
    })
}

/// The kernel exempts root from `RLIMIT_NPROC`, so root gets a short range of process ids. Ids
/// below 300 are not used again once the range has wrapped.
fn pid_max(limits: &Limits) -> Option<u64> {
    (getuid().is_root() && has_private_pid_max())
        .then(|| limits.processes.clamp(1, (1 << 22) - 300) + 300)
}

/// Before Linux 6.14 there is one `pid_max`, and writing it would change the host's.
pub(super) fn has_private_pid_max() -> bool {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(|n| n.parse::<u32>().ok());
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(6), Some(14))
}
