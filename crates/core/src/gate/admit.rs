//! From a request to a committed decision.

use super::lane::{Committed, Draft};
use super::proof::Admitted;
use super::{Authorized, Gate, effects};
use crate::{
    Allowed, Args, Attempt, Call, Change, Class, Code, ConstraintSpec, Denial, Denied, Digest,
    Effect, Enforcement, Error, Event, Fact, Facts, GrantRequest, HeldCall, Invalid, Issued, Label,
    Lease, LedgerError, Memo, Pending, Prepared, Presented, Refusal, Reply, Request, RunId, Source,
    Statement, Verdict, json,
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
        self.admit_as(run, request, prepared, Enforcement::Executed).await
    }

    /// The same for a call that the kernel will relay to another program.
    #[doc(hidden)]
    pub async fn admit_proxied(
        &self,
        run: RunId,
        request: Request,
        prepared: Result<Box<dyn Prepared>, Refusal>,
    ) -> Result<Reply<Authorized<'_>>, Error> {
        self.admit_as(run, request, prepared, Enforcement::Proxied).await
    }

    async fn admit_as(
        &self,
        run: RunId,
        request: Request,
        prepared: Result<Box<dyn Prepared>, Refusal>,
        enforcement: Enforcement,
    ) -> Result<Reply<Authorized<'_>>, Error> {
        let facts = prepared.as_ref().map(|ready| ready.facts().clone()).map_err(Refusal::clone);
        let committed = self.decide(run, &request, facts, enforcement).await?;
        let allowed = match committed.reply().done() {
            Ok(allowed) => allowed,
            Err(other) => return Ok(*other),
        };
        match (committed.record.event, prepared) {
            (Event::Call(recorded), Ok(prepared)) => {
                let claim = committed.claim;
                let admitted = Box::new(Admitted { allowed, recorded, request, claim });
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

    /// Decides a request for a grant, of a capability of which `facts` hold before any argument is known.
    pub async fn grant(
        &self,
        run: RunId,
        asked: GrantRequest,
        facts: Result<Facts, Refusal>,
    ) -> Result<Reply<Issued>, Error> {
        let bound = asked.args.is_some();
        let args = asked.args.unwrap_or_default();
        let mut request = Request::new(asked.capability.as_str(), args.into())?;
        request.constraints = asked.constraints;
        request.remarks.extend(asked.justification.map(|why| ("justification".into(), why.into())));
        let life = asked.life.map(|life| u64::try_from(life.as_millis()).unwrap_or(u64::MAX));
        let facts = match (asked.max_calls, life) {
            (Some(0), _) | (_, Some(0)) => {
                Err(Refusal::invalid("a grant needs at least one use and some time"))
            }
            _ => facts,
        };
        let mut attempt = Box::new(self.attempt(&request, facts));
        attempt.arguments = bound.then(|| self.arguments(&attempt.call));
        attempt.call = self.scrubber().call(&Call { args: Args::new(), ..attempt.call.clone() });
        let max_calls = if bound { Some(1) } else { asked.max_calls };
        let event = Event::Grant { attempt, max_calls, life };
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
        let (mut live, memos) = self.examine(run, request, facts, enforcement).await?;
        let mut writes = Vec::new();
        if let Some(sharing) = &self.parts.policy.provisions().sharing {
            writes = Box::pin(self.watch_sharing(sharing, run, &mut live)).await?;
        }
        if !self.parts.policy.provisions().checks.is_empty() {
            live.checked = Box::pin(self.run_checks(run, request, &live)).await?;
        }
        self.submit(run, Draft { memos, writes, ..self.draft(live) }).await
    }

    pub(super) fn draft(&self, live: Attempt) -> Draft {
        let event = Event::Call(Box::new(self.scrubber().attempt(&live)));
        Draft { live: Some(Box::new(live)), ..event.into() }
    }

    /// The call with all that the tracker and the ledger know of it. This changes nothing.
    pub(super) async fn examine(
        &self,
        run: RunId,
        request: &Request,
        facts: Result<Facts, Refusal>,
        enforcement: Enforcement,
    ) -> Result<(Attempt, Vec<Memo>), Error> {
        let mut live = self.attempt(request, facts);
        live.enforcement = enforcement;
        if enforcement != Enforcement::Advisory && !live.is_relayed() {
            live.instance = Some(self.parts.ledger.instance().into());
        }
        live.arguments = live.lease.is_some().then(|| self.arguments(&live.call));
        let secrets = |class: &Class| class.sensitivity.contains("secrets");
        if self.parts.policy.provisions().classes_of(&live).any(secrets) {
            let origin = live.call.capability.as_str();
            live.facts.labels.insert(Label::secret(Source::ToolOutput, origin));
        }
        let recall = self.recall(run).await?;
        let found = self.parts.tracker.examine(&recall, &live.call, &mut live.facts).await?;
        (live.evidence, live.memos) = (found.evidence, found.memos.len() as u64);
        if live.follows.is_some() && enforcement == Enforcement::Executed {
            // The server chose this URL, so it carries nothing that the agent read.
            live.evidence.iter_mut().for_each(|evidence| evidence.new_url = false);
        }
        live.facts.labels = self.scrubber().labels(&live.facts.labels);
        self.parts.mark_protected(&mut live.facts);
        if live.facts.is_egress() {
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
        Ok((live, found.memos))
    }

    /// The request and its facts, with everything that needs no look at the ledger.
    fn attempt(&self, request: &Request, facts: Result<Facts, Refusal>) -> Attempt {
        let scrubber = self.scrubber();
        let constraints = request.constraints.as_ref().map(|spec| self.resolve(spec)).transpose();
        let facts = facts.and_then(|facts| match &constraints {
            _ if facts.touches.len() > MAX_FACTS => Err(Refusal::invalid(format!(
                "a call may touch at most {MAX_FACTS} things; split it"
            ))),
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
            statement: Statement::of(&request.remarks),
            observe: self.parts.observes(),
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

    fn arguments(&self, call: &Call) -> Digest {
        let parts = [call.capability.as_str().as_bytes(), &json::canonical(&call.args)];
        self.parts.key.digest("arguments", &parts)
    }

    fn resolve(&self, spec: &ConstraintSpec) -> Result<crate::Constraints, Refusal> {
        let resolved = self.check_recordable(spec).and_then(|()| spec.resolve(&self.parts.places));
        resolved.map_err(|why| Refusal::invalid(why.to_string()))
    }

    /// Constraints are recorded and signed as they are, so they cannot be redacted instead.
    pub(super) fn check_recordable(&self, spec: &ConstraintSpec) -> Result<(), Invalid> {
        let written = json::text(spec);
        if self.parts.firewall.redact_text(&written) != written {
            return Err(Invalid::new(
                "the constraints hold what looks like a secret; leave it out",
            ));
        }
        Ok(())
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
    pub(super) async fn remembered(&self, run: RunId) -> Result<Option<RunId>, Error> {
        if self.parts.policy.limits().secret_memory.is_none() {
            return Ok(None);
        }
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
