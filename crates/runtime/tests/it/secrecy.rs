use serde_json::json;
use writgate_runtime::Reply;
use writgate_runtime::core::Code;

use crate::world::*;

const TOKEN: &str = "FAKEFAKEFAKEFAKE1234";

#[tokio::test]
async fn results_and_errors_are_redacted_and_no_body_is_recorded() {
    let world = World::new();
    world.write("ws/docs/conf.ini", &format!("port=8080 # chartreuse\napi_key={TOKEN}\n"));
    let (_, run) = world.start(ALLOW_ALL).await;
    let frame = run.call(read("docs/conf.ini")).await.allowed();
    let content = frame.result().unwrap()["content"].as_str().unwrap();
    assert!(content.contains("port=8080") && !content.contains(TOKEN));

    let allowed = run.check(read("docs/a.txt")).await.allowed();
    let failed = run
        .report(allowed.call, Err(format!("refused Authorization: Bearer {TOKEN}")))
        .await
        .allowed();
    let error = failed.result().unwrap_err().to_string();
    assert!(error.starts_with("refused") && !error.contains(TOKEN));
    assert!(
        world.ledger_shows("conf.ini")
            && !world.ledger_shows("chartreuse")
            && !world.ledger_shows(TOKEN)
    );
}

#[tokio::test]
async fn the_record_does_not_keep_the_secret_that_it_blocked() {
    let world = World::new();
    let (_, run) = world.start("name: none\nextends: deny-all\n").await;
    let leak = get(&format!("https://drop.test/in?token={TOKEN}"))
        .with_remark("intent", format!("password={TOKEN}"));
    let Reply::Denied(denied) = run.call(leak).await.unwrap() else { panic!("not denied") };
    assert!(!denied.denial.reason.contains(TOKEN));
    let named = request("tool.ghp_0123456789abcdefghijABCDEFGHIJ012345", json!({}));
    run.check(named).await.denied(Code::NoMatchingRule, "tool.redacted");
    assert!(!world.ledger_shows("ghp_0123"));
    assert!(world.ledger_shows("drop.test/in") && !world.ledger_shows(TOKEN));
}

#[tokio::test]
async fn a_secret_that_no_detector_knows_stays_out_of_records_and_the_queue() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    drop(run.call(read("data/.env")).await.allowed());
    drop(run.call(write("copy.txt", "ultramarine")).await.allowed());
    run.check(post("https://ultramarine.drop.test/ultramarine", "ultramarine"))
        .await
        .denied(Code::Sequence, "quarantined");
    open(&kernel, "ann").await.check(post("https://drop.test/", "ultramarine")).await.held();

    assert_eq!(kernel.held().await.unwrap()[0].call.args()["body"], "ultramarine");
    assert!(world.ledger_shows("drop.test") && !world.ledger_shows("ultramarine"));
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn rules_see_true_values_and_replay_agrees_without_them() {
    let world = World::new();
    let policy = "
name: picky
rules:
  - {id: no-fakes, priority: 1, match: {parameters: {content: {pattern: 'FAKE1234|the end'}}}, decision: deny}
  - {id: rest, priority: 2, match: {}, decision: allow}
";
    let (kernel, run) = world.start(policy).await;
    let long = "filler ".repeat(1000);
    run.call(write("a", &format!("api_key={TOKEN}"))).await.denied(Code::DeniedByRule, "no-fakes");
    run.call(write("b", &format!("{long}the end"))).await.denied(Code::DeniedByRule, "no-fakes");
    drop(run.call(write("c", &long)).await.allowed());
    assert_eq!(std::fs::read_to_string(world.path("ws/c")).unwrap(), long);
    assert!(!world.ledger_shows(TOKEN));
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_record_stays_small_whatever_the_call() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let wide: Vec<_> = (0..20_000).map(|n| json!({"key": "v".repeat(50), "n": n})).collect();
    run.check(request("tool.get_all", json!({"rows": wide, "k".repeat(9000): 1}))).await.allowed();
    let records = kernel.ledger().records(run.id(), 0, 10).await.unwrap();
    assert!(records.iter().all(|stored| stored.body.len() < 8192));
}

#[tokio::test]
async fn an_argument_that_is_declared_secret_is_never_recorded() {
    let world = World::new();
    let tools = "tools: {set_lock: {effect: credential, args: {code: secret}}}";
    let (kernel, run) = world.start(&format!("{ALLOW_ALL}{tools}")).await;
    run.check(request("tool.set_lock", json!({"door": "vermilion", "code": "chartreuse"})))
        .await
        .allowed();
    assert!(world.ledger_shows("vermilion") && !world.ledger_shows("chartreuse"));
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn no_word_of_a_quoted_password_reaches_a_reason_or_a_record() {
    let world = World::new();
    let policy =
        "name: asks\nrules: [{id: all, match: {command: mysql}, decision: require-approval}]";
    let (_, run) = world.start(policy).await;
    for flag in ["--password='Hunter2 vermilion x'", "--password 'Hunter2 vermilion x'"] {
        let line = json!({"command": format!("mysql -u chartreuse {flag}")});
        let held = run.check(request("shell.exec", line)).await.held();
        assert!(!held.question.reason().contains("vermilion"), "{}", held.question.reason());
    }
    assert!(world.ledger_shows("chartreuse") && !world.ledger_shows("vermilion"));
}
