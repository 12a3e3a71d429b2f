use writgate_core::{
    Access, CapabilityId, Code, Concern, Decided, Denial, Digest, Effect, Fact, PathPattern,
    Ruling, Stance, Terms, Trip, Verdict,
};

use crate::index::Index;
use crate::matcher::{Clause, Effects, Hold, Kinds, Outlook, Subject, Test, access_of};

/// A policy's rules, in the order in which they are tried.
#[derive(Debug)]
pub(crate) struct Rules {
    rules: Vec<Rule>,
    /// Every clause of every rule, in that order, with the place of its rule.
    clauses: Vec<(Clause, usize)>,
    index: Index,
    /// One of them quarantines, so a call that is denied already may still fare worse.
    pub(crate) quarantines: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub(crate) id: String,
    pub(crate) priority: u32,
    pub(crate) decision: Decided,
    pub(crate) reason: Option<String>,
    /// An approval for the rest of the run covers every call that this rule holds.
    pub(crate) approved_as_a_whole: bool,
    /// It holds whatever rule comes before it.
    pub(crate) hard: bool,
    /// Its denial also quarantines the run.
    pub(crate) quarantines: bool,
}

/// A rule that matched, and the place of the clause that did.
#[derive(Clone, Copy)]
struct Found<'a> {
    at: usize,
    clause: &'a Clause,
    rule: &'a Rule,
}

impl Rules {
    /// Takes a child's rules before its parent's, which settles ties.
    pub(crate) fn new(mut written: Vec<(Rule, Vec<Clause>)>) -> Self {
        written.sort_by_key(|(rule, _)| rule.priority);
        let (mut rules, mut clauses) = (Vec::new(), Vec::new());
        for (rule, matcher) in written {
            clauses.extend(matcher.into_iter().map(|clause| (clause, rules.len())));
            rules.push(rule);
        }
        let handles: Vec<_> = clauses.iter().map(|(clause, _)| clause.handles()).collect();
        let quarantines = rules.iter().any(|rule| rule.quarantines);
        Self { rules, clauses, index: Index::new(&handles), quarantines }
    }

