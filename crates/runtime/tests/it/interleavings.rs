//! Whatever order concurrent calls land in, from two kernels on one SQLite file, the ledger tells
//! the truth about them and replays to the same decisions and state.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use writgate_runtime::core::internal::Change;
use writgate_runtime::core::{
    Answer, CallId, CapabilityId, Decided, Event, Lease, Reach, Record, Status,
};
use writgate_runtime::{Kernel, Reply, Run};

use crate::world::*;

const POLICY: &str = "
name: mixed
quarantine: {afterDenials: 3}
grants: {maxCalls: 3}
rules:
  - {id: no, priority: 1, match: {path: ['./no/**']}, decision: deny}
  - {id: marked, priority: 2, match: {parameters: {content: {pattern: 'FAKE1234$'}}}, decision: deny}
  - {id: ask, priority: 3, match: {path: ['./ask/**']}, decision: require-approval}
  - {id: rest, priority: 4, match: {}, decision: allow}
";

#[derive(Debug, Clone, Copy)]
enum Op {
    Read(&'static str),
    Write(&'static str),
    WriteSecret,
    Leased,
    Fetch,
    Send,
    Answer(Answer),
    Wait(i64),
}

fn op() -> impl Strategy<Value = Op> {
    let answers = &[Answer::Approve(Reach::Once), Answer::Approve(Reach::Run), Answer::Refuse][..];
    prop_oneof![
        8 => prop::sample::select(&["docs/a.txt", "docs/none", "ask/1", "ask/2"][..]).prop_map(Op::Read),
        6 => prop::sample::select(&["out/1", "out/2", "ask/1"][..]).prop_map(Op::Write),
        2 => prop::sample::select(&["no/1", "no/2", "data/.env"][..]).prop_map(Op::Read),
        1 => Just(Op::WriteSecret),
        4 => Just(Op::Leased),
        2 => Just(Op::Fetch),
        2 => Just(Op::Send),
        4 => prop::sample::select(answers).prop_map(Op::Answer),
        1 => (-100..400_i64).prop_map(Op::Wait),
    ]
}

/// The record and the verdict that the caller was told of.
fn told<T>(reply: Reply<T>, call: impl FnOnce(T) -> CallId) -> Option<(u64, Decided)> {
    Some(match reply {
        Reply::Done(value) => (call(value).seq(), Decided::Allow),
        Reply::Pending(held) => (held.call.seq(), Decided::Ask),
        Reply::Denied(denied) => (denied.call.seq(), Decided::Deny),
    })
}

async fn perform(
    world: &World,
    kernel: &Kernel,
    run: &Run,
    token: &str,
    op: Op,
) -> Option<(u64, Decided)> {
    let request = match op {
        Op::Read(path) => read(path),
        Op::Write(path) => write(path, "x"),
        Op::WriteSecret => write("out/3", "api_key=FAKEFAKEFAKEFAKE1234"),
        Op::Leased => read("docs/a.txt").with_lease(Lease::Token(token.into())),
        Op::Fetch | Op::Send => {
            let request = if matches!(op, Op::Fetch) {
                get("https://a.test/")
            } else {
                post("https://a.test/", "x")
            };
            let reply = run.check(request).await.unwrap();
            if let Reply::Done(allowed) = &reply {
                drop(run.report(allowed.call, Ok(json!("page"))).await.allowed());
            }
            return told(reply, |allowed| allowed.call);
        }
        Op::Answer(answer) => {
            let id = kernel.held().await.unwrap().first()?.id;
            return told(kernel.answer(id, answer, "dana").await.unwrap(), |allowed| allowed.call);
        }
        Op::Wait(seconds) => {
            world.clock.advance(seconds);
            return None;
        }
    };
    told(run.call(request).await.unwrap(), |frame| frame.call())
}

async fn race(scripts: Vec<Vec<(Op, u8)>>) {
    let world = std::sync::Arc::new(World::new());
    let (first, run) = world.start(POLICY).await;
    let kernels = [first, world.builder(POLICY).build().unwrap()];
    let token =
        run.grant("file.read".parse::<CapabilityId>().unwrap().into()).await.allowed().token;

    let tasks = scripts.into_iter().zip(kernels.iter().cycle()).map(|(script, kernel)| {
        let (world, kernel, run, token) =
            (world.clone(), kernel.clone(), kernel.run(run.id()), token.clone());
        tokio::spawn(async move {
            let mut heard = Vec::new();
            for (op, yields) in script {
                for _ in 0..yields {
                    tokio::task::yield_now().await;
                }
                heard.extend(perform(&world, &kernel, &run, &token, op).await);
            }
            heard
        })
    });
    let heard = futures_util::future::try_join_all(tasks).await.unwrap().concat();

    let stored = kernels[0].ledger().records(run.id(), 0, 10_000).await.unwrap();
    let records: BTreeMap<u64, Record> =
        stored.iter().filter_map(|one| Some((one.seq, Record::read(one).unwrap()?))).collect();
    for (seq, decided) in heard {
        assert_eq!(records[&seq].decision.decided(), decided, "record {seq}");
    }
    let (mut status, mut spent) = (Status::Active, 0);
    for record in records.values() {
        if let (Event::Call(attempt), Decided::Allow) = (&record.event, record.decision.decided()) {
            assert!(
                status == Status::Active
                    || attempt.facts.is_local_read() && !attempt.facts.is_secret()
            );
            spent += usize::from(attempt.lease.is_some());
        }
        if record.changes.iter().any(|change| matches!(change, Change::Stopped(_))) {
            status = Status::Quarantined;
        }
    }
    assert!(spent <= 3 && !world.path("ws/out/3").exists());
    for kernel in &kernels {
        assert_replays(kernel, &kernel.run(run.id())).await;
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_interleaving_replays_to_the_same_decisions_and_state(
        scripts in prop::collection::vec(prop::collection::vec((op(), 0..4_u8), 1..14), 2..7),
    ) {
        tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap().block_on(race(scripts));
    }
}
