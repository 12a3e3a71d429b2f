//! A run, its scripted engine, and a short notation for calls.

use std::sync::Mutex;

use serde::de::DeserializeOwned;
pub(super) use serde_json::{Value, json};
pub(super) use writgate_core::internal::*;
pub(super) use writgate_core::*;

pub(super) const RUN: [u8; 8] = [1; 8];
pub(super) const OTHER_RUN: [u8; 8] = [2; 8];

pub(super) struct Scripted {
    pub(super) says: Ruling,
    pub(super) hard: Ruling,
    pub(super) grants: Verdict,
    pub(super) limits: Limits,
    pub(super) provisions: Provisions,
    /// Of the last query: the verdict so far, and whether provenance had cleared the call.
    asked: Mutex<Option<(Decided, bool)>>,
}

impl Scripted {
    /// What it was told of the last call, if it has been asked since this was last called.
    pub(super) fn asked(&self) -> Option<(Decided, bool)> {
        self.asked.lock().unwrap().take()
    }
}

impl PolicyEngine for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        *self.asked.lock().unwrap() = Some((query.so_far(), query.is_cleared()));
        self.says.clone()
    }

    fn judge_hard(&self, _: &Query<'_>) -> Ruling {
        self.hard.clone()
    }

    fn could_allow(&self, _: &Query<'_>) -> Verdict {
        self.grants.clone()
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn provisions(&self) -> &Provisions {
        &self.provisions
    }
}

pub(super) struct Run {
    pub(super) policy: Scripted,
    pub(super) state: RunState,
    /// The time, in milliseconds.
    pub(super) now: i64,
}

impl Run {
    /// An open run whose policy allows everything.
    pub(super) fn new() -> Self {
        Self::opened(json!({"principal": {"id": "agent"}}))
    }

    pub(super) fn saying(says: impl Into<Ruling>) -> Self {
        let mut run = Self::new();
        run.policy.says = says.into();
        run
    }

    pub(super) fn opened(open: Value) -> Self {
        Self::opened_at(0, open)
    }

    pub(super) fn opened_at(now: i64, open: Value) -> Self {
        let policy = Scripted {
            says: Verdict::allow().into(),
            hard: Verdict::allow().into(),
            grants: Verdict::allow(),
            limits: Limits::default(),
            provisions: Provisions::default(),
            asked: Mutex::default(),
        };
        let mut run = Self { policy, state: RunState::unopened(RunId::from_bytes(RUN)), now };
        run.event(json!({"open": open})).is(Code::Allowed);
        run
    }

    pub(super) fn at(&self) -> Timestamp {
        Timestamp::from_millis(self.now)
    }

    pub(super) fn step(&mut self, event: Event) -> Step {
        let stepped = step(&self.policy, &self.state, &Input::new(self.at(), event));
        self.apply(&stepped.changes);
        stepped
    }

    pub(super) fn apply(&mut self, changes: &[Change]) {
        self.state.apply(self.at(), changes);
    }

    /// Steps an event that is written as a record holds it.
    pub(super) fn event(&mut self, event: Value) -> Step {
        self.step(parse(event))
    }

    pub(super) fn attempt(&mut self, attempt: Attempt) -> Step {
        self.step(Event::Call(Box::new(attempt)))
    }

    pub(super) fn call(&mut self, line: &str) -> Step {
        self.attempt(call(line))
    }

    pub(super) fn call_with(&mut self, line: &str, more: impl FnOnce(&mut Attempt)) -> Step {
        let mut attempt = call(line);
        more(&mut attempt);
        self.attempt(attempt)
    }

    /// Asks for a grant of `capability`.
    pub(super) fn grant(&mut self, capability: &str) -> Step {
        self.event(json!({"grant": {"attempt": call(capability)}}))
    }

    pub(super) fn stop(&mut self, status: &str) -> Step {
        self.event(json!({"stop": {"status": status, "by": "dana", "reason": "a drill"}}))
    }

