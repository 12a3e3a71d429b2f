use std::path::PathBuf;

use serde_json::json;
use writgate_audit::JsonLinesSink;
use writgate_runtime::{Document, Home};
use writgate_server::{Credentials, Sidecar};

use crate::screen::{self, BOLD, PLAIN, Screen, WARY};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 takes any that is free
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// The host's token, which opens runs [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    auth_token: Option<String>,
    /// The operator's token, which answers approvals [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    operator_token: Option<String>,
    /// A YAML file that gives principals their own keys and roles
    #[arg(long, value_name = "FILE")]
    principals: Option<PathBuf>,
    /// Open /execute, /request-capability and /status to any program on this machine
    #[arg(long)]
    dangerous_no_auth: bool,
    /// A SQLite file or PostgreSQL URL that calls may reach as NAME; repeatable
    #[arg(long, value_name = "NAME=PATH|URL")]
    database: Vec<String>,
    /// The same as --db
    #[arg(long, value_name = "PATH")]
    audit_log: Option<PathBuf>,
    /// Also append a copy of every record to this file, as JSON Lines
    #[arg(long, value_name = "PATH")]
    jsonl_sink: Option<PathBuf>,
    /// Stop when standard input closes, as it does when the program that started this one dies
    #[arg(long)]
    exit_with_stdin: bool,
}

pub(crate) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let mut home = settings.home()?;
    match (&args.audit_log, &settings.db) {
        (Some(log), Some(db)) if log != db => {
            return Err(Error::usage(
                "--audit-log and --db both name the ledger; give one of them",
            ));
        }
        (Some(log), _) => home = home.with_ledger(log),
        (None, _) => {}
    }
    let mut builder = settings.rooted().policy(settings.policy()?).home(home.clone());
    if settings.policy_was_found() {
        builder = builder.only_if_trusted();
    }
    if let Some(path) = &args.jsonl_sink {
        builder =
            builder.sink(JsonLinesSink::append_to(path).map_err(Error::file("append to", path))?);
    }
    for given in &args.database {
        // The text may hold a password, so it is not shown.
        let plain = |name: &str| !name.is_empty() && !name.contains([':', '/']);
        let (name, location) =
            given.split_once('=').filter(|(name, _)| plain(name)).ok_or_else(|| {
                Error::usage("--database takes NAME=PATH or NAME=URL, as in shop=./shop.db")
            })?;
        builder = builder.database(name, location);
    }
    let root = builder.places()?.root().to_owned();
    let kernel = args
        .jsonl_sink
        .iter()
        .chain(&args.principals)
        .fold(builder, |b, own| b.protect(own))
        .build()?;

    let (host_token, host_file) = credential(&home, args.auth_token, "host", "wgh_")?;
    let (operator_token, operator_file) =
        credential(&home, args.operator_token, "operator", "wgo_")?;
    let mut credentials = Credentials::new(&host_token, &operator_token)?;
    if let Some(path) = &args.principals {
        let bytes = std::fs::read(path).map_err(Error::file("read", path))?;
        credentials =
            credentials.with_principals_file(&Document::new(path.to_string_lossy(), bytes))?;
    }
    if args.dangerous_no_auth {
        credentials = credentials.dangerous_no_auth();
    }

    // Before anyone can know the port, so that no signal finds the default action.
    let signal = stop_signal()?;
    let stop = async {
        tokio::select! {
            () = signal => {}
            () = stdin_closed(), if args.exit_with_stdin => {}
        }
    };
    let host = args.host.trim_matches(['[', ']']);
    let sidecar = Sidecar::bind(kernel.clone(), credentials, (host, args.port)).await?;
    warn(&kernel, &sidecar, args.dangerous_no_auth).await?;

    let (url, policy, ledger) =
        (format!("http://{}", sidecar.address()), kernel.policy().name(), home.ledger_path());
    let shown =
        |file: &Option<String>| file.clone().map_or("as given".into(), |file| format!("in {file}"));
    screen.parts(&[(PLAIN, &"Writgate is listening on "), (BOLD, &url)])?;
    screen.line(format_args!("  policy          {policy}"))?;
    screen.line(format_args!("  root            {root}"))?;
    screen.line(format_args!("  ledger          {}", ledger.display()))?;
    screen.line(format_args!("  host token      {}", shown(&host_file)))?;
    screen.line(format_args!("  operator token  {}", shown(&operator_file)))?;
    screen.json(&json!({
        "url": url,
        "port": sidecar.address().port(),
        "policy": policy,
        "root": root,
        "ledger": ledger.to_string_lossy(),
        "hostTokenFile": host_file,
        "operatorTokenFile": operator_file,
    }))?;
    screen.flush()?;

    sidecar.serve_until(stop).await?;
    if kernel.missed_by_sinks() > 0 {
        let missed = screen::count(kernel.missed_by_sinks(), "record");
        screen::note(
            WARY,
            "warning",
            &format!("the sink missed {missed}; `writgate audit export` has them all"),
        );
    }
    Ok(Outcome::Fine)
}

/// The token that was given, or else the generated one and its file.
fn credential(
    home: &Home,
    given: Option<String>,
    name: &str,
    prefix: &str,
) -> Result<(String, Option<String>), Error> {
    if let Some(token) = given {
        return Ok((token, None));
    }
    let (token, file) = home.credential(&format!("{name}-token"), prefix)?;
    Ok((token, Some(file.to_string_lossy().into())))
}

async fn warn(
    kernel: &writgate_runtime::Kernel,
    sidecar: &Sidecar,
    open: bool,
) -> Result<(), Error> {
    for call in kernel.recover().await? {
        let text =
            format!("{call} was running when its process died; its outcome is recorded as unknown");
        screen::note(WARY, "recovered", &text);
    }
    if open {
        screen::note(
            WARY,
            "warning",
            &"any program on this machine can call /execute as any principal",
        );
    }
    if !sidecar.address().ip().is_loopback() {
        screen::note(
            WARY,
            "warning",
            &"this is plain HTTP beyond loopback; put TLS in front of it",
        );
    }
    Ok(())
}

async fn stdin_closed() {
    let (closed, on_close) = tokio::sync::oneshot::channel::<()>();
    // A thread of its own: the runtime would wait at exit for a blocking task that still reads.
    std::thread::spawn(move || {
        drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
        drop(closed);
    });
    drop(on_close.await);
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
