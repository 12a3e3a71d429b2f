//! Process 1 of the sandbox. It makes system calls only: see the parent module.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{self, CWD, Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::stdio;

use super::plan::Plan;
use super::report::{During, Failure, Report};
use super::sys::{self, Stack};
use super::{confine, mounts};
use crate::{Exit, Stdio, Step};

/// The descriptors that `init` keeps, all above the standard three.
pub(super) struct Lines {
    /// Reports go out, and signals to forward come in.
    pub(super) control: OwnedFd,
    /// Readable when the calling process has died. `PR_SET_PDEATHSIG` would fire as soon as the
    /// calling thread ended.
    pub(super) caller: OwnedFd,
    pub(super) pipes: [Option<OwnedFd>; 3],
}

/// Returning ends the process, and with it the sandbox.
pub(super) fn run(plan: &Plan, lines: &Lines, stack: &mut Stack) {
    let last = match start(plan, lines, stack) {
        Ok((command, children)) => supervise(command, &children, lines).map(Report::Ended),
        Err(failure) => Some(Report::Failed(failure)),
    };
    if let Some(report) = last {
        let _ = report.send(lines.control.as_fd(), None);
    }
}

fn start(plan: &Plan, lines: &Lines, stack: &mut Stack) -> Result<(Pid, OwnedFd), Failure> {
    take_descriptors(lines).during(Step::Descriptors)?;
    sys::reset_signal_actions();
    if !plan.shares_terminal {
        process::setsid().during(Step::Process)?;
    }
    map_identity(plan).during(Step::Identity)?;
    plan.mounts.apply()?;
    open_null_streams(plan).during(Step::Descriptors)?;
    let socket = tcp_socket().during(Step::Loopback)?;
    sys::bring_up_loopback(socket.as_fd()).during(Step::Loopback)?;
    if let Some(port) = plan.port {
        net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))
            .and_then(|()| net::listen(&socket, 1024))
            .during(Step::Listener)?;
    }

    let children = sys::child_signals().during(Step::Process)?;
    let mut failure = None;
    let command = sys::vfork(stack, &mut || failure = Some(confine::and_execute(plan)));
    let command = command.during(Step::Process)?;
    if let Some(failure) = failure {
        return Err(failure);
    }
    // A pipe must close when the command closes it.
    sys::close_range(0, 2).during(Step::Descriptors)?;
    let listener = plan.port.map(|_| socket.as_fd());
    Report::Started.send(lines.control.as_fd(), listener).during(Step::Process)?;
    Ok((command, children))
}

/// Comes first, because until then this process holds every pipe and lock of the caller open.
fn take_descriptors(lines: &Lines) -> io::Result<()> {
    for (stream, pipe) in lines.pipes.iter().enumerate() {
        if let Some(pipe) = pipe {
            replace_stream(stream, pipe)?;
        }
    }
    let (a, b) = (lines.control.as_raw_fd(), lines.caller.as_raw_fd());
    let (low, high) = (a.min(b), a.max(b));
    sys::close_range(3, low - 1)?;
    sys::close_range(low + 1, high - 1)?;
    sys::close_range(high + 1, RawFd::MAX)
}

/// Uses the sandbox's read-only `/dev/null`: through the host's, root could `fchmod` the node.
fn open_null_streams(plan: &Plan) -> io::Result<()> {
    let null = fs::openat(CWD, c"/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
    let mut streams = plan.streams.iter().enumerate().filter(|(_, kind)| **kind == Stdio::Null);
    streams.try_for_each(|(stream, _)| replace_stream(stream, &null))
}

fn replace_stream(stream: usize, with: &OwnedFd) -> io::Result<()> {
    match stream {
        0 => stdio::dup2_stdin(with),
        1 => stdio::dup2_stdout(with),
        _ => stdio::dup2_stderr(with),
    }
}

/// Only a dumpable process owns its files in `/proc`. Afterwards it must not be dumpable, since
/// its memory is a copy of the caller's, keys and all.
fn map_identity(plan: &Plan) -> io::Result<()> {
    process::set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    mounts::write(c"/proc/self/setgroups", b"deny")?;
    mounts::write(c"/proc/self/uid_map", plan.uid_map.as_bytes())?;
    mounts::write(c"/proc/self/gid_map", plan.gid_map.as_bytes())?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
}

fn tcp_socket() -> io::Result<OwnedFd> {
    net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None)
}

/// Reaps orphans and forwards signals until the command ends. Gives `None` if the caller has
/// gone or anything fails, so that the sandbox never runs unwatched.
fn supervise(command: Pid, children: &OwnedFd, lines: &Lines) -> Option<Exit> {
    loop {
        let mut watched =
            [children, &lines.control, &lines.caller].map(|fd| PollFd::new(fd, PollFlags::IN));
        match poll(&mut watched, None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return None,
        }
        let [child_ended, signal_asked, caller_died] = watched.map(|fd| !fd.revents().is_empty());
        if caller_died {
            return None;
        }
        if signal_asked {
            let mut number = [0; 4];
            io::read(&lines.control, &mut number).ok().filter(|read| *read == 4)?;
            let signal = Signal::from_named_raw(i32::from_ne_bytes(number))?;
            let _ = process::kill_process(command, signal);
        }
        if child_ended {
            io::read(children, &mut [0; size_of::<libc::signalfd_siginfo>()]).ok()?;
            while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
                if pid == command {
                    let code = status.exit_status().map(Exit::Code);
                    return code.or(status.terminating_signal().map(Exit::Signal));
                }
            }
        }
    }
}
