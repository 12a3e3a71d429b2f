//! Which admissions somebody in this process may yet carry out.
//!
//! A commit that fails may have landed. If it did not, a retry can put the very same bytes in its
//! place, through any gate on the same opening of the ledger. So the record cannot say whether its
//! call is alive, and neither can one gate.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use crate::CallId;

const SLOTS: usize = 4096;

/// Counts, so that a call takes no lock. Calls that share a slot only put off each other's recovery.
static CLAIMS: [AtomicU32; SLOTS] = [const { AtomicU32::new(0) }; SLOTS];

/// Held from before an admission is committed until its call is over or given up.
pub(super) struct Claim(CallId);

impl Claim {
    pub(super) fn new(call: CallId) -> Self {
        if let Some(count) = slot(call) {
            count.fetch_add(1, SeqCst);
        }
        Self(call)
    }

    /// Whether it is certain that nobody holds one on `call`.
    pub(super) fn is_free(call: CallId) -> bool {
        slot(call).is_some_and(|count| count.load(SeqCst) == 0)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(count) = slot(self.0) {
            count.fetch_sub(1, SeqCst);
        }
    }
}

fn slot(call: CallId) -> Option<&'static AtomicU32> {
    let place = u64::from_be_bytes(call.run().to_bytes()).wrapping_add(call.seq());
    CLAIMS.get(usize::try_from(place % SLOTS as u64).ok()?)
}
