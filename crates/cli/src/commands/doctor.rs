use std::path::Path;

use serde_json::json;
use writgate_runtime::Home;
use writgate_runtime::core::PolicyEngine;
use writgate_sandbox::Finding;

use crate::screen::{BAD, FAINT, GOOD, PLAIN, Screen, WARY, count};
use crate::settings::{LOCAL_POLICY, Settings};
use crate::{Error, Outcome};

/// How one part stands: what was found, and for the last two what to do.
pub(crate) enum State {
    Fine(String),
    Warning(String, String),
    Problem(String, String),
}

pub(crate) async fn run(settings: &Settings, screen: &mut Screen) -> Result<Outcome, Error> {
    let support = writgate_sandbox::support();
    let mut checks: Vec<(String, State)> = Vec::new();
    for check in support.checks() {
        let state = match check.finding.clone() {
            Finding::Works => State::Fine("works".into()),
            Finding::Reduced { reason, fix, .. } => State::Warning(reason, fix),
            Finding::Missing { reason, fix, .. } => State::Problem(reason, fix),
            _ => State::Warning(check.to_string(), "upgrade Writgate".into()),
        };
        checks.push((format!("sandbox: {}", check.mechanism), state));
    }
    let home = settings.home()?;
    let keys = home.existing_keys();
    checks.push(("state folder".into(), folder(&home)));
    checks.push((
        "keys".into(),
        match &keys {
            Ok(Some(_)) => State::Fine("readable".into()),
            Ok(None) if home.has_ledger() => State::Problem(
                "there is a ledger, but no keys".into(),
                "give the kernel's --keys or WRITGATE_HOME".into(),
            ),
            Ok(None) => State::Fine("none yet; they are made on first use".into()),
            Err(error) => State::Problem(error.to_string(), "restore them from a backup".into()),
        },
    ));
    checks.push(("ledger".into(), ledger(settings, &home).await));
    checks.push((
        "policy".into(),
        policy(settings, &home).unwrap_or_else(|error| {
            State::Problem(error.to_string(), "see `writgate policy validate`".into())
        }),
    ));

    checks.extend(super::hook::checks(settings, &home));

    let mut rows = Vec::new();
    for (name, state) in &checks {
        let (style, status, detail, fix) = match state {
            State::Fine(detail) => (GOOD, "ok", detail, None),
            State::Warning(detail, fix) => (WARY, "warning", detail, Some(fix)),
            State::Problem(detail, fix) => (BAD, "problem", detail, Some(fix)),
        };
        screen
            .parts(&[(style, &format!("{status:<9}")), (PLAIN, &format!("{name:<30}{detail}"))])?;
        fix.iter()
            .try_for_each(|fix| screen.parts(&[(FAINT, &format!("{:<39}fix: {fix}", ""))]))?;
        rows.push(json!({"name": name, "status": status, "detail": detail, "fix": fix}));
    }
    screen.line(if support.is_available() {
        "Commands run in a sandbox here."
    } else {
        "Commands count as unsandboxed here, so the policy decides, and `writgate exec` refuses."
    })?;
    let is_sound = !checks.iter().any(|(_, state)| matches!(state, State::Problem(..)));
    screen.json(&json!({"ok": is_sound, "sandbox": support.is_available(), "checks": rows}))?;
    Ok(Outcome::fine_if(is_sound))
}

fn folder(home: &Home) -> State {
    let folder = home.folder();
    let shown = folder.display();
    let elsewhere = || "set WRITGATE_HOME to a folder that you can write".into();
    match folder.ancestors().find(|at| at.exists()) {
        Some(at) if !at.is_dir() => {
            State::Problem(format!("{} is no folder", at.display()), elsewhere())
        }
        Some(at) if tempfile::tempfile_in(at).is_err() => {
            State::Problem(format!("you cannot write in {}", at.display()), elsewhere())
        }
        found if found != Some(folder) => State::Fine(format!("{shown} is made on first use")),
        Some(_) if mode(folder) & 0o022 != 0 => {
            State::Problem(format!("others can write to {shown}"), format!("chmod 700 {shown}"))
        }
        Some(_) if mode(folder) & 0o077 != 0 => {
            State::Warning(format!("others can look into {shown}"), format!("chmod 700 {shown}"))
        }
        _ => State::Fine(shown.to_string()),
    }
}

async fn ledger(settings: &Settings, home: &Home) -> State {
    let path = home.ledger_path();
    if !home.has_ledger() {
        return State::Fine("none yet; it is made on first use".into());
    }
    match home.verify().await {
        Ok(report) => match report.findings.first() {
            Some(finding) => {
                State::Problem(finding.to_string(), "see `writgate audit verify`".into())
            }
            None if is_halted(settings).await => State::Problem(
                "the kernel is halted, so every call is refused".into(),
                "`writgate epoch show` says why, and `writgate epoch new` lets runs open".into(),
            ),
            None => State::Fine(format!(
                "{} verified in {}",
                count(report.records, "record"),
                path.display()
            )),
        },
        Err(error) => {
            State::Problem(error.to_string(), "restore it, or name another with --db".into())
        }
    }
}

/// Whatever keeps the kernel from opening is reported by the check of that part.
async fn is_halted(settings: &Settings) -> bool {
    let Ok(kernel) = settings.operator() else { return false };
    kernel.epoch().await.is_ok_and(|epoch| epoch.halted)
}

fn policy(settings: &Settings, home: &Home) -> Result<State, Error> {
    let loaded = settings.policy()?.load(&settings.rooted().places()?)?;
    let name = loaded.policy.name();
    Ok(if settings.policy_was_found() && !home.trusts(&loaded) {
        let fix = format!("read it, then run `writgate policy trust {LOCAL_POLICY}`");
        State::Problem(format!("{LOCAL_POLICY} is not trusted, or has changed since it was"), fix)
    } else if let Some(warning) = loaded.policy.warnings().first() {
        State::Warning(
            format!("{name}: {}", warning.message()),
            "see `writgate policy validate`".into(),
        )
    } else {
        State::Fine(format!("{name}, with {}", count(loaded.policy.rule_count(), "rule")))
    })
}

#[cfg(unix)]
fn mode(path: &Path) -> u32 {
    path.metadata().map_or(0, |found| std::os::unix::fs::MetadataExt::mode(&found))
}

#[cfg(not(unix))]
fn mode(_: &Path) -> u32 {
    0
}
