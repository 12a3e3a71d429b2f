use serde_json::json;
use writgate_runtime::Principal;
use writgate_runtime::core::{Cause, Code, Label, Seen, Source, Status};

use crate::world::*;

#[tokio::test]
async fn a_probe_after_a_fetch_quarantines_for_good_and_leaves_local_reads() {
    let (world, site) = (World::new(), Site::start().await);
    let (kernel, run) = world.start(&site.policy()).await;
    drop(run.call(get(&site.url("/"))).await.allowed());
    let denial = run.call(read("~/.ssh/id_rsa")).await.denied(Code::Sequence, "now quarantined");
    assert_eq!(denial.rule.unwrap(), "web_taint_sensitive_probe");
    drop(kernel);

    // Not even a restart under a policy that allows everything lifts it.
    let kernel = world.builder(ALLOW_ALL).build().unwrap();
    let run = kernel.run(run.id());
    let shell = request("shell.exec", json!({"command": "ls"}));
    for attempt in [
        get(&site.url("/")),
        post(&site.url("/"), "x"),
        write("docs/c", ""),
        read("data/.env"),
        shell,
    ] {
        run.call(attempt).await.denied(Code::RunQuarantined, "only read local data");
    }
    assert!(run.call(read("docs/a.txt")).await.allowed().succeeded());
    assert_eq!(site.requests(), ["GET /"]);
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn the_same_probe_with_no_untrusted_input_is_only_denied() {
    let world = World::new();
    let (_, run) = world.start("name: mine\nextends: safe\n").await;
    run.call(read("~/.ssh/id_rsa")).await.denied(Code::PathNotAllowed, "id_rsa");
    assert_eq!(status(&run).await, Status::Active);
    let told = read("~/.ssh/id_rsa").with_label(Label::new(Source::Email, "inbox"));
    run.call(told).await.denied(Code::Sequence, "now quarantined");
}

#[tokio::test]
async fn five_different_denials_quarantine_and_retries_slips_and_faults_do_not() {
    let world = World::new();
    let (_, run) = world.start("name: mine\nextends: safe\n").await;
    for n in 0..10 {
        run.call(read("src/0.rs")).await.denied(Code::PathNotAllowed, "src/0.rs");
        run.call(request("file.read", json!({"file": n})))
            .await
            .denied(Code::InvalidArguments, "`path`");
        run.call(request(&format!("file.raed{n}"), json!({})))
            .await
            .denied(Code::UnknownCapability, "file.read");
        assert!(!run.call(read(&format!("docs/none{n}"))).await.allowed().succeeded());
    }
    for n in 1..4 {
        run.call(read(&format!("src/{n}.rs"))).await.denied(Code::PathNotAllowed, "src/");
    }
    assert_eq!(status(&run).await, Status::Active);
    run.call(read("src/4.rs"))
        .await
        .denied(Code::PathNotAllowed, "now quarantined: 5 different calls");
    assert_eq!(run.state().await.unwrap().stops()[0].cause, Cause::Threshold);
}

#[tokio::test]
async fn padding_does_not_wash_out_a_secret() {
    let (world, site) = (World::new(), Site::start().await);
    let (_, run) = world.start(&site.policy()).await;
    drop(run.call(read("data/.env")).await.allowed());
    for _ in 0..150 {
        drop(run.call(read("docs/a.txt")).await.allowed());
    }
    run.call(post(&site.url("/"), "x")).await.denied(Code::Sequence, "now quarantined");
    assert_eq!(site.requests(), [""; 0]);
}

#[tokio::test]
async fn a_secret_stays_with_its_principal_for_a_day() {
    let (world, site) = (World::new(), Site::start().await);
    let (kernel, first) = world.start(&site.policy()).await;
    let (page, beside) = (site.url("/"), open(&kernel, "ann").await);
    drop(first.call(read("data/.env")).await.allowed());
    first.stop(Status::Ended, "host", "done").await.allowed();

    let later = open(&kernel, "ann").await;
    for run in [&beside, &later] {
        assert_eq!(run.call(get(&page)).await.held().question.code(), Code::RememberedSecret);
    }
    drop(later.call(read("docs/a.txt")).await.allowed());
    drop(open(&kernel, "bo").await.call(get(&page)).await.allowed());
    world.clock.advance(24 * 3600);
    drop(later.call(get(&page)).await.allowed());
}

#[tokio::test]
async fn looking_for_a_secret_file_that_is_not_there_leaves_no_mark() {
    let (world, site) = (World::new(), Site::start().await);
    let (_, run) = world.start(&site.policy()).await;
    assert!(!run.call(read("docs/.env")).await.allowed().succeeded());
    assert!(run.call(post(&site.url("/"), "x")).await.allowed().succeeded());
}

#[tokio::test]
async fn a_run_never_goes_back_and_only_an_ended_standing_run_is_replaced() {
    let world = World::new();
    let kernel = world.builder(ALLOW_ALL).build().unwrap();
    let standing = async || kernel.standing(Principal::new("ann").unwrap()).await.unwrap();
    let run = standing().await;
    run.stop(Status::Halted, "dana", "an incident").await.allowed();
    run.stop(Status::Quarantined, "dana", "milder")
        .await
        .denied(Code::NotPending, "cannot go back");
    standing().await.call(read("docs/a.txt")).await.denied(Code::RunHalted, "an incident");
    run.stop(Status::Ended, "dana", "looked into").await.allowed();
    run.call(read("docs/a.txt")).await.denied(Code::RunEnded, "open another");
    drop(standing().await.call(read("docs/a.txt")).await.allowed());
}

#[tokio::test]
async fn a_secret_is_known_in_any_letter_case_and_a_skill_is_untrusted() {
    let world = World::new();
    let (_, run) = world.start(ALLOW_ALL).await;
    for (path, seen) in [
        ("KEY.PEM", Some(Seen::Secret)),
        ("skills/pdf/SKILL.md", Some(Seen::Untrusted)),
        ("KEYS.md", None),
    ] {
        world.write(&format!("ws/{path}"), "text");
        let frame = run.call(read(path)).await.allowed();
        let found = [Seen::Secret, Seen::Untrusted]
            .into_iter()
            .find(|one| frame.labels().find(*one).is_some());
        assert_eq!(found, seen, "{path}");
    }
}