    /// The hard ones among `written`: the strictest first, and then a parent's before its child's.
    pub(crate) fn hard(written: &[(Rule, Vec<Clause>)]) -> Self {
        let ranked = |(rule, matcher): &(Rule, Vec<Clause>)| {
            let priority = u32::from(!rule.quarantines) + u32::from(rule.decision != Decided::Deny);
            (Rule { priority, ..rule.clone() }, matcher.clone())
        };
        Self::new(written.iter().rev().filter(|(rule, _)| rule.hard).map(ranked).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.rules.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = (Stance, &PathPattern)> {
        self.clauses.iter().flat_map(|(clause, _)| clause.paths())
    }

    /// Judges each fact by the first rule that matches it. The strictest verdict wins. A fact that
    /// is `settled` needs no rule, though one may still restrict it.
    pub(crate) fn judge(
        &self,
        call: &Subject<'_>,
        settled: impl Fn(&Subject<'_>) -> bool,
    ) -> Ruling {
        if call.query.is_expansion() {
            return self.by_class(call);
        }
        let mut carrier: Option<Found<'_>> = None;
        let (mut allowed, mut refused) = (None, None::<Ruling>);
        let mut held: Vec<(&Rule, Subject<'_>, usize)> = Vec::new();
        // Commands go first, as their rules carry the other facts.
        for on_commands in [true, false] {
            for subject in call.each().filter(|subject| subject.is_command() == on_commands) {
                let is_glue = on_commands && subject.is_glue();
                let found =
                    if is_glue { self.naming(&subject) } else { self.decide(&subject, carrier) };
                let Some(found @ Found { rule, clause, .. }) = found else {
                    if is_glue || settled(&subject) {
                        continue;
                    }
                    let effect = subject.query.facts().effect;
                    let refusal = Verdict::Deny(unmatched(&subject.describe(), effect)).into();
                    if !self.quarantines {
                        return refusal;
                    }
                    refused = refused.or(Some(refusal));
                    continue;
                };
                let carries = on_commands && clause.kinds().overlap(Kinds::COMMAND);
                if carries && carrier.is_none_or(|old| old.rule.decision < rule.decision) {
                    carrier = Some(found);
                }
                match rule.decision {
                    Decided::Allow => allowed = allowed.or(Some(rule)),
                    Decided::Ask => match held.iter_mut().find(|(old, ..)| old.id == rule.id) {
                        Some((.., more)) => *more += usize::from(clause.kinds() != Kinds::COMMAND),
                        None => held.push((rule, subject, 0)),
                    },
                    Decided::Deny if rule.quarantines || !self.quarantines => {
                        return rule.refusal(&subject.describe());
                    }
                    Decided::Deny => {
                        refused = refused.or_else(|| Some(rule.refusal(&subject.describe())));
                    }
                }
            }
        }
        if let Some(refusal) = refused {
            return refusal;
        }
        if held.is_empty() {
            let terms = allowed.map_or_else(Terms::default, |rule| Terms::by_rule(&rule.id));
            return Verdict::Allow(terms).into();
        }
        let asks = held.iter().map(|(rule, subject, more)| rule.concern(subject, *more));
        asks.map(Verdict::ask).fold(Verdict::allow(), Verdict::meet).into()
    }

    /// Judges a call of which only a rule that names its class speaks. With none, it is allowed.
    fn by_class(&self, subject: &Subject<'_>) -> Ruling {
        let capability = subject.capability();
        let in_any_class = format!("any.{}", subject.query.call().capability().action());
        let names = |test: &Test| matches!(test, Test::Names(n) if n.cover(capability) && !n.cover(&in_any_class));
        let holds = |at: usize| {
            let clause = self.clauses.get(at);
            clause.is_some_and(|(c, _)| c.tests().any(names) && c.holds(subject).is_some())
        };
        let found = self.index.first(subject, &holds).and_then(|at| self.found(at));
        let Some(Found { rule, .. }) = found else { return Verdict::allow().into() };
        match rule.decision {
            Decided::Allow => Verdict::Allow(Terms::by_rule(&rule.id)).into(),
            Decided::Ask => Verdict::ask(rule.concern(subject, 0)).into(),
            Decided::Deny => rule.refusal(capability),
        }
    }

    /// The rule for one fact. The rule that decided a command carries what the command reads, and
    /// if it asks all that the command touches, unless another rule picks out that very fact.
    fn decide<'a>(
        &'a self,
        subject: &Subject<'_>,
        carrier: Option<Found<'a>>,
    ) -> Option<Found<'a>> {
        let carrier = carrier.filter(|carrier| match subject.focus {
            Some(Fact::Command(_)) | None => false,
            Some(_) if carrier.rule.decision == Decided::Ask => true,
            Some(Fact::Host(_)) => false,
            Some(fact) => access_of(fact) == Some(Access::Read),
        });
        let accept = |at: usize| {
            let hold = self.clauses.get(at).and_then(|(clause, _)| clause.holds(subject));
            hold.is_some_and(|hold| hold == Hold::OfTheFact || carrier.is_none_or(|c| at < c.at))
        };
        self.index.first(subject, &accept).and_then(|at| self.found(at)).or(carrier)
    }

    /// The first rule that picks out the fact in focus.
    fn naming(&self, subject: &Subject<'_>) -> Option<Found<'_>> {
        let hold = |at: usize| self.clauses.get(at).and_then(|(clause, _)| clause.holds(subject));
        self.found(self.index.first(subject, &|at| hold(at) == Some(Hold::OfTheFact))?)
    }

    fn found(&self, at: usize) -> Option<Found<'_>> {
        let (clause, rule) = self.clauses.get(at)?;
        Some(Found { at, clause, rule: self.rules.get(*rule)? })
    }

    /// Checks that some call of `capability` could be allowed or approved.
    pub(crate) fn could_allow(
        &self,
        capability: &CapabilityId,
        subject: &Subject<'_>,
    ) -> Result<(), Denial> {
        let effect = subject.query.facts().effect;
        // The arguments settle whether a built-in write creates, changes or deletes.
        let effects = match effect {
            Effect::Read | Effect::Fetch | Effect::Execute => Effects::of(effect),
            _ if capability.is_foreign() => Effects::of(effect),
            _ => Effects::of(effect).with(Effects::WRITE),
        };
        for Found { clause, rule, .. } in (0..self.clauses.len()).filter_map(|at| self.found(at)) {
            match (clause.outlook(capability, effects, subject), rule.decision) {
                (Outlook::Never, _) | (Outlook::Maybe, Decided::Deny) => {}
                (Outlook::Always, Decided::Deny) => return Err(rule.denial(capability.as_str())),
                (_, Decided::Allow | Decided::Ask) => return Ok(()),
            }
        }
        Err(unmatched(capability.as_str(), effect))
    }
}

impl Rule {
    /// Its denial of `what`, which trips if the rule quarantines.
    fn refusal(&self, what: &str) -> Ruling {
        let denial = self.denial(what);
        let trip = self.quarantines.then(|| Trip::new(&self.id, &denial.reason));
        let mut ruling = Ruling::from(Verdict::Deny(denial));
        ruling.trip = trip;
        ruling
    }

    fn denial(&self, what: &str) -> Denial {
        let other = if self.hard { "" } else { ", or an allow rule with a lower priority number," };
        let reason = format!(
            "{what} is denied by the rule {}{}; only a change to that rule{other} lets it through",
            self.id,
            self.why()
        );
        Denial::new(Code::DeniedByRule, reason).by_rule(&self.id)
    }

    fn concern(&self, subject: &Subject<'_>, more: usize) -> Concern {
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        let (what, id, why) = (subject.describe(), &self.id, self.why());
        let reason = format!("{what}{more} needs a person's approval under the rule {id}{why}");
        let concern = Concern::new(Code::ApprovalRequired, reason).by_rule(id);
        if self.approved_as_a_whole {
            concern.about(Digest::of("rule", &[id.as_bytes()]))
        } else {
            concern
        }
    }

    fn why(&self) -> String {
        self.reason.as_ref().map_or_else(String::new, |reason| format!(" ({reason})"))
    }
}

fn unmatched(what: &str, effect: Effect) -> Denial {
    let fix = match effect {
        Effect::Unknown => "declare what the tool does under `tools`, or add a rule for it",
        _ => "add a rule with `decision: allow` or `require-approval` that matches it",
    };
    let reason = format!("no rule allows {what} (effect: {effect}); {fix}");
    Denial::new(Code::NoMatchingRule, reason)
}
