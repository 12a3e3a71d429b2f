//! Runs the Python harness in `benchmarks/agentdojo`, in an environment of its own.

use std::path::PathBuf;

use xshell::{Shell, cmd};

use crate::{Result, metadata};

const HARNESS: &str = "benchmarks/agentdojo";
const REQUIREMENTS: [&str; 2] = ["requirements.txt", "requirements-dev.txt"];

/// The whole table, with a release build.
pub(crate) fn table(shell: &Shell, args: &[&str]) -> Result {
    cmd!(shell, "cargo build --locked --release -p writgate").run()?;
    measure(shell, "release", args)
}

/// The harness's own checks, then the slice against the binary that the tests built.
pub(crate) fn slice(shell: &Shell) -> Result {
    let python = environment(shell)?;
    for check in ["ruff check", "ruff format --check", "mypy", "unittest"] {
        let _inside = shell.push_dir(HARNESS);
        shell.cmd(&python).arg("-m").args(check.split(' ')).run()?;
    }
    // The one other script of the benchmarks is held to the same rules.
    for check in ["ruff check", "ruff format --check"] {
        let rest = ["--config", "benchmarks/agentdojo/pyproject.toml", "benchmarks/peers"];
        shell.cmd(&python).arg("-m").args(check.split(' ')).args(rest).run()?;
    }
    cmd!(shell, "{python} -m mypy --strict --ignore-missing-imports benchmarks/peers").run()?;
    measure(shell, "debug", &["--slice"])
}

fn measure(shell: &Shell, profile: &str, args: &[&str]) -> Result {
    let (python, target) = (environment(shell)?, metadata(shell)?.target_directory);
    let (binary, state) = (target.join(profile).join("writgate"), target.join("agentdojo"));
    let _inside = shell.push_dir(HARNESS);
    Ok(cmd!(shell, "{python} -m writgate_dojo --binary {binary} --state {state} {args...}")
        .run()?)
}

/// The Python of a virtual environment, which is made anew when the requirements change.
fn environment(shell: &Shell) -> Result<PathBuf> {
    let folder = metadata(shell)?.target_directory.join("agentdojo/venv").into_std_path_buf();
    let (python, stamp) = (folder.join("bin/python"), folder.join("installed"));
    let _inside = shell.push_dir(HARNESS);
    let wanted = REQUIREMENTS
        .iter()
        .map(|file| shell.read_file(file))
        .collect::<xshell::Result<String>>()?;
    if shell.read_file(&stamp).ok().as_ref() != Some(&wanted) {
        cmd!(shell, "python3 -m venv --clear {folder}").run().map_err(|error| {
            format!("{error}; the harness needs Python 3.11 or later, with venv")
        })?;
        let files = REQUIREMENTS.iter().flat_map(|file| ["-r", file]);
        cmd!(shell, "{python} -m pip install --quiet {files...}").run()?;
        shell.write_file(&stamp, wanted)?;
    }
    Ok(python)
}
