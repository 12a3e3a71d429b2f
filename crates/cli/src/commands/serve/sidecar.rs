use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;
use writgate_runtime::Kernel;
use writgate_server::{Approvers, Credentials, Options, Proxy, Rate, Sidecar, Webhook};

use super::listening::ListenArgs;
use super::log::LogArgs;
use super::recipe::{Recipe, Secret};
use super::reloading::Reloading;
use crate::commands::fleet::{Follow, follow};
use crate::screen::{self, BOLD, PLAIN, Screen, WARY};
use crate::settings::Settings;
use crate::{Error, Outcome};

/// Beyond loopback, a token shorter than this earns a warning.
const SHORT_TOKEN: usize = 16;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(super) listen: ListenArgs,
    /// The host's token, which opens runs [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    pub(super) auth_token: Option<String>,
    /// The operator's token, which answers approvals [default: generated into WRITGATE_HOME]
    #[arg(long, value_name = "TOKEN")]
    pub(super) operator_token: Option<String>,
    /// A YAML file that gives principals and operators their own keys; repeatable
    #[arg(long, value_name = "FILE")]
    pub(super) principals: Vec<PathBuf>,
    /// Open /execute, /request-capability and /status to any program on this machine
    #[arg(long)]
    pub(super) dangerous_no_auth: bool,
    /// The most requests for each principal, as in 50/s or 600/m [default: no limit]
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<Rate>,
    /// The most requests in flight for each principal [default: a quarter of the connections]
    #[arg(long, alias = "max-concurrency", alias = "concurrency-limit", value_name = "N")]
    max_concurrent: Option<NonZeroUsize>,
    /// Believe X-Forwarded-For from this address or range; repeatable
    #[arg(long, alias = "trusted-proxies", value_name = "IP|CIDR", value_delimiter = ',')]
    trusted_proxy: Vec<Proxy>,
    /// Send a signed notice of each held call here, and take signed answers
    #[arg(long, alias = "webhook-url", value_name = "URL")]
    approval_webhook: Option<String>,
    /// What signs both [default: generated into WRITGATE_HOME]
    #[arg(long, alias = "webhook-secret", value_name = "SECRET", requires = "approval_webhook")]
    approval_webhook_secret: Option<String>,
    /// Whether a caller who waits for an approval has anyone to wait for. `seen` is a working
    /// webhook, or an operator who looked in the last ten minutes [default: always if an operator's
    /// credential was given, else seen]
    #[arg(long, value_name = "always|seen|none")]
    approvers: Option<Approvers>,
    /// Reload on SIGHUP and POST /v1/policy/reload only, and not when a file changes
    #[arg(long)]
    pub(super) no_watch: bool,
    /// A SQLite file or PostgreSQL URL that calls may reach as NAME; repeatable
    #[arg(long, value_name = "NAME=PATH|URL")]
    pub(super) database: Vec<String>,
    /// The same as --db
    #[arg(long, value_name = "PATH|URL")]
    pub(super) audit_log: Option<PathBuf>,
    /// Also append each record that this sidecar makes to this file, as JSON Lines
    #[arg(long, value_name = "PATH")]
    pub(super) jsonl_sink: Option<PathBuf>,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    follow: Follow,
}

pub(crate) async fn run(
    settings: &Settings,
    args: &Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let _log = args.log.start();
    let mut recipe = Recipe::new(settings, args)?;
    let follower = args.follow.start(settings).await?;
    if let Some(follower) = &follower {
        (recipe.policy, recipe.needs_trust) = (follower.policy(), false);
    }
    let reloading = Reloading::new(&recipe)?;
    let tls = args.listen.tls.load()?;
    let listen = args.listen.listen(tls.clone());
    let (kernel, credentials) = (recipe.kernel(None)?, recipe.credentials()?);
    let (options, webhook_secret) = options(&recipe, &credentials)?;

    let news = follow(follower, &kernel).await?;
    let stop = args.listen.stop()?;
    let sidecar = Sidecar::bind_with(kernel.clone(), credentials, &listen, options).await?;
    warn(&recipe, &kernel, &sidecar, tls.is_some()).await?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    announce(&recipe, &kernel, &sidecar, scheme, webhook_secret, screen)?;

    let reloader =
        sidecar.reloader().ok_or_else(|| Error::usage("the sidecar cannot be reloaded"))?;
    let serving = tokio::spawn(sidecar.serve_until(stop));
    tokio::select! {
        served = serving => served.map_err(|why| Error::usage(format!("the sidecar failed: {why}; start it again")))??,
        () = reloading.run(recipe, reloader, tls, news) => {}
    }
    if kernel.missed_by_sinks() > 0 {
        let missed = screen::count(kernel.missed_by_sinks(), "record");
        warning(&format!("the sink missed {missed}; `writgate audit export` has them all"));
    }
    Ok(Outcome::Fine)
}

