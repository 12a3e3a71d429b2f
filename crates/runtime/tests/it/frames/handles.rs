use serde_json::json;
use writgate_runtime::core::{Code, Status};
use writgate_runtime::{Mode, Page};

use super::{CARD, customers, handle, last_completion, shop};
use crate::world::{ALLOW_ALL, Expect, assert_replays, open, read};

#[tokio::test]
async fn a_handle_pages_under_any_policy_that_allowed_its_call_and_after_a_restart() {
    let closed = "name: closed\nentitlements: [{toolClass: file}]\nrules:
  - {id: read, priority: 1, match: {toolClass: file}, decision: allow}
  - {id: rest, priority: 999, match: {}, decision: deny}";
    for policy in [closed, "name: s\nextends: safe", "name: s\nextends: strict"] {
        let world = shop();
        std::fs::rename(world.path("ws/docs/all.json"), world.path("ws/data/all.json")).unwrap();
        let (id, name) = {
            let (_, run) = world.start(policy).await;
            (
                run.id(),
                handle(&run.call(read("data/all.json").with_mode(Mode::Summary)).await.allowed()),
            )
        };
        let kernel = world.builder(policy).build().unwrap();
        let (run, page) = (kernel.run(id), Page::range(1, 2).with_filter("plan", "pro"));
        let frame = run.expand(&name, page.with_fields(&["id", "password"])).await.allowed();
        let masked = |id| json!({"id": id, "password": "[REDACTED:assignment]"});
        assert_eq!(frame.table(), [masked(3), masked(5)]);
        assert_eq!(last_completion(&kernel, &run).await.handle, Some(name));
        assert!(!world.ledger_shows(CARD) && !world.ledger_shows("pw-4-you"));
        assert_replays(&kernel, &run).await;
    }
}

#[tokio::test]
async fn a_handle_belongs_to_its_run_and_lapses() {
    let world = shop();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let name = handle(&customers(&run, Mode::HandleOnly).await);
    for other in
        [open(&kernel, "ann").await, open(&kernel, "bo").await, run.child(None).await.allowed()]
    {
        other.expand(&name, Page::default()).await.denied(Code::HandleMismatch, "another run");
    }
    for unknown in ["", "../x", &format!("{name}0")] {
        run.expand(unknown, Page::default()).await.denied(Code::HandleNotFound, "handle");
    }
    world.clock.advance(3599);
    assert_eq!(run.expand(&name, Page::default()).await.allowed().table().len(), 50);
    world.clock.advance(1);
    run.expand(&name, Page::default()).await.denied(Code::HandleExpired, "call again");
}

#[tokio::test]
async fn the_oldest_handle_makes_room() {
    let world = shop();
    let (_, run) = world.start(&format!("{ALLOW_ALL}firewall: {{handles: {{perRun: 2}}}}")).await;
    let mut names = Vec::new();
    for _ in 0..3 {
        names.push(handle(&customers(&run, Mode::Table).await));
    }
    run.expand(&names[0], Page::default()).await.denied(Code::HandleNotFound, "newer ones");
    drop(run.expand(&names[1], Page::default()).await.allowed());
}

#[tokio::test]
async fn a_filter_confirms_no_guess_about_a_hidden_field() {
    let world = shop();
    let settings = "firewall: {capabilities: {file.read: {personal: true, allowedFields: [id, paid], maxRows: 7}}}";
    let (_, run) = world.start(&format!("{ALLOW_ALL}{settings}")).await;
    let name = handle(&customers(&run, Mode::Summary).await);
    let seen = async |page: Page| json!(run.expand(&name, page).await.allowed());
    let guess = |field, value| seen(Page::default().with_filter(field, value));
    assert_eq!(guess("rank", json!(1003)).await, guess("rank", json!(7)).await);
    assert_eq!(guess("paid", json!(CARD)).await, guess("paid", json!("4")).await);
    assert_eq!(guess("id", json!(3)).await["table"], json!([{"id": 3, "paid": "[REDACTED:card]"}]));
    assert_eq!(
        seen(Page::range(0, 99).with_fields(&["rank"])).await["table"],
        json!(vec![json!({}); 7])
    );
    assert!(!world.ledger_shows(CARD));
}

#[tokio::test]
async fn a_stopped_run_expands_only_what_it_could_still_read() {
    let world = shop();
    let (_, run) = world.start(ALLOW_ALL).await;
    let ordinary = handle(&customers(&run, Mode::HandleOnly).await);
    let secret = handle(&run.call(read("data/.env").with_mode(Mode::HandleOnly)).await.allowed());
    drop(run.expand(&secret, Page::default()).await.allowed());
    drop(run.stop(Status::Quarantined, "operator", "why not").await.allowed());
    run.expand(&secret, Page::default()).await.denied(Code::RunQuarantined, "");
    drop(run.expand(&ordinary, Page::default()).await.allowed());
    drop(run.stop(Status::Halted, "operator", "why not").await.allowed());
    run.expand(&ordinary, Page::default()).await.denied(Code::RunHalted, "");
}

#[tokio::test]
async fn a_later_policy_governs_an_earlier_handle() {
    let world = shop();
    let (_, run) = world.start(ALLOW_ALL).await;
    let name = handle(&customers(&run, Mode::HandleOnly).await);
    let under = async |policy: String| {
        world.builder(&policy).build().unwrap().run(run.id()).expand(&name, Page::range(0, 1)).await
    };
    let denying = |what| {
        ALLOW_ALL
            .replace("[{", &format!("[{{id: no, priority: 1, match: {what}, decision: deny}}, {{"))
    };
    under(denying("{path: ./docs}")).await.denied(Code::HandleExpired, "policy has changed");
    under(denying("{capability: handle.expand}")).await.denied(Code::DeniedByRule, "rule no");
    let frame = under(format!("{ALLOW_ALL}redaction: {{personal: true}}")).await.allowed();
    assert_eq!(frame.table()[0]["paid"], "[REDACTED:card]");
}
