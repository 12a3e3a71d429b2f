//! Held calls, and the ways in which a person's answer reaches them.

use writgate_core::{
    Allowed, Answer, ApprovalId, ApprovalState, CallId, HeldCall, Record, Reply, Request, Verdict,
};

use crate::{Error, Kernel};

/// How often one request is put to the approver. A call may gain a concern while a person looks at
/// it, and each redirect may be held.
const MAX_QUESTIONS: usize = 4;

impl Kernel {
    /// The calls that wait for a person, oldest first.
    pub async fn held(&self) -> Result<Vec<HeldCall>, Error> {
        Ok(self.0.gate.held().await?)
    }

    /// Where the question `id` stands, or `None` if it was never asked.
    pub async fn approval(&self, id: ApprovalId) -> Result<Option<ApprovalState>, Error> {
        let record = Record::find(self.ledger(), CallId::new(id.run(), id.seq())).await?;
        let asks =
            |record: Record| matches!(record.decision, Verdict::Ask(q) if q.approval == Some(id));
        if !record.is_some_and(asks) {
            return Ok(None);
        }
        self.run(id.run()).catch_up().await?;
        let now = self.now();
        Ok(Some(self.0.gate.inspect(id.run(), |state| state.approval(id, now)).await?))
    }

    /// Gives the answer of the person `by` to a held call. Never let an agent reach this.
    pub async fn answer(
        &self,
        id: ApprovalId,
        answer: Answer,
        by: &str,
    ) -> Result<Reply<Allowed>, Error> {
        let by = by.to_owned();
        self.detached(async move |shared| Ok(shared.gate.answer(id, answer, &by).await?)).await
    }

    /// Decides `request`, and again after each answer that the approver gives.
    pub(crate) async fn attended<T, F>(
        &self,
        request: Request,
        decide: impl Fn(Request) -> F,
    ) -> Result<Reply<T>, Error>
    where
        F: Future<Output = Result<Reply<T>, Error>>,
    {
        let Some(approver) = &self.0.approver else { return decide(request).await };
        for _ in 0..MAX_QUESTIONS {
            let pending = match decide(request.clone()).await? {
                Reply::Pending(pending) => pending,
                settled @ (Reply::Done(_) | Reply::Denied(_)) => return Ok(settled),
            };
            // If someone else has answered in the meantime, the next decision takes their word.
            if let Some(held) = self.0.gate.held_call(pending.approval).await? {
                let Some(answer) = approver.ask(&held).await else {
                    return Ok(Reply::Pending(pending));
                };
                drop(self.answer(held.id, answer, approver.name()).await?);
            }
        }
        decide(request).await
    }
}
