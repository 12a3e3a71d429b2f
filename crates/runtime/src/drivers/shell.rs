use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use writgate_core::{
    CallId, Driver, Event, Ledger, PathPattern, Places, Record, Stance, async_trait,
};
use writgate_executors::shell::{Egress, Narrowing, PathRole, Settings, ShellDriver};
use writgate_policy_engine::{Diagnostics, Policy};

use super::Setup;
use crate::Error;
use crate::builder::spellings;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    let Setup { places, policy, protected, commands, .. } = setup;
    let egress = match policy.opens_hosts_to_commands() {
        true if policy.opens_network_to_commands(Ipv4Addr::LOCALHOST.into()) => {
            Egress::ProxiedWithLoopback
        }
        true => Egress::Proxied,
        false => Egress::Closed,
    };
    let own = protected.iter().flat_map(|path| spellings(path));
    let mut driver = ShellDriver::new((*places).clone(), settings(policy)?)
        .map_err(Error::io("open", places.root().as_ref()))?
        .with_paths(paths(policy).chain(own.map(|pattern| (PathRole::Protected, pattern))))
        .with_egress(egress);
    if !commands.has_own_engine {
        driver = driver.with_no_other_paths(Recorded(commands.ledger.clone()));
    }
    if let Some(foreground) = commands.foreground.clone() {
        driver = driver.in_foreground(foreground);
    }
    Ok(Arc::new(driver))
}

pub(super) fn check(policy: &Policy, _: &Places) -> Result<(), Diagnostics> {
    settings(policy).map(drop)
}

fn settings(policy: &Policy) -> Result<Settings, Diagnostics> {
    policy.section("shell").try_fold(Settings::default(), |parent, tree| {
        let own: Settings = tree.deserialize()?;
        match own.mistake() {
            Some((key, why)) => Err(tree.get(key).as_ref().unwrap_or(tree).mistake(why, None)),
            None => Ok(parent.overlaid(own)),
        }
    })
}

fn paths(policy: &Policy) -> impl Iterator<Item = (PathRole, PathPattern)> {
    let tracking = policy.tracking();
    let ruled = policy.paths().map(|(stance, pattern)| match stance {
        Stance::Permit => (PathRole::Opens, pattern),
        Stance::Restrict => (PathRole::Restricts, pattern),
    });
    let secret = tracking.secret_paths.iter().map(|pattern| (PathRole::Secret, pattern));
    let others = tracking.not_secret_paths.iter().chain(&tracking.untrusted_paths);
    let all = ruled.chain(secret).chain(others.map(|pattern| (PathRole::Marks, pattern)));
    all.map(|(role, pattern)| (role, pattern.clone()))
}

/// Finds a call's grant and constraints on its record.
struct Recorded(Arc<OnceLock<Arc<dyn Ledger>>>);

#[async_trait]
impl Narrowing for Recorded {
    async fn is_narrowed(&self, call: CallId) -> bool {
        let Some(ledger) = self.0.get() else { return true };
        let stored = ledger.records(call.run(), call.seq(), 1).await.unwrap_or_default();
        match stored.first().map(Record::read) {
            Some(Ok(Some(Record { event: Event::Call(attempt), .. }))) => {
                attempt.lease.is_some() || attempt.constraints.is_some()
            }
            _ => true,
        }
    }
}
