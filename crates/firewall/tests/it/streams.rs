//! Secrets that fall across the borders of chunks.

use writgate_firewall::ContextFirewall;

use crate::{fake, redacted};

/// What was given out before the end, and all of it.
fn streamed(text: &str, size: usize) -> (usize, String) {
    let firewall = ContextFirewall::new();
    let mut stream = firewall.stream("shell.exec");
    let early: String = text.as_bytes().chunks(size).map(|chunk| stream.push(chunk)).collect();
    (early.len(), early + &stream.finish())
}

#[test]
fn chunks_of_any_size_give_what_the_whole_would() {
    let rule = |word| format!("-----{word} PRIVATE KEY-----\n");
    let key = [rule("BEGIN"), format!("{}\n", fake(64)).repeat(25), rule("END")].concat();
    let (token, filler) = (format!("use ghp_{}\n", fake(36)), "un café 🔑\n".repeat(30));
    let pair = format!("- name: DB_PASSWORD\n  value: {}\n", fake(400));
    let text =
        [&*token, &filler, &key, &pair, &filler, "password: |\n  hunter22\n", &filler, &token]
            .concat();
    for size in [1, 2, 3, 7, 64, 255, 257, 1000] {
        let (early, all) = streamed(&text, size);
        assert!(all == redacted(&text) && early > all.len() / 2, "{size}: {all}");
    }
}

#[test]
fn a_column_is_masked_however_long_ago_its_heading_went_by() {
    let rows = ["1,,\"a\n\nb\"\n".repeat(200), "2,hunter2,c\n".repeat(200)].concat();
    let text = format!("id,password,note\n{rows}\n3,shown,d\n");
    for size in [7, 300] {
        let (early, all) = streamed(&text, size);
        assert!(all == redacted(&text) && early > all.len() / 2, "{size}: {all}");
        assert!(!all.contains("hunter2") && all.contains("shown"));
    }
}

#[test]
fn no_cut_parts_the_headings_of_a_drawn_table_from_their_rule() {
    let rows = ["| dana | |\r\n".repeat(60), "| lee | swordfish |\r\n".repeat(60)].concat();
    for width in (3..400).step_by(17) {
        let text = format!("| User | Password |\r\n|---|{}|\r\n{rows}", "-".repeat(width));
        let (early, all) = streamed(&text, 7);
        assert!(all == redacted(&text) && early > 0 && !all.contains("swordfish"), "{width}");
    }
}

#[test]
fn a_line_with_no_end_is_given_out_as_it_comes() {
    let text =
        format!("{{\"note\":\"{}\",\"token\":\"{}\"}},", "x".repeat(900), fake(40)).repeat(150);
    let (early, all) = streamed(&text, 4099);
    assert!(all == redacted(&text) && early > all.len() / 2);
}

#[test]
fn a_secret_with_no_end_is_withheld() {
    let (_, all) = streamed(&format!("ghp_{}", fake(1_200_000)), 600_000);
    assert_eq!(all, "[REDACTED:too-many-secrets]");
}
