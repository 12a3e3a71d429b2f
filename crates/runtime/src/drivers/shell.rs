use std::sync::Arc;

use writgate_core::{Driver, Places};
use writgate_policy_engine::{Diagnostics, Policy};

use super::Setup;
use crate::Error;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    super::files::driver(setup)
}

pub(super) fn check(_: &Policy, _: &Places) -> Result<(), Diagnostics> {
    Ok(())
}
