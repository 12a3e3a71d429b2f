use std::io::{BufRead, BufReader, PipeReader, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use writgate_sandbox::{Child, Command, Error, Exit, Profile, Signal, Stdio};

use crate::project::{PATIENCE, printed, run, shell};

type Spawn = fn(&Command, &Profile) -> Result<Child, Error>;
const BOTH: [Spawn; 2] = [Command::spawn, Command::dangerous_spawn_unsandboxed];

/// Leaves the session and is orphaned, yet keeps the output open for as long as it lives.
pub(crate) const DAEMON: &str = "(setsid sh -c 'echo ready; exec sleep 100000' &)";

fn await_ready(child: &mut Child) -> BufReader<PipeReader> {
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    output
}

/// The pipe ends only when every process that holds it has.
pub(crate) fn assert_all_dead(mut output: impl Read + Send + 'static) {
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || sender.send(output.read_to_end(&mut Vec::new()).is_ok()));
    assert_eq!(receiver.recv_timeout(PATIENCE), Ok(true));
}

#[test]
fn streams_and_endings_are_reported() {
    let project = project!();
    for spawn in BOTH {
        let command = shell("cat; echo $GREETING$HOME >&2; exit 143").stdin(Stdio::Piped);
        let mut child = spawn(&command, &project.profile().env("GREETING", "hi")).unwrap();
        child.stdin.as_mut().unwrap().write_all(b"input").unwrap();
        let output = child.output(PATIENCE, 5).unwrap();
        assert_eq!((&*output.stdout, &*output.stderr), (&b"input"[..], &b"hi\n"[..]));
        assert_eq!(
            (output.exit, output.truncated, output.timed_out),
            (Exit::Code(143), false, false)
        );

        let exit = spawn(&shell("kill $$"), &project.profile()).unwrap().wait().unwrap();
        assert_eq!((exit, exit.shell_code()), (Exit::Signal(15), 143));
    }
    let flood = run(&project.profile(), &shell("head -c 3M /dev/zero"));
    assert_eq!((flood.exit, flood.stdout.len(), flood.truncated), (Exit::Code(0), 1 << 20, true));
}

#[test]
fn a_daemon_dies_however_the_command_ends() {
    let project = project!("setsid");
    let endings: [fn(Child); 4] = [
        drop,
        |mut child| assert_eq!(child.wait().unwrap(), Exit::Code(0)),
        |mut child| {
            assert_eq!(child.wait_until(Instant::now()).unwrap(), None);
            let handle = child.handle();
            thread::spawn(move || handle.kill());
            assert_eq!(child.wait_until(Instant::now() + PATIENCE).unwrap(), Some(Exit::Signal(9)));
        },
        |mut child| {
            let _open = child.stdin.take();
            assert!(child.output(Duration::from_millis(10), 0).unwrap().timed_out);
        },
    ];
    for ending in endings {
        let command = shell(&format!("{DAEMON}; cat")).stdin(Stdio::Piped);
        let mut child = command.spawn(&project.profile()).unwrap();
        let output = await_ready(&mut child);
        ending(child);
        assert_all_dead(output);
    }
}

#[test]
fn an_unsandboxed_group_dies_on_timeout_and_when_the_command_ends() {
    let profile = Profile::new("/");
    for (script, timeout) in [("wait", Duration::from_millis(10)), ("true", PATIENCE)] {
        let command = shell(&format!("sleep 100000 & echo ready; {script}"));
        let mut child = command.dangerous_spawn_unsandboxed(&profile).unwrap();
        let output = await_ready(&mut child);
        assert_eq!(child.output(timeout, 0).unwrap().timed_out, script == "wait");
        assert_all_dead(output);
    }
}

#[test]
fn signals_are_forwarded() {
    let project = project!();
    for spawn in BOTH {
        let command = shell("trap 'exit 7' TERM; sleep 100000 & echo ready; wait");
        let mut child = spawn(&command, &project.profile()).unwrap();
        let _output = await_ready(&mut child);
        child.handle().signal(Signal::Terminate);
        assert_eq!(child.wait().unwrap(), Exit::Code(7));
        child.handle().kill();
        assert_eq!(child.wait().unwrap(), Exit::Code(7));
    }
}

#[test]
fn commands_start_from_many_threads_and_outlive_them() {
    let project = project!();
    let starts = (0..24).map(|n| {
        let command = shell(&format!("cat; echo {n}")).stdin(Stdio::Piped);
        let profile = project.profile().reserve("settings");
        thread::spawn(move || command.spawn(&profile).unwrap())
    });
    for (n, start) in starts.collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(printed(start.join().unwrap().output(PATIENCE, 9).unwrap()), n.to_string());
    }
    assert!(!project.path("settings").exists());
}
