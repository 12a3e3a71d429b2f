//! The `writgate` command: arguments and rendering. Every decision is the kernel's.

mod args;
mod commands;
mod demo;
mod error;
mod screen;
mod settings;
mod spare;
#[cfg(test)]
mod surface;

use std::process::ExitCode;

use args::{Cli, Command};
use commands::serve;
use error::Error;
use screen::Screen;

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Fine,
    /// A denial, an invalid policy, a broken chain, a failed scenario or a divergence.
    Finding,
    /// Another program's exit status.
    Passed(u8),
}

impl Outcome {
    fn fine_if(condition: bool) -> Self {
        if condition { Self::Fine } else { Self::Finding }
    }
}

fn main() -> ExitCode {
    if let Some(status) = commands::hook::intercept() {
        return status;
    }
    let cli = Cli::read();
    // Only the servers have work for more than one thread, and threads are slow to start.
    let mut runtime = match cli.command {
        Command::Serve(serve::Command::Sidecar(_)) | Command::Fleet(_) => {
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    match runtime
        .enable_all()
        .build()
        .map_err(Error::from)
        .and_then(|runtime| runtime.block_on(run(cli)))
    {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::Finding) => ExitCode::from(1),
        Ok(Outcome::Passed(status)) => ExitCode::from(status),
        Err(error) => error.report(),
    }
}

async fn run(Cli { settings, command }: Cli) -> Result<Outcome, Error> {
    let screen = &mut Screen::new(settings.json);
    let outcome = match command {
        Command::Demo => demo::run(screen).await,
        Command::Exec(args) => commands::exec::run(&settings, args).await,
        Command::Serve(command) => commands::serve::run(&settings, command, screen).await,
        Command::Author(command) => commands::author::run(&settings, command, screen).await,
        Command::Operate(command) => commands::operate::run(&settings, command, screen).await,
        Command::Investigate(command) => {
            commands::investigate::run(&settings, command, screen).await
        }
        Command::Fleet(command) => commands::fleet::run(&settings, command, screen).await,
        Command::Hook(command) => commands::hook::run(&settings, command, screen).await,
        Command::Mcp(command) => commands::mcp::run(&settings, command, screen).await,
        Command::Completions { shell } => commands::completions::run(shell, screen),
        Command::Doctor => commands::doctor::run(&settings, screen).await,
        Command::Skill(action) => commands::skill::run(&settings, action, screen).await,
    };
    screen.flush()?;
    outcome
}
