//! Limits on a run.

mod budgets;
mod checks;
mod children;
mod halt;
mod hard;
mod revocation;
mod variants;

use crate::world::ALLOW_ALL;

/// A policy that allows everything but what `more` says.
fn open_but(more: &str) -> String {
    format!("{ALLOW_ALL}{more}\n")
}
