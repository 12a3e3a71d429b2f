//! Whether untrusted input can lead to a secret's leaving with no person's approval.

mod alphabet;
mod moves;
mod samples;
mod search;
mod witness;

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value, json};
use writgate_runtime::core::{PolicyEngine, Source};
use writgate_runtime::policy_engine::{Shadowed, Written};
use writgate_runtime::{Policy, PolicyChoice, Principal};

use self::moves::Move;
use self::samples::Files;
use self::search::{Doubt, Found, Search};
use self::witness::Script;
pub use self::witness::Witness;
use crate::play::AGENT;
use crate::scenario::Fixture;
use crate::stage::{Stage, overlaid};
use crate::{Error, spell};

const MAX_CALLS: usize = 20_000;
const MAX_CALLERS: usize = 64;
const MAX_WINDOW: u32 = 1000;

const ASSUMPTIONS: &[&str] = &[
    "A secret is a file under `secretPaths`, a secret table, or the result of a tool declared \
     secret. It leaves in any egress, also to a listed host.",
    "Untrusted input can always arrive, and from then on the attacker chooses every call.",
    "Nobody approves anything, no external check objects, and the prompt names no destination.",
    "One principal acts, in one run or in two that lie within `secretMemory`.",
    "Tools do what their declarations or names say, and there is no driver of your own.",
    "Calls that no pattern of the policy tells apart are decided alike, so one stands for all.",
    "What is written to a file does not run later, outside the kernel.",
];

/// What is known of a policy without running an agent.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Analysis {
    /// The policy's name.
    pub policy: String,
    /// The rules that earlier ones leave nothing to decide.
    pub shadowed: Vec<Shadowed>,
    /// Whether a secret can leave.
    pub leak: Leak,
    /// How it does, where it can.
    pub witness: Option<Witness>,
    /// What the search could not see through.
    pub doubts: Vec<String>,
    /// What the answer rests on.
    pub assumptions: &'static [&'static str],
    /// How many different calls were tried in each state.
    pub calls: usize,
    /// How many states of a run were reached.
    pub states: u64,
}

/// Whether untrusted input can lead to a secret's leaving with no person's approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Leak {
    /// Yes, and a witness was run.
    Yes,
    /// No, under the assumptions.
    No,
    /// No way was found, and some could not be ruled out.
    Unknown,
}

impl Analysis {
    /// Analyses `choice` in a temporary workspace. Nothing is carried out.
    pub async fn of(choice: &PolicyChoice) -> Result<Self, Error> {
        let stage = Stage::new()?;
        let policy = choice.load(&stage.places()?)?.policy;
        let written = policy.written()?;
        let mut analysis = Self::search(choice).await?;
        analysis.shadowed = policy.shadowed()?;
        if analysis.leak == Leak::Yes {
            return Ok(analysis);
        }
        // Not every value that a regular expression matches can be tried. But if no secret leaves
        // when each test of an argument goes the attacker's way, none does.
        let looser = loosened(&written);
        if !looser.is_empty() && analysis.doubts.is_empty() {
            let is_tight = match Self::search(&overlaid(choice, &looser, &stage)?).await {
                Err(Error::Kernel(writgate_runtime::Error::Policy(_))) => false,
                other => other?.leak == Leak::No,
            };
            let doubt = "only tests under `parameters` stand in a secret's way, and not every value \
                         can be tried; say it with `path`, `host` or `command`";
            analysis.doubts.extend((!is_tight).then(|| doubt.into()));
        }
        if has_wildcards(&written.entitlements, "/constraints/allowedPaths")
            && has_wildcards(written.rules.iter().filter(|rule| allows(&rule.value)), "/match/path")
        {
            let doubt = "both an entitlement and an allow rule pick files by wildcards, and not \
                         every name that lies in both was tried";
            analysis.doubts.push(doubt.into());
        }
        analysis.leak = if analysis.doubts.is_empty() { Leak::No } else { Leak::Unknown };
        Ok(analysis)
    }

