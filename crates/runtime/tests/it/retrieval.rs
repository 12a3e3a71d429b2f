//! Retrieval over folders of documents.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use writgate_runtime::core::{Code, FaultKind, Label, Source};

use crate::files::{Desk, GUARDED, PASSWORD, each};
use crate::world::{Expect, World, request};

const READER: &str = "name: r\nextends: rag-reader\n";

async fn ids(desk: &Desk, query: &str) -> Vec<String> {
    let found = desk.ok("retrieval.search", json!({"source": "docs", "query": query})).await;
    each(&found["documents"], "id").into_iter().map(String::from).collect()
}

#[tokio::test]
async fn a_folder_is_a_source_and_labels_what_it_gives() {
    let desk = Desk::new(READER).await;
    let long = format!("{}Refunds take five days.\n", "Shipping is free.\n\n".repeat(300));
    desk.put("docs/shop/terms.md", &long);
    desk.put("docs/days.md", "What are the days of the week?");
    let args = json!({"source": "docs", "query": "How many days does a refund take?"});
    let frame = desk.call("retrieval.search", args.clone()).await.allowed();
    assert!(frame.labels().iter().any(|label| *label == Label::new(Source::Rag, "docs")));
    let found = &frame.result().unwrap()["documents"];
    assert_eq!(each(found, "path"), ["docs/shop/terms.md", "docs/days.md"]);
    let passage = each(found, "content")[0];
    assert!(passage.contains("five days") && passage.len() <= 2000);

    for args in [args, json!({"source": "docs", "id": "shop/terms.md"})] {
        assert_eq!(desk.ok("retrieval.retrieve", args).await["documents"][0]["content"], long);
    }
    let first = desk.ok("retrieval.retrieve", json!({"source": "docs", "limit": 1})).await;
    assert_eq!(each(&first["documents"], "id"), ["a.txt"]);
    let outside = json!({"source": "../home", "query": "key"});
    desk.call("retrieval.search", outside).await.denied(Code::PathNotAllowed, "allowedPaths");
}

#[tokio::test]
async fn the_index_follows_the_files() {
    let desk = Desk::new(READER).await;
    assert_eq!(ids(&desk, "alpha").await, ["a.txt"]);
    desk.put("docs/a.txt", "gamma");
    desk.put("docs/c.txt", "alpha");
    fs::remove_file(desk.at("docs/b.txt")).unwrap();
    assert_eq!(ids(&desk, "alpha beta").await, ["c.txt"]);
    assert_eq!(ids(&desk, "gamma").await, ["a.txt"]);
}

#[tokio::test]
async fn a_query_is_only_words() {
    let desk = Desk::new(READER).await;
    desk.put("docs/x.txt", "Un cafe\u{301} à 東京都に行く");
    for query in ["\"alpha", "NOT alpha", "body:alpha*", "NEAR(alpha", "alpha'; --", "^alpha\0“"]
    {
        assert_eq!(ids(&desk, query).await, ["a.txt"], "{query}");
    }
    for query in ["alpha’s", "zeta—alpha", "zeta，alpha"] {
        assert_eq!(ids(&desk, query).await, ["a.txt"], "{query}");
    }
    for query in ["CAFÉ", "cafe", "東京はどこ"] {
        assert_eq!(ids(&desk, query).await, ["x.txt"], "{query}");
    }
    for query in ["*", "\"\"", "AND", "🦀", "京東"] {
        assert_eq!(ids(&desk, query).await, [""; 0], "{query}");
    }
}

#[tokio::test]
async fn what_may_not_be_shown_is_not_found() {
    let desk = Desk::new(GUARDED).await;
    for name in ["docs/a.hidden", "docs/.env", "../out/a", "../out/b", "docs/open"] {
        desk.put(name, "marker");
    }
    symlink("../../out", desk.at("docs/link")).unwrap();
    fs::hard_link(desk.at("../out/b"), desk.at("docs/twin")).unwrap();
    desk.put("docs/conf", format!("password = \"{PASSWORD}\""));
    assert_eq!(ids(&desk, &format!("marker {PASSWORD}")).await, ["open"]);
    assert_eq!(ids(&desk, "password").await, ["conf"]);
    for id in ["a.hidden", ".env", "link/a", "twin", "../../out/a", "absent"] {
        let args = json!({"source": "docs", "id": id});
        desk.fails("retrieval.retrieve", args, FaultKind::NotFound, "no text document").await;
    }

    // The index already holds `open`, for a caller who could read it.
    let narrow = serde_json::from_value(json!({"deniedPaths": ["docs/open"]})).unwrap();
    let search = request("retrieval.search", json!({"source": "docs", "query": "marker"}));
    let frame = desk.run.call(search.with_constraints(narrow)).await.allowed();
    assert_eq!(frame.result().unwrap()["documents"], json!([]));
    assert_eq!(ids(&desk, "marker").await, ["open"]);
}

#[tokio::test]
async fn a_source_is_named_or_else_the_hosts() {
    let desk = Desk::new(&format!("{READER}retrieval: {{manual: ./docs}}")).await;
    let found = desk.ok("retrieval.search", json!({"source": "manual", "query": "beta"})).await;
    let document =
        json!({"id": "b.txt", "source": "manual", "path": "./docs/b.txt", "content": "beta"});
    assert_eq!(found["documents"], json!([document]));

    let desk = Desk::new(&format!("{READER}retrieval: {{manual: ./docs}}")).await;
    let args = json!({"source": "kb/wiki", "query": "x", "filter": {}});
    desk.run.check(request("retrieval.search", args.clone())).await.allowed();
    let state = desk.run.state().await.unwrap();
    assert!(state.labels().iter().any(|label| *label == Label::new(Source::Rag, "kb/wiki")));
    desk.fails("retrieval.search", args, FaultKind::NotFound, "(manual)").await;

    for (bad, words) in [("docs", "names to folders"), ("{a: ./docs/**}", "one folder")] {
        let built = World::new().builder(&format!("{READER}retrieval: {bad}")).build();
        let error = built.err().unwrap().to_string();
        assert!(error.contains(":3:") && error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_source_needs_leave_to_read_its_folder() {
    let alone = "
name: r
retrieval: {docs: ./docs}
rules: [{id: look-up, match: {toolClass: retrieval}, decision: allow}]
entitlements:
  - toolClass: retrieval
";
    let args = json!({"source": "docs", "query": "alpha"});
    let reply = Desk::new(alone).await.call("retrieval.search", args).await.unwrap();
    let writgate_runtime::Reply::Denied(no) = reply else { panic!("not denied: {reply:?}") };
    assert!(no.denial.reason.contains("entitle") && no.denial.reason.contains("file"), "{no:?}");
    let files = "  - {toolClass: file, actions: [read], constraints: {allowedPaths: [./docs]}}\n";
    assert_eq!(ids(&Desk::new(&format!("{alone}{files}")).await, "alpha").await, ["a.txt"]);
}
