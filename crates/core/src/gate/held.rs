//! Calls that wait for a person, and the answers to them.

use super::{Gate, effects};
use crate::{
    Allowed, Answer, ApprovalId, CallId, Enforcement, Error, Event, HeldCall, Invalid, LedgerError,
    Overruled, Reach, Record, Reply, Verdict,
};

impl Gate {
    /// The calls that wait for a person, oldest first.
    pub async fn held(&self) -> Result<Vec<HeldCall>, Error> {
        let entries = self.entries(effects::HELD).await?;
        let opened = entries.iter().map(|entry| self.open_held(&entry.key, &entry.value));
        let mut held = opened.collect::<Result<Vec<_>, _>>()?;
        held.sort_by_key(|call| (call.asked, call.id));
        Ok(held)
    }

    /// The call that waits under `id`, unless it has been answered or has lapsed.
    pub async fn held_call(&self, id: ApprovalId) -> Result<Option<HeldCall>, Error> {
        let place = [effects::held(id.run(), id.seq())];
        let sealed = self.parts.ledger.get(&place, self.parts.clock.now()).await?.pop().flatten();
        let [place] = place;
        Ok(sealed.map(|sealed| self.open_held(&place, &sealed)).transpose()?)
    }

    /// Records a person's answer to a held call.
    pub async fn answer(
        &self,
        id: ApprovalId,
        answer: Answer,
        by: &str,
    ) -> Result<Reply<Allowed>, Error> {
        let event = Event::Answer { asked: id.seq(), answer, by: self.scrubber().text(by) };
        Ok(self.submit(id.run(), event.into()).await?.reply())
    }

    /// Records that the host has run the check that `held` put to a person, after asking them
    /// itself. It is not decided again, and its result can then be reported.
    #[doc(hidden)]
    pub async fn overrule(&self, held: CallId, reach: Reach) -> Result<Reply<Allowed>, Error> {
        let (mut attempt, question) = match Record::find(&*self.parts.ledger, held).await? {
            Some(Record {
                event: Event::Call(attempt), decision: Verdict::Ask(question), ..
            }) if attempt.enforcement == Enforcement::Advisory => (attempt, question),
            _ => return Err(Invalid::new(format!("{held} is no check that was held")).into()),
        };
        let asked = question.approval.map_or(held.seq(), ApprovalId::seq);
        attempt.overruled = Some(Box::new(Overruled { asked, concerns: question.concerns, reach }));
        attempt.memos = 0;
        Ok(self.submit(held.run(), Event::Call(attempt).into()).await?.reply())
    }

    fn open_held(&self, place: &str, sealed: &str) -> Result<HeldCall, LedgerError> {
        let plain = self.parts.key.open(place, sealed);
        plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or_else(|| {
            LedgerError::unavailable(
                "a held call cannot be read with these keys; use those of the kernel that held it",
            )
        })
    }
}
