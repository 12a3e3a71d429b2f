use xshell::{Shell, cmd};

use crate::{Result, metadata};

pub(crate) fn run(shell: &Shell, rows: &[&str]) -> Result {
    let target = metadata(shell)?.target_directory;
    if rows.contains(&"peers") {
        let (peers, venv) = (target.join("peers"), target.join("peers/venv"));
        cmd!(shell, "cargo build --locked --release --manifest-path benchmarks/peers/Cargo.toml --target-dir {peers}").run()?;
        cmd!(shell, "python3 -m venv {venv}").run()?;
        cmd!(shell, "{venv}/bin/pip install --quiet -r benchmarks/peers/requirements.txt").run()?;
    }
    // Built beside the command, so that the two share their dependencies' features and builds.
    cmd!(shell, "cargo build --locked --release -p writgate -p writgate-speed").run()?;
    Ok(shell.cmd(target.join("release/writgate-speed")).args(rows).run()?)
}
