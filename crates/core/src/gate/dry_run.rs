use super::Gate;
use crate::{
    Enforcement, Error, Facts, Input, Refusal, Request, RunId, RunState, Stage, Step, Verdict,
    explain, step,
};

/// What would be decided of a call, and by which stage.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// Each stage's own verdict.
    pub stages: Vec<(Stage, Verdict)>,
    /// The decision, and what it would change.
    pub step: Step,
    /// The input that would be recorded.
    pub input: Input,
}

impl Gate {
    /// Decides a call that the kernel would carry out, and records and runs nothing: no external
    /// check is asked either. The reasons may quote the call's true values.
    pub async fn explain(
        &self,
        run: RunId,
        request: &Request,
        facts: Result<Facts, Refusal>,
    ) -> Result<Explanation, Error> {
        let (live, _) = self.examine(run, request, facts, Enforcement::Executed).await?;
        let (policy, at) = (&*self.parts.policy, self.parts.clock.now());
        let state = self.inspect(run, RunState::clone).await?;
        let stages = explain(policy, &state, at, &live);
        let input = Input::new(at, self.fit_for_record(&state, at, &self.draft(live)));
        Ok(Explanation { stages, step: step(policy, &state, &input), input })
    }
}
