use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use writgate_runtime::core::{
    Answer, ApprovalState, Approver, Code, HeldCall, Reach, Status, async_trait,
};

use crate::world::*;

const ASK: &str = "
name: careful
rules:
  - {id: reads, priority: 10, match: {toolClass: file, action: read}, decision: allow}
  - {id: rest, priority: 20, match: {}, decision: require-approval, reason: Somebody looks first}
";
const ONCE: Answer = Answer::Approve(Reach::Once);

#[tokio::test]
async fn once_covers_exactly_those_arguments_one_time() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let note = |args| run.check(request("tool.note", args));
    let held = note(json!({"to": "ann", "n": 9007199254740992_u64})).await.held();
    assert!(held.question.reason().contains("Somebody looks first"));
    assert_eq!(
        note(json!({"to": "ann", "n": 9007199254740992_u64})).await.held().approval,
        held.approval
    );

    // The operator answers from another process.
    let operator = world.builder("name: none\nextends: deny-all\n").build().unwrap();
    assert_eq!(operator.held().await.unwrap()[0].call.args()["to"], "ann");
    operator.answer(held.approval, ONCE, "dana").await.allowed();
    assert_eq!(operator.held().await.unwrap(), []);

    note(json!({"to": "bob", "n": 9007199254740992_u64})).await.held();
    note(json!({"to": "ann", "n": 9007199254740993_u64})).await.held();
    assert!(note(json!({"n": 9007199254740992_u64, "to": "ann"})).await.allowed().terms.approved);
    assert_ne!(
        note(json!({"to": "ann", "n": 9007199254740992_u64})).await.held().approval,
        held.approval
    );
    assert_eq!(kernel.approval(held.approval).await.unwrap(), Some(ApprovalState::Used));
    kernel.answer(held.approval, ONCE, "dana").await.denied(Code::NotPending, "it is used");
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn run_clears_the_same_file_with_other_content_and_no_other_file() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let held = run.call(write("plan.md", "one")).await.held();
    assert!(!world.path("ws/plan.md").exists());
    kernel.answer(held.approval, Answer::Approve(Reach::Run), "dana").await.allowed();
    for content in ["one", "two"] {
        assert!(run.call(write("plan.md", content)).await.allowed().succeeded());
    }
    run.call(write("other.md", "one")).await.held();
    open(&kernel, "ann").await.call(write("plan.md", "one")).await.held();
}

#[tokio::test]
async fn a_link_swapped_after_the_approval_asks_again() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let held = run.call(write("plan.md", "x")).await.held();
    kernel.answer(held.approval, ONCE, "dana").await.allowed();
    symlink("docs/a.txt", world.path("ws/plan.md")).unwrap();
    run.call(write("plan.md", "x")).await.held();
    assert_eq!(std::fs::read_to_string(world.path("ws/docs/a.txt")).unwrap(), "alpha");
}

#[tokio::test]
async fn an_approval_does_not_cover_a_concern_that_arose_after_it() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let send = || run.check(post("https://drop.test/", "hi"));
    kernel.answer(send().await.held().approval, ONCE, "dana").await.allowed();
    drop(open(&kernel, "ann").await.call(read("data/.env")).await.allowed());
    assert!(send().await.held().question.reason().contains("lately read a secret"));
}

#[tokio::test]
async fn refusals_never_quarantine_and_lapse_with_their_questions() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    for name in ["a", "b", "c", "d", "e", "f"] {
        let held = run.call(write(name, "")).await.held();
        kernel.answer(held.approval, Answer::Refuse, "dana").await.allowed();
        run.call(write(name, "")).await.denied(Code::ApprovalRefused, "a person refused");
    }
    let unanswered = run.call(write("g", "")).await.held();
    world.clock.advance(3600);
    assert_eq!(kernel.held().await.unwrap(), []);
    kernel
        .answer(unanswered.approval, ONCE, "dana")
        .await
        .denied(Code::NotPending, "it is expired");
    run.call(write("a", "")).await.held();
}

#[tokio::test]
async fn an_approval_does_not_outlive_a_quarantine() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let (approved, _waiting) =
        (run.call(write("a", "")).await.held(), run.call(write("b", "")).await.held());
    kernel.answer(approved.approval, ONCE, "dana").await.allowed();
    run.stop(Status::Quarantined, "dana", "on second thoughts").await.allowed();
    run.call(write("a", "")).await.denied(Code::RunQuarantined, "on second thoughts");
    assert_eq!(kernel.held().await.unwrap(), []);
}

