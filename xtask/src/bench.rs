use xshell::{Shell, cmd};

use crate::{Result, metadata};

pub(crate) fn run(shell: &Shell, rows: &[&str]) -> Result {
    // Built beside the command, so that the two share their dependencies' features and builds.
    cmd!(shell, "cargo build --locked --release -p writgate -p writgate-speed").run()?;
    Ok(shell
        .cmd(metadata(shell)?.target_directory.join("release/writgate-speed"))
        .args(rows)
        .run()?)
}