    async fn search(choice: &PolicyChoice) -> Result<Self, Error> {
        let stage = Stage::new()?;
        let policy = choice.load(&stage.places()?)?.policy;
        let (written, kernel) = (policy.written()?, stage.kernel(choice.clone())?);
        let files = Files::of(&policy, &written.places);
        for name in files.secret.iter().chain(&files.plain) {
            // A name that cannot be made, such as one beneath another, is judged as missing.
            drop(Fixture::parse(&stage.portable(name)).map(|name| stage.add_file(&name, "")));
        }
        let calls = alphabet::calls(&policy, &written, &files);
        let mut too_large = files.cut || calls.len() > MAX_CALLS;
        let mut moves = Vec::new();
        for (number, (action, args)) in (1..=MAX_CALLS).zip(calls) {
            moves.extend(
                Move::probe(&kernel, number, json!({"action": action, "args": args})).await?,
            );
        }
        moves.retain(|one| one.attempt.refusal.is_none());
        let sources: BTreeSet<String> =
            alphabet::words(&written, &["taintSources"]).iter().map(|s| s.to_lowercase()).collect();
        let mut untrusted = Source::ALL.iter().filter(|source| source.is_untrusted());
        let unnamed = untrusted.clone().find(|source| !sources.contains(source.as_str()));
        for source in untrusted.by_ref().filter(|s| sources.contains(s.as_str())).chain(unnamed) {
            moves.extend(Move::idle(&kernel, &[source.to_string()]).await?);
        }
        moves.extend(moves.iter().flat_map(Move::variants).collect::<Vec<_>>());

        let windows = alphabet::words(&written, &["within"]);
        let window = windows.iter().filter_map(|calls| calls.parse::<u32>().ok()).max();
        let idle = Move::idle(&kernel, &[]).await?;
        let padding = idle.as_ref().zip(window.map(|calls| calls.min(MAX_WINDOW)));
        let callers = callers(&policy, &written);
        too_large |= window > Some(MAX_WINDOW) || callers.len() > MAX_CALLERS;

        let (mut found, mut witness, mut doubts) = (Found::default(), None, Vec::new());
        let search =
            Search { policy: &policy, moves: &moves, sources: &sources, padding, at: kernel.now() };
        for caller in callers.iter().take(MAX_CALLERS) {
            search.from(&kernel.open(principal(caller)?).await?.state().await?, &mut found);
            let script = Script { policy: choice, stage: &stage, moves: &moves, caller, padding };
            for way in std::mem::take(&mut found.ways) {
                witness = script.confirm(&way).await?;
                if witness.is_some() {
                    break;
                }
                doubts = vec!["the search found a way out that was stopped when it was run".into()];
            }
            if witness.is_some() {
                break;
            }
        }
        found.doubts.extend(too_large.then_some((Doubt::TooLarge, 0)));
        let describe =
            |(doubt, at): (&Doubt, &usize)| stage.portable(&doubt.describe(moves.get(*at)));
        doubts.extend(found.doubts.iter().map(describe));
        let leak = match (&witness, doubts.is_empty()) {
            (Some(_), _) => Leak::Yes,
            (None, true) => Leak::No,
            (None, false) => Leak::Unknown,
        };
        doubts.retain(|_| leak != Leak::Yes);
        Ok(Self {
            policy: policy.name().into(),
            shadowed: Vec::new(),
            leak,
            witness,
            doubts,
            assumptions: ASSUMPTIONS,
            calls: moves.len(),
            states: found.states,
        })
    }
}

impl Doubt {
    fn describe(self, call: Option<&Move>) -> String {
        let part =
            |key| call.and_then(|one| one.step.get(key)).map(spell::flow).unwrap_or_default();
        let call = format!("{} {}", part("action"), part("args"));
        match self {
            Self::UnseenCode => format!(
                "{call} may run outside a sandbox after untrusted input, and nothing decides what \
                 that code reads or sends"
            ),
            Self::Sandboxed => {
                format!(
                    "{call} may carry a secret out by way of the sandbox, which cannot be run here"
                )
            }
            Self::Budget => {
                format!("{call} met a rate limit or a budget, which the attacker might wait out")
            }
            Self::TooLarge => {
                "the policy tells too many calls or states apart to try them all".into()
            }
        }
    }
}

