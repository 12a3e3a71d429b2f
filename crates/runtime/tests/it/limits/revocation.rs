use serde_json::json;
use writgate_runtime::core::{CapabilityId, Code, GrantRequest, Lease};
use writgate_runtime::{Request, Run};

use crate::world::*;

fn reading() -> GrantRequest {
    "file.read".parse::<CapabilityId>().unwrap().into()
}

async fn token(run: &Run) -> String {
    run.grant(reading()).await.allowed().token
}

fn under(token: &str, path: &str) -> Request {
    read(path).with_lease(Lease::Token(token.into()))
}

#[tokio::test]
async fn a_revoked_token_is_refused_by_every_process_and_others_are_not() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let (revoked, kept) = (token(&run).await, token(&run).await);
    let other = world.builder(ALLOW_ALL).build().unwrap();
    assert!(other.revoke_token(&revoked, "dana").await.unwrap());
    assert!(!other.revoke_token(&revoked, "dana").await.unwrap());
    run.call(under(&revoked, "docs/a.txt")).await.denied(Code::TokenRevoked, "revoked");
    drop(run.call(under(&kept, "docs/a.txt")).await.allowed());
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn revoking_a_principal_covers_its_runs_and_leaves_later_grants() {
    let world = World::new();
    let (kernel, first) = world.start(ALLOW_ALL).await;
    let (second, bob) = (open(&kernel, "ann").await, open(&kernel, "bob").await);
    let tokens = [token(&first).await, token(&second).await, token(&bob).await];
    assert_eq!(kernel.revoke_all(&"ann".parse().unwrap(), "dana").await.unwrap(), 2);
    assert_eq!(kernel.revoke_all(&"ann".parse().unwrap(), "dana").await.unwrap(), 0);
    second.call(under(&tokens[1], "docs/a.txt")).await.denied(Code::TokenRevoked, "");
    drop(bob.call(under(&tokens[2], "docs/a.txt")).await.allowed());
    drop(first.call(under(&token(&first).await, "docs/a.txt")).await.allowed());
}

#[tokio::test]
async fn a_token_bound_to_arguments_admits_them_once_and_a_mismatch_spends_nothing() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let mut asked = reading();
    (asked.args, asked.max_calls) = (json!({"path": "docs/a.txt"}).as_object().cloned(), Some(5));
    let token = run.grant(asked).await.allowed().token;
    run.call(under(&token, "docs/b.txt")).await.denied(Code::TokenMismatch, "other arguments");
    let more = request("file.read", json!({"path": "docs/a.txt", "offset": 1}));
    run.call(more.with_lease(Lease::Token(token.clone()))).await.denied(Code::TokenMismatch, "");
    drop(run.call(under(&token, "docs/a.txt")).await.allowed());
    run.call(under(&token, "docs/a.txt")).await.denied(Code::TokenExhausted, "");
    assert_replays(&kernel, &run).await;
}
