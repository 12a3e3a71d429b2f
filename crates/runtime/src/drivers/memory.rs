use std::sync::Arc;

use writgate_core::{Driver, Places};
use writgate_executors::memory::{MemoryDriver, Settings};
use writgate_policy_engine::{Diagnostics, Policy};

use super::Setup;
use crate::Error;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    Ok(Arc::new(MemoryDriver::new(settings(setup.policy)?)))
}

pub(super) fn check(policy: &Policy, _: &Places) -> Result<(), Diagnostics> {
    settings(policy).map(drop)
}

fn settings(policy: &Policy) -> Result<Settings, Diagnostics> {
    policy
        .section("memory")
        .try_fold(Settings::default(), |parent, tree| Ok(parent.extended_by(tree.deserialize()?)))
}
