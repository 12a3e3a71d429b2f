//! Questions to a person, and what the answers cover.

use std::time::Duration;

use super::Step;
use super::call::Tally;
use crate::{
    Answer, ApprovalId, ApprovalState, Attempt, Change, Code, Concern, Digest, HeldCall, Overruled,
    Question, Reach, RunState, Terms, Timestamp, Verdict,
};

/// An answer given just before its question lapses still leaves the caller this long.
const TIME_TO_REPEAT: Duration = Duration::from_secs(5 * 60);

/// Lets the call through if a person has been shown all of `question`, and else holds it.
pub(super) fn resolve(tally: &mut Tally<'_>, mut question: Question) -> Verdict {
    let Tally { state, at, attempt, .. } = *tally;
    question.concerns.retain(|concern| !state.cleared.contains(&key(concern, attempt)));
    let concerns: Vec<Digest> = question.concerns.iter().map(|one| key(one, attempt)).collect();

    let live = || state.questions.iter().filter(|(_, asked)| at < asked.expires);
    // The same call may have gained a concern since, which the person has not seen.
    let earlier = |wanted: ApprovalState| {
        live().find(|(_, asked)| {
            (asked.state, asked.digest) == (wanted, attempt.digest)
                && concerns.iter().all(|concern| asked.concerns.contains(concern))
        })
    };
    let approved = earlier(ApprovalState::Approved);
    if approved.is_some() || concerns.is_empty() {
        tally.changes.extend(approved.map(|(seq, asked)| Change::Settled {
            asked: *seq,
            state: ApprovalState::Used,
            expires: asked.expires,
        }));
        return Verdict::Allow(Terms { approved: true, ..question.terms });
    }
    if earlier(ApprovalState::Denied).is_some() {
        let reason = format!("a person refused this call, held because {}", question.reason());
        return Verdict::deny(Code::ApprovalRefused, reason);
    }
    if attempt.oversize {
        let (limit, why) = (HeldCall::MAX_BYTES, question.reason());
        let reason =
            format!("{why}; but more than {limit} bytes cannot be put to a person, so split it");
        return Verdict::deny(Code::LimitReached, reason);
    }
    let waiting = earlier(ApprovalState::Pending).map(|(seq, _)| *seq);
    if waiting.is_none() {
        let limit = RunState::PENDING;
        if live().filter(|(_, asked)| asked.state == ApprovalState::Pending).count() >= limit {
            let reason = format!("{limit} calls of this run already wait for a person");
            return Verdict::deny(Code::LimitReached, reason);
        }
        let expires = at.after(tally.limits.approval_life);
        tally.changes.push(Change::Held { digest: attempt.digest, concerns, expires });
    }
    question.approval = Some(ApprovalId::new(state.run(), waiting.unwrap_or(state.version())));
    Verdict::Ask(question)
}

pub(super) fn answer(state: &RunState, at: Timestamp, seq: u64, answer: Answer) -> Step {
    let stands = state.approval(ApprovalId::new(state.run(), seq), at);
    let Some(asked) = state.questions.get(&seq).filter(|_| stands == ApprovalState::Pending) else {
        return Step::deny(
            Code::NotPending,
            format!("that approval is not pending: it is {stands}"),
        );
    };
    let settled = match answer {
        Answer::Approve(_) => ApprovalState::Approved,
        Answer::Refuse => ApprovalState::Denied,
    };
    let expires = asked.expires.max(at.after(TIME_TO_REPEAT));
    let mut changes = vec![Change::Settled { asked: seq, state: settled, expires }];
    if answer == Answer::Approve(Reach::Run)
        && state.cleared.len() + asked.concerns.len() <= RunState::CLEARED
    {
        changes.push(Change::Cleared(asked.concerns.clone()));
    }
    Step::allow(changes)
}

/// Takes the yes that `overruled` stands for.
pub(super) fn overrule(tally: &mut Tally<'_>, overruled: &Overruled) {
    let Tally { state, attempt, .. } = *tally;
    if let Some(question) = state.questions.get(&overruled.asked) {
        let (asked, expires) = (overruled.asked, question.expires);
        tally.changes.push(Change::Settled { asked, state: ApprovalState::Used, expires });
    }
    let concerns: Vec<Digest> = overruled.concerns.iter().map(|one| key(one, attempt)).collect();
    if overruled.reach == Reach::Run && state.cleared.len() + concerns.len() <= RunState::CLEARED {
        tally.changes.push(Change::Cleared(concerns));
    }
}

fn key(concern: &Concern, attempt: &Attempt) -> Digest {
    let about = concern.about.or(attempt.subject).unwrap_or(attempt.digest);
    let rule = concern.rule.as_deref().unwrap_or_default();
    Digest::of("concern", &[concern.code.as_str().as_bytes(), rule.as_bytes(), about.as_bytes()])
}
