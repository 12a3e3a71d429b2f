use futures_util::future::join_all;
use writgate_runtime::Reply;
use writgate_runtime::core::{Code, Status, Usage};

use super::open_but;
use crate::world::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_budget_of_calls_is_exact_across_processes() {
    let (world, policy) = (World::new(), open_but("budgets: {calls: 7}"));
    let (kernel, run) = world.start(&policy).await;
    run.call(read("/etc/hostname")).await.denied(Code::PathNotAllowed, "");
    let runs = [run.clone(), world.builder(&policy).build().unwrap().run(run.id())];
    let replies = join_all((0..30).map(|n| runs[n % 2].call(read("docs/a.txt")))).await;
    assert_eq!(replies.iter().filter(|reply| matches!(reply, Ok(Reply::Done(_)))).count(), 7);
    run.call(read("docs/b.txt")).await.denied(Code::BudgetExceeded, "calls is 7 for the run");
    assert_eq!(status(&run).await, Status::Active);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn one_capabilitys_budget_leaves_the_others_and_a_redirect_is_no_second_call() {
    let (world, site) = (World::new(), Site::start().await);
    let budgets = "budgets: {capabilities: {'http.*': 1, file.read: {callsPerMinute: 1}}}";
    let (_, run) = world.start(&format!("{}{budgets}", site.policy())).await;
    drop(run.call(get(&site.url("/go?/page"))).await.allowed());
    run.call(get(&site.url("/page"))).await.denied(Code::BudgetExceeded, "http.*");
    drop(run.call(read("docs/a.txt")).await.allowed());
    run.call(read("docs/a.txt")).await.denied(Code::RateLimited, "file.read");
    world.clock.advance(61);
    drop(run.call(read("docs/a.txt")).await.allowed());
}

#[tokio::test]
async fn time_runs_from_the_opening() {
    let world = World::new();
    let (_, run) = world.start(&open_but("budgets: {seconds: 60}")).await;
    world.clock.advance(60);
    drop(run.call(read("docs/a.txt")).await.allowed());
    world.clock.advance(1);
    run.call(read("docs/a.txt")).await.denied(Code::BudgetExceeded, "60 seconds");
}

#[tokio::test]
async fn reaching_tokens_or_cost_passes_and_exceeding_them_does_not() {
    let world = World::new();
    for (last, kind) in [((1, 0.0), "tokens"), ((0, 1e-12), "cost")] {
        let (kernel, run) = world.start(&open_but("budgets: {tokens: 100, cost: 0.3}")).await;
        run.spend(Usage::new(40, 0.1).unwrap()).await.allowed();
        run.spend(Usage::new(60, 0.2).unwrap()).await.allowed();
        drop(run.call(read("docs/a.txt")).await.allowed());
        run.spend(Usage::new(last.0, last.1).unwrap()).await.denied(Code::BudgetExceeded, kind);
        run.spend(Usage::new(u64::MAX, f64::MAX).unwrap()).await.denied(Code::BudgetExceeded, "");
        run.call(read("docs/a.txt")).await.denied(Code::BudgetExceeded, "");
        assert_replays(&kernel, &run).await;
    }
}

#[test]
fn amounts_that_are_no_amounts_are_refused() {
    assert!([f64::NAN, f64::INFINITY, -0.01].iter().all(|cost| Usage::new(0, *cost).is_err()));
    for budget in
        ["cost: .nan", "cost: NaN", "cost: inf", "seconds: -1", "tokens: -5", "calls: 1.5"]
    {
        let refused = World::new()
            .builder(&format!("budgets: {{{budget}}}"))
            .root("/")
            .build()
            .err()
            .unwrap();
        assert!(refused.to_string().contains("expected a"), "{budget}: {refused}");
    }
}
