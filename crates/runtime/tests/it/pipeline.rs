use std::os::unix::fs::symlink;

use serde_json::json;
use writgate_runtime::core::{
    Code, Counter, FaultKind, PolicyEngine, Query, Ruling, Seen, Stored, Verdict,
};
use writgate_runtime::{Error, Home, PolicyChoice, Preset, Principal};

use crate::world::*;

const SAFE: &str = "name: mine\nextends: safe\n";

#[tokio::test]
async fn an_allowed_read_returns_the_file_and_a_denied_write_leaves_nothing() {
    let world = World::new();
    let (kernel, run) = world.start(SAFE).await;
    let frame = run.call(read("docs/a.txt")).await.allowed();
    assert_eq!(frame.result().unwrap(), &json!({"path": "docs/a.txt", "content": "alpha"}));
    run.call(write("docs/new/c.txt", "x")).await.denied(Code::NotEntitled, "file.write");
    assert!(!world.path("ws/docs/new").exists());
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_denial_outranks_not_found() {
    let world = World::new();
    let (_, run) = world.start(SAFE).await;
    let frame = run.call(read("docs/none.txt")).await.allowed();
    assert_eq!(frame.result().unwrap_err().kind(), FaultKind::NotFound);
    run.call(read("../elsewhere/none.txt"))
        .await
        .denied(Code::PathNotAllowed, "elsewhere/none.txt");
}

#[tokio::test]
async fn a_link_is_judged_by_where_it_leads() {
    let world = World::new();
    world.write("other/a.txt", "outside");
    symlink(world.path("other"), world.path("ws/docs/out")).unwrap();
    symlink("a.txt", world.path("ws/docs/same")).unwrap();
    let (_, run) = world.start(SAFE).await;
    run.call(read("docs/out/a.txt")).await.denied(Code::PathNotAllowed, "other/a.txt");
    assert!(run.call(read("docs/same")).await.allowed().succeeded());
}

#[tokio::test]
async fn the_kernels_own_files_are_denied_under_any_policy() {
    let world = World::new();
    let lenient =
        "quarantine: {afterDenials: 99}\nsequences: {denied_capability_then_escalation: off}";
    world.write("ws/base.yaml", &format!("{ALLOW_ALL}{lenient}"));
    world.write("ws/policy.yaml", "name: child\nextends: ./base.yaml\n");
    symlink("policy.yaml", world.path("ws/alias")).unwrap();
    // The state folder is the workspace itself, as careless as it gets.
    let builder = world.builder("").policy(PolicyChoice::File(world.path("ws/policy.yaml")));
    let run = open(&builder.home(Home::at(world.path("ws"))).build().unwrap(), "ann").await;
    for path in [
        "policy.yaml",
        "base.yaml",
        "alias",
        "ledger.db",
        "ledger.db-wal",
        "keys/keys.json",
        "trusted/x",
    ] {
        run.call(read(path)).await.denied(Code::ProtectedPath, "no policy opens");
        run.call(write(path, "")).await.denied(Code::ProtectedPath, "no policy opens");
    }
    assert!(run.call(write("policy.yaml.md", "notes")).await.allowed().succeeded());
}

#[tokio::test]
async fn each_redirect_is_decided_again() {
    let (world, a, b) = (World::new(), Site::start().await, Site::start().await);
    let (kernel, run) = world.start(&a.policy()).await;
    let frame = run.call(get(&a.url("/go?/new"))).await.allowed();
    assert_eq!(frame.result().unwrap()["body"], "hello");
    assert!(frame.labels().find(Seen::Untrusted).is_some());

    run.call(get(&a.url(&format!("/go?{}", b.url("/")))))
        .await
        .denied(Code::HostNotAllowed, &b.address.to_string());
    assert_eq!(b.requests(), [""; 0]);
    let endless = run.call(get(&a.url("/loop"))).await.allowed();
    assert_eq!(endless.result().unwrap_err().to_string(), "gave up after 10 redirects");
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_caller_cannot_open_a_network_that_the_policy_does_not() {
    let (world, site) = (World::new(), Site::start().await);
    let (_, run) = world.start(ALLOW_ALL).await;
    let wider = serde_json::from_value(json!({"allowedNetworks": ["127.0.0.0/8"]})).unwrap();
    run.call(get(&site.url("/")).with_constraints(wider))
        .await
        .denied(Code::NonPublicAddress, "allowedNetworks");
    assert_eq!(site.requests(), [""; 0]);
}

#[tokio::test]
async fn a_check_runs_nothing_and_its_result_is_taken_once() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    let allowed = run.check(write("made.txt", "x")).await.allowed();
    assert!(!world.path("ws/made.txt").exists());
    assert_eq!(
        run.report(allowed.call, Ok(json!("done"))).await.allowed().result().unwrap(),
        "done"
    );
    run.report(allowed.call, Ok(json!("again"))).await.denied(Code::NotPending, "report one once");

    let executed = run.call(read("docs/a.txt")).await.allowed();
    run.report(executed.call(), Ok(json!("forged")))
        .await
        .denied(Code::NotPending, "report one once");
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn what_is_not_understood_is_denied_with_the_cause() {
    let world = World::new();
    let (_, run) = world.start(ALLOW_ALL).await;
    run.call(request("file.reed", json!({}))).await.denied(Code::UnknownCapability, "file.read");
    run.call(request("file.read", json!({"path": 7})))
        .await
        .denied(Code::InvalidArguments, "must be a string");
    run.call(request("tool.greet", json!({})))
        .await
        .denied(Code::InvalidArguments, "runs in the host");
}

#[tokio::test]
async fn a_custom_engine_can_narrow_a_policy_and_cannot_widen_it() {
    struct NotB;
    impl PolicyEngine for NotB {
        fn name(&self) -> &str {
            "not-b"
        }
        fn judge(&self, query: &Query<'_>) -> Ruling {
            let is_b = query.facts().files().any(|file| file.path.ends_with("b.txt"));
            Ruling::from(if is_b {
                Verdict::deny(Code::DeniedByRule, "not that one")
            } else {
                Verdict::allow()
            })
        }
    }

    let world = World::new();
    let kernel = world.builder("").preset(Preset::Safe).engine(NotB).build().unwrap();
    let run = open(&kernel, "ann").await;
    assert!(run.call(read("docs/a.txt")).await.allowed().succeeded());
    run.call(write("docs/c.txt", "")).await.denied(Code::NotEntitled, "file.write");
    run.call(read("docs/b.txt")).await.denied(Code::DeniedByRule, "not that one");
    assert!(kernel.replay(run.id()).await.unwrap().divergence.is_none());
}

#[tokio::test]
async fn a_cold_process_reads_only_the_tail_of_a_long_run() {
    let world = World::new();
    let (kernel, run) = world.start(SAFE).await;
    for _ in 0..500 {
        drop(run.call(read("docs/a.txt")).await.allowed());
    }
    let all = kernel.ledger().records(run.id(), 0, 10_000).await.unwrap();
    assert!(all.iter().map(|stored| stored.body.len()).sum::<usize>() < 500 * 800);
    let tail = kernel.ledger().tail(run.id()).await.unwrap();
    assert!(tail[0].kind == Stored::SNAPSHOT && tail.len() < 120);

    let cold = world.builder(SAFE).build().unwrap().run(run.id());
    assert_eq!(cold.state().await.unwrap().count(Counter::Allowed), 500);
    assert_replays(&kernel, &cold).await;
}

#[tokio::test]
async fn processes_that_race_agree_on_one_standing_run() {
    let world = World::new();
    let kernels = [(); 4].map(|()| world.builder(SAFE).build().unwrap());
    let opened = kernels.iter().map(|kernel| kernel.standing(Principal::new("ann").unwrap()));
    let runs = futures_util::future::try_join_all(opened).await.unwrap();
    assert!(runs.iter().all(|run| run.id() == runs[0].id()));
    assert_ne!(
        kernels[0].standing(Principal::new("bo").unwrap()).await.unwrap().id(),
        runs[0].id()
    );
}

#[test]
fn a_found_policy_is_refused_until_it_and_its_parent_are_trusted() {
    let world = World::new();
    world.write("ws/base.yaml", SAFE);
    world.write("ws/writgate.yaml", "name: child\nextends: base.yaml\n");
    let found = PolicyChoice::File(world.path("ws/writgate.yaml"));
    let builder = || world.builder("").policy(found.clone()).only_if_trusted();
    let assert_refused = || {
        let error = builder().build().err().unwrap();
        assert!(
            matches!(error, Error::Untrusted { .. })
                && error.to_string().contains("writgate policy trust")
        );
    };
    assert_refused();
    Home::at(world.path("state"))
        .trust(&found.load(&builder().places().unwrap()).unwrap())
        .unwrap();
    assert!(builder().build().is_ok());
    world.write("ws/base.yaml", ALLOW_ALL);
    assert_refused();
}

#[test]
fn keys_from_a_newer_version_are_refused_and_left_alone() {
    let world = World::new();
    world.write("state/keys/keys.json", r#"{"version": 2}"#);
    assert!(world.builder(SAFE).build().err().unwrap().to_string().contains("version 2"));
    assert_eq!(
        std::fs::read_to_string(world.path("state/keys/keys.json")).unwrap(),
        r#"{"version": 2}"#
    );
}

#[tokio::test]
async fn a_redirect_is_no_new_url_and_one_that_the_agent_made_up_is() {
    let (world, site) = (World::new(), Site::start().await);
    let (_, run) = world.start(&site.policy().replace(&site.address.to_string(), "*")).await;
    drop(run.call(read("docs/a.txt")).await.allowed());
    assert!(run.call(get(&site.url("/go?/new"))).await.allowed().succeeded());
    assert_eq!(run.call(get(&site.url("/alpha"))).await.held().question.code(), Code::Sequence);
}
