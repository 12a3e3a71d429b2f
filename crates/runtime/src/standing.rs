//! Runs that every process finds by their principal and name.

use std::sync::Arc;

use writgate_core::{Digest, Error as GateError, Principal, PrincipalId, RunId, RunState, Status};

use crate::kernel::Shared;
use crate::{Error, Kernel, Run};

/// The first bit of an id is set for a standing run, and clear for any other.
const STANDING: u8 = 0x80;

/// The id of a run that is not a standing one.
pub(crate) fn random_id() -> Result<RunId, Error> {
    let mut bytes: [u8; 8] = crate::home::random()?;
    bytes[0] &= !STANDING;
    Ok(RunId::from_bytes(bytes))
}

impl Run {
    /// Whether it was found by [name](Kernel::named). Ending such a run lets a fresh one take its
    /// place, so only an operator should end one that was quarantined.
    #[doc(hidden)]
    pub fn is_standing(&self) -> bool {
        self.id.to_bytes()[0] & STANDING != 0
    }
}

impl Kernel {
    /// The one standing run of `principal`, for callers that have no notion of a run. It is opened
    /// on first use, is the same in every process, and is replaced only once it has been ended or
    /// a new epoch has opened.
    pub async fn standing(&self, principal: Principal) -> Result<Run, Error> {
        self.recover_once().await?;
        self.named(principal, "").await
    }

    /// The standing run of `principal` that goes by `name`, such as a host's id of a session.
    pub async fn named(&self, principal: Principal, name: &str) -> Result<Run, Error> {
        let id = match self.last_named(principal.id(), name).await? {
            Ok(id) => id,
            Err(id) => {
                self.recover_once().await?;
                let open =
                    async move |shared: Arc<Shared>| match shared.gate.open(id, principal).await {
                        Ok(()) | Err(GateError::RunExists(_)) => Ok(id),
                        Err(other) => Err(other.into()),
                    };
                self.detached(open).await?
            }
        };
        Ok(self.run(id))
    }

    /// The [`standing`](Self::standing) run of `principal`, if one is open.
    #[doc(hidden)]
    pub async fn find_standing(&self, principal: &PrincipalId) -> Result<Option<Run>, Error> {
        Ok(self.last_named(principal, "").await?.ok().map(|id| self.run(id)))
    }

    /// The run that has not been replaced, or else the id that the next one must take.
    async fn last_named(
        &self,
        principal: &PrincipalId,
        name: &str,
    ) -> Result<Result<RunId, RunId>, Error> {
        let epoch = self.epoch().await?.number;
        let mut generation = 0_u64;
        loop {
            // Unkeyed, so that losing or replacing the keys cannot lift a quarantine.
            let parts = [
                principal.as_str().as_bytes(),
                name.as_bytes(),
                &epoch.to_be_bytes(),
                &generation.to_be_bytes(),
            ];
            let digest = Digest::of("standing run", &parts);
            let mut bytes: [u8; 8] = digest.as_bytes().first_chunk().copied().unwrap_or_default();
            bytes[0] |= STANDING;
            let id = RunId::from_bytes(bytes);
            let current = |state: &RunState| {
                state.principal().id() == principal && state.status() != Status::Ended
            };
            match self.0.gate.inspect(id, current).await {
                Ok(true) => return Ok(Ok(id)),
                Ok(false) => generation += 1,
                Err(GateError::UnknownRun(_)) => return Ok(Err(id)),
                Err(other) => return Err(other.into()),
            }
        }
    }
}
