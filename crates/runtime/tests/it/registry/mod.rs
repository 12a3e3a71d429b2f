//! Capabilities that a program registers, and what they require of a caller.

mod requirements;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use writgate_runtime::core::{Code, Effect, Fault, FaultKind};
use writgate_runtime::{Capability, Error, Function};

use crate::world::*;

fn capability(id: &str, effect: Effect) -> Capability {
    Capability::new(id, effect, "").unwrap()
}

/// A driver that always gives `result`, and how often it has run.
fn counted(capability: Capability, result: Result<Value, Fault>) -> (Function, Arc<AtomicUsize>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let work = move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        std::future::ready(result.clone())
    };
    (Function::new(capability, work), runs)
}

fn down() -> Result<Value, Fault> {
    Err(Fault::new(FaultKind::Timeout, "no answer"))
}

#[tokio::test]
async fn a_closure_runs_only_on_arguments_that_fit_its_schema() {
    let world = World::new();
    let schema = json!({"required": ["n"], "properties": {"n": {"type": "integer"}}});
    let double = capability("math.double", Effect::Read).with_schema(schema);
    let work =
        async |args: writgate_runtime::core::Args| Ok(json!(args["n"].as_i64().unwrap() * 2));
    let kernel = world.builder(ALLOW_ALL).function(double, work).build().unwrap();
    let run = open(&kernel, "ann").await;
    let frame = run.call(request("math.double", json!({"n": 21}))).await.allowed();
    assert_eq!(frame.result().unwrap(), 42);
    let wrong = request("math.double", json!({"n": "many"}));
    let denial = run.call(wrong).await.denied(Code::InvalidArguments, "at args/n");
    assert!(!denial.reason.contains("many"), "{}", denial.reason);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_policy_gives_a_hosts_tool_a_schema_and_words_to_be_found_by() {
    let world = World::new();
    let described =
        "capabilities: {refund: {tags: [billing], schema: {properties: {sum: {maximum: 50}}}}}";
    let (kernel, run) = world.start(&format!("{ALLOW_ALL}{described}")).await;
    run.check(request("tool.refund", json!({"sum": 50}))).await.allowed();
    run.check(request("tool.refund", json!({"sum": 51})))
        .await
        .denied(Code::InvalidArguments, "args/sum");
    assert_eq!(kernel.search("billing", 10)[0].id.as_str(), "tool.refund");
    let broken = world.builder("capabilities: {refund: {schema: {type: 7}}}").build();
    assert!(broken.err().unwrap().to_string().contains("not a valid JSON Schema"));
}

#[test]
fn an_id_is_offered_once() {
    let twice = [0, 1].map(|_| counted(capability("crm.find", Effect::Read), down()).0);
    let builder =
        twice.into_iter().fold(World::new().builder(ALLOW_ALL).root("/"), |b, one| b.driver(one));
    assert!(matches!(builder.build(), Err(Error::DuplicateCapability(_))));
}

#[tokio::test]
async fn a_search_ranks_names_over_descriptions_and_breaks_ties_by_id() {
    let world = World::new();
    let offered = [
        ("billing.void_invoice", "Cancels"),
        ("crm.notes", "Notes, which may mention an invoice"),
        ("billing.send_invoice", "Delivers"),
    ];
    let builder = offered.into_iter().fold(world.builder(ALLOW_ALL), |builder, (id, says)| {
        builder.driver(counted(Capability::new(id, Effect::Read, says).unwrap(), down()).0)
    });
    let kernel = builder.build().unwrap();
    let found = |goal, limit| {
        Vec::from_iter(kernel.search(goal, limit).iter().map(|one| one.id.to_string()))
    };
    assert_eq!(
        found("the Invoices", 10),
        ["billing.send_invoice", "billing.void_invoice", "crm.notes"]
    );
    assert_eq!(found("void an invoice", 1), ["billing.void_invoice"]);
    assert_eq!(found("zebra of the", 10), [""; 0]);
}

#[tokio::test]
async fn a_read_falls_back_in_order_and_a_write_never_does() {
    let world = World::new();
    let find = || capability("crm.find", Effect::Read);
    let results = [down(), Ok(json!("second")), Ok(json!("third"))];
    let [first, second, third] = results.map(|result| counted(find(), result));
    let builder = world.builder(ALLOW_ALL).driver(first.0).fallback(second.0).fallback(third.0);
    let run = open(&builder.build().unwrap(), "ann").await;
    assert_eq!(
        run.call(request("crm.find", json!({}))).await.allowed().result().unwrap(),
        "second"
    );
    assert_eq!([first.1, second.1, third.1].map(|runs| runs.load(Ordering::SeqCst)), [1, 1, 0]);

    let both = |one: Capability| {
        let builder = world.builder(ALLOW_ALL).driver(counted(one.clone(), down()).0);
        builder.fallback(counted(one, down()).0).build()
    };
    let run = open(&both(find()).unwrap(), "ann").await;
    let failed = run.call(request("crm.find", json!({}))).await.allowed();
    assert_eq!(
        failed.result().unwrap_err().to_string(),
        "every driver failed: (1) no answer; (2) no answer"
    );
    let refused = both(capability("crm.add", Effect::Create)).err().unwrap();
    assert!(refused.to_string().contains("can have no fallback"), "{refused}");
}
