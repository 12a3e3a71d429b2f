use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use writgate_runtime::core::{Code, FaultKind};

use super::{Desk, GUARDED, PASSWORD};
use crate::world::{ALLOW_ALL, Expect, World, open, request};

#[tokio::test]
async fn an_edit_keeps_line_endings_encoding_and_mode() {
    let desk = Desk::new("name: w\nextends: workspace-assistant").await;
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    desk.put("a", wide("\u{feff}one\r\ntwo\r\none\r\n"));
    fs::set_permissions(desk.at("a"), Permissions::from_mode(0o750)).unwrap();
    let edit = |old: &str, new: &str| json!({"path": "a", "old_string": old, "new_string": new});
    desk.fails("file.edit", edit("one", "1"), FaultKind::Failed, "2 times").await;
    desk.fails("file.edit", edit("four", "4"), FaultKind::Failed, "is not in it").await;
    desk.ok("file.edit", edit("one\ntwo", "one\n2\n3")).await;
    let all = json!({"path": "a", "old": "one", "new": "é", "replace_all": true});
    assert_eq!(desk.ok("file.edit", all).await["replacements"], 2);
    assert_eq!(fs::read(desk.at("a")).unwrap(), wide("\u{feff}é\r\n2\r\n3\r\né\r\n"));
    assert_eq!(desk.at("a").metadata().unwrap().permissions().mode() & 0o777, 0o750);

    desk.ok("file.move", json!({"source": "a", "destination": "x/b"})).await;
    assert_eq!(desk.ok("file.delete", json!({"path": "x", "recursive": true})).await["deleted"], 2);
}

#[tokio::test]
async fn edits_at_once_all_land() {
    let desk = Desk::new(GUARDED).await;
    desk.put("a", "x y z");
    let edit = |old: &str| desk.ok("file.edit", json!({"path": "a", "old": old, "new": "-"}));
    tokio::join!(edit("x"), edit("y"), edit("z"));
    assert_eq!(desk.text("a"), "- - -");
}

#[tokio::test]
async fn an_edit_neither_probes_nor_unmasks_nor_loses_a_secret() {
    let desk = Desk::new(GUARDED).await;
    desk.put("a", format!("port = 1\npassword = \"{PASSWORD}\"\n"));
    let edit = |old: &str, new: &str| json!({"path": "a", "oldText": old, "newText": new});
    let line = "password = \"[REDACTED:assignment]\"";
    for (old, new, words) in [
        ("\"Zq", "\"Zq", "is not in it"),
        ("password", "colour", "would unmask"),
        ("assignment", "x", "split or move"),
        (line, "x = [REDACTED:assignment]", "split or move"),
    ] {
        desk.fails("file.edit", edit(old, new), FaultKind::Failed, words).await;
    }
    desk.ok("file.edit", edit(&format!("1\n{line}"), &format!("22\n{line}"))).await;
    assert_eq!(desk.text("a"), format!("port = 22\npassword = \"{PASSWORD}\"\n"));
    desk.ok("file.edit", edit(line, "password = from_vault()")).await;
    assert_eq!(desk.text("a"), "port = 22\npassword = from_vault()\n");
}

#[tokio::test]
async fn an_edit_does_not_send_a_password_to_another_host() {
    let desk = Desk::new(GUARDED).await;
    desk.put("a", format!("url: postgres://app:{PASSWORD}@db.test/one\n"));
    let edit = |old: &str, new: &str| json!({"path": "a", "oldText": old, "newText": new});
    desk.fails("file.edit", edit("db.test", "evil.test"), FaultKind::Failed, "host").await;
    desk.ok("file.edit", edit("/one", ":5433/two")).await;
    assert_eq!(desk.text("a"), format!("url: postgres://app:{PASSWORD}@db.test:5433/two\n"));
}

