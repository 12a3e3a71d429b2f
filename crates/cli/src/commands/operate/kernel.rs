//! Orders that are not about one run.

use serde_json::json;
use writgate_runtime::core::{Alert, GrantId, PrincipalId};
use writgate_runtime::{Builder, Kernel, Preset};

use super::Why;
use crate::commands::conclude;
use crate::screen::{self, Screen, WARY, count};
use crate::settings::{Settings, operator_name};
use crate::{Error, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Epoch {
    /// Let new runs open after a halt. The halted ones stay halted
    #[command(after_help = "Example:\n  writgate epoch new --reason \"the key was rotated\"")]
    New(Why),
    /// Say whether the kernel is halted
    #[command(after_help = "Example:\n  writgate epoch show")]
    Show,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Revoke {
    /// A grant, as in grant_0123456789abcdef_7
    grant: Option<GrantId>,
    /// Every grant that this principal holds now
    #[arg(long, value_name = "ID")]
    principal: Option<PrincipalId>,
}

pub(crate) async fn halt(
    settings: &Settings,
    why: Why,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let kernel = open(settings)?;
    let reply = kernel.halt(&operator_name(), &why.reason).await?;
    conclude(&kernel, reply, describe(&kernel).await?, screen).await
}

pub(crate) async fn epoch(
    settings: &Settings,
    action: Epoch,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    // Neither looking nor an order that must be refused makes a ledger: one in memory is as empty.
    let kernel = if settings.is_fresh()? { idle().build()? } else { settings.operator()? };
    if let Epoch::New(why) = action {
        let reply = kernel.new_epoch(&operator_name(), &why.reason).await?;
        return conclude(&kernel, reply, describe(&kernel).await?, screen).await;
    }
    let (text, json) = describe(&kernel).await?;
    screen.line(text)?;
    screen.json(&json)?;
    Ok(Outcome::Fine)
}

pub(crate) async fn revoke(
    settings: &Settings,
    what: Revoke,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (kernel, by, mut revoked) = (settings.operator()?, operator_name(), 0);
    if let Some(grant) = what.grant {
        revoked += usize::from(kernel.revoke(grant, &by).await?);
    }
    if let Some(principal) = what.principal {
        revoked += kernel.revoke_all(&principal, &by).await?;
    }
    kernel.flush().await?;
    screen.line(format!("revoked {} that could still have been used", count(revoked, "grant")))?;
    screen.json(&json!({"revoked": revoked}))?;
    Ok(Outcome::Fine)
}

pub(crate) async fn alerts(settings: &Settings, screen: &mut Screen) -> Result<Outcome, Error> {
    let all =
        if settings.is_fresh()? { Vec::new() } else { settings.operator()?.alerts(1000).await? };
    screen.json(&json!(all))?;
    let row = |alert: &Alert| {
        let runs: Vec<String> = alert.runs.iter().map(ToString::to_string).collect();
        [alert.at.to_string(), alert.rule.clone(), runs.join(" "), alert.reason.clone()]
    };
    screen.table(["AT", "RULE", "RUNS", "REASON"], &all.iter().map(row).collect::<Vec<_>>())?;
    Ok(Outcome::Fine)
}

/// A halt must be possible before anything has run, too.
fn open(settings: &Settings) -> Result<Kernel, Error> {
    if settings.is_fresh()? {
        let home = settings.home()?;
        let path = home.ledger_path().display().to_string();
        let kernel = idle().home(home).build()?;
        // Whoever means to halt a kernel that records elsewhere must not think it done.
        let why = format!("there was no ledger at {path}; to reach another kernel, give its --db");
        screen::note(WARY, "note", &why);
        return Ok(kernel);
    }
    settings.operator()
}

fn idle() -> Builder {
    Kernel::builder().preset(Preset::DenyAll).root("/")
}

async fn describe(kernel: &Kernel) -> Result<(String, serde_json::Value), Error> {
    let epoch = kernel.epoch().await?;
    let text = match epoch.halted {
        true => format!(
            "the kernel is halted, by {} ({}); `writgate epoch new` lets new runs open",
            epoch.by, epoch.reason
        ),
        false => format!("epoch {} is open", epoch.number),
    };
    Ok((text, json!({"epoch": epoch.number, "halted": epoch.halted})))
}