    pub(super) fn gains(&mut self, label: Label) {
        self.apply(&[Change::Labelled(Labels::from_iter([label]))]);
    }

    pub(super) fn note(&self, key: &str) -> Option<u64> {
        Query::new(&self.state, &call("a.read")).note(key)
    }

    /// Fills the run's notes, but for `room`.
    pub(super) fn fill_notes(&mut self, room: usize) {
        let notes = (room..RunState::NOTES).map(|n| Change::Noted(n.to_string(), 0));
        self.apply(&notes.collect::<Vec<_>>());
    }
}

/// Reads `capability fact...`. A fact is `r:PATH` or `w:PATH` (then `!` for a secret), `get:HOST`,
/// `post:HOST`, `rt:DATABASE`, `wt:DATABASE` or `$program`. The action gives the effect.
pub(super) fn call(line: &str) -> Attempt {
    let mut words = line.split_whitespace();
    let call = Call::new(words.next().unwrap(), Value::Null).unwrap();
    let effect = match call.capability().action() {
        "get" => Effect::Fetch,
        "post" => Effect::Send,
        "write" => Effect::Modify,
        "exec" => Effect::Execute,
        action => action.parse().unwrap_or(Effect::Read),
    };
    let mut attempt = Attempt::new(call, words.map(fact).fold(Facts::new(effect), Facts::touching));
    attempt.digest = digest(line);
    attempt
}

pub(super) fn fact(word: &str) -> Fact {
    let Some((kind, name)) = word.split_once(':') else {
        return Fact::Command(CommandFact::new(vec![word.trim_start_matches('$').into()]));
    };
    let access = if matches!(kind, "r" | "get" | "rt") { Access::Read } else { Access::Write };
    match kind {
        "get" | "post" => {
            let url = format!("https://{name}").parse().unwrap();
            Fact::Host(HostFact::from_url(&url, access).unwrap())
        }
        "rt" | "wt" => Fact::Table(TableFact::new(name, None, access)),
        _ => {
            let mut file = FileFact::new(format!("/ws/{}", name.trim_end_matches('!')), access);
            file.secret = name.ends_with('!');
            Fact::File(file)
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(super) fn digest(text: &str) -> Digest {
    Digest::of("test", &[text.as_bytes()])
}

pub(super) fn constraints(spec: Value) -> Constraints {
    parse::<ConstraintSpec>(spec).resolve(&Places::new("/ws", None)).unwrap()
}

pub(super) fn deny() -> Verdict {
    Verdict::Deny(Denial::new(Code::DeniedByRule, "forbidden").by_rule("no"))
}

pub(super) fn ask(rule: &str) -> Verdict {
    Verdict::ask(Concern::new(Code::ApprovalRequired, format!("{rule} asks")).by_rule(rule))
}

pub(super) fn allow(terms: Value) -> Verdict {
    Verdict::Allow(parse(terms))
}

pub(super) fn trip() -> Ruling {
    let mut ruling = Ruling::from(Verdict::allow());
    ruling.trip = Some(Trip::new("theft", "it stole"));
    ruling
}

pub(super) trait Expect {
    fn verdict(&self) -> &Verdict;

    #[track_caller]
    fn is(&self, code: Code) -> &Self {
        assert_eq!(self.verdict().code(), code, "{:?}", self.verdict());
        self
    }

    #[track_caller]
    fn asks(&self, code: Code) -> &Self {
        assert_eq!(self.verdict().decided(), Decided::Ask, "{:?}", self.verdict());
        self.is(code)
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        let reason = self.verdict().reason();
        assert!(reason.contains(words), "{reason:?} lacks {words:?}");
        self
    }

    #[track_caller]
    fn terms(&self) -> &Terms {
        self.verdict().terms().unwrap()
    }
}

impl Expect for Step {
    fn verdict(&self) -> &Verdict {
        &self.decision
    }
}
