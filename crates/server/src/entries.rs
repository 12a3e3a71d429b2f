//! What a server keeps in the ledger beside the records, so that it holds on every replica.

use writgate_runtime::Kernel;
use writgate_runtime::core::{Commit, Durability, Entry, LedgerError, Write};

pub(crate) async fn read(kernel: &Kernel, key: &str) -> Result<Option<String>, LedgerError> {
    Ok(kernel.ledger().get(&[key.into()], kernel.now()).await?.pop().flatten())
}

/// For what may be lost with the power.
pub(crate) async fn write(kernel: &Kernel, write: Write) -> Result<(), LedgerError> {
    commit(kernel, vec![write], Durability::Process).await
}

pub(crate) async fn write_durably(kernel: &Kernel, writes: Vec<Write>) -> Result<(), LedgerError> {
    commit(kernel, writes, Durability::Power).await
}

/// Sets `entry` unless its key is taken, and gives the value that the key then has.
pub(crate) async fn claim(
    kernel: &Kernel,
    entry: Entry,
    needs: Durability,
) -> Result<String, LedgerError> {
    commit(kernel, vec![Write::PutNew(entry.clone())], needs).await?;
    Ok(read(kernel, &entry.key).await?.unwrap_or(entry.value))
}

async fn commit(kernel: &Kernel, writes: Vec<Write>, needs: Durability) -> Result<(), LedgerError> {
    let mut commit = Commit::of_writes(writes, kernel.now());
    commit.durability = needs;
    kernel.ledger().commit(commit).await.map(drop)
}
