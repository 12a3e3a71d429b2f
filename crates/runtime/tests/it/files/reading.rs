use std::fs;
use std::os::unix::fs::FileExt;

use serde_json::json;
use writgate_runtime::core::{Code, FaultKind};

use super::{Desk, GUARDED, PASSWORD, with_key};
use crate::world::Expect;

#[tokio::test]
async fn ranges_give_lines_or_bytes() {
    let desk = Desk::new(GUARDED).await;
    desk.put("a", "one\r\ntwö\nthree");
    for (mut args, content, eof) in [
        (json!({"startLine": 2, "endLine": 2}), "twö\n", false),
        (json!({"start_line": "2"}), "twö\nthree", true),
        (json!({"offset": 1, "limit": 1}), "one\r\n", false),
        (json!({"startLine": u64::MAX}), "", true),
        (json!({"offset": 5, "length": 3}), "tw", false),
        (json!({"offset": 8, "length": 3}), "ö\nt", false),
        (json!({"offset": u64::MAX, "length": u64::MAX}), "", true),
        (json!({"offset": 7, "length": 1, "encoding": "base64"}), "ww==", false),
    ] {
        args["path"] = "a".into();
        let read = desk.ok("file.read", args.clone()).await;
        assert_eq!((&read["content"], &read["eof"]), (&json!(content), &json!(eof)), "{args}");
    }
    for (args, words) in [
        (json!({"path": "a", "startLine": 0}), "counts from 1"),
        (json!({"path": "a", "offset": -1}), "whole number"),
        (json!({"path": "a", "length": 1, "endLine": 1}), "not both"),
    ] {
        desk.call("file.read", args).await.denied(Code::InvalidArguments, words);
    }
}

#[tokio::test]
async fn a_huge_file_is_read_in_ranges() {
    let desk = Desk::new(GUARDED).await;
    let file = fs::File::create(desk.at("huge")).unwrap();
    file.write_all_at(b"first\n", 0).unwrap();
    file.write_all_at(b"\nlast\n", 100 << 20).unwrap();
    desk.fails("file.read", json!({"path": "huge"}), FaultKind::TooLarge, "in ranges").await;
    for mut args in [json!({"startLine": 3}), json!({"offset": (100 << 20) + 1})] {
        args["path"] = "huge".into();
        assert_eq!(desk.ok("file.read", args).await["content"], "last\n");
    }
}

#[tokio::test]
async fn no_range_holds_a_piece_of_a_secret() {
    let desk = Desk::new(GUARDED).await;
    let text = format!("a: 1\npassword = \"{PASSWORD}\"\n{{\"password\": 48151623, \"b\": 2}}\n");
    desk.put("conf", &text);
    let mut pieces = Vec::new();
    for offset in 0..text.len() {
        let read =
            desk.ok("file.read", json!({"path": "conf", "offset": offset, "length": 1})).await;
        pieces.push(read["content"].as_str().unwrap().to_owned());
    }
    pieces.dedup_by(|one, other| one == other && one.len() > 1);
    let whole = desk.ok("file.read", json!({"path": "conf"})).await;
    assert_eq!(whole["content"], pieces.concat());
    assert!(!pieces.concat().contains(PASSWORD));

    desk.put("notes", with_key());
    let line =
        async |n| desk.ok("file.read", json!({"path": "notes", "line": n, "limit": 1})).await;
    assert_eq!(line(4).await["content"], "[REDACTED:private-key]");
    assert_eq!(line(7).await["content"], "after\n");
}

#[tokio::test]
async fn padding_does_not_carry_a_secret_away_from_its_name() {
    let desk = Desk::new(GUARDED).await;
    for padding in [" ".repeat(70_000), "\x1b[m".repeat(25_000)] {
        desk.put("conf", format!("password = {padding}\"{PASSWORD}\"\nport = 1\n"));
        let read =
            desk.ok("file.read", json!({"path": "conf", "offset": padding.len() + 11})).await;
        assert_eq!(read["content"], "\"[REDACTED:assignment]\"\nport = 1\n");
    }
}

#[tokio::test]
async fn no_encoding_disguises_a_secret() {
    let desk = Desk::new(GUARDED).await;
    let text = format!("password = \"{PASSWORD}\"\n");
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    desk.put("plain", &text);
    desk.put("latin", [b"\xe9\n", text.as_bytes()].concat());
    desk.put("wide", &wide);
    desk.put("marked", [b"\xff\xfe", &wide[..]].concat());
    for args in [
        json!({"path": "plain", "encoding": "utf-16le"}),
        json!({"path": "plain", "encoding": "base64", "offset": 14, "length": 3}),
        json!({"path": "latin", "encoding": "base64"}),
        json!({"path": "marked", "encoding": "base64"}),
    ] {
        desk.fails("file.read", args, FaultKind::Failed, "could not be masked").await;
    }
    for args in [
        json!({"path": "wide"}),
        json!({"path": "wide", "offset": 30, "length": 4}),
        json!({"path": "marked", "encoding": "latin1"}),
    ] {
        let read = desk.ok("file.read", args).await;
        let content = read["content"].as_str().unwrap().replace('\0', "");
        let rest = content.replace("[REDACTED:assignment]", "");
        assert!(rest != content && (rest.is_empty() || rest.ends_with("= \"\"\n")), "{read}");
    }
    for args in [
        json!({"path": "latin", "encoding": "latin-1"}),
        json!({"path": "wide", "encoding": "utf16le"}),
        json!({"path": "plain", "encoding": "base64"}),
        json!({"path": "marked"}),
        json!({"path": "marked", "startLine": 1}),
    ] {
        let read = desk.ok("file.read", args).await;
        assert!(read["content"].as_str().unwrap().contains("password = \"[REDACTED:"), "{read}");
    }
}

#[tokio::test]
async fn encodings_are_written_and_read_back() {
    let desk = Desk::new(GUARDED).await;
    for (encoding, content, bytes) in [
        ("latin1", "é", &b"\xe9"[..]),
        ("UTF-16", "é", b"\xff\xfe\xe9\0"),
        ("utf-16be", "é", b"\0\xe9"),
        ("utf-8-sig", "é", b"\xef\xbb\xbf\xc3\xa9"),
        ("shift_jis", "日", b"\x93\xfa"),
        ("base64", "aGk=", b"hi"),
        ("base64", "//4AAQ==", b"\xff\xfe\0\x01"),
    ] {
        desk.ok("file.write", json!({"path": "a", "content": content, "encoding": encoding})).await;
        assert_eq!(fs::read(desk.at("a")).unwrap(), bytes);
        let read = desk.ok("file.read", json!({"path": "a", "encoding": encoding})).await;
        assert_eq!(read["content"], content);
    }
    let args = json!({"path": "a", "content": "日", "encoding": "latin1"});
    desk.call("file.write", args).await.denied(Code::InvalidArguments, "cannot hold");
}

#[tokio::test]
async fn a_denial_covers_every_spelling() {
    let desk = Desk::new(GUARDED).await;
    for path in ["café/a", "cafe\u{301}/a", "CAFÉ/a", "Private/a", "a.HIDDEN"] {
        desk.put(path, "x");
        desk.call("file.read", json!({"path": path})).await.denied(Code::DeniedByRule, "rule no");
    }
    desk.put("cafe/a", "x");
    assert_eq!(desk.ok("file.read", json!({"path": "cafe/a"})).await["content"], "x");
}
