//! What is cut, and what is not.

use serde_json::{Value, json};
use writgate_core::Firewall;
use writgate_firewall::{Budget, ContextFirewall};

use crate::fake;

fn within(budget: Budget) -> ContextFirewall {
    ContextFirewall::new().with_budget(budget)
}

fn nested(levels: usize, inner: &str) -> Value {
    (0..levels).fold(inner.into(), |inner, _| Value::Array(vec![inner]))
}

#[test]
fn ordinary_work_passes_whole() {
    let records: Vec<Value> =
        (0..900).map(|id| json!({"id": id, "title": "é".repeat(150)})).collect();
    let file = json!({"path": "a.rs", "content": "let total = 1;\n".repeat(10_000)});
    for value in [file, records.into(), nested(30, "x")] {
        assert!(ContextFirewall::new().filter(value.clone()) == value.into());
    }
}

#[test]
fn a_cut_is_marked_and_keeps_small_siblings() {
    let value = json!({"body": "é".repeat(300_000), "log": "x".repeat(300_000), "status": 200});
    let filtered = ContextFirewall::new().filter(value);
    assert_eq!(filtered.content["status"], 200);
    for field in ["body", "log"] {
        let text = filtered.content[field].as_str().unwrap();
        assert!(text.ends_with(" more characters]") && text.chars().count() > 99_000);
    }
    assert!(filtered.truncated && filtered.warnings[0].starts_with("cut to 200000 characters"));
}

#[test]
fn lists_and_objects_say_how_much_is_left_out() {
    let firewall = within(Budget::default().with_items(2).with_fields(2));
    let filtered = firewall.filter(json!({"a": [1, 2, 3, 4, 5], "b": [1, 2], "c": 3}));
    assert_eq!(filtered.content["b"], json!([1, 2]));
    assert_eq!(filtered.content.as_object().unwrap().len(), 3);
    assert_eq!(filtered.content["…"], "[cut: 1 more fields]");
    assert_eq!(firewall.filter(json!([1, 2, 3, 4])).content, json!([1, 2, "[cut: 2 more items]"]));
}

#[test]
fn a_long_listing_keeps_its_first_records_whole() {
    let records: Vec<Value> =
        (0..9000).map(|id| json!({"id": id, "title": "t".repeat(99)})).collect();
    let content = ContextFirewall::new().filter(json!({"rows": records, "total": 9000})).content;
    let (_, kept) = content["rows"].as_array().unwrap().split_last().unwrap();
    assert!(kept.len() > 1500 && records.starts_with(kept) && content["total"] == 9000);
}

#[test]
fn no_cut_leaves_part_of_a_secret() {
    for padding in 0..100 {
        let text = format!("{} ghp_{} {}", "x".repeat(padding), fake(36), "y".repeat(200));
        let filtered = within(Budget::default().with_characters(120)).filter(text.into());
        assert!(filtered.truncated && !filtered.content.as_str().unwrap().contains("ghp_"));
    }
}

#[test]
fn what_is_too_deep_is_removed() {
    let filtered = ContextFirewall::new().filter(nested(100_000, "password=hunter2"));
    assert_eq!(filtered.content, nested(64, "[cut: nested too deep]"));
    assert_eq!(filtered.warnings, ["cut what was nested deeper than 64 levels"]);
    assert!(filtered.truncated);

    let mut value = nested(64, "password=hunter2");
    ContextFirewall::new().redact(&mut value);
    assert_eq!(value, nested(64, "password=[REDACTED:assignment]"));
}