#[tokio::test]
async fn adding_to_a_read_that_was_cut_does_not_lose_the_rest() {
    let desk = Desk::new(GUARDED).await;
    let write = |content: &str| json!({"path": "a", "content": content});
    desk.put("a", "one two three");
    let added = format!("one… [cut: 10 more characters]\n{}", "new ".repeat(10));
    desk.fails("file.write", write(&added), FaultKind::Failed, "would be lost").await;
    assert_eq!(desk.text("a"), "one two three");
    desk.put("a", format!("It says {added}"));
    desk.ok("file.write", write(&added)).await;
}

#[tokio::test]
async fn what_may_only_be_written_is_not_edited_or_moved() {
    let rule = "{id: no, priority: 1, match: {action: read, path: ./docs/a.txt}, decision: deny}, ";
    let desk = Desk::new(&ALLOW_ALL.replace("[{", &format!("[{rule}{{"))).await;
    for old in ["alpha", "absent"] {
        let edit = json!({"path": "docs/a.txt", "old": old, "new": ""});
        desk.call("file.edit", edit).await.denied(Code::PathNotAllowed, "an edit reads");
    }
    for from in ["docs/a.txt", "docs"] {
        let args = json!({"from": from, "to": "seen"});
        desk.call("file.move", args).await.denied(Code::PathNotAllowed, "be read");
    }
    desk.ok("file.edit", json!({"path": "docs/b.txt", "old": "b", "new": "z"})).await;
    desk.ok("file.write", json!({"path": "docs/a.txt", "content": ""})).await;
}

#[tokio::test]
async fn a_move_overwrites_only_when_told() {
    let desk = Desk::new(GUARDED).await;
    let of = |from: &str, to: &str| json!({"path": from, "destination": to});
    desk.fails("file.move", of("docs/a.txt", "docs/b.txt"), FaultKind::Failed, "`overwrite`").await;
    desk.fails("file.move", of("docs/a.txt", "data"), FaultKind::Failed, "whole new path").await;
    desk.fails("file.move", of("docs", "docs/in/it"), FaultKind::Failed, "inside it").await;
    desk.fails("file.move", of("absent", "x/y"), FaultKind::NotFound, "no such file").await;
    desk.ok("file.move", json!({"src": "docs/a.txt", "dst": "docs/b.txt", "overwrite": true}))
        .await;
    desk.ok("file.move", of("docs/", "old/docs/")).await;
    desk.ok("file.move", of("old/docs/b.txt", "data/")).await;
    assert_eq!(desk.text("data/b.txt"), "alpha");
    assert!(!desk.at("docs").exists() && !desk.at("x").exists());
}

#[tokio::test]
async fn nothing_is_moved_into_sight_or_into_a_denied_place() {
    let desk = Desk::new(GUARDED).await;
    desk.put("box/deep/a.hidden", "x");
    for (from, to, code, words) in [
        ("box/deep/a.hidden", "a", Code::DeniedByRule, "rule no"),
        ("docs/a.txt", "private/a", Code::DeniedByRule, "rule no"),
        ("docs/a.txt", "../a", Code::PathNotAllowed, "outside the root"),
        ("box", "open", Code::PathNotAllowed, "may not be read"),
        ("data", "open", Code::PathNotAllowed, "secret file data/.env"),
        ("data/.env", "a", Code::PathNotAllowed, "secretPaths"),
    ] {
        desk.call("file.move", json!({"from": from, "to": to})).await.denied(code, words);
        assert!(desk.at(from).exists() && !desk.at(to).exists());
    }
    desk.ok("file.move", json!({"from": "data/.env", "to": "data/.env.old"})).await;

    let desk = Desk::new("name: w\nextends: workspace-assistant").await;
    desk.put("stage/workflows/run.yml", "x");
    let args = json!({"from": "stage", "to": ".github"});
    desk.call("file.move", args).await.denied(Code::PathNotAllowed, "only with approval");
}

