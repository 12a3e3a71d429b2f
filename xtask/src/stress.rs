//! The tests of faults, models and limits, in full. `docs/testing.md` says what each shows.

use xshell::{Shell, cmd};

use crate::{Result, skips};

/// Parts of the tests' names.
const TESTS: &[&str] = &[
    "stress::",
    "faults::",
    "model::",
    "index::",
    "limits::",
    "replicas::",
    "a_clock_that_jumps",
    "a_full_disk",
    "the_ledger_cannot_commit",
    "a_server_that_dies",
];

pub(crate) fn run(shell: &Shell) -> Result {
    let tests = cmd!(shell, "cargo test --locked --workspace --no-fail-fast --test it --");
    skips::watch(tests.args(TESTS).env("WRITGATE_STRESS", "1"))?;
    skips::report()
}
