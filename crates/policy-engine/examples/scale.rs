//! Times a decision at 10 rules and at 10,000, with the matching rule last.
//!
//! `cargo run --release -p writgate-policy-engine --example scale`

use std::error::Error;
use std::hint::black_box;
use std::io::{ErrorKind, Write, stdout};
use std::time::{Duration, Instant};

use serde_json::json;
use writgate_core::{
    Access, Attempt, Call, Effect, Fact, Facts, FileFact, HostFact, Places, PolicyEngine, Query,
    RunId, RunState,
};
use writgate_policy_engine::{Document, Policy, Preset};

/// Each rule has its own number in place of `N`, and the last has the text that the call brings.
const MATCHERS: &[(&str, &str)] = &[
    ("{toolClass: mcp, parameters: {room: {in: [N]}}}", "last"),
    ("{path: './data/N/*.csv'}", "last"),
    ("{path: './**/*-N.csv'}", "last"),
    ("{host: '*.N.example'}", "last"),
    ("{capability: 'mcp.N.*'}", "last"),
    ("{principalId: N, effect: read}", "writgate"),
];

fn main() -> Result<(), Box<dyn Error>> {
    let places = Places::new("/ws", None);
    let state = RunState::unopened(RunId::from_bytes([1; 8]));
    let site = HostFact::from_url(&"https://a.last.example".parse()?, Access::Read);
    let site = Fact::Host(site.ok_or("the URL has no host")?);
    let file = Fact::File(FileFact::new("/ws/data/last/a-last.csv", Access::Read));
    for (matcher, last) in MATCHERS {
        let fact = if matcher.contains("host") { &site } else { &file };
        let facts = Facts::new(Effect::Read).touching(fact.clone());
        let attempt = Attempt::new(Call::new("mcp.last.open", json!({"room": "last"}))?, facts);
        let query = Query::new(&state, &attempt);
        write!(stdout(), "{matcher:50}")?;
        for count in [10, 10_000] {
            let names = (1..count).map(|n| format!("n{n}")).chain([last.to_string()]);
            let rule = |name: String| {
                format!(
                    "- {{id: {name}, decision: allow, match: {}}}\n",
                    matcher.replace('N', &name)
                )
            };
            let text = format!("rules:\n{}", names.map(rule).collect::<String>());
            let started = Instant::now();
            let document = Document::new("scale", text.into());
            let policy =
                Policy::load(document, &places, &mut |_, _| Err(ErrorKind::NotFound.into()))?;
            let loaded = started.elapsed();
            if policy.judge(&query).decision.rule() != Some(last) {
                return Err("the last rule did not decide".into());
            }
            let each = fastest(200, || policy.judge(&query));
            write!(stdout(), " {count}: {each:.1?} (load {loaded:.0?})")?;
        }
        writeln!(stdout())?;
    }
    for preset in [Preset::Safe, Preset::WorkspaceAssistant] {
        let load = fastest(1, || Policy::preset(preset, &places));
        writeln!(stdout(), "{preset} loads in {load:.1?}")?;
    }
    Ok(())
}

/// The time of one call, in the best of twenty batches.
fn fastest<T>(batch: u32, work: impl Fn() -> T) -> Duration {
    let time = |_| {
        let started = Instant::now();
        (0..batch).for_each(|_| drop(black_box(work())));
        started.elapsed() / batch
    };
    (0..20).map(time).min().unwrap_or_default()
}
