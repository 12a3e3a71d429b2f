//! The fault tests and the model test, in full.

use xshell::{Shell, cmd};

use crate::Result;

pub(crate) fn run(shell: &Shell) -> Result {
    let tests =
        cmd!(shell, "cargo test --locked --workspace --test it -- stress:: model:: faults::");
    Ok(tests.env("WRITGATE_STRESS", "1").run()?)
}
