use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use serde_json::{Value, json};
use writgate_adapters::hook::Wrapped;
use writgate_executors::shell::Foreground;
use writgate_runtime::core::{Answer, CallId, Reach, Status};
use writgate_runtime::{Kernel, Preset, Principal, Reply, Request, Run};

use crate::screen::{self, BAD, WARY};
use crate::settings::{Settings, operator_name};
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The program and its arguments. The default policy is workspace-assistant
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
    /// The call as which a hook decided this command; see `hook install --sandbox`
    #[arg(long = "for", hide = true, requires = "home")]
    call: Option<CallId>,
    #[arg(long, hide = true)]
    home: Option<PathBuf>,
}

/// The command line of `exec` by itself, with nothing from the environment.
#[derive(Parser)]
struct Pinned {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    args: Args,
}

pub(crate) async fn run(settings: &Settings, args: Args) -> Result<Outcome, Error> {
    if let Some(obstacle) = writgate_sandbox::support().obstacle() {
        return Err(Error::usage(format!(
            "there is no sandbox here, so nothing was run ({obstacle})"
        )));
    }
    if let Some(call) = args.call {
        return for_hook(call).await;
    }
    let foreground = Foreground::default();
    let builder = settings.governed(Preset::WorkspaceAssistant)?.foreground(foreground.clone());
    let places = builder.places()?;
    let here = std::env::current_dir().ok();
    let cwd = here.as_ref().and_then(|here| here.to_str()).filter(|here| places.is_in_root(here));
    let (program, rest) =
        args.command.split_first().ok_or_else(|| Error::usage("name a program"))?;
    let request =
        Request::new("shell.exec", json!({"executable": program, "args": rest, "cwd": cwd}))?;

    let kernel = builder.build()?;
    forward_signals(&foreground)?;
    let run = kernel.open(Principal::new("exec")?).await?;
    let reply = call(&kernel, &run, request).await;
    drop(run.stop(Status::Ended, &operator_name(), "the command is over").await?);
    kernel.flush().await?;
    conclude(reply?)
}

/// Runs an agent's command in the run of its session. Its output goes through the firewall.
async fn for_hook(call: CallId) -> Result<Outcome, Error> {
    let Pinned { mut settings, args } = Pinned::parse_from(std::env::args_os().skip(1));
    let line = match args.command.as_slice() {
        [shell, flag, line] if shell == "bash" && flag == "-c" => line,
        _ => return Err(Error::usage("--for takes `bash -c LINE`, as a hook writes it")),
    };
    (settings.state, settings.short_lived) = (args.home, true);
    let wrapped = Wrapped::new(settings.governed(Preset::WorkspaceAssistant)?)?;
    let reply = wrapped.run(call, line, &std::env::current_dir()?).await?;
    if let Reply::Done(frame) = &reply
        && let Ok(result) = frame.result()
    {
        let text = |name| result.get(name).and_then(Value::as_str).unwrap_or_default().as_bytes();
        std::io::stdout().write_all(text("stdout")).and_then(|()| std::io::stdout().flush())?;
        std::io::stderr().write_all(text("stderr"))?;
        return Ok(status(result));
    }
    conclude(reply)
}

/// Whoever would be asked has just typed the command, so that goes on the record as the answer.
/// It only starts the command: the sandbox opens nothing more for it.
async fn call(kernel: &Kernel, run: &Run, request: Request) -> Result<Reply, Error> {
    let reply = run.call(request.clone()).await?;
    let Reply::Pending(held) = reply else { return Ok(reply) };
    drop(kernel.answer(held.approval, Answer::Approve(Reach::Once), &operator_name()).await?);
    Ok(run.call(request).await?)
}

fn conclude(reply: Reply) -> Result<Outcome, Error> {
    let reason = match reply {
        Reply::Done(frame) => {
            let result = frame.result().map_err(|fault| Error::usage(fault.to_string()))?;
            // The command wrote to the real streams, so any text here is the driver's.
            let why = result.get("stderr").and_then(Value::as_str).filter(|why| !why.is_empty());
            why.into_iter().for_each(|why| screen::note(BAD, "error", &why.trim_end()));
            return Ok(status(result));
        }
        Reply::Pending(held) => held.question.reason(),
        Reply::Denied(refused) => refused.denial.reason,
    };
    screen::note(BAD, "denied", &reason);
    Ok(Outcome::Finding)
}

/// Shows the driver's notes, and gives the command's exit status.
fn status(result: &Value) -> Outcome {
    let notes = result.get("notes").and_then(Value::as_array).into_iter().flatten();
    notes.filter_map(Value::as_str).for_each(|note| screen::note(WARY, "writgate", &note));
    let code = result.get("exitCode").and_then(Value::as_u64);
    Outcome::Passed(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}

#[cfg(unix)]
fn forward_signals(foreground: &Foreground) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    use writgate_sandbox::Signal;
    for (kind, forwarded) in [
        (SignalKind::hangup(), Signal::Hangup),
        (SignalKind::interrupt(), Signal::Interrupt),
        (SignalKind::quit(), Signal::Quit),
        (SignalKind::terminate(), Signal::Terminate),
        (SignalKind::user_defined1(), Signal::User1),
        (SignalKind::user_defined2(), Signal::User2),
    ] {
        let (mut signals, foreground) = (signal(kind)?, foreground.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                foreground.forward(forwarded);
            }
        });
    }
    Ok(())
}

/// Only Linux has a sandbox, so no command runs here.
#[cfg(not(unix))]
fn forward_signals(_: &Foreground) -> std::io::Result<()> {
    Ok(())
}
