//! Child runs, usage, revocation and the halt of the kernel.

use crate::route::Route;

pub(crate) fn routes() -> Vec<Route> {
    Vec::new()
}