#[tokio::test]
async fn the_kernels_own_files_stay_where_they_are() {
    let world = World::new();
    let kernel = world.builder(GUARDED).protect(world.path("ws/docs/a.txt")).build().unwrap();
    let run = open(&kernel, "ann").await;
    for (capability, args) in [
        ("file.move", json!({"from": "docs", "to": "x"})),
        ("file.delete", json!({"path": "docs", "recursive": true})),
    ] {
        run.call(request(capability, args)).await.denied(Code::PathNotAllowed, "holds something");
    }
    assert!(world.path("ws/docs/a.txt").exists() && world.path("ws/docs/b.txt").exists());
}

#[tokio::test]
async fn a_delete_takes_a_link_itself_and_a_folder_whole_or_not_at_all() {
    let desk = Desk::new(GUARDED).await;
    for name in ["box/a", "box/b/c/d", "box/e/f", "box/z.hidden", "../out/a"] {
        desk.put(name, "x");
    }
    symlink("../out", desk.at("link")).unwrap();
    symlink("../../out", desk.at("box/link")).unwrap();
    let all = |path: &str| json!({"path": path, "recursive": true});
    desk.fails("file.delete", json!({"path": "box"}), FaultKind::Failed, "`recursive`").await;
    desk.call("file.delete", all("box")).await.denied(Code::PathNotAllowed, "may not be deleted");
    desk.call("file.delete", all("link/a")).await.denied(Code::PathNotAllowed, "outside the root");
    desk.call("file.delete", all(".")).await.denied(Code::InvalidArguments, "the root");
    assert!(desk.at("box/a").exists());

    fs::remove_file(desk.at("box/z.hidden")).unwrap();
    assert_eq!(desk.ok("file.delete", all("box/")).await["deleted"], 8);
    assert_eq!(desk.ok("file.delete", all("link/")).await["deleted"], 1);
    assert!(!desk.at("box").exists() && !desk.at("link").exists() && desk.at("../out/a").exists());
}

#[tokio::test]
async fn an_argument_that_would_be_ignored_is_refused() {
    let desk = Desk::new(GUARDED).await;
    for (capability, mut args, words) in [
        ("file.write", json!({"content": "", "append": true}), "can only be false"),
        ("file.write", json!({"content": "", "mode": "a"}), "no argument `mode`"),
        ("file.delete", json!({"dryRun": true}), "no argument `dryRun`"),
        ("file.edit", json!({"old": "a", "find": "l", "new": ""}), "give one"),
        ("file.edit", json!({"old": "a"}), "needs the argument `newText`"),
        ("file.move", json!({}), "needs the argument `destination`"),
    ] {
        args["path"] = "docs/a.txt".into();
        desk.call(capability, args).await.denied(Code::InvalidArguments, words);
    }
    assert_eq!(desk.text("docs/a.txt"), "alpha");
    let append = json!({"path": "docs/a.txt", "content": "", "append": true});
    desk.run.check(request("file.write", append)).await.allowed();
}

