//! What Writgate's other crates need. It is no promise, and may change in any release.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use crate::address::is_public;
pub use crate::approval::Overruled;
pub use crate::budget::{Budgets, CallBudget};
pub use crate::change::Change;
pub use crate::class::{Requirement, Requirements};
pub use crate::evidence::{Check, Evidence, Finding, Spending, Trace, Voucher};
pub use crate::frame::{Cut, Masked};
pub use crate::gate::{Company, Delivered, Sieve, Sifted, Vault, in_turn};
pub use crate::input::Presented;
pub use crate::lineage::{Entitled, News};
pub use crate::provisions::{Checker, ExternalCheck, Provisions};
pub use crate::record::SEMANTICS;
pub use crate::sharing::Sharing;
pub use crate::statement::{Statement, Variant};

/// No code of ours leaves shared state half changed, so a poisoned lock is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