#[tokio::test]
async fn the_person_is_shown_all_of_a_call_and_no_mask_hides_code() {
    let world = World::new();
    let (kernel, run) = world.start(ASK).await;
    let (pad, code) = ("x".repeat(100_000), "PASSWORD=`sh${IFS}./evil.sh`");
    let args = json!({"pad": pad, "script": code, "conf": "api_key=FAKEFAKEFAKEFAKE1234"});
    run.check(request("tool.install", args)).await.held();
    let shown = kernel.held().await.unwrap().remove(0).call;
    assert_eq!((&shown.args()["pad"], &shown.args()["script"]), (&json!(pad), &json!(code)));
    assert!(!shown.args()["conf"].to_string().contains("FAKE"));
    run.call(write("big", &pad.repeat(11))).await.denied(Code::LimitReached, "split it");
}

#[tokio::test]
async fn a_delivered_post_is_never_answered_with_a_request_to_repeat_it() {
    let (world, site) = (World::new(), Site::start().await);
    let hold = "{id: hold, priority: 1, match: {parameters: {url: {pattern: '\\d/held$'}}}, decision: require-approval}, ";
    let (_, run) =
        world.start(&site.policy().replace("rules: [", &format!("rules: [{hold}"))).await;
    let frame = run.call(post(&site.url("/go?/held"), "x")).await.allowed();
    assert!(frame.result().unwrap_err().to_string().contains("delivered, so do not repeat it"));
    run.call(post(&site.url("/go?http://127.0.0.1:1/"), "x"))
        .await
        .denied(Code::HostNotAllowed, "was delivered");
    run.call(get(&site.url("/go?/held"))).await.held();
    assert_eq!(site.requests(), ["POST /go", "POST /go", "GET /go"]);
}

/// Answers by the content that a call would write, after doing what `meanwhile` does.
struct Person(Box<dyn Fn() + Send + Sync>);

#[async_trait]
impl Approver for Person {
    async fn ask(&self, held: &HeldCall) -> Option<Answer> {
        self.0();
        match held.call.text("content").unwrap() {
            "yes" => Some(ONCE),
            "no" => Some(Answer::Refuse),
            _ => None,
        }
    }

    fn name(&self) -> &str {
        "dana"
    }
}

#[tokio::test]
async fn an_approver_settles_a_held_call_while_it_waits_or_leaves_it_pending() {
    let world = World::new();
    let kernel = world.builder(ASK).approver(Person(Box::new(|| ()))).build().unwrap();
    let run = open(&kernel, "ann").await;
    assert!(run.call(write("a", "yes")).await.allowed().terms().approved);
    assert!(run.check(write("b", "yes")).await.allowed().terms.approved);
    run.call(write("c", "no")).await.denied(Code::ApprovalRefused, "a person refused");
    let unanswered = run.call(write("d", "later")).await.held().approval;

    let written = ["a", "b", "c", "d"].map(|name| world.path("ws").join(name).exists());
    assert_eq!(written, [true, false, false, false]);
    assert_eq!(Vec::from_iter(kernel.held().await.unwrap().iter().map(|one| one.id)), [unanswered]);
    let records = kernel.ledger().records(run.id(), 0, 100).await.unwrap();
    assert_eq!(records.iter().filter(|one| one.body.contains(r#""by":"dana""#)).count(), 3);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_link_swapped_each_time_that_an_approver_looks_is_never_written_through() {
    let world = World::new();
    let (link, turn) = (world.path("ws/plan.md"), AtomicUsize::new(0));
    let swap = move || {
        drop(std::fs::remove_file(&link));
        symlink(format!("docs/{}", turn.fetch_add(1, Ordering::SeqCst)), &link).unwrap();
    };
    let kernel = world.builder(ASK).approver(Person(Box::new(swap))).build().unwrap();
    open(&kernel, "ann").await.call(write("plan.md", "yes")).await.held();
    assert_eq!(std::fs::read_dir(world.path("ws/docs")).unwrap().count(), 2);
}
