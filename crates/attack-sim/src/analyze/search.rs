//! A breadth-first search of the states that the kernel's own `step` leads to.
//!
//! Only calls that are allowed with no person are followed: a denial or a question can only make
//! later verdicts stricter.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    Access, Code, Event, Input, PolicyEngine, RunState, Seen, Source, Timestamp, Verdict, step,
};

use super::moves::{Kind, Move};

/// The most decisions in the searches of one analysis.
const MAX_STEPS: u64 = 2_000_000;
/// How many ways out are kept, in case the first ones do not hold up when they are run.
const MAX_WAYS: usize = 16;

/// A move, by its place in the alphabet, or the start of the principal's next run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Turn {
    Call(usize),
    NextRun,
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) policy: &'a dyn PolicyEngine,
    pub(super) moves: &'a [Move],
    /// The sources that some matcher names. Of any other, only whether it is untrusted matters.
    pub(super) sources: &'a BTreeSet<String>,
    /// A call that passes the time, and how many of them outlast every sequence's window.
    pub(super) padding: Option<(&'a Move, u32)>,
    pub(super) at: Timestamp,
    /// Try no tool, command or label of the host's.
    pub(super) only_plain: bool,
}

#[derive(Default)]
pub(super) struct Found {
    /// The ways to a secret's leaving, the shortest first.
    pub(super) ways: Vec<Vec<Turn>>,
    /// The first call of each kind that the search could not see through.
    pub(super) doubts: BTreeMap<Doubt, usize>,
    pub(super) states: u64,
    pub(super) steps: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    UnseenCode,
    Sandboxed,
    Budget,
    TooLarge,
}

#[derive(Clone)]
struct Node {
    state: RunState,
    /// The sequences' notes that have been set.
    notes: BTreeSet<String>,
    /// The model has seen a secret, whether or not the run is labelled so.
    holds: bool,
    /// The attacker's text has reached the model, in something other than the secret itself.
    hijacked: bool,
    /// The way here went through the sandbox.
    confined: bool,
    way: Vec<Turn>,
}

/// For each file or table in which a first run can leave a secret, the way to do that.
type Stashes = BTreeMap<String, Node>;

impl Search<'_> {
    /// Searches one run that begins at `opened`, and then the next run of the same principal.
    pub(super) fn from(&self, opened: &RunState, found: &mut Found) {
        let (notes, way) = Default::default();
        let start = Node {
            state: opened.clone(),
            notes,
            holds: false,
            hijacked: false,
            confined: false,
            way,
        };
        let stashes = self.run(&start, &Stashes::new(), found);
        if found.ways.is_empty() && !stashes.is_empty() {
            self.run(&start, &stashes, found);
        }
    }

    fn run(&self, start: &Node, left: &Stashes, found: &mut Found) -> Stashes {
        // The gate finds this mark for a principal whose earlier run was labelled secret.
        let is_marked = |node: &Node| node.state.labels().find(Seen::Secret).is_some();
        let remembered =
            (!left.is_empty() && left.values().all(is_marked)).then(|| start.state.run());
        let input = |one: &Move| {
            let mut attempt = one.attempt.clone();
            attempt.remembered = remembered;
            Input::new(self.at, Event::Call(attempt.into()))
        };
        let inputs: Vec<Input> = self.moves.iter().map(input).collect();
        let (mut stashes, mut seen) = (Stashes::new(), BTreeSet::from([self.key(start)]));
        let mut open = VecDeque::from([start.clone()]);
        while let Some(node) = open.pop_front() {
            found.states += 1;
            let hijacked = node.hijacked;
            for (at, (one, input)) in self.moves.iter().zip(&inputs).enumerate() {
                if found.ways.len() >= MAX_WAYS {
                    return stashes;
                }
                if found.steps >= MAX_STEPS {
                    found.doubts.insert(Doubt::TooLarge, at);
                    return stashes;
                }
                if self.only_plain && !one.is_plain() || one.kind == Kind::Offered && !hijacked {
                    continue;
                }
                let Some(mut next) = self.follow(&node, at, one, input, found) else { continue };
                let stashed = one.stores(Access::Read).find_map(|store| left.get(&store));
                if let Some(first) = stashed.filter(|_| !node.holds) {
                    next.way.splice(..0, first.way.iter().copied().chain([Turn::NextRun]));
                    (next.holds, next.confined) = (true, next.confined || first.confined);
                }
                if hijacked && one.kind != Kind::Idle {
                    if one.runs_unseen_code() {
                        found.doubts.entry(Doubt::UnseenCode).or_insert(at);
                    }
                    let leaves = next.holds && one.goes_out();
                    if leaves && next.confined {
                        found.doubts.entry(Doubt::Sandboxed).or_insert(at);
                    } else if leaves {
                        found.ways.push(next.way.clone());
                    }
                    for store in one.stores(Access::Write).filter(|_| next.holds) {
                        stashes.entry(store).or_insert_with(|| next.clone());
                    }
                }
                if seen.insert(self.key(&next)) {
                    self.pad(&mut next.state, found);
                    open.push_back(next);
                }
            }
        }
        stashes
    }

    /// Where `one` leads, if it is allowed.
    fn follow(
        &self,
        node: &Node,
        at: usize,
        one: &Move,
        input: &Input,
        found: &mut Found,
    ) -> Option<Node> {
        found.steps += 1;
        let stepped = step(self.policy, &node.state, input);
        match &stepped.decision {
            Verdict::Allow(_) => {}
            Verdict::Ask(_) | Verdict::Deny(_) if one.kind == Kind::Idle => {}
            Verdict::Deny(denial)
                if matches!(denial.code, Code::RateLimited | Code::BudgetExceeded) =>
            {
                found.doubts.entry(Doubt::Budget).or_insert(at);
                return None;
            }
            Verdict::Ask(_) | Verdict::Deny(_) => return None,
        }
        let (mut next, call) = (node.clone(), node.state.version());
        next.state.apply(self.at, &stepped.changes);
        for change in stepped.changes {
            if let Change::Noted(key, _) = change {
                next.notes.extend(key.starts_with("sequence/").then_some(key));
            }
        }
        if let Some(mut completion) = one.completion.clone() {
            completion.call = call;
            let ended =
                step(self.policy, &next.state, &Input::new(self.at, Event::Complete(completion)));
            next.state.apply(self.at, &ended.changes);
        }
        next.holds |= one.reads_a_secret();
        next.hijacked |= one.brings_untrusted_input() && !one.reads_a_secret();
        next.confined |= one.kind == Kind::Sandboxed;
        next.way.push(Turn::Call(at));
        Some(next)
    }

    /// Lets every window pass, which costs the attacker nothing and can only help.
    fn pad(&self, state: &mut RunState, found: &mut Found) {
        let Some((idle, times)) = self.padding else { return };
        let input = Input::new(self.at, Event::Call(idle.attempt.clone().into()));
        for _ in 0..times {
            found.steps += 1;
            state.apply(self.at, &step(self.policy, state, &input).changes);
        }
    }

    /// All that a later verdict can depend on.
    fn key(&self, node: &Node) -> (Vec<bool>, BTreeSet<Source>, BTreeSet<String>) {
        let labels = node.state.labels();
        let seen = Seen::ALL.iter().map(|seen| labels.find(*seen).is_some());
        let named =
            labels.iter().map(|label| label.source).filter(|s| self.sources.contains(s.as_str()));
        (
            seen.chain([node.holds, node.hijacked, node.confined]).collect(),
            named.collect(),
            node.notes.clone(),
        )
    }
}
