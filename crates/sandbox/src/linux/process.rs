//! The caller's side of a sandbox: starting `init`, and watching it.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Mutex;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, fcntl_dupfd_cloexec, retry_on_intr};
use rustix::net::{self, AddressFamily, SendFlags, SocketFlags, SocketType};
use rustix::process::{self, PidfdFlags, WaitId, WaitIdOptions};
use rustix::{stdio, termios};

use super::init::{self, Lines};
use super::landlock::Landlock;
use super::layout::Layout;
use super::placeholder::Placeholder;
use super::plan::Plan;
use super::report::Report;
use super::sys::{self, BlockedSignals, Stack};
use crate::child::Tree;
use crate::{Child, Command, Error, Exit, Profile, Signal, Stdio, Step};

struct Sandbox {
    /// A descriptor, not a number, so that it can never mean another process.
    init: OwnedFd,
    control: OwnedFd,
    placeholders: Mutex<Vec<Placeholder>>,
    shares_terminal: bool,
}

pub(super) fn start(
    command: &Command,
    profile: &Profile,
    landlock: Landlock,
) -> Result<Child, Error> {
    let layout = Layout::new(profile)?;
    let plan = Plan::new(command, profile, &layout, landlock);
    let (lines, control, [stdin, stdout, stderr]) =
        connect(plan.streams).map_err(|error| Error::setup(Step::Descriptors, error))?;

    let (mut stack, mut command_stack) = (Stack::new(), Stack::new());
    let mut body = || init::run(&plan, &lines, &mut command_stack);
    let init = sys::clone_into_namespaces(&mut stack, &mut body)
        .map_err(|errno| Error::setup(Step::Namespaces, errno))?;
    drop(lines);

    let first = await_any([&control, &init], None).map(|_| Report::receive(&control));
    let (placeholders, shares_terminal) = (Mutex::new(layout.placeholders), plan.shares_terminal);
    // From here on, dropping the child cleans up after any failure.
    let mut child =
        Child::new(Sandbox { init, control, placeholders, shares_terminal }, shares_terminal);
    match first.map_err(|error| Error::setup(Step::Process, error))? {
        Some((Report::Started, listener)) if listener.is_some() == plan.port.is_some() => {
            child.listener = listener.map(Into::into);
            child.stdin = stdin.map(Into::into);
            (child.stdout, child.stderr) = (stdout.map(Into::into), stderr.map(Into::into));
            Ok(child)
        }
        // The kernel drops a descriptor that the receiver has no room for.
        Some((Report::Started, _)) => Err(Error::setup(Step::Listener, Errno::MFILE)),
        Some((Report::Failed(failure), _)) => Err(plan.explain(failure, command, profile)),
        Some((Report::Ended(_), _)) | None => {
            let killed = io::Error::new(ErrorKind::UnexpectedEof, "the sandbox was killed");
            Err(Error::setup(Step::Process, killed))
        }
    }
}

/// The ends for `init`, and the caller's ends of the control socket and the pipes.
fn connect(streams: [Stdio; 3]) -> io::Result<(Lines, OwnedFd, [Option<OwnedFd>; 3])> {
    let (mut pipes, mut ours) = ([None, None, None], [None, None, None]);
    for (stream, (theirs, ours)) in pipes.iter_mut().zip(&mut ours).enumerate() {
        if streams.get(stream) == Some(&Stdio::Piped) {
            let (reader, writer) = io::pipe()?;
            let (reader, writer) = (above_stdio(reader.into())?, above_stdio(writer.into())?);
            let (far, near) = if stream == 0 { (reader, writer) } else { (writer, reader) };
            (*theirs, *ours) = (Some(far), Some(near));
        }
    }
    let (near, far) =
        net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    let caller = above_stdio(process::pidfd_open(process::getpid(), PidfdFlags::empty())?)?;
    Ok((Lines { control: above_stdio(far)?, caller, pipes }, above_stdio(near)?, ours))
}

