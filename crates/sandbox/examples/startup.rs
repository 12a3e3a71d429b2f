//! Times a sandboxed `true` here and under bubblewrap, in turns, and prints the medians as JSON.
//!
//! Both get the same namespaces, mounts and hidden file. Bubblewrap is spared Landlock and the
//! seccomp filter. Its time is `null` if it is not installed. The argument is the number of rounds.
#![expect(clippy::print_stdout, reason = "the result is the output")]

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, process};

use writgate_sandbox::{Command, Profile, Stdio};

const SYSTEM: [&str; 5] = ["/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache"];

fn main() -> Result<(), Box<dyn Error>> {
    let rounds: usize = std::env::args().nth(1).map_or(Ok(200), |rounds| rounds.parse())?;
    let project = tempfile::tempdir()?;
    let project = project.path();
    fs::write(project.join(".env"), "")?;

    let profile = SYSTEM.iter().fold(Profile::new(project), Profile::read).write(".").hide(".env");
    let command = Command::new("/bin/true").stdout(Stdio::Null).stderr(Stdio::Null);
    let mut bubblewrap = bubblewrap(project);
    let installed = process::Command::new("bwrap").arg("--version").output().is_ok();

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ours.push(time(|| Ok(command.spawn(&profile)?.wait()?.success()))?);
        if installed {
            theirs.push(time(|| Ok(bubblewrap.status()?.success()))?);
        }
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!(r#"{{"rounds":{rounds},"sandbox_us":{ours},"bubblewrap_us":{theirs}}}"#);
    Ok(())
}

fn bubblewrap(project: &Path) -> process::Command {
    let mut command = process::Command::new("bwrap");
    command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]);
    command.args(["--clearenv", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]);
    command.args(["--tmpfs", "/tmp"]);
    for path in SYSTEM {
        match fs::read_link(path) {
            Ok(target) => command.arg("--symlink").arg(target).arg(path),
            Err(_) => command.args(["--ro-bind-try", path, path]),
        };
    }
    command.arg("--bind").args([project, project]);
    command.args(["--ro-bind", "/dev/null"]).arg(project.join(".env"));
    command.arg("--chdir").arg(project).arg("/bin/true");
    command
}

fn time(run: impl FnOnce() -> Result<bool, Box<dyn Error>>) -> Result<Duration, Box<dyn Error>> {
    let start = Instant::now();
    if run()? { Ok(start.elapsed()) } else { Err("`true` failed".into()) }
}

fn median(mut times: Vec<Duration>) -> String {
    times.sort();
    times.get(times.len() / 2).map_or("null".into(), |time| time.as_micros().to_string())
}
