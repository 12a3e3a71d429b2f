//! Regular expressions keep the meanings that JavaScript gives them.

use serde_json::json;
use writgate_core::Decided;

use crate::run::{Run, call_with, load_with};

fn rule(pattern: &str) -> String {
    let matcher = json!({"parameters": {"text": {"pattern": pattern}}});
    json!({"rules": [{"id": "a", "match": matcher, "decision": "allow"}]}).to_string()
}

#[test]
fn patterns_match_as_in_javascript() {
    for (pattern, yes, no) in [
        (r"^\d+$", "123", "١٢٣"),
        (r"^\w+$", "a_1", "é"),
        (r"^\s$", "\u{FEFF}", "\u{85}"),
        (r"^a.b$", "a-b", "a\rb"),
        (r"\bcat\b", "écat", "scat"),
        (r"^a$", "a", "a\n"),
        (r"refund", "/refunds", "/Refunds"),
        (r"^[[a&&b]+$", "[&", "c"),
        (r"^[\w-.]+$", "a-.", "/"),
        (r"^[^\W_]$", "a", "_"),
        (r"^[^]$|[]", "\n", "ab"),
        (r"^a{,2}\/{x}]$", "a{,2}/{x}]", "aa/{x}]"),
        (r"^(?<n>a){2,3}?$", "aa", "a"),
        (r"^\x41\u00e9\uD83D\uDE00\cJ\e$", "Aé😀\ne", "A"),
    ] {
        let policy = load_with(&rule(pattern), &[]).unwrap();
        let decide =
            |text| Run::new(&policy).attempt(call_with("tool.a read", json!({"text": text})));
        assert_eq!(
            (decide(yes).decided(), decide(no).decided()),
            (Decided::Allow, Decided::Deny),
            "{pattern}"
        );
    }
}

#[test]
fn what_cannot_be_supported_is_named() {
    for (pattern, named) in [
        ("^(?!a)", "lookahead is not supported"),
        ("(?<=a)b", "lookbehind is not supported"),
        (r"(a)\1", "a backreference"),
        (r"\p{L}", "a Unicode escape"),
        ("(?i)a", "an inline flag"),
        ("*.md", "`*` has nothing to repeat"),
        ("(a", "unclosed group"),
        ("[a", "a `[` is never closed"),
        ("[z-a]", "invalid character class range"),
        ("((a{999}){999}){999}", "too large"),
    ] {
        let error = load_with(&rule(pattern), &[]).unwrap_err().to_string();
        assert!(error.contains("is not a valid pattern") && error.contains(named), "{error}");
    }
}
