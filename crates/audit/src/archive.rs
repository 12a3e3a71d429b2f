use writgate_core::{Ledger, LedgerError, async_trait};

use crate::Head;

/// A ledger whose oldest records can be removed, with the rest still verifying.
#[async_trait]
pub trait Archive: Ledger {
    /// Signs leave to prune `cuts`, durably, and only then removes the records of each cut's run
    /// up to and including it, in the order given. Returns how many records that was.
    ///
    /// The caller must have made sure that a snapshot follows each cut, so that the run keeps its
    /// state. The run is still listed, and goes on from its last record.
    async fn prune(&self, cuts: &[Head]) -> Result<u64, LedgerError>;
}
