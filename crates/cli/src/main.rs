//! The `writgate` command: arguments and rendering. Every decision is the kernel's.

mod args;
mod commands;
mod demo;
mod error;
mod screen;
mod settings;

use std::process::ExitCode;

use args::{Cli, Command};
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
    let cli = Cli::read();
    // Only the sidecar has work for more than one thread, and threads are slow to start.
    let mut runtime = match cli.command {
        Command::Sidecar(_) => tokio::runtime::Builder::new_multi_thread(),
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
        Command::Sidecar(args) => commands::sidecar::run(&settings, args, screen).await,
        Command::Exec(args) => commands::exec::run(&settings, args).await,
        Command::Doctor => commands::doctor::run(&settings, screen).await,
        Command::Skill(action) => commands::skill::run(&settings, action, screen).await,
        Command::Policy(action) => commands::policy::run(&settings, action, screen),
        Command::Approvals(action) => commands::approvals::run(&settings, action, screen).await,
        Command::Runs(action) => commands::runs::run(&settings, action, screen).await,
        Command::Keys(action) => commands::keys::run(&settings, action, screen),
        Command::Trace(which) => commands::trace::run(&settings, which, screen).await,
        Command::Replay(which) => commands::trace::replay(&settings, which, screen).await,
        Command::Audit(action) => commands::audit::run(&settings, action, screen).await,
        Command::Attack(action) => commands::attack::run(&settings, action, screen).await,
    };
    screen.flush()?;
    outcome
}