/// A caller that has closed a standard stream gets its number back for the next descriptor.
fn above_stdio(fd: OwnedFd) -> io::Result<OwnedFd> {
    if fd.as_raw_fd() > 2 { Ok(fd) } else { Ok(fcntl_dupfd_cloexec(fd, 3)?) }
}

/// Whether one of `fds` became readable before the deadline.
fn await_any<const N: usize>(fds: [&OwnedFd; N], deadline: Option<Instant>) -> io::Result<bool> {
    let ready = retry_on_intr(|| {
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        poll(&mut fds.map(|fd| PollFd::new(fd, PollFlags::IN)), left.as_ref())
    })?;
    Ok(ready > 0)
}

impl Tree for Sandbox {
    // The kernel lets `init` end only when every other process in its namespace has.
    fn wait(&self, deadline: Option<Instant>) -> io::Result<Option<Exit>> {
        if !await_any([&self.init], deadline)? {
            return Ok(None);
        }
        let options = WaitIdOptions::EXITED | WaitIdOptions::from_bits_retain(libc::__WALL as u32);
        match retry_on_intr(|| process::waitid(WaitId::PidFd(self.init.as_fd()), options)) {
            Ok(_) | Err(Errno::CHILD) => {}
            Err(errno) => return Err(errno.into()),
        }
        if let Ok(mut placeholders) = self.placeholders.lock() {
            placeholders.clear();
        }
        if self.shares_terminal {
            reclaim_terminal();
        }
        Ok(Some(match Report::receive(&self.control) {
            Some((Report::Ended(exit), _)) => exit,
            _ => Exit::Signal(libc::SIGKILL),
        }))
    }

    fn kill(&self) {
        let _ = process::pidfd_send_signal(&self.init, process::Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        let number = signal.native().as_raw().to_ne_bytes();
        let _ = net::send(&self.control, &number, SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
    }
}

/// A shell inside takes the foreground, and cannot give it back to a group that it cannot see.
fn reclaim_terminal() {
    let _no_sigttou = BlockedSignals::all();
    for stream in [stdio::stdin(), stdio::stdout(), stdio::stderr()] {
        if let Ok(group) = termios::tcgetpgrp(stream)
            && process::test_kill_process_group(group) == Err(Errno::SRCH)
        {
            let _ = termios::tcsetpgrp(stream, process::getpgrp());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixListener};
    use std::time::Duration;

    use super::*;

    const SCRIPT: &str = "
import os, socket as s
def attempt(action):
    try: action(); print('ok', end=' ')
    except OSError: print('no', end=' ')
attempt(lambda: s.socket(s.AF_UNIX).connect('stream'))
attempt(lambda: s.socketpair(s.AF_UNIX, s.SOCK_DGRAM)[0].sendto(b'x', 'datagram'))
attempt(lambda: open('.env').read())
attempt(lambda: open('/proc/1/environ').read())
attempt(s.socketpair)
attempt(lambda: (os.makedirs('a/b', exist_ok=True), os.rename('a/b', 'b')))
";

    #[test]
    #[expect(clippy::print_stderr, reason = "a skipped test says so")]
    fn the_guarantees_hold_with_every_older_landlock_and_with_none() {
        if !crate::support().is_available() || !std::path::Path::new("/usr/bin/python3").exists() {
            return eprintln!("SKIPPED: this needs a sandbox and python3");
        }
        let folder = tempfile::tempdir().unwrap();
        let _stream = UnixListener::bind(folder.path().join("stream")).unwrap();
        let _datagram = UnixDatagram::bind(folder.path().join("datagram")).unwrap();
        std::fs::write(folder.path().join(".env"), "secret").unwrap();
        let profile = Profile::new(folder.path()).read_system().write(".").hide(".env");
        let command = Command::new("/usr/bin/python3").args(["-c", SCRIPT]);
        for version in (0..=Landlock::detect().0).filter(|version| *version != 1) {
            let child = start(&command, &profile, Landlock(version)).unwrap();
            let output = child.output(Duration::from_secs(120), 4096).unwrap();
            let seen = String::from_utf8(output.stdout).unwrap();
            assert_eq!(seen, "no no no no ok ok ", "Landlock {version}");
        }
    }
}
