use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::Notify;
use writgate_audit::MemoryLedger;
use writgate_runtime::core::*;
use writgate_runtime::{Error, Kernel, Run};

use crate::world::*;

/// A ledger that fails one commit, and whose process can be declared dead.
struct Flaky {
    ledger: Arc<MemoryLedger>,
    name: &'static str,
    fails_in: AtomicUsize,
    /// The commit that fails is applied, and only its answer is lost.
    lands: AtomicBool,
    others_live: AtomicBool,
}

impl Flaky {
    fn on(ledger: &Arc<MemoryLedger>, name: &'static str) -> Arc<Self> {
        Arc::new(Self {
            ledger: ledger.clone(),
            name,
            fails_in: usize::MAX.into(),
            lands: false.into(),
            others_live: true.into(),
        })
    }
}

#[async_trait]
impl Ledger for Flaky {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        if self.fails_in.fetch_sub(1, SeqCst) == 0 {
            if self.lands.load(SeqCst) {
                self.ledger.commit(commit).await?;
            }
            return Err(LedgerError::unavailable("the disk is full"));
        }
        self.ledger.commit(commit).await
    }
    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        self.ledger.records(run, from, limit).await
    }
    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        self.ledger.tail(run).await
    }
    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        self.ledger.runs(after, limit).await
    }
    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        self.ledger.get(keys, now).await
    }
    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        n: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        self.ledger.list(prefix, after, n, now).await
    }
    fn instance(&self) -> &str {
        self.name
    }
    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        Ok(instance == self.name || self.others_live.load(SeqCst))
    }
}

/// A driver that says when it has begun, and finishes when told to. `panic: true` panics.
#[derive(Default)]
struct Latch {
    begun: Notify,
    go: Notify,
}

struct Slow([Capability; 1], Arc<Latch>);
struct SlowCall(Facts, Arc<Latch>, bool);

fn slow(latch: &Arc<Latch>) -> Slow {
    Slow([Capability::new("slow.go", Effect::Modify, "waits").unwrap()], latch.clone())
}

#[async_trait]
impl Driver for Slow {
    fn capabilities(&self) -> &[Capability] {
        &self.0
    }
    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        Ok(Box::new(SlowCall(
            Facts::new(Effect::Modify),
            self.1.clone(),
            call.arg("panic").is_some(),
        )))
    }
}

#[async_trait]
impl Prepared for SlowCall {
    fn facts(&self) -> &Facts {
        &self.0
    }
    async fn execute(self: Box<Self>, _: Permit<'_>) -> Result<Payload, Fault> {
        assert!(!self.2, "a bug in the driver");
        self.1.begun.notify_one();
        self.1.go.notified().await;
        Ok(Payload::new(json!("done")))
    }
}

async fn outcomes(kernel: &Kernel, run: &Run) -> Vec<Outcome> {
    let stored = kernel.ledger().records(run.id(), 0, 100).await.unwrap();
    let events =
        stored.iter().filter_map(|one| Record::read(one).unwrap()).map(|record| record.event);
    events
        .filter_map(
            |event| if let Event::Complete(done) = event { Some(done.outcome) } else { None },
        )
        .collect()
}

#[tokio::test]
async fn a_failed_commit_at_any_point_runs_nothing_unrecorded_and_spoils_nothing_later() {
    for failing in 0..12 {
        let (world, ledger) = (World::new(), Flaky::on(&Arc::new(MemoryLedger::new()), "one"));
        let kernel = world.builder(ALLOW_ALL).ledger(ledger.clone()).build().unwrap();
        let run = open(&kernel, "ann").await;
        ledger.fails_in.store(failing, SeqCst);
        for n in 0..6 {
            let reply = run.call(write(&format!("{n}.txt"), "x")).await;
            let written = world.path(&format!("ws/{n}.txt")).exists();
            match reply {
                Ok(reply) => {
                    assert!(n != failing / 2 && written && matches!(reply, Reply::Done(_)))
                }
                Err(error) => {
                    let ran = matches!(
                        error,
                        Error::Gate(writgate_runtime::core::Error::Unrecorded { .. })
                    );
                    assert_eq!(
                        (n, written, ran),
                        (failing / 2, failing % 2 == 1, failing % 2 == 1)
                    );
                    assert!(error.to_string().contains("the disk is full"));
                }
            }
        }
        assert_replays(&kernel, &run).await;
    }
}

