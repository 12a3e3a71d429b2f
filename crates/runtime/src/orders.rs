//! What an operator orders of the whole kernel. Never let an agent reach any of it.

use std::sync::Arc;

use writgate_core::{Alert, Allowed, Epoch, GrantId, PrincipalId, Reply};

use crate::kernel::Shared;
use crate::{Error, Kernel};

impl Kernel {
    /// Halts every run on the ledger for good, in every process, and cancels the calls in flight.
    /// No run opens until [`new_epoch`](Self::new_epoch).
    pub async fn halt(&self, by: &str, reason: &str) -> Result<Reply<Allowed>, Error> {
        let (by, reason) = (by.to_owned(), reason.to_owned());
        let halt = async move |shared: Arc<Shared>| {
            let reply = shared.gate.halt(&by, &reason).await?;
            shared.halts.notify_waiters();
            Ok(reply)
        };
        self.detached(halt).await
    }

    /// Lets runs open again after a halt. Those that were halted stay so.
    pub async fn new_epoch(&self, by: &str, reason: &str) -> Result<Reply<Allowed>, Error> {
        let (by, reason) = (by.to_owned(), reason.to_owned());
        self.detached(async move |shared| Ok(shared.gate.new_epoch(&by, &reason).await?)).await
    }

    /// The present epoch, and whether it is halted.
    pub async fn epoch(&self) -> Result<Epoch, Error> {
        Ok(self.0.gate.epoch().await?)
    }

    /// Revokes one grant, and says whether it could still have been used.
    pub async fn revoke(&self, grant: GrantId, by: &str) -> Result<bool, Error> {
        let by = by.to_owned();
        self.detached(async move |shared| Ok(shared.gate.revoke(grant, &by).await?)).await
    }

    /// Revokes the grant that `token` stands for.
    pub async fn revoke_token(&self, token: &str, by: &str) -> Result<bool, Error> {
        self.revoke(self.0.gate.grant_of(token)?, by).await
    }

    /// Revokes every grant that `principal` holds now, and counts them. Later grants are good.
    pub async fn revoke_all(&self, principal: &PrincipalId, by: &str) -> Result<usize, Error> {
        let (principal, by) = (principal.clone(), by.to_owned());
        self.detached(async move |shared| Ok(shared.gate.revoke_all(&principal, &by).await?)).await
    }

    /// Up to `limit` of the last week's alerts, latest first.
    pub async fn alerts(&self, limit: usize) -> Result<Vec<Alert>, Error> {
        Ok(self.0.gate.alerts(limit).await?)
    }
}
