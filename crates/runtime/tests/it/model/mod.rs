//! Random principals, grants, calls, approvals, children, halts and restarts, on two kernels that
//! share a SQLite file, against a model that is small enough to be plainly right.

mod expected;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use expected::{Call, Grant, Model, POLICY};
use futures_util::future::join_all;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use writgate_runtime::core::{
    Answer, ApprovalId, CapabilityId, Decided, Effect, Label, Lease, Reach, RunId, Source, Status,
};
use writgate_runtime::{Capability, Kernel, Principal, Reply};

use crate::world::*;

const ACTIONS: [&str; 5] = ["look", "edit", "clean", "ask", "never"];

#[derive(Debug, Clone, Copy)]
enum Op {
    Open(u8),
    Child {
        only_looks: bool,
    },
    Grant,
    /// The same call, so many times at once, from both kernels.
    Call {
        call: Call,
        leased: bool,
        web: bool,
        times: usize,
    },
    Answer(bool),
    Revoke,
    RevokeAll(u8),
    Stop(Status),
    Halt,
    NewEpoch,
    Restart,
    Wait(i64),
}

fn op() -> impl Strategy<Value = Op> {
    let call = |(action, n, web, times)| Op::Call { call: (action, n), leased: false, web, times };
    let leased = |(action, times)| Op::Call { call: (action, 0), leased: true, web: false, times };
    prop_oneof![
        6 => (0..2_u8).prop_map(Op::Open),
        6 => prop::bool::weighted(0.3).prop_map(|only_looks| Op::Child { only_looks }),
        8 => Just(Op::Grant),
        40 => (select(&ACTIONS[..]), 0..2_u8, prop::bool::weighted(0.05), 1..4_usize).prop_map(call),
        16 => (select(&["edit", "edit", "edit", "look"][..]), 1..5_usize).prop_map(leased),
        10 => prop::bool::weighted(0.7).prop_map(Op::Answer),
        2 => Just(Op::Revoke),
        1 => (0..2_u8).prop_map(Op::RevokeAll),
        2 => select(&Status::ALL[1..]).prop_map(Op::Stop),
        1 => Just(Op::Halt),
        6 => Just(Op::NewEpoch),
        3 => Just(Op::Restart),
        3 => (1..250_i64).prop_map(Op::Wait),
    ]
}

struct Real {
    world: World,
    kernels: Vec<Kernel>,
    effects: Arc<AtomicUsize>,
    runs: Vec<RunId>,
    tokens: Vec<String>,
    questions: BTreeMap<(usize, Call), ApprovalId>,
}

impl Real {
    fn start(&self) -> Kernel {
        let offer = |builder: writgate_runtime::Builder, action: &str| {
            let effect = if action == "look" { Effect::Read } else { Effect::Modify };
            let effects = self.effects.clone();
            let work =
                move |_| std::future::ready(Ok(json!(effects.fetch_add(1, Ordering::SeqCst))));
            builder.function(Capability::new(&format!("job.{action}"), effect, "").unwrap(), work)
        };
        ACTIONS.into_iter().fold(self.world.builder(POLICY), offer).build().unwrap()
    }