#[tokio::test]
async fn a_caller_that_goes_away_does_not_lose_the_completion() {
    let (world, latch) = (World::new(), Arc::<Latch>::default());
    let kernel = world.builder(ALLOW_ALL).driver(slow(&latch)).build().unwrap();
    let run = open(&kernel, "ann").await;
    tokio::select! {
        _ = run.call(request("slow.go", json!({}))) => panic!("finished early"),
        () = latch.begun.notified() => {}
    }
    // No lock is held across the driver.
    drop(run.call(read("docs/a.txt")).await.allowed());
    latch.go.notify_one();
    while outcomes(&kernel, &run).await.len() < 2 {
        tokio::task::yield_now().await;
    }
    assert_eq!(outcomes(&kernel, &run).await, [Outcome::Succeeded; 2]);
}

#[tokio::test]
async fn recovery_closes_a_dead_processs_call_and_leaves_a_living_ones() {
    let (world, latch, ledger) =
        (World::new(), Arc::<Latch>::default(), Arc::new(MemoryLedger::new()));
    let kernel = world
        .builder(ALLOW_ALL)
        .driver(slow(&latch))
        .ledger(Flaky::on(&ledger, "first"))
        .build()
        .unwrap();
    let run = open(&kernel, "ann").await;
    let stuck = run.clone();
    tokio::spawn(async move { stuck.call(request("slow.go", json!({}))).await.is_ok() });
    latch.begun.notified().await;

    for (first_lives, closed) in [(true, 0), (false, 1), (false, 0)] {
        let next = Flaky::on(&ledger, "next");
        next.others_live.store(first_lives, SeqCst);
        assert_eq!(
            world.builder(ALLOW_ALL).ledger(next).build().unwrap().recover().await.unwrap().len(),
            closed
        );
    }
    assert_eq!(outcomes(&kernel, &run).await, [Outcome::Unknown]);
}

#[tokio::test]
async fn a_driver_that_panics_has_failed_on_the_record() {
    let world = World::new();
    let kernel = world.builder(ALLOW_ALL).driver(slow(&Arc::default())).build().unwrap();
    let run = open(&kernel, "ann").await;
    let frame = run.call(request("slow.go", json!({"panic": true}))).await.allowed();
    assert_eq!(frame.result().unwrap_err().to_string(), "the driver panicked");
    assert_eq!(outcomes(&kernel, &run).await, [Outcome::Fault(FaultKind::Failed)]);
}

#[tokio::test]
async fn a_sink_that_fails_or_stalls_stops_no_call_and_no_other_sink() {
    enum Tap {
        Failing,
        Stalled,
        Keeping(Arc<Mutex<Vec<Stored>>>),
    }
    #[async_trait]
    impl Sink for Tap {
        async fn accept(&self, records: &[Stored]) -> Result<(), SinkError> {
            match self {
                Self::Failing => return Err("no".into()),
                Self::Stalled => std::future::pending().await,
                Self::Keeping(kept) => kept.lock().unwrap().extend_from_slice(records),
            }
            Ok(())
        }
    }

    let (world, kept) = (World::new(), Arc::<Mutex<Vec<Stored>>>::default());
    let builder = world
        .builder(ALLOW_ALL)
        .sink(Tap::Failing)
        .sink(Tap::Stalled)
        .sink(Tap::Keeping(kept.clone()));
    let kernel = builder.build().unwrap();
    let run = open(&kernel, "ann").await;
    drop(run.call(read("docs/a.txt")).await.allowed());
    kernel.flush().await.unwrap();
    let recorded = kernel.ledger().records(run.id(), 0, 10).await.unwrap();
    assert_eq!(*kept.lock().unwrap(), recorded);
    assert_eq!(kernel.missed_by_sinks(), 6);
}

#[test]
fn two_drivers_cannot_offer_one_capability() {
    let latch = Arc::default();
    let error = Kernel::builder().driver(slow(&latch)).driver(slow(&latch)).build().err().unwrap();
    assert!(
        matches!(error, Error::DuplicateCapability(_)) && error.to_string().contains("slow.go")
    );
}

