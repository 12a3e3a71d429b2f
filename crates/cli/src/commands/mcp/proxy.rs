use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use writgate_adapters::mcp::{Configuration, Notice, Proxy, Server};
use writgate_runtime::Preset;

use super::sandbox::Sandbox;
use crate::screen::{self, BOLD, FAINT, PLAIN, Screen, WARY};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The server's name in rules, as in mcp.NAME.TOOL [default: from its command or host]
    #[arg(long)]
    name: Option<String>,
    /// Guard a streamable HTTP server, instead of a command
    #[arg(long)]
    url: Option<String>,
    /// Send this header to that server
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The same, with the value in a variable
    #[arg(long, value_name = "NAME=VARIABLE")]
    header_env: Vec<String>,
    /// Guard all the servers under `mcpServers` in this file, as one
    #[arg(long, alias = "servers", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve Writgate's own drivers as tools, instead of a server's
    #[arg(long)]
    builtin: bool,
    /// Run the server in the policy's sandbox
    #[arg(long)]
    sandbox: bool,
    /// Share the run of this name [default: the one of the process that started this]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// The user's request, so that what it names needs no approval
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// How long the server may go without an answer or progress [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Serve clients over streamable HTTP, instead of stdio
    #[arg(long, aliases = ["port", "http"], value_name = "[HOST:]PORT")]
    listen: Option<String>,
    /// The bearer token that those clients must send. It is required beyond loopback
    #[arg(long, value_name = "TOKEN")]
    auth_token: Option<String>,
    /// The server's program and its arguments.
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<String>,
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    leave_the_top(settings)?;
    let mut builder = Proxy::builder(settings.governed(Preset::Assistant)?).on_notice(tell);
    let mut sandbox = args.sandbox.then(Sandbox::new).transpose()?;
    for server in servers(&args)? {
        builder = builder.server(match &mut sandbox {
            Some(sandbox) => sandbox.around(settings, server)?,
            None => server,
        });
    }
    builder = if settings.root.is_some() { builder.keep_root() } else { builder };
    builder = args.run.into_iter().fold(builder, |builder, name| builder.run(name));
    builder = args.prompt.into_iter().fold(builder, |builder, prompt| builder.prompt(prompt));
    builder = args.timeout.into_iter().fold(builder, |builder, timeout| builder.timeout(timeout));
    let (stop, proxy) = (stop_signal()?, builder.build().await?);
    if proxy.observes() {
        screen::note(WARY, "OBSERVE MODE", &"calls that the policy would stop are let through");
    }
    let Some(address) = args.listen else {
        proxy.serve_stdio(stop).await?;
        drop(sandbox);
        // A read of a terminal cannot be cancelled, and the runtime would wait for it.
        std::process::exit(0);
    };
    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address,
    };
    let run = proxy.run();
    let listener = proxy.listen(&address, args.auth_token).await?;
    screen.parts(&[(PLAIN, &"Writgate's MCP proxy is listening on "), (BOLD, &listener.url())])?;
    screen.json(&json!({"url": listener.url(), "runId": run}))?;
    screen.flush()?;
    listener.serve_until(stop).await?;
    Ok(Outcome::Fine)
}

/// Some clients start their servers in `/`, which would make the whole disk the workspace. The
/// servers move too, so that a relative path means the same to them as to the kernel.
fn leave_the_top(settings: &Settings) -> Result<(), Error> {
    let is_file = |word: OsString| {
        let has_mark = word.to_string_lossy().contains(['/', '.']);
        has_mark && Path::new(&word).is_relative() && Path::new(&word).exists()
    };
    let is_top = std::env::current_dir().is_ok_and(|folder| folder.parent().is_none());
    if !is_top || settings.root.is_some() || std::env::args_os().skip(1).any(is_file) {
        return Ok(());
    }
    let (home, name) = (settings.home()?, "workspace");
    let empty = home.folder().join(name);
    let entered = home.make_folder(name).and_then(|()| std::env::set_current_dir(&empty));
    entered.map_err(Error::file("work in", &empty))
}

fn servers(args: &Args) -> Result<Vec<Server>, Error> {
    let mut server = match (args.command.as_slice(), &args.url, &args.config, args.builtin) {
        ([], None, None, true) => return Ok(Vec::new()),
        ([], None, Some(file), false) => return Ok(Configuration::read(file)?.servers()?),
        ([], Some(url), None, false) => Server::url(url)?,
        ([_, ..], None, None, false) => Server::command(args.command.clone())?,
        _ => {
            return Err(Error::usage(
                "give one of `-- CMD`, --url, --config or --builtin, as in `writgate mcp -- npx some-server`",
            ));
        }
    };
    for header in &args.header {
        let (name, value) =
            header.split_once(':').ok_or_else(|| Error::usage("--header is `NAME: VALUE`"))?;
        server = server.with_header(name, value)?;
    }
    for header in &args.header_env {
        let given = header
            .split_once('=')
            .and_then(|(name, variable)| Some((name, std::env::var(variable).ok()?)));
        let (name, value) = given.ok_or_else(|| {
            Error::usage("--header-env is `NAME=VARIABLE`, and the variable must be set")
        })?;
        server = server.with_header(name, &value)?;
    }
    Ok(vec![match &args.name {
        Some(name) => server.named(name)?,
        None => server,
    }])
}

fn tell(notice: Notice) {
    match notice {
        Notice::Warning(text) => screen::note(WARY, "writgate", &text),
        Notice::Log { server, line, .. } => screen::note(FAINT, &server, &line),
        other => screen::note(FAINT, "writgate", &format_args!("{other:?}")),
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let span = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.filter(|span| !span.is_zero()).ok_or("give a number of seconds above 0")
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
