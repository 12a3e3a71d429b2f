use std::time::Instant;

use xshell::{Shell, cmd};

use crate::{Result, agentdojo, clients, console, layers, mcp, metadata};

/// The stages that try the built binary with other people's programs.
const OUTSIDE: [(&str, Check); 4] = [
    ("mcp", mcp::check),
    ("console", console::check),
    ("agentdojo", agentdojo::slice),
    ("clients", clients::check),
];

type Check = fn(&Shell) -> Result;

/// The subset for daily work.
pub(crate) fn quick(shell: &Shell) -> Result {
    lints(shell)?;
    stage("tests", || {
        Ok(cmd!(shell, "cargo test --locked --workspace --tests -- --skip does_not_compile")
            .run()?)
    })
}

pub(crate) fn everything(shell: &Shell) -> Result {
    lints(shell)?;
    stage("tests and doc tests", || {
        Ok(cmd!(shell, "cargo test --locked --workspace --no-fail-fast").run()?)
    })?;
    stage("examples", || examples(shell))?;
    stage("features off", || {
        // One at a time, or cargo would turn on for each what another asks for.
        ["writgate-audit", "writgate-executors", "writgate-runtime"].iter().try_for_each(
            |package| {
                Ok(cmd!(shell, "cargo check --locked --no-default-features -p {package}").run()?)
            },
        )
    })?;
    OUTSIDE.iter().try_for_each(|(name, check)| stage(name, || check(shell)))
}

pub(crate) fn only(shell: &Shell, wanted: &str) -> Result {
    let found = OUTSIDE.iter().find(|(name, _)| *name == wanted);
    let (name, check) = found.ok_or("the stages are mcp, console, agentdojo and clients")?;
    // With the tests' features, so that nothing is built twice.
    cmd!(shell, "cargo test --locked --workspace --test it --no-run").run()?;
    stage(name, || check(shell))
}

fn lints(shell: &Shell) -> Result {
    stage("format", || Ok(cmd!(shell, "cargo fmt --all --check").run()?))?;
    stage("layers", || layers::check(&metadata(shell)?))?;
    stage("clippy", || {
        Ok(cmd!(shell, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?)
    })
}

/// Runs the examples that need no arguments. `cargo test` has built all of them.
fn examples(shell: &Shell) -> Result {
    let built = metadata(shell)?.target_directory.join("debug");
    for example in ["chain", "custom_kernel"] {
        shell.cmd(built.join("examples").join(example)).run()?;
    }
    Ok(shell.cmd(built.join("writgate")).arg("demo").run()?)
}

fn stage(name: &str, work: impl FnOnce() -> Result) -> Result {
    eprintln!("\n== {name}");
    let start = Instant::now();
    work().map_err(|error| format!("{name} failed: {error}"))?;
    eprintln!("== {name}: passed in {:.0?}", start.elapsed());
    Ok(())
}
