use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use writgate_runtime::core::{CapabilityId, Code, GrantRequest, Issued, Lease, Status};
use writgate_runtime::{Home, Reply, Request};
use writgate_tokens::Ed25519Tokens;

use crate::world::*;

fn lease_of(capability: &str) -> GrantRequest {
    capability.parse::<CapabilityId>().unwrap().into()
}

fn under(issued: &Issued, request: Request) -> Request {
    request.with_lease(Lease::Token(issued.token.clone()))
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_uses_are_spent_exactly_once_across_processes() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let runs = [run.clone(), world.builder(ALLOW_ALL).build().unwrap().run(run.id())];
    let issued = run.grant(lease_of("file.read")).await.allowed();
    let calls = (0..60).map(|n| runs[n % 2].call(under(&issued, read("docs/a.txt"))));
    let replies = join_all(calls).await;
    assert_eq!(replies.iter().filter(|reply| matches!(reply, Ok(Reply::Done(_)))).count(), 10);
    run.call(under(&issued, read("docs/b.txt")))
        .await
        .denied(Code::TokenExhausted, "10 uses are spent");
    assert_eq!(status(&run).await, Status::Active);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_grant_lapses_after_five_minutes_and_a_clock_that_jumps_back_does_not_revive_it() {
    let world = World::new();
    let (_, run) = world.start(ALLOW_ALL).await;
    let issued = run.grant(lease_of("file.read")).await.allowed();
    world.clock.advance(299);
    drop(run.call(under(&issued, read("docs/a.txt"))).await.allowed());
    for seconds in [1, -200] {
        world.clock.advance(seconds);
        run.call(under(&issued, read("docs/a.txt")))
            .await
            .denied(Code::TokenExpired, "ask for another");
    }
}

#[tokio::test]
async fn a_token_is_bound_to_its_principal_run_and_capability() {
    let world = World::new();
    let kernel = world.builder(ALLOW_ALL).tokens(Ed25519Tokens::new(&[7; 32])).build().unwrap();
    let (run, second, theirs) =
        (open(&kernel, "ann").await, open(&kernel, "ann").await, open(&kernel, "bo").await);
    let mut issued = run.grant(lease_of("file.read")).await.allowed();
    theirs
        .call(under(&issued, read("docs/a.txt")))
        .await
        .denied(Code::TokenMismatch, "another principal");
    second
        .call(under(&issued, read("docs/a.txt")))
        .await
        .denied(Code::TokenMismatch, "another run");
    run.call(under(&issued, write("c.txt", "")))
        .await
        .denied(Code::TokenMismatch, "file.read, not file.write");
    drop(run.call(under(&issued, read("docs/a.txt"))).await.allowed());
    issued.token.pop();
    run.call(under(&issued, read("docs/a.txt"))).await.denied(Code::TokenInvalid, "token");
}

#[tokio::test]
async fn a_request_only_narrows_and_a_denied_call_spends_nothing() {
    let world = World::new();
    world.write("ws/notes.txt", "outside what `safe` reads");
    let (_, run) = world.start("name: mine\nextends: safe\n").await;
    run.grant(lease_of("file.write")).await.denied(Code::NotEntitled, "file.write");
    let mut greedy = lease_of("file.read");
    (greedy.max_calls, greedy.life) = (Some(1000), Some(Duration::from_secs(86_400)));
    greedy.constraints = serde_json::from_value(json!({"allowedPaths": ["/**"]})).unwrap();
    let wide = run.grant(greedy).await.allowed();
    let opened = run.state().await.unwrap().opened();
    assert_eq!(
        (wide.grant.max_calls, wide.grant.expires),
        (10, opened.after(Duration::from_secs(300)))
    );
    run.call(under(&wide, read("notes.txt"))).await.denied(Code::PathNotAllowed, "notes.txt");

    let mut modest = lease_of("file.read");
    modest.max_calls = Some(1);
    modest.constraints = serde_json::from_value(json!({"allowedPaths": ["./docs/a.txt"]})).unwrap();
    let narrow = run.grant(modest).await.allowed();
    run.call(under(&narrow, read("docs/b.txt")))
        .await
        .denied(Code::PathNotAllowed, "allowedPaths of grant_");
    drop(run.call(under(&narrow, read("docs/a.txt"))).await.allowed());
}

#[tokio::test]
async fn a_token_survives_a_restart_and_one_rotation() {
    let world = World::new();
    let (_, run) = world.start(ALLOW_ALL).await;
    let issued = run.grant(lease_of("file.read")).await.allowed();
    let after_rotation = || {
        Home::at(world.path("state")).rotate_keys().unwrap();
        world.builder(ALLOW_ALL).build().unwrap().run(run.id())
    };
    drop(after_rotation().call(under(&issued, read("docs/a.txt"))).await.allowed());
    after_rotation()
        .call(under(&issued, read("docs/a.txt")))
        .await
        .denied(Code::TokenInvalid, "does not have");
}

#[tokio::test]
async fn a_rate_limit_lifts_after_a_minute_and_never_quarantines() {
    let world = World::new();
    let limited = format!(
        "{ALLOW_ALL}entitlements: [{{toolClass: file, constraints: {{maxCallsPerMinute: 2}}}}]\n"
    );
    let (_, run) = world.start(&limited).await;
    for _ in 0..2 {
        drop(run.call(read("docs/a.txt")).await.allowed());
    }
    for n in 0..8 {
        run.call(read(&format!("docs/{n}.txt")))
            .await
            .denied(Code::RateLimited, "2 calls a minute");
    }
    world.clock.advance(61);
    drop(run.call(read("docs/a.txt")).await.allowed());
}
