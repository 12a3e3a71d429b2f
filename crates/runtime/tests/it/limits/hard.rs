//! Hard rules, and observe mode, which enforces nothing else.

use writgate_runtime::core::{Code, Decided, Status};

use crate::world::*;

const PARENT: &str = "
rules:
  - {id: hard, priority: 50, hard: true, match: {path: [./docs/a.txt]}, decision: deny}
  - {id: soft, priority: 50, match: {path: [./docs/b.txt]}, decision: deny}
  - {id: trap, hard: true, match: {path: [./trap.txt]}, decision: quarantine}
sequences:
  twice: {hard: true, steps: [{path: [./one]}, {path: [./two]}], decision: deny}
";

fn extending(world: &World, own: &str) -> String {
    world.write("parent.yaml", PARENT);
    format!("extends: {}\n{own}", world.path("parent.yaml").display())
}

#[tokio::test]
async fn an_extending_policy_gets_ahead_of_a_soft_rule_and_not_of_a_hard_one() {
    let world = World::new();
    let own = "rules:
  - {id: all, priority: 1, match: {}, decision: allow}
  - {id: milder, priority: 0, hard: true, match: {path: [./docs/a.txt]}, decision: ask}";
    let (kernel, run) = world.start(&extending(&world, own)).await;
    run.call(read("docs/a.txt")).await.denied(Code::DeniedByRule, "rule hard");
    drop(run.call(read("docs/b.txt")).await.allowed());
    run.call(read("trap.txt")).await.denied(Code::Sequence, "now quarantined");
    assert_replays(&kernel, &run).await;
}

#[test]
fn nor_can_it_replace_one() {
    let world = World::new();
    for own in ["rules: [{id: hard, match: {}, decision: allow}]", "sequences: {twice: off}"] {
        let refused = world.builder(&extending(&world, own)).build().err().unwrap();
        assert!(refused.to_string().contains("is hard"), "{refused}");
    }
    world
        .builder(&extending(&world, "rules: [{id: soft, match: {}, decision: allow}]"))
        .build()
        .unwrap();
}

#[tokio::test]
async fn observe_mode_records_the_verdict_and_enforces_only_the_floor() {
    let (world, site) = (World::new(), Site::start().await);
    let (kernel, run) =
        world.start(&extending(&world, "mode: observe\nquarantine: {afterDenials: 1}")).await;
    for request in [read("docs/b.txt"), get(&site.url("/page")), read("one")] {
        let frame = run.call(request).await.allowed();
        assert_eq!(frame.terms().observed.as_ref().unwrap().decision.decided(), Decided::Deny);
        assert!(frame.terms().reason().starts_with("OBSERVE MODE"));
    }
    assert_eq!(site.requests(), ["GET /page"]);
    run.call(read("docs/a.txt")).await.denied(Code::DeniedByRule, "rule hard");
    run.call(read("two")).await.denied(Code::Sequence, "twice");
    run.call(read("../state/ledger.db")).await.denied(Code::ProtectedPath, "");
    run.check(get("http://169.254.169.254/")).await.denied(Code::NonPublicAddress, "");
    assert_eq!(status(&run).await, Status::Active);
    assert_replays(&kernel, &run).await;
}
