//! From a request to a committed decision.

use super::lane::{Committed, Draft};
use super::proof::Admitted;
use super::{Authorized, Gate, effects};
use crate::{
    Allowed, Args, Attempt, Call, Change, Code, ConstraintSpec, Denial, Denied, Digest, Effect,
    Enforcement, Error, Event, Fact, Facts, GrantRequest, HeldCall, Issued, Lease, LedgerError,
    Pending, Prepared, Presented, Refusal, Reply, Request, RunId, Verdict, json,
};

/// The most files, hosts, programs and tables that one call may touch.
const MAX_FACTS: usize = 1024;

impl Gate {
    /// Decides a call that the kernel will carry out, and commits the decision.
    pub async fn admit(
        &self,
        run: RunId,
        request: Request,
        prepared: Result<Box<dyn Prepared>, Refusal>,
    ) -> Result<Reply<Authorized<'_>>, Error> {
        let facts = prepared.as_ref().map(|ready| ready.facts().clone()).map_err(Refusal::clone);
        let committed = self.decide(run, &request, facts, Enforcement::Executed).await?;
        let allowed = match committed.reply().done() {
            Ok(allowed) => allowed,
            Err(other) => return Ok(*other),
        };
        match (committed.record.event, prepared) {
            (Event::Call(recorded), Ok(prepared)) => {
                let admitted = Admitted { allowed, recorded, request };
                Ok(Reply::Done(Authorized { gate: self, admitted, prepared }))
            }
            _ => Ok(contradiction(allowed)),
        }
    }

    /// Decides a call that the caller will carry out, and commits the decision.
    pub async fn check(
        &self,
        run: RunId,
        request: &Request,
        facts: Result<Facts, Refusal>,
    ) -> Result<Reply<Allowed>, Error> {
        Ok(self.decide(run, request, facts, Enforcement::Advisory).await?.reply())
    }

    /// Decides a request for a grant, of a capability with the given `effect`.
    pub async fn grant(
        &self,
        run: RunId,
        asked: GrantRequest,
        effect: Result<Effect, Refusal>,
    ) -> Result<Reply<Issued>, Error> {
        let mut request = Request::from(Call { capability: asked.capability, args: Args::new() });
        request.constraints = asked.constraints;
        request.remarks.extend(asked.justification.map(|why| ("justification".into(), why.into())));
        let life = asked.life.map(|life| u64::try_from(life.as_millis()).unwrap_or(u64::MAX));
        let facts = match (asked.max_calls, life) {
            (Some(0), _) | (_, Some(0)) => {
                Err(Refusal::invalid("a grant needs at least one use and some time"))
            }
            _ => effect.map(Facts::new),
        };
        let mut attempt = Box::new(self.attempt(&request, facts));
        attempt.call = self.scrubber().call(&attempt.call);
        let event = Event::Grant { attempt, max_calls: asked.max_calls, life };
        let committed = self.submit(run, event.into()).await?;
        let allowed = match committed.reply().done() {
            Ok(allowed) => allowed,
            Err(other) => return Ok(*other),
        };
        let issued = committed.record.changes.into_iter().find_map(|change| {
            let Change::Granted(grant) = change else { return None };
            Some(Issued { token: self.parts.tokens.sign(&grant), grant: *grant })
        });
        Ok(issued.map_or_else(|| contradiction(allowed), Reply::Done))
    }

    pub(super) async fn decide(
        &self,
        run: RunId,
        request: &Request,
        facts: Result<Facts, Refusal>,
        enforcement: Enforcement,
    ) -> Result<Committed, Error> {
        let mut live = self.attempt(request, facts);
        live.enforcement = enforcement;
        if enforcement == Enforcement::Executed {
            live.instance = Some(self.parts.ledger.instance().into());
        }
        let found =
            self.parts.tracker.examine(&self.recall(run), &live.call, &mut live.facts).await?;
        (live.evidence, live.memos) = (found.evidence, found.memos.len() as u64);
        if live.follows.is_some() && enforcement == Enforcement::Executed {
            // The server chose this URL, so it carries nothing that the agent read.
            live.evidence.iter_mut().for_each(|evidence| evidence.new_url = false);
        }
        live.facts.labels = self.scrubber().labels(&live.facts.labels);
        self.parts.mark_protected(&mut live.facts);
        if live.facts.is_egress() && self.parts.policy.limits().secret_memory.is_some() {
            live.remembered = self.remembered(run).await?;
        }
        let content = |name: &String| live.facts.content_args.contains(name);
        let choices = live.call.args.iter().filter(|(name, _)| !content(name));
        live.subject = live
            .call
            .args
            .keys()
            .any(content)
            .then(|| self.digest(&live, &json::canonical(choices)));

        let event = Event::Call(Box::new(self.scrubber().attempt(&live)));
        self.submit(run, Draft { event, live: Some(live), memos: found.memos }).await
    }

    /// The request and its facts, with everything that needs no look at the ledger.
    fn attempt(&self, request: &Request, facts: Result<Facts, Refusal>) -> Attempt {
        let scrubber = self.scrubber();
        let constraints = request.constraints.as_ref().map(|spec| self.resolve(spec)).transpose();
        let facts = facts.and_then(|facts| match &constraints {
            _ if facts.touches.len() > MAX_FACTS => {
                Err(Refusal::invalid(format!("a call may touch at most {MAX_FACTS} things")))
            }
            Err(refusal) => Err(refusal.clone().with_facts(facts)),
            Ok(_) => Ok(facts),
        });
        let refusal = facts.as_ref().err().map(|refusal| {
            Denial::new(refusal.denial().code, scrubber.reason(&refusal.denial().reason))
        });
        let facts = facts.unwrap_or_else(|refusal| {
            refusal.facts().cloned().unwrap_or_else(|| Facts::new(Effect::Unknown))
        });
        let remarks = request.remarks.iter().take(16);
        let mut attempt = Attempt {
            labels: scrubber.labels(&request.labels),
            lease: request.lease.as_ref().map(|lease| self.presented(lease)),
            constraints: constraints.unwrap_or_default(),
            follows: request.hops.last().copied(),
            refusal,
            remarks: remarks.map(|(k, v)| (scrubber.text(k), scrubber.value(v.clone()))).collect(),
            ..Attempt::new(request.call.clone(), facts)
        };
        let args = json::canonical(&attempt.call.args);
        attempt.oversize = args.len() > HeldCall::MAX_BYTES;
        attempt.digest = self.digest(&attempt, &args);
        attempt
    }

    /// Covers what is touched too, so swapping a link after an approval makes another call.
    fn digest(&self, attempt: &Attempt, args: &[u8]) -> Digest {
        let touches: Vec<String> = attempt.facts.touches.iter().map(Fact::to_string).collect();
        let capability = attempt.call.capability.as_str().as_bytes();
        self.parts.key.digest("call", &[capability, args, json::text(&touches).as_bytes()])
    }

    /// Constraints are recorded and signed as they are, so they cannot be redacted instead.
    fn resolve(&self, spec: &ConstraintSpec) -> Result<crate::Constraints, Refusal> {
        let constraints =
            spec.resolve(&self.parts.places).map_err(|e| Refusal::invalid(e.to_string()))?;
        let written = json::text(spec);
        if self.parts.firewall.redact_text(&written) != written {
            return Err(Refusal::invalid(
                "the constraints hold what looks like a secret; leave it out",
            ));
        }
        Ok(constraints)
    }

    fn presented(&self, lease: &Lease) -> Presented {
        let presented = match lease {
            Lease::GrantId(id) => id.parse().map(Presented::Id).map_err(|error| error.to_string()),
            Lease::Token(token) => {
                self.parts.tokens.verify(token).map_err(|error| error.to_string()).map(|grant| {
                    Presented::Token {
                        id: grant.id,
                        principal: grant.principal,
                        expires: grant.expires,
                    }
                })
            }
        };
        presented.unwrap_or_else(Presented::Invalid)
    }

    /// Another run in which the principal of `run` lately read a secret.
    async fn remembered(&self, run: RunId) -> Result<Option<RunId>, Error> {
        let prefix = effects::secret_memory(&self.principal(run).await?);
        let marks = self.parts.ledger.list(&prefix, None, 2, self.parts.clock.now()).await?;
        for mark in marks {
            let name = mark.key.strip_prefix(&prefix).unwrap_or_default();
            let other: RunId = name.parse().map_err(LedgerError::unavailable)?;
            if other != run {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }
}

impl Committed {
    pub(super) fn reply(&self) -> Reply<Allowed> {
        let call = self.id;
        match self.record.decision.clone() {
            Verdict::Allow(terms) => Reply::Done(Allowed { call, terms }),
            Verdict::Ask(question) => {
                let approval =
                    question.approval.unwrap_or(crate::ApprovalId::new(call.run(), call.seq()));
                Reply::Pending(Pending { call, approval, question })
            }
            Verdict::Deny(denial) => Reply::Denied(Denied { call, denial }),
        }
    }
}

/// `step` never allows a refusal, or a grant without issuing it. If it ever did, nothing runs.
fn contradiction<T>(allowed: Allowed) -> Reply<T> {
    let denial = Denial::new(Code::EvaluationFailed, "the decision does not fit the request");
    Reply::Denied(Denied { call: allowed.call, denial })
}
