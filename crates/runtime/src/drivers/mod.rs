//! Sets up the built-in drivers, each from its own keys of the policy.

#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod databases;
mod files;
#[cfg(feature = "http")]
mod http;
mod memory;
#[cfg(feature = "sqlite")]
mod retrieval;
#[cfg(feature = "shell")]
mod shell;

use std::path::PathBuf;
use std::sync::Arc;

use writgate_core::{Driver, Places};
use writgate_executors::BrowserFacts;
use writgate_policy_engine::{Diagnostics, Policy};

use crate::Error;

/// What a built-in driver is made from.
pub(crate) struct Setup<'a> {
    pub(crate) places: &'a Places,
    pub(crate) policy: &'a Policy,
    /// Each database's name, and its file or URL.
    pub(crate) databases: &'a [(String, String)],
    /// What no call may touch. A driver adds its own secrets' files.
    pub(crate) protected: &'a mut Vec<PathBuf>,
    #[cfg(feature = "shell")]
    pub(crate) commands: Commands,
}

/// What only the shell driver is made from.
#[cfg(feature = "shell")]
pub(crate) struct Commands {
    /// The kernel's ledger, once it is open.
    pub(crate) ledger: Arc<std::sync::OnceLock<Arc<dyn writgate_core::Ledger>>>,
    pub(crate) has_own_engine: bool,
    pub(crate) foreground: Option<writgate_executors::shell::Foreground>,
}

/// In this order: the shell and the file driver must know all that the others protect.
pub(crate) fn built_in(setup: &mut Setup<'_>) -> Result<Vec<Arc<dyn Driver>>, Error> {
    Ok(vec![
        #[cfg(feature = "http")]
        http::driver(setup)?,
        #[cfg(any(feature = "sqlite", feature = "postgres"))]
        databases::driver(setup)?,
        #[cfg(feature = "sqlite")]
        retrieval::driver(setup)?,
        memory::driver(setup)?,
        #[cfg(feature = "shell")]
        shell::driver(setup)?,
        files::driver(setup)?,
        Arc::new(BrowserFacts::default()),
    ])
}

/// Finds the mistakes in the drivers' keys, without reading a secret or opening anything.
pub(crate) fn check(policy: &Policy, places: &Places) -> Result<(), Diagnostics> {
    #[cfg(feature = "http")]
    http::check(policy, places)?;
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    databases::check(policy, places)?;
    #[cfg(feature = "sqlite")]
    retrieval::check(policy, places)?;
    #[cfg(feature = "shell")]
    shell::check(policy, places)?;
    memory::check(policy, places)
}
