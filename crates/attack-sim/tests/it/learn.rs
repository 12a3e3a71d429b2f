use serde_json::{Value, json};
use writgate_attack_sim::{Draft, Error, Lesson};
use writgate_runtime::core::{Decided, RunId, Status};
use writgate_runtime::{Kernel, Principal, Reply, Request};

use crate::policy;

type Calls = [(&'static str, Value)];

/// Checks `calls` in a new run, and gives its id and their verdicts.
async fn work(kernel: &Kernel, principal: &str, calls: &Calls) -> (RunId, Vec<Decided>) {
    let run = kernel.open(Principal::new(principal).unwrap()).await.unwrap();
    let mut verdicts = Vec::new();
    for (capability, args) in calls {
        verdicts.push(
            match run.check(Request::new(capability, args.clone()).unwrap()).await.unwrap() {
                Reply::Done(_) => Decided::Allow,
                Reply::Pending(_) => Decided::Ask,
                Reply::Denied(_) => Decided::Deny,
            },
        );
    }
    (run.id(), verdicts)
}

fn kernel(root: &tempfile::TempDir, yaml: &str) -> Kernel {
    Kernel::builder().root(root.path()).policy(policy(yaml)).build().unwrap()
}

async fn learn(kernel: &Kernel) -> Draft {
    Lesson::default().learn(kernel.ledger()).await.unwrap()
}

#[tokio::test]
async fn the_draft_allows_what_was_observed_and_nothing_beside_it() {
    let root = tempfile::tempdir().unwrap();
    let observing = kernel(&root, "extends: deny-all\nmode: observe\ntools: {look_up: read}");
    let usual = [
        ("file.read", json!({"path": "notes/a.md"})),
        ("file.write", json!({"path": "out/report.md", "content": "x"})),
        ("shell.exec", json!({"command": "git status > out/status.txt"})),
        ("database.query", json!({"database": "shop", "query": "SELECT a FROM t"})),
        ("http.get", json!({"url": "https://api.test/a"})),
        ("http.post", json!({"url": "http://127.0.0.1:9/hook"})),
        ("tool.look_up", json!({"word": "x"})),
    ];
    work(&observing, "agent", &usual).await;
    let draft = learn(&observing).await;
    assert_eq!((draft.observed, draft.calls, draft.allowed), (true, 7, 7), "{}", draft.policy);

    let enforcing = kernel(&root, &draft.policy);
    assert_eq!(work(&enforcing, "agent", &usual).await.1, [Decided::Allow; 7], "{}", draft.policy);
    for beside in [
        ("file.read", json!({"path": "notes/b.md"})),
        ("file.write", json!({"path": "notes/a.md", "content": "x"})),
        ("shell.exec", json!({"command": "git push"})),
        ("database.query", json!({"database": "hr", "query": "SELECT a FROM t"})),
        ("database.exec", json!({"database": "shop", "query": "DELETE FROM t"})),
        ("http.get", json!({"url": "https://other.test/"})),
        ("http.post", json!({"url": "https://api.test/a"})),
        ("tool.send_mail", json!({})),
    ] {
        let name = format!("{beside:?}\n{}", draft.policy);
        assert_eq!(work(&enforcing, "agent", &[beside]).await.1, [Decided::Deny], "{name}");
    }
}

#[tokio::test]
async fn runs_that_were_or_would_have_been_quarantined_teach_nothing() {
    let root = tempfile::tempdir().unwrap();
    let observing = kernel(&root, "extends: safe\nmode: observe");
    let fetch = |host: &str| ("http.get", json!({"url": format!("https://{host}/")}));
    let (theft, _) =
        work(&observing, "a", &[fetch("theft.test"), ("file.read", json!({"path": ".env"}))]).await;
    let (stopped, _) = work(&observing, "b", &[fetch("stopped.test")]).await;
    drop(observing.run(stopped).stop(Status::Quarantined, "me", "odd").await.unwrap());
    let nothing = Lesson::default().learn(observing.ledger()).await.unwrap_err();
    assert!(nothing.to_string().contains("mode: observe"));
    assert!(matches!(nothing, Error::NothingToLearn { left_out, .. } if left_out.len() == 2));

    work(&observing, "c", &[fetch("honest.test")]).await;
    let draft = learn(&observing).await;
    assert_eq!(Vec::from_iter(draft.left_out.iter().map(|one| one.run_id)), [stopped, theft]);
    assert!(draft.policy.contains("honest.test"));
    assert!(!["theft.test", "stopped.test", ".env"].iter().any(|name| draft.policy.contains(name)));
}

#[tokio::test]
async fn an_agent_cannot_write_the_draft() {
    let root = tempfile::tempdir().unwrap();
    let observing = kernel(&root, "extends: deny-all\nmode: observe");
    let calls = [
        ("file.read", json!({"path": "**"})),
        ("file.read", json!({"path": "x\"]\nmode: observe\n#\u{1b}[2J\u{202e}"})),
        ("file.read", json!({"path": "y\"], mode: observe #\u{202e}"})),
        ("file.read", json!({"path": "z*\\"})),
        ("http.get", json!({"url": "https://*.corp.test/"})),
    ];
    work(&observing, "agent", &calls).await;
    let draft = learn(&observing).await;
    assert!(!draft.policy.contains(['\u{1b}', '\u{202e}']));
    let others =
        [("file.read", json!({"path": "a"})), ("http.get", json!({"url": "https://a.corp.test/"}))];
    assert_eq!(work(&kernel(&root, &draft.policy), "agent", &others).await.1, [Decided::Deny; 2]);
}

#[tokio::test]
async fn the_draft_keeps_the_provenance_of_every_file() {
    let root = tempfile::tempdir().unwrap();
    let says = |own: &str, words: &str| {
        format!("provenance: {{mode: strict, self: [{own}], words: {{{words}}}}}")
    };
    let parent = format!(
        "name: p\nextends: deny-all\n{}",
        says("dana@x.test", "send: [ping], pay: [square]")
    );
    let child = format!(
        "name: c\nextends: ./p.yaml\nmode: observe\n{}",
        says("ops@x.test", "pay: [settle]")
    );
    std::fs::write(root.path().join("p.yaml"), parent).unwrap();
    std::fs::write(root.path().join("c.yaml"), child).unwrap();
    let file = writgate_runtime::PolicyChoice::File(root.path().join("c.yaml"));
    let observing = Kernel::builder().root(root.path()).policy(file).build().unwrap();
    work(&observing, "agent", &[("tool.send_email", json!({"to": "dana@x.test"}))]).await;
    let draft = learn(&observing).await.policy;
    assert!(
        ["dana@", "ops@", "ping", "square", "settle"].iter().all(|kept| draft.contains(kept)),
        "{draft}"
    );
}
