//! Modes, the context budget and the policy's settings, through the kernel.

mod handles;
mod weaver;

use serde_json::{Value, json};
use writgate_runtime::core::{Code, Completion, Event, Record, Seen};
use writgate_runtime::{Frame, Kernel, Mode, Page, Principal, Run};

use crate::world::{ALLOW_ALL, Expect, World, assert_replays, read, request, write};

const CARD: &str = "4111 1111 1111 1111";

/// A world with 120 customers in `docs/all.json`.
fn shop() -> World {
    let world = World::new();
    let row = |id: usize| json!({"id": id, "plan": (["free", "pro"][id % 2]), "paid": CARD, "rank": id + 1000, "password": "pw-4-you"});
    world.write("ws/docs/all.json", &Value::from_iter((0..120).map(row)).to_string());
    world
}

async fn customers(run: &Run, mode: Mode) -> Frame {
    run.call(read("docs/all.json").with_mode(mode)).await.allowed()
}

fn handle(frame: &Frame) -> String {
    frame.handle().unwrap().id.to_string()
}

async fn last_completion(kernel: &Kernel, run: &Run) -> Completion {
    let stored = kernel.ledger().records(run.id(), 0, 1000).await.unwrap();
    match Record::read(stored.last().unwrap()).unwrap().unwrap().event {
        Event::Complete(done) => done,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn raw_is_for_an_admin_and_is_recorded() {
    let world = shop();
    let (kernel, run) = world.start(&format!("{ALLOW_ALL}firewall: {{maxCharacters: 900}}")).await;
    let refused = customers(&run, Mode::Raw).await;
    assert!(refused.mode() == Mode::Summary && refused.warnings()[0].contains("role admin"));
    assert_eq!(last_completion(&kernel, &run).await.mode.as_deref(), Some("summary"));

    let admin = kernel.open(Principal::new("root").unwrap().with_role("admin")).await.unwrap();
    let raw = customers(&admin, Mode::Raw).await;
    let text = raw.result().unwrap()["content"].as_str().unwrap();
    assert!(text.contains("1119") && !text.contains("pw-4-you") && raw.handle().is_none());
    assert_eq!(last_completion(&kernel, &admin).await.mode.as_deref(), Some("raw"));
    assert_replays(&kernel, &admin).await;
}

#[tokio::test]
async fn the_context_budget_thins_the_mode_and_survives_a_restart() {
    let (world, policy) = (shop(), format!("{ALLOW_ALL}firewall: {{context: {{tokens: 2500}}}}"));
    world.write("ws/docs/a.txt", &"words ".repeat(150));
    let id = world.start(&policy).await.1.id();
    let (mut modes, mut last) = (Vec::new(), None);
    for _ in 0..14 {
        let run = world.builder(&policy).build().unwrap().run(id);
        let frame = run.call(read("docs/a.txt")).await.allowed();
        modes.push(frame.mode());
        last = Some((run, frame));
    }
    modes.dedup();
    assert_eq!(modes, [Mode::Content, Mode::Summary, Mode::HandleOnly]);
    let (run, frame) = last.unwrap();
    assert!(run.expand(&handle(&frame), Page::default()).await.allowed().truncated());
    run.expand(&handle(&frame), Page::default()).await.denied(Code::LimitReached, "context budget");
    assert!(run.state().await.unwrap().context_used() <= 10_000);
    let missing = run.call(read("docs/none")).await.allowed();
    assert!(missing.result().unwrap_err().to_string().contains("no such file"));
}

#[tokio::test]
async fn a_reported_result_takes_the_mode_of_its_check_unless_it_names_one() {
    let world = shop();
    let (_, run) = world.start(ALLOW_ALL).await;
    for (named, expected) in [(None, Mode::Table), (Some(Mode::HandleOnly), Mode::HandleOnly)] {
        let check = request("tool.list_rows", json!({})).with_mode(Mode::Table);
        let call = run.check(check).await.allowed().call;
        let frame = run.report_as(call, Ok(json!([{"a": 1}])), named).await.allowed();
        assert_eq!(frame.mode(), expected);
        run.report(call, Ok(json!([{"a": 2}]))).await.denied(Code::NotPending, "");
        assert_eq!(
            run.expand(&handle(&frame), Page::default()).await.allowed().table(),
            [json!({"a": 1})]
        );
    }
}

#[tokio::test]
async fn a_whole_request_is_cut_only_to_a_stated_budget() {
    let world = shop();
    world.write("ws/docs/a.txt", &"word ".repeat(50_000));
    for (stated, cut) in [("", false), ("firewall: {mode: summary, maxChars: 999}", true)] {
        let (_, run) = world.start(&format!("{ALLOW_ALL}{stated}")).await;
        let frame = run.call(read("docs/a.txt").whole()).await.allowed();
        assert_eq!((frame.mode(), frame.truncated()), (Mode::Content, cut));
    }
}

#[tokio::test]
async fn the_policy_adds_detectors_and_its_exceptions_label_the_run() {
    let world = shop();
    world.write("ws/docs/a.txt", &format!("acme_0123456789ab {CARD}"));
    let policy = format!(
        "{ALLOW_ALL}redaction: {{personal: true, detectors: {{name: Acme_Key, pattern: 'acme_\\w{{12}}'}}}}\n"
    );
    let text = async |run: &Run, args| {
        run.call(request("file.read", args)).await.allowed().result().unwrap()["content"].clone()
    };
    let (_, run) = world.start(&policy).await;
    assert_eq!(
        text(&run, json!({"path": "docs/a.txt"})).await,
        "[REDACTED:acme-key] [REDACTED:card]"
    );
    assert_eq!(text(&run, json!({"path": "docs/a.txt", "offset": 30})).await, "[REDACTED:card]");
    assert!(run.state().await.unwrap().labels().find(Seen::Secret).is_none());

    let (_, run) = world
        .start(&format!("{policy}firewall: {{capabilities: {{file.read: {{except: acme-key}}}}}}"))
        .await;
    assert_eq!(
        text(&run, json!({"path": "docs/a.txt"})).await,
        "acme_0123456789ab [REDACTED:card]"
    );
    assert!(run.state().await.unwrap().labels().find(Seen::Secret).is_some());
}

#[tokio::test]
async fn files_classed_as_personal_are_masked_before_a_range_search_or_write() {
    let world = World::new();
    world.write("ws/docs/a.txt", &format!("paid {CARD}\nplan free\n"));
    let policy = format!("{ALLOW_ALL}capabilities: {{file.read: {{sensitivity: pci}}}}");
    let clerk = Principal::new("clerk").unwrap().with_attribute("tenant", "acme");
    let kernel = world.builder(&policy).build().unwrap();
    let run = kernel.open(clerk).await.unwrap();
    let shown = async |capability: &str, args: Value| {
        run.call(request(capability, args)).await.allowed().result().unwrap().clone()
    };
    let range = shown("file.read", json!({"path": "docs/a.txt", "offset": 5, "length": 9})).await;
    assert_eq!(range["content"], "[REDACTED:card]");
    for (query, count) in [("4111", 0), ("plan", 1)] {
        let found = shown("file.search", json!({"path": "docs/a.txt", "query": query})).await;
        assert_eq!(found["matches"].as_array().unwrap().len(), count);
    }
    let written = run.call(write("docs/a.txt", "paid [REDACTED:card]\nplan pro\n")).await.allowed();
    assert_eq!(written.result().unwrap()["masksRestored"], 1);
    let now = std::fs::read_to_string(world.path("ws/docs/a.txt")).unwrap();
    assert_eq!(now, format!("paid {CARD}\nplan pro\n"));
}

#[tokio::test]
async fn a_search_confirms_no_guess_about_a_field_that_is_not_allowed() {
    let world = shop();
    let policy = format!("{ALLOW_ALL}capabilities: {{file.read: {{allowedFields: [id]}}}}");
    let (_, run) = world.start(&policy).await;
    let guess = async |query: &str| {
        let search = request("file.search", json!({"path": "docs/all.json", "query": query}));
        let frame = run.call(search).await.allowed();
        (frame.result().unwrap().clone(), frame.warnings().to_vec())
    };
    assert_eq!(guess("1007").await, guess("9999").await);
    let rows = customers(&run, Mode::Content).await;
    assert!(rows.result().unwrap()["content"].as_str().unwrap().starts_with("[{\"id\":0},"));
}

#[test]
fn mistakes_in_the_settings_are_placed_and_explained() {
    for (yaml, words) in [
        ("firewall: {maxRow: 5}", "maxRows"),
        ("firewall: {mode: tabel}", "summary, table"),
        ("firewall: {maxCharacters: 0}", "nonzero"),
        ("firewall: {context: {}}", "`tokens` or `characters`"),
        ("firewall: {capabilities: {a.b: {handles: {perRun: 1}}}}", "whole run"),
        ("redaction: {except: [jtw]}", "no such detector"),
        ("redaction: {detectors: [{name: a, pattern: '('}]}", "regular expression"),
        ("sinks: [{type: jsonl}]", "has a `path`"),
        ("sinks: [{endpoint: 'localhost:4318'}]", "is a URL"),
        (
            "sinks: [{url: 'http://a.test', headers: {authorization: Bearer Zq8vK2mXw9Lp4Rt7}}]",
            "{env: NAME}",
        ),
    ] {
        let error =
            World::new().builder(&format!("{ALLOW_ALL}{yaml}")).build().err().unwrap().to_string();
        assert!(
            error.contains("policy:3:") && error.contains(words) && !error.contains("Zq8v"),
            "{error}"
        );
    }
}