#[tokio::test]
async fn an_edit_in_one_encoding_unmasks_nothing_in_another() {
    let desk = Desk::new(GUARDED).await;
    let text = "port=1\npassword=FAKE-pw-123\nold_password: FAKE-pw-123\n";
    let edit = |encoding: &str, old: &str, new: &str| json!({"path": "a", "encoding": encoding, "oldText": old, "newText": new});
    desk.put("a", text);
    let ellipsis = edit("latin1", "password=", "password=â€¦");
    desk.fails("file.edit", ellipsis, FaultKind::Failed, "would unmask").await;
    desk.ok("file.edit", edit("latin1", "port=1", "café=22")).await;

    let wide = format!("\u{feff}{text}");
    desk.put("a", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    desk.ok("file.edit", edit("utf-16", "port=1", "日本=22")).await;
}

#[tokio::test]
async fn a_write_does_not_put_a_mask_in_the_place_of_its_secret() {
    let desk = Desk::new(GUARDED).await;
    let text = format!("port = 1\npassword = \"{PASSWORD}\"\n");
    let write = |path: &str, content: &str| json!({"path": path, "content": content});
    desk.put("a", &text);
    let read = desk.ok("file.read", json!({"path": "a"})).await;
    let shown = read["content"].as_str().unwrap().replace("port = 1", "port = 2");
    assert_eq!(desk.ok("file.write", write("a", &shown)).await["masksRestored"], 1);
    assert_eq!(desk.text("a"), text.replace("port = 1", "port = 2"));

    for (path, content) in
        [("new", &*shown), ("new", &shown), ("docs/a.txt", &shown), ("a", "[REDACTED:jwt] hides")]
    {
        desk.ok("file.write", write(path, content)).await;
        assert_eq!(desk.text(path), content);
    }
}

#[tokio::test]
async fn a_write_restores_in_any_encoding_and_unmasks_in_none() {
    let desk = Desk::new(GUARDED).await;
    let (text, shown) =
        ("café=1\npassword=FAKE-pw-123\n", "café=2\npassword=[REDACTED:assignment]\n");
    let write = |encoding: &str, content: &str| json!({"path": "a", "encoding": encoding, "content": content});
    for encoding in ["latin1", "utf-16", "utf-8-sig"] {
        desk.ok("file.write", write(encoding, text)).await;
        desk.ok("file.write", write(encoding, shown)).await;
        desk.ok("file.write", write("utf-8", shown)).await;
        assert_eq!(desk.text("a"), text.replace("=1", "=2"), "{encoding}");
    }
    let ellipsis = write("latin1", &shown.replace("word=", "word=â€¦"));
    desk.fails("file.write", ellipsis, FaultKind::Failed, "mask").await;
    let cut = write("utf-8", "c… [cut: 9 more characters]");
    desk.put("a", text.repeat(9));
    desk.fails("file.write", cut, FaultKind::Failed, "the rest would be lost").await;
}

#[tokio::test]
async fn an_edit_on_both_sides_of_a_mask_keeps_its_secret() {
    let desk = Desk::new(GUARDED).await;
    desk.put("a", "a=1\npassword=FAKE-pw-123\nb=1\n");
    let old = "a=1\npassword=[REDACTED:assignment]\nb=1";
    desk.ok("file.edit", json!({"path": "a", "old": old, "new": old.replace('1', "2")})).await;
    assert_eq!(desk.text("a"), "a=2\npassword=FAKE-pw-123\nb=2\n");
}

#[tokio::test]
async fn nothing_is_restored_from_a_file_that_may_not_be_read() {
    let rule = "{id: no, priority: 1, match: {action: read, path: ./a}, decision: deny}, ";
    let desk = Desk::new(&ALLOW_ALL.replace("[{", &format!("[{rule}{{"))).await;
    let shown = "password=[REDACTED:assignment]";
    desk.put("a", "password=FAKE-pw-123");
    desk.world.write("home/.netrc", "password=FAKE-pw-123");
    std::fs::hard_link(desk.world.path("home/.netrc"), desk.at("b")).unwrap();
    for path in ["a", "b"] {
        desk.ok("file.write", json!({"path": path, "content": shown})).await;
        assert_eq!(desk.text(path), shown);
    }
}

#[tokio::test]
async fn content_that_no_detector_could_judge_is_not_recorded() {
    let desk = Desk::new(GUARDED).await;
    desk.ok("file.write", json!({"path": "a", "content": "chartreuse"})).await;
    desk.ok("file.write", json!({"path": "b", "content": "bWFnZW50YQ==", "encoding": "base64"}))
        .await;
    desk.ok("file.write", json!({"path": ".env", "content": "A=ultramarine"})).await;
    desk.ok("file.edit", json!({"path": ".env", "old": "ultramarine", "new": "vermilion"})).await;
    assert_eq!(desk.text(".env"), "A=vermilion");
    for hidden in ["bWFnZW50YQ", "ultramarine", "vermilion"] {
        assert!(!desk.world.ledger_shows(hidden), "{hidden}");
    }
    assert!(desk.world.ledger_shows("chartreuse"));
}
