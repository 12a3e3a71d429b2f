use std::path::PathBuf;

use serde_json::json;
use writgate_forensics::{Filter, Format};
use writgate_runtime::Kernel;
use writgate_server::internal::{ControlPlane, Publisher, Rules};
use writgate_server::{Credentials, Listen};

use crate::commands::investigate::export::export;
use crate::commands::serve::listening::{TlsArgs, stop_signal};
use crate::commands::serve::recipe::Secret;
use crate::commands::serve::watched::{LOOK, Watched};
use crate::screen::{self, BAD, BOLD, GOOD, PLAIN, Screen, WARY};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 takes any that is free
    #[arg(long, default_value_t = 9090)]
    port: u16,
    /// The fleet's token, which sidecars send [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    auth_token: Option<String>,
    /// The operator's token, which halts the fleet [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    operator_token: Option<String>,
    #[command(flatten)]
    tls: TlsArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write every record of the ledger as a line of JSON
    #[command(after_help = "Example:\n  writgate control-plane export-audit --out audit.jsonl")]
    ExportAudit {
        /// Write to this file
        #[arg(long, short, alias = "output", value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub(super) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    if let Some(Action::ExportAudit { out }) = args.action {
        return export(
            settings,
            None,
            Format::JsonLines,
            &Filter::default(),
            out.as_deref(),
            screen,
        )
        .await;
    }
    if settings.observe {
        return Err(Error::usage("to have the fleet observe, put `mode: observe` in the policy"));
    }
    let home = settings.home()?;
    let tls = args.tls.load()?;
    let mut files = Vec::new();
    let (kernel, rules) = build(settings, None, &mut files)?;
    let fleet = Secret::find(&home, args.auth_token.as_ref(), "fleet-token", "wgf_")?;
    let operator = Secret::find(&home, args.operator_token.as_ref(), "operator-token", "wgo_")?;
    let credentials = Credentials::new(&fleet.text, &operator.text)?;

    let (stop, scheme) = (stop_signal()?, if tls.is_some() { "https" } else { "http" });
    let listen = tls.into_iter().fold(Listen::default().tcp(&args.host, args.port), Listen::tls);
    let (key, policy) = (home.keys()?.checkpoint_key(), kernel.policy().name().to_owned());
    let public = key.public();
    let plane = ControlPlane::bind((kernel, rules), key, credentials, &listen).await?;
    let address = plane.address().ok_or_else(|| Error::usage("give a --port to listen on"))?;
    if scheme == "http" && !address.ip().is_loopback() {
        let text = "this is plain HTTP beyond loopback; give --tls-cert and --tls-key";
        screen::note(WARY, "warning", &text);
    }

    let url = format!("{scheme}://{address}");
    screen.parts(&[(PLAIN, &"Writgate's control plane is listening on "), (BOLD, &url)])?;
    screen.line(format_args!("  policy          {policy}"))?;
    screen.line(format_args!("  ledger          {}", home.ledger_path().display()))?;
    screen.line(format_args!("  public key      {public}"))?;
    screen.line(format_args!("  fleet token     {}", fleet.place()))?;
    screen.line(format_args!("  operator token  {}", operator.place()))?;
    screen.line("Start each sidecar with --control-plane URL --control-plane-key KEY --control-plane-token TOKEN")?;
    screen.json(&json!({
        "url": url,
        "port": address.port(),
        "policy": policy,
        "ledger": home.ledger_path().to_string_lossy(),
        "publicKey": public,
        "fleetTokenFile": fleet.file,
        "operatorTokenFile": operator.file,
    }))?;
    screen.flush()?;

    let publisher = plane.publisher();
    tokio::select! {
        served = plane.serve_until(stop) => served?,
        () = watch(settings, &publisher, files) => {}
    }
    Ok(Outcome::Fine)
}

/// A kernel built from the very bytes that will be signed. `files` gains those that were read.
fn build(
    settings: &Settings,
    old: Option<&Kernel>,
    files: &mut Vec<PathBuf>,
) -> Result<(Kernel, Rules), Error> {
    let (choice, home, places) =
        (settings.policy()?, settings.home()?, settings.rooted().places()?);
    let loaded = choice.load(&places)?;
    files.clone_from(&loaded.files);
    if let Some(path) =
        files.first().filter(|_| settings.policy_was_found() && !home.trusts(&loaded))
    {
        return Err(writgate_runtime::Error::Untrusted { path: path.clone() }.into());
    }
    let rules = Rules::new(&choice, &loaded, &places)?;
    let builder = settings.rooted().policy(rules.choice()).home(home);
    let builder = old.into_iter().fold(builder, |builder, old| builder.succeeding(old));
    Ok((files.iter().fold(builder, |builder, file| builder.protect(file)).build()?, rules))
}

/// Publishes the policy whenever its files have changed. After a failure it keeps trying, as the
/// fix may lie in another file.
async fn watch(settings: &Settings, publisher: &Publisher, mut files: Vec<PathBuf>) {
    // The files may have changed since they were first read.
    let mut watched = Watched::unread(files.clone());
    loop {
        tokio::time::sleep(LOOK).await;
        if !watched.is_due(true) {
            continue;
        }
        let (before, complaint) = (files.clone(), watched.error.take());
        let published = async {
            let next = build(settings, Some(&publisher.kernel()), &mut files)?;
            if publisher.publish(next).await? {
                screen::note(GOOD, "published", &publisher.kernel().policy().name());
            }
            Ok::<(), Error>(())
        };
        watched.loaded(published.await);
        if let Some(why) = watched.error.as_ref().filter(|_| watched.error != complaint) {
            screen::note(BAD, "error", &format!("the old policy stays in force: {why}"));
        }
        if files != before {
            watched = Watched::unread(files.clone());
        }
    }
}