/// The options, and the webhook's secret if there is one.
fn options(
    recipe: &Recipe<'_>,
    credentials: &Credentials,
) -> Result<(Options, Option<Secret>), Error> {
    let args = recipe.args;
    let someone = args.operator_token.is_some() || credentials.names_operators();
    let approvers =
        args.approvers.unwrap_or(if someone { Approvers::Always } else { Approvers::Seen });
    let mut options = Options::default().approvers(approvers).verifying(recipe.home.clone());
    options = options.signing_receipts(recipe.home.keys()?.checkpoint_key());
    options = args.trusted_proxy.iter().copied().fold(options, Options::trusting);
    options = args.rate_limit.into_iter().fold(options, Options::rate_limit);
    options =
        args.max_concurrent.map(usize::from).into_iter().fold(options, Options::max_concurrent);
    let Some(url) = &args.approval_webhook else { return Ok((options, None)) };
    let given = args.approval_webhook_secret.as_ref();
    let secret = Secret::find(&recipe.home, given, "webhook-secret", "whsec_")?;
    let webhook = Webhook::new(url, &secret.text)?;
    if webhook.is_exposed() {
        warning("the webhook's notices show arguments, and travel as plain HTTP; use https");
    }
    Ok((options.webhook(webhook), Some(secret)))
}

fn announce(
    recipe: &Recipe<'_>,
    kernel: &Kernel,
    sidecar: &Sidecar,
    scheme: &str,
    webhook_secret: Option<Secret>,
    screen: &mut Screen,
) -> Result<(), Error> {
    let url = sidecar.address().map(|address| format!("{scheme}://{address}"));
    let socket = recipe.args.listen.socket.as_ref().map(|path| path.display().to_string());
    let root = recipe.settings.rooted().places()?.root().to_owned();
    let (policy, ledger) =
        (kernel.policy().name(), recipe.home.ledger_path().display().to_string());
    let places: Vec<&str> = url.iter().chain(&socket).map(String::as_str).collect();
    screen.parts(&[(PLAIN, &"Writgate is listening on "), (BOLD, &places.join(" and "))])?;
    for (name, value) in [
        ("policy", Some(policy.to_owned())),
        ("root", Some(root.clone())),
        ("ledger", Some(ledger.clone())),
        ("host token", Some(recipe.host.place())),
        ("operator token", Some(recipe.operator.place())),
        ("webhook secret", webhook_secret.as_ref().map(Secret::place)),
        ("console", url.as_ref().map(|url| format!("{url}/console"))),
    ] {
        value.into_iter().try_for_each(|value| screen.line(format_args!("  {name:<16}{value}")))?;
    }
    screen.json(&json!({
        "url": url,
        "port": sidecar.address().map(|address| address.port()),
        "socket": socket,
        "policy": policy,
        "root": root,
        "ledger": ledger,
        "hostTokenFile": recipe.host.file,
        "operatorTokenFile": recipe.operator.file,
        "webhookSecretFile": webhook_secret.and_then(|secret| secret.file),
    }))?;
    Ok(screen.flush()?)
}

async fn warn(
    recipe: &Recipe<'_>,
    kernel: &Kernel,
    sidecar: &Sidecar,
    tls: bool,
) -> Result<(), Error> {
    for call in kernel.recover().await? {
        let text =
            format!("{call} was running when its process died; its outcome is recorded as unknown");
        screen::note(WARY, "recovered", &text);
    }
    if kernel.observes() {
        warning("OBSERVE MODE: calls are recorded, and none is stopped");
    }
    if recipe.args.dangerous_no_auth {
        warning("any program on this machine can call /execute as any principal");
    }
    if sidecar.address().is_some_and(|address| !address.ip().is_loopback()) {
        if !tls {
            warning(
                "this is plain HTTP beyond loopback; give --tls-cert and --tls-key, or put TLS in front",
            );
        }
        if [&recipe.host, &recipe.operator].iter().any(|token| token.text.len() < SHORT_TOKEN) {
            warning("a token this short can be guessed; leave it out, and a long one is generated");
        }
    }
    Ok(())
}

fn warning(text: &str) {
    screen::note(WARY, "warning", &text);
}
