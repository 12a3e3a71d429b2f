use xshell::{Shell, cmd};

use crate::Result;

pub(crate) fn run(shell: &Shell, rows: &[&str]) -> Result {
    Ok(cmd!(shell, "cargo run --locked --release -p writgate-speed -- {rows...}").run()?)
}
