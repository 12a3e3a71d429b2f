use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;
use writgate_runtime::core::{ApprovalState, Code, Commit, Effect, Entry, RunId, Status, Write};
use writgate_runtime::{Capability, Principal};

use crate::world::*;

#[tokio::test]
async fn a_halt_holds_in_every_process_until_a_new_epoch_and_for_old_runs_for_good() {
    let world = World::new();
    let policy = ALLOW_ALL
        .replace("[{", "[{id: ask, priority: 1, match: {effect: write}, decision: ask}, {");
    let (kernel, old) = world.start(&policy).await;
    let ann = || Principal::new("ann").unwrap();
    let standing = kernel.standing(ann()).await.unwrap();
    let held = old.call(write("docs/c.txt", "x")).await.held();
    let operator = world.builder(ALLOW_ALL).build().unwrap();
    operator.new_epoch("dana", "").await.denied(Code::NotPending, "not halted");
    operator.halt("dana", "a leak").await.allowed();
    operator.halt("dana", "again").await.allowed();

    old.call(read("docs/a.txt")).await.denied(Code::RunHalted, "a leak");
    assert_eq!(kernel.approval(held.approval).await.unwrap(), Some(ApprovalState::Expired));
    assert!(kernel.open(ann()).await.err().unwrap().to_string().contains("writgate epoch new"));
    assert_eq!(kernel.ledger().tail(RunId::KERNEL).await.unwrap().pop().unwrap().kind, "notice");

    operator.new_epoch("dana", "fixed").await.allowed();
    for run in [&old, &standing] {
        run.call(read("docs/a.txt")).await.denied(Code::RunHalted, "a leak");
        run.stop(Status::Active, "dana", "").await.denied(Code::NotPending, "cannot go back");
        assert_replays(&kernel, run).await;
    }
    for run in [open(&kernel, "ann").await, kernel.standing(ann()).await.unwrap()] {
        drop(run.call(read("docs/a.txt")).await.allowed());
    }
}

#[tokio::test]
async fn a_halt_stops_a_run_that_it_was_never_written_into() {
    let world = World::new();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    drop(run.call(read("docs/a.txt")).await.allowed());

    // As a halt leaves it when the process that ordered it dies before reaching any run.
    let halted = json!({"number": 0, "halted": true, "by": "dana", "reason": "a leak", "at": 0});
    let entry = Entry::new("epoch".into(), halted.to_string(), None);
    kernel.ledger().commit(Commit::of_writes(vec![Write::Put(entry)], kernel.now())).await.unwrap();

    run.call(read("docs/a.txt")).await.denied(Code::RunHalted, "a leak");
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_halt_from_another_process_cancels_a_call_in_flight() {
    for whole_kernel in [false, true] {
        let (world, started) = (World::new(), Arc::new(Notify::new()));
        let signal = started.clone();
        let forever = move |_| {
            signal.notify_one();
            std::future::pending()
        };
        let wait = Capability::new("job.wait", Effect::Read, "").unwrap();
        let kernel = world.builder(ALLOW_ALL).function(wait, forever).build().unwrap();
        let (run, operator) =
            (open(&kernel, "ann").await, world.builder(ALLOW_ALL).build().unwrap());
        let halt = async {
            started.notified().await;
            match whole_kernel {
                true => operator.halt("dana", "enough").await.allowed(),
                false => {
                    operator.run(run.id()).stop(Status::Halted, "dana", "enough").await.allowed()
                }
            }
        };
        let (reply, _) = tokio::join!(run.call(request("job.wait", json!({}))), halt);
        reply.denied(Code::RunHalted, "cancelled");
        assert_replays(&kernel, &run).await;
    }
}
