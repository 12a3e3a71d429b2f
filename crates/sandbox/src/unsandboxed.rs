//! A command with no containment, behind the same `Child`.

use std::io::{self, PipeReader, PipeWriter};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use crate::child::Tree;
use crate::{Child, Command, Error, Exit, Profile, Signal, Stdio, Step};

struct Group {
    /// `None` once reaped, when its id may be somebody else's.
    leader: Mutex<Option<process::Child>>,
    #[cfg(unix)]
    own_group: bool,
}

pub(crate) fn spawn(command: &Command, profile: &Profile) -> Result<Child, Error> {
    // Otherwise a missing folder would look like a missing program.
    fs::metadata(profile.cwd.join("."))
        .map_err(|error| Error::at(Step::WorkingDirectory, &profile.cwd, error))?;
    let descriptors = |error| Error::setup(Step::Descriptors, error);
    let (their_stdin, stdin) = input(command.stdin).map_err(descriptors)?;
    let (their_stdout, stdout) = output(command.stdout).map_err(descriptors)?;
    let (their_stderr, stderr) = output(command.stderr).map_err(descriptors)?;
    let shares_terminal = command.shares_terminal();

    let mut plain = process::Command::new(&command.program);
    plain.args(&command.args).current_dir(&profile.cwd).env_clear().envs(&profile.env);
    plain.stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    // A group that is not in the foreground is stopped when it reads the terminal.
    #[cfg(unix)]
    if !shares_terminal {
        std::os::unix::process::CommandExt::process_group(&mut plain, 0);
    }
    let leader = plain.spawn().map_err(|error| Error::exec(&command.program, error))?;
    let group = Group {
        leader: Mutex::new(Some(leader)),
        #[cfg(unix)]
        own_group: !shares_terminal,
    };
    let mut child = Child::new(group, shares_terminal);
    (child.stdin, child.stdout, child.stderr) = (stdin, stdout, stderr);
    Ok(child)
}

fn input(stdio: Stdio) -> io::Result<(process::Stdio, Option<PipeWriter>)> {
    match stdio {
        Stdio::Null => Ok((process::Stdio::null(), None)),
        Stdio::Inherit => Ok((process::Stdio::inherit(), None)),
        Stdio::Piped => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer))),
    }
}

fn output(stdio: Stdio) -> io::Result<(process::Stdio, Option<PipeReader>)> {
    match stdio {
        Stdio::Null => Ok((process::Stdio::null(), None)),
        Stdio::Inherit => Ok((process::Stdio::inherit(), None)),
        Stdio::Piped => io::pipe().map(|(reader, writer)| (writer.into(), Some(reader))),
    }
}

impl Tree for Group {
    // No way to wait for a process with a deadline is portable, so this polls.
    fn wait(&self, deadline: Option<Instant>) -> io::Result<Option<Exit>> {
        let mut pause = Duration::from_micros(200);
        loop {
            let mut leader = self.leader();
            let running = leader.as_mut().ok_or_else(|| io::Error::other("already reaped"))?;
            if let Some(exit) = self.reap(running).transpose() {
                *leader = None;
                return exit.map(Some);
            }
            drop(leader);
            let left = deadline.map_or(pause, |at| at.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return Ok(None);
            }
            thread::sleep(pause.min(left));
            pause = (pause * 5 / 4).min(Duration::from_millis(20));
        }
    }

    fn kill(&self) {
        if let Some(leader) = self.leader().as_mut() {
            #[cfg(unix)]
            self.kill_group(leader);
            let _ = leader.kill();
        }
    }

    #[cfg(unix)]
    fn signal(&self, signal: Signal) {
        use rustix::process::{Pid, kill_process};
        if let Some(leader) = self.leader().as_ref() {
            let _ = kill_process(Pid::from_child(leader), signal.native());
        }
    }

    #[cfg(not(unix))]
    fn signal(&self, signal: Signal) {
        if !matches!(signal, Signal::User1 | Signal::User2) {
            self.kill();
        }
    }
}

impl Group {
    fn leader(&self) -> MutexGuard<'_, Option<process::Child>> {
        self.leader.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The leader stays a zombie until its group is killed, so the id cannot have been reused.
    #[cfg(unix)]
    fn reap(&self, leader: &mut process::Child) -> io::Result<Option<Exit>> {
        use rustix::process::{Pid, WaitId, WaitIdOptions as Options, waitid};
        use std::os::unix::process::ExitStatusExt;
        let peek = Options::EXITED | Options::NOHANG | Options::NOWAIT;
        if waitid(WaitId::Pid(Pid::from_child(leader)), peek)?.is_none() {
            return Ok(None);
        }
        self.kill_group(leader);
        let status = leader.wait()?;
        Ok(status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)))
    }

    #[cfg(not(unix))]
    fn reap(&self, leader: &mut process::Child) -> io::Result<Option<Exit>> {
        Ok(leader.try_wait()?.map(|status| Exit::Code(status.code().unwrap_or(1))))
    }

    #[cfg(unix)]
    fn kill_group(&self, leader: &process::Child) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if self.own_group {
            let _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
        }
    }
}