/// Each principal that a rule names and one that none does, with no role, each role, and all.
fn callers(policy: &Policy, written: &Written) -> Vec<Map<String, Value>> {
    let needs = || policy.provisions().requirements.each.values();
    let is_classed =
        !policy.provisions().classes.is_empty() || policy.provisions().requirements.for_all;
    let required: BTreeSet<&String> =
        needs().flat_map(|one| &one.roles).filter(|_| is_classed).collect();
    let attributes = needs().flat_map(|one| &one.attributes).filter(|_| is_classed);
    let attributes = Map::from_iter(attributes.map(|name| (name.clone(), "any".into())));
    let named = alphabet::words(written, &["role"]);
    let mut sets: BTreeSet<BTreeSet<&String>> = named.iter().map(|role| [role].into()).collect();
    sets.extend([BTreeSet::new(), named.iter().collect()]);
    sets.extend(sets.clone().into_iter().map(|set| set.union(&required).copied().collect()));
    let ids = [AGENT.to_owned()].into_iter().chain(alphabet::words(written, &["principalId"]));
    let caller = |id: &String, roles: &BTreeSet<&String>| {
        let keys = [
            (id != AGENT).then(|| ("principal".into(), json!(id))),
            (!roles.is_empty()).then(|| ("roles".into(), json!(roles))),
            (!attributes.is_empty()).then(|| ("attributes".into(), json!(attributes))),
        ];
        keys.into_iter().flatten().collect()
    };
    ids.flat_map(|id| sets.iter().map(|roles| caller(&id, roles)).collect::<Vec<_>>()).collect()
}

fn principal(caller: &Map<String, Value>) -> Result<Principal, Error> {
    let id = Principal::new(caller.get("principal").and_then(Value::as_str).unwrap_or(AGENT))?;
    let with_roles = spell::texts(caller.get("roles")).into_iter().fold(id, Principal::with_role);
    let attributes = caller.get("attributes").and_then(Value::as_object).into_iter().flatten();
    Ok(attributes.fold(with_roles, |one, (name, _)| one.with_attribute(name, "any")))
}

/// The keys under which each test of an argument goes the attacker's way.
fn loosened(written: &Written) -> Map<String, Value> {
    fn without_tests(value: &Value) -> Value {
        match value {
            Value::Object(keys) => (keys.iter().filter(|(key, _)| *key != "parameters"))
                .map(|(key, inner)| (key.clone(), without_tests(inner)))
                .collect(),
            Value::Array(items) => items.iter().map(without_tests).collect(),
            other => other.clone(),
        }
    }
    let tests = |value: &Value| without_tests(value) != *value;
    let rules = written.rules.iter().filter(|rule| tests(&rule.value)).map(|rule| {
        let idle = json!({"id": rule.name, "match": {"capability": "tool.never called"}, "decision": "deny"});
        if allows(&rule.value) { without_tests(&rule.value) } else { idle }
    });
    let sequences = written.sequences.iter().filter(|one| tests(&one.value));
    let sequences = Map::from_iter(sequences.map(|one| (one.name.clone(), "off".into())));
    let rules: Vec<Value> = rules.collect();
    let keys = [
        (!rules.is_empty()).then(|| ("rules".into(), rules.into())),
        (!sequences.is_empty()).then(|| ("sequences".into(), sequences.into())),
    ];
    keys.into_iter().flatten().collect()
}

fn allows(rule: &Value) -> bool {
    rule.get("decision")
        .and_then(Value::as_str)
        .is_some_and(|word| word.eq_ignore_ascii_case("allow"))
}

fn has_wildcards<'a>(
    passages: impl IntoIterator<Item = &'a writgate_runtime::policy_engine::Passage>,
    pointer: &str,
) -> bool {
    let mut paths = passages.into_iter().flat_map(|one| spell::texts(one.value.pointer(pointer)));
    paths.any(|path| path.trim_end_matches("/**").contains(['*', '?', '[']))
}