    /// Does `op` to both. `pick` chooses the kernel, the run and the grant, most often recent ones.
    async fn compare(&mut self, model: &mut Model, op: Op, pick: usize) {
        let recent = |count: usize, pick: usize| {
            count.checked_sub(1 + [0, 0, 0, 1, 1, 2, 3][pick % 7] % count.max(1))
        };
        let (kernel, at) =
            (self.kernels[pick % 2].clone(), recent(self.runs.len(), pick / 2).unwrap());
        let (run, grant) = (kernel.run(self.runs[at]), recent(self.tokens.len(), pick / 14));
        match op {
            Op::Open(principal) => {
                let opened = kernel.open(Principal::new(&format!("p{principal}")).unwrap()).await;
                assert_eq!(opened.is_err(), model.halted);
                self.runs.extend(
                    opened.inspect(|_| model.open(principal, None, false)).map(|run| run.id()),
                );
            }
            Op::Child { only_looks } if model.runs.len() < 9 => {
                let narrow = only_looks.then(|| json!([{"toolClass": "job", "actions": ["look"]}]));
                let child =
                    run.child(narrow.map(|list| serde_json::from_value(list).unwrap())).await;
                let child = child.unwrap().done::<()>().ok();
                assert_eq!(child.is_some(), model.status(at) < Status::Halted);
                child
                    .iter()
                    .for_each(|_| model.open(model.runs[at].principal, Some(at), only_looks));
                self.runs.extend(child.map(|child| child.id()));
            }
            Op::Grant => {
                let issued = run.grant("job.edit".parse::<CapabilityId>().unwrap().into()).await;
                let issued = issued.unwrap().done::<()>().ok();
                let active = model.status(at) == Status::Active;
                assert_eq!(issued.is_some(), active && !model.only_looks(at));
                match issued {
                    Some(issued) => {
                        self.tokens.push(issued.token);
                        model.grants.push(Grant {
                            run: at,
                            uses: 2,
                            expires: model.now + 300,
                            revoked: false,
                        });
                    }
                    None => assert_eq!(model.strike(at, ("edit", u8::MAX)), Decided::Deny),
                }
            }
            Op::Call { call, leased, web, times } => {
                let grant = grant.filter(|_| leased);
                let mut request = request(&format!("job.{}", call.0), json!({"n": call.1}));
                request = grant
                    .iter()
                    .fold(request, |r, at| r.with_lease(Lease::Token(self.tokens[*at].clone())));
                request = web
                    .then(|| Label::new(Source::Web, "page"))
                    .into_iter()
                    .fold(request, |r, l| r.with_label(l));
                let runs: Vec<_> =
                    (0..times).map(|n| self.kernels[(pick + n) % 2].run(run.id())).collect();
                let before = self.effects.load(Ordering::SeqCst);
                let replies = join_all(runs.iter().map(|run| run.call(request.clone()))).await;
                let decided = |reply: Result<Reply, _>| match reply.unwrap() {
                    Reply::Done(_) => Decided::Allow,
                    Reply::Pending(held) => {
                        self.questions.insert((at, call), held.approval);
                        Decided::Ask
                    }
                    Reply::Denied(_) => Decided::Deny,
                };
                let mut got: Vec<_> = replies.into_iter().map(decided).collect();
                let mut wanted: Vec<_> =
                    (0..times).map(|_| model.call(at, call, grant, web)).collect();
                got.sort();
                wanted.sort();
                assert_eq!(got, wanted);
                let allowed = wanted.iter().filter(|one| **one == Decided::Allow).count();
                assert_eq!(self.effects.load(Ordering::SeqCst) - before, allowed);
            }
            Op::Answer(yes) => {
                for (&(at, call), &id) in self.questions.iter().filter(|((run, _), _)| *run == at) {
                    let answer = if yes { Answer::Approve(Reach::Once) } else { Answer::Refuse };
                    let taken =
                        matches!(kernel.answer(id, answer, "dana").await.unwrap(), Reply::Done(_));
                    let waits = model.status(at) == Status::Active
                        && model.runs[at].asked.get(&call) == Some(&None);
                    assert_eq!(taken, waits);
                    model.runs[at].asked.extend(waits.then_some((call, Some(yes))));
                }
            }
            Op::Revoke => {
                if let Some(grant) = grant {
                    let revoked = kernel.revoke_token(&self.tokens[grant], "dana").await.unwrap();
                    assert_eq!(revoked, revoke(&mut model.grants[grant], model.now));
                }
            }
            Op::RevokeAll(principal) => {
                let revoked =
                    kernel.revoke_all(&format!("p{principal}").parse().unwrap(), "dana").await;
                let held = model
                    .grants
                    .iter_mut()
                    .filter(|one| model.runs[one.run].principal == principal);
                assert_eq!(
                    revoked.unwrap(),
                    held.map(|one| usize::from(revoke(one, model.now))).sum::<usize>()
                );
            }
            Op::Stop(status) => {
                drop(run.stop(status, "dana", "").await.unwrap());
                model.stop(at, status);
            }
            Op::Halt => {
                kernel.halt("dana", "").await.allowed();
                (0..model.runs.len()).for_each(|run| model.stop(run, Status::Halted));
                model.halted = true;
            }
            Op::NewEpoch => {
                let opened = matches!(kernel.new_epoch("dana", "").await.unwrap(), Reply::Done(_));
                assert_eq!(opened, std::mem::take(&mut model.halted));
            }
            Op::Restart => self.kernels[pick % 2] = self.start(),
            Op::Wait(seconds) => {
                self.world.clock.advance(seconds);
                model.now += seconds;
            }
            Op::Child { .. } => {}
        }
    }
}

/// Whether the grant could still have been used.
fn revoke(grant: &mut Grant, now: i64) -> bool {
    let live = !grant.revoked && grant.uses > 0 && now < grant.expires;
    grant.revoked |= live;
    live
}

async fn play(ops: Vec<(Op, usize)>) {
    let (kernels, effects, runs, tokens, questions) = Default::default();
    let mut real = Real { world: World::new(), kernels, effects, runs, tokens, questions };
    let mut model = Model::default();
    real.kernels = vec![real.start(), real.start()];
    real.runs.push(open(&real.kernels[0], "p0").await.id());
    model.open(0, None, false);
    for (op, pick) in ops {
        real.compare(&mut model, op, pick).await;
    }
    for (at, id) in real.runs.iter().enumerate() {
        let run = real.kernels[at % 2].run(*id);
        assert_eq!(status(&run).await, model.status(at));
        assert_replays(&real.kernels[0], &run).await;
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if std::env::var_os("WRITGATE_STRESS").is_some() { 2000 } else { 24 },
        rng_seed: RngSeed::Fixed(10),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_kernel_answers_as_the_model_does(ops in prop::collection::vec((op(), 0..98_usize), 20..80)) {
        tokio::runtime::Builder::new_multi_thread().enable_all().build().unwrap().block_on(play(ops));
    }
}