#[tokio::test]
async fn a_clock_that_jumps_years_either_way_blocks_nothing_and_lifts_nothing() {
    const YEARS: i64 = 10 * 365 * 24 * 60 * 60;
    let world = World::new();
    let (kernel, run) = world.start(&format!("{ALLOW_ALL}budgets: {{callsPerMinute: 1}}")).await;
    let stopped = open(&kernel, "bob").await;
    stopped.stop(writgate_runtime::core::Status::Quarantined, "dana", "odd").await.allowed();
    for jump in [YEARS, -2 * YEARS, YEARS] {
        world.clock.advance(jump);
        drop(run.call(write("docs/c.txt", "x")).await.allowed());
        run.call(write("docs/c.txt", "x")).await.denied(Code::RateLimited, "");
        stopped.call(write("docs/c.txt", "x")).await.denied(Code::RunQuarantined, "");
    }
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_call_whose_end_was_lost_is_closed_once_the_ledger_is_back() {
    let (world, ledger) = (World::new(), Flaky::on(&Arc::new(MemoryLedger::new()), "only"));
    let kernel = world.builder(ALLOW_ALL).ledger(ledger.clone()).build().unwrap();
    let run = open(&kernel, "ann").await;
    ledger.fails_in.store(1, SeqCst);
    let error = run.call(read("docs/a.txt")).await.unwrap_err();
    assert!(error.to_string().contains("could not be recorded"), "{error}");
    drop(run.call(read("docs/a.txt")).await.allowed());

    let kernel = world.builder(ALLOW_ALL).succeeding(&kernel).build().unwrap();
    assert_eq!(kernel.recover().await.unwrap().len(), 1);
    assert_eq!(kernel.recover().await.unwrap(), []);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn an_admission_whose_answer_was_lost_is_closed_even_after_a_reload() {
    let (world, ledger) = (World::new(), Flaky::on(&Arc::new(MemoryLedger::new()), "only"));
    let old = world.builder(ALLOW_ALL).ledger(ledger.clone()).build().unwrap();
    let run = open(&old, "ann").await;
    let kernel = world.builder(ALLOW_ALL).succeeding(&old).build().unwrap();
    ledger.lands.store(true, SeqCst);
    ledger.fails_in.store(0, SeqCst);
    run.call(write("lost.txt", "x")).await.unwrap_err();
    drop(run.call(read("docs/a.txt")).await.allowed());

    // A call of another test can put it off.
    let closes = async || !kernel.recover().await.unwrap().is_empty();
    for _ in 0..500 {
        if closes().await {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    assert_eq!(outcomes(&kernel, &run).await, [Outcome::Succeeded, Outcome::Unknown]);
    assert!(!closes().await && !world.path("ws/lost.txt").exists());
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_live_call_in_the_place_of_a_failed_admission_is_left_alone() {
    let (world, latch) = (World::new(), Arc::<Latch>::default());
    let shared = Arc::new(MemoryLedger::new());
    let (own, other) = (Flaky::on(&shared, "own"), Flaky::on(&shared, "other"));
    let on = |ledger: &Arc<Flaky>| {
        world.builder(ALLOW_ALL).driver(slow(&latch)).ledger(ledger.clone()).build().unwrap()
    };
    let kernel = on(&own);
    // The clock stands still, so in this process the retry makes the very same record.
    for retrying in [kernel.clone(), on(&own), on(&other)] {
        let run = open(&kernel, "ann").await;
        own.fails_in.store(0, SeqCst);
        run.call(request("slow.go", json!({}))).await.unwrap_err();
        assert_eq!(kernel.recover().await.unwrap(), []);

        let again = retrying.run(run.id());
        let live = tokio::spawn(async move { again.call(request("slow.go", json!({}))).await });
        latch.begun.notified().await;
        assert_eq!(kernel.recover().await.unwrap(), []);
        latch.go.notify_one();
        assert_eq!(live.await.unwrap().allowed().call().seq(), 1);
        assert_eq!(kernel.recover().await.unwrap(), []);
        assert_eq!(outcomes(&kernel, &run).await, [Outcome::Succeeded]);
    }
}
