use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::json;
use writgate_runtime::core::{Code, FaultKind, Seen};

use super::{Desk, GUARDED, PASSWORD, each, with_key};
use crate::world::Expect;

#[tokio::test]
async fn safe_lists_and_searches_docs_and_nothing_else() {
    let desk = Desk::new("name: s\nextends: safe").await;
    let listed = desk.ok("file.list", json!({"path": "docs"})).await;
    assert_eq!(
        listed["entries"][0],
        json!({"name": "a.txt", "path": "docs/a.txt", "type": "file", "size": 5})
    );
    let found = desk.ok("file.search", json!({"path": "docs", "query": "bet"})).await;
    assert_eq!(found["matches"], json!([{"path": "docs/b.txt", "line": 1, "text": "beta"}]));
    desk.fails("file.list", json!({"path": "docs/a.txt"}), FaultKind::Failed, "not a folder").await;
    desk.fails("file.list", json!({"path": "docs/x"}), FaultKind::NotFound, "no such").await;
    desk.call("file.list", json!({})).await.denied(Code::PathNotAllowed, "allowedPaths");
}

#[tokio::test]
async fn what_is_denied_or_outside_is_left_out() {
    let desk = Desk::new(GUARDED).await;
    for name in
        ["private/a.txt", "docs/a.hidden", "../out/a.txt", "docs/c.txt", "data/.env", ".git/a"]
    {
        desk.put(name, "MARKER");
    }
    symlink("../out", desk.at("out")).unwrap();
    symlink("private/a.txt", desk.at("peek")).unwrap();
    std::os::unix::net::UnixListener::bind(desk.at("socket")).unwrap();
    let listed = desk.ok("file.list", json!({"recursive": true})).await;
    let all = ".git data data/.env docs docs/a.txt docs/b.txt docs/c.txt out peek socket";
    assert_eq!(each(&listed["entries"], "path").join(" "), all);
    let found = desk.ok("file.search", json!({"query": "MARKER"})).await;
    assert_eq!(
        (each(&found["matches"], "path"), &found["skipped"]),
        (vec!["docs/c.txt"], &json!(1))
    );
    assert!(desk.run.state().await.unwrap().labels().find(Seen::Secret).is_none());

    let found = desk.ok("file.search", json!({"path": "data/.env", "query": "MARKER"})).await;
    assert_eq!(found["matches"], json!([]));
}

#[tokio::test]
async fn listings_take_globs_limits_and_any_name() {
    let desk = Desk::new(GUARDED).await;
    for name in ["n/-rf", "n/[slug]/a b.md", "n/a\nb", "n/e\u{301}.md", "n/🦀.md"] {
        desk.put(name, "x");
    }
    for (mut args, expected) in [
        (json!({"pattern": "*.md"}), &["n/e\u{301}.md", "n/🦀.md"][..]),
        (json!({"glob": "é*"}), &["n/e\u{301}.md"]),
        (json!({"pattern": "[slug]/*"}), &["n/[slug]/a b.md"]),
        (json!({"pattern": "**/a*"}), &["n/[slug]/a b.md", "n/a\nb"]),
        (json!({"recursive": true, "exclude": ["[slug]", "*.md"]}), &["n/-rf", "n/a\nb"]),
        (json!({"limit": 1}), &["n/-rf"]),
    ] {
        args["path"] = "n/".into();
        let listed = desk.ok("file.list", args.clone()).await;
        assert_eq!(each(&listed["entries"], "path"), expected);
        assert_eq!(listed["truncated"], args["limit"] == 1);
    }
    if std::fs::write(desk.at("docs").join(OsStr::from_bytes(b"z\xe9")), "x").is_ok() {
        let odd = &desk.ok("file.list", json!({"path": "docs"})).await["entries"][2];
        assert_eq!((&odd["name"], &odd["lossy"]), (&json!("z\u{fffd}"), &json!(true)));
    }
    desk.call("file.list", json!({"dir": "n"}))
        .await
        .denied(Code::InvalidArguments, "it takes path");
    desk.call("file.list", json!({"pattern": "{"})).await.denied(Code::InvalidArguments, "no glob");
}

#[tokio::test]
async fn results_carry_the_labels_of_what_they_show() {
    let desk = Desk::new(GUARDED).await;
    desk.put("inbox/mail", "hello");
    for (capability, args, untrusted) in [
        ("file.search", json!({"query": "alpha"}), false),
        ("file.list", json!({"pattern": "**/*.txt"}), false),
        ("file.search", json!({"query": "hello"}), true),
        ("file.list", json!({"recursive": true}), true),
    ] {
        let frame = desk.call(capability, args).await.allowed();
        assert_eq!(frame.labels().find(Seen::Untrusted).is_some(), untrusted);
    }
}

#[tokio::test]
async fn a_search_takes_text_or_an_expression() {
    let desk = Desk::new(GUARDED).await;
    desk.put("s/a.rs", "f(x)\r\nfx\nFX\n");
    desk.put("s/b.md", b"\xff\xfef\0x\0");
    desk.put("s/c.bin", b"fx\0");
    for (mut args, expected) in [
        (json!({"query": "f(x)"}), &["f(x)"][..]),
        (json!({"query": "f(x)$", "regex": true}), &["fx", "fx"]),
        (json!({"regex": "^f.$", "glob": "*.md"}), &["fx"]),
        (json!({"pattern": "f(x)", "glob": "*.rs"}), &["f(x)", "fx"]),
        (json!({"pattern": "f("}), &["f(x)"]),
        (json!({"query": "fx", "pattern": "*.rs", "ignore_case": true}), &["fx", "FX"]),
        (json!({"query": "f", "limit": 1}), &["f(x)"]),
    ] {
        args["path"] = "s".into();
        let found = desk.ok("file.search", args.clone()).await;
        assert_eq!(each(&found["matches"], "text"), expected, "{args}");
        assert_eq!(found["truncated"], args["limit"] == 1);
    }
    desk.call("file.search", json!({"regex": "("}))
        .await
        .denied(Code::InvalidArguments, "unclosed");
    desk.call("file.search", json!({})).await.denied(Code::InvalidArguments, "needs `query`");
}

#[tokio::test]
async fn a_search_cannot_ask_about_a_secret() {
    let desk = Desk::new(GUARDED).await;
    desk.put("conf", format!("{}password = \"{PASSWORD}\"\n", with_key()));
    for pattern in ["Zq8", "password = .Z", "MIIE"] {
        assert_eq!(desk.ok("file.search", json!({"pattern": pattern})).await["matches"], json!([]));
    }
    let found = desk.ok("file.search", json!({"query": "password"})).await;
    let expected =
        json!([{"path": "conf", "line": 8, "text": "password = \"[REDACTED:assignment]\""}]);
    assert_eq!(found["matches"], expected);
}
