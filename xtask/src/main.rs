//! Development tasks, a file each.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this is a command-line tool")]

mod agentdojo;
mod bench;
mod ci;
mod layers;
mod stress;

use std::path::Path;
use std::process::ExitCode;

use xshell::Shell;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HELP: &str = "\
cargo xtask ci [--quick]   format, lints, layering, tests, doc tests, examples and a slice of AgentDojo;
                           --quick stops after the tests, and leaves out the compile-fail ones
cargo xtask layers         only the layering check
cargo xtask bench [ROW]    measure speed, each row beside its reference
cargo xtask stress         kills, full disks, failing writes and the model test, in full
cargo xtask agentdojo ...  the AgentDojo table; further arguments go to the harness";

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[String]) -> Result {
    let shell = Shell::new()?;
    shell.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("xtask has no parent folder")?,
    );
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args.as_slice() {
        ["ci"] => ci::everything(&shell),
        ["ci", "--quick"] => ci::quick(&shell),
        ["layers"] => layers::check(&metadata(&shell)?),
        ["stress"] => stress::run(&shell),
        ["bench", rows @ ..] => bench::run(&shell, rows),
        ["agentdojo", rest @ ..] => agentdojo::table(&shell, rest),
        [] | ["help" | "--help" | "-h"] => {
            println!("{HELP}");
            Ok(())
        }
        _ => Err(format!("no such task. The tasks are:\n{HELP}").into()),
    }
}

fn metadata(shell: &Shell) -> Result<cargo_metadata::Metadata> {
    Ok(cargo_metadata::MetadataCommand::new().current_dir(shell.current_dir()).no_deps().exec()?)
}
