use std::sync::Arc;

use serde_json::json;
use tokio::sync::Notify;
use writgate_runtime::core::{ApprovalState, Code, Effect, Status};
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
