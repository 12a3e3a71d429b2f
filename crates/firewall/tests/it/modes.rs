//! Summaries, tables, pages and allowed fields.

use serde_json::{Value, json};
use writgate_core::{Filtered, Firewall, Mode, Page, View};
use writgate_firewall::{Budget, ContextFirewall, Treatment};

use crate::fake;

fn orders(count: usize) -> Value {
    let order =
        |id: usize| json!({"id": id, "status": (["open", "paid"][id % 2]), "password": "pw-1"});
    (0..count).map(order).collect()
}

fn shown(result: Value, mode: Mode) -> Filtered {
    ContextFirewall::new().frame(result, &View::new("tool.list", mode))
}

fn paged(result: Value, page: &Page) -> Filtered {
    let kept = shown(result, Mode::HandleOnly).kept.unwrap();
    ContextFirewall::new().page(kept, page, &View::new("tool.list", Mode::Content))
}

fn only(fields: &[&str], result: Value) -> Value {
    let mut view = View::new("tool.list", Mode::Content);
    view.allowed_fields = Some(fields.iter().map(|name| name.to_string()).collect());
    ContextFirewall::new().frame(result, &view).content
}

#[test]
fn rows_are_found_in_whatever_wraps_them() {
    let rows = orders(120);
    let lines: String = rows.as_array().unwrap().iter().map(|row| format!("{row}\n")).collect();
    for result in [
        json!({"rows": rows}),
        json!({"orders": rows, "total": 120}),
        json!({"path": "a.json", "content": rows.to_string()}),
        json!({"path": "a.jsonl", "content": lines}),
        json!({"status": 200, "headers": {}, "body": json!({"data": {"items": rows}}).to_string()}),
        json!({"content": [{"type": "text", "text": rows.to_string()}]}),
        rows,
    ] {
        let facts = shown(result.clone(), Mode::Summary).facts;
        for fact in
            ["Total rows: 120", "id: min=0, max=119, mean=59.50", "status counts: open=60, paid=60"]
        {
            assert!(facts.iter().any(|one| one == fact), "{facts:?}");
        }
        let table = shown(result, Mode::Table);
        assert!(table.table.len() == 50 && table.truncated && table.content.is_null());
        assert!(!format!("{facts:?}{:?}{:?}", table.table, table.kept).contains("pw-1"));
    }
}

#[test]
fn no_mode_but_raw_exceeds_its_characters() {
    let wide = Value::from_iter(
        (0..40).map(|n| (format!("{n}{}", "k".repeat(90)), json!("é".repeat(900)))),
    );
    let deep = (0..30).fold(json!("x"), |inner, _| json!({"a": inner}));
    for result in [json!([wide, deep, wide, 7]), wide.clone(), json!("a line\n".repeat(999))] {
        for most in [64, 100, 700, 5000] {
            let firewall =
                ContextFirewall::new().with_budget(Budget::default().with_characters(most));
            for mode in [Mode::Content, Mode::Summary, Mode::Table, Mode::HandleOnly] {
                let view = View::new("tool.list", mode);
                let frame = firewall.frame(result.clone(), &view);
                assert!(frame.characters() <= most && frame.truncated, "{most} {frame:?}");
                assert!(frame.table.iter().all(Value::is_object));
                assert!(
                    firewall.page(frame.kept.unwrap(), &Page::default(), &view).characters()
                        <= most
                );
            }
            let raw = firewall.frame(result.clone(), &View::new("tool.list", Mode::Raw));
            assert!(raw.content == result && raw.kept.is_none() && raw.warnings.len() == 1);
        }
    }
}

#[test]
fn a_secret_is_masked_before_a_summary_cuts_it() {
    let text = format!("{} ghp_{}", "x".repeat(60), fake(36));
    let facts = shown(json!({"note": text}), Mode::Summary).facts;
    assert!(facts[1].contains("[REDACTED") && !facts[1].contains("ghp_"), "{facts:?}");
}

#[test]
fn a_page_filters_then_skips_then_picks() {
    let page = Page::range(2, 3).with_filter("status", "paid").with_fields(&["id"]);
    let frame = paged(orders(120), &page);
    assert_eq!(json!(frame.table), json!([{"id": 5}, {"id": 7}, {"id": 9}]));
    assert_eq!(
        json!(frame.extent),
        json!({"unit": "rows", "offset": 2, "count": 3, "total": 60, "next": 5})
    );
    assert!(paged(orders(3), &Page::range(usize::MAX, usize::MAX)).table.is_empty());

    let ids =
        json!([{"id": 9_007_199_254_740_992_u64}, {"id": 9_007_199_254_740_993_u64}, {"id": 1}]);
    let found = |id: Value| paged(ids.clone(), &Page::default().with_filter("id", id)).table.len();
    assert_eq!([found(ids[1]["id"].clone()), found(json!(1.0)), found(json!("1"))], [1, 1, 0]);
}

#[test]
fn a_right_guess_at_a_masked_value_looks_like_a_wrong_one() {
    let guess = |value: &str| paged(orders(9), &Page::default().with_filter("password", value));
    assert_eq!(guess("pw-1"), guess("pw-2"));
}

#[test]
fn pages_of_a_text_join_up_to_all_of_it() {
    let text = format!("first\r\n{}\nlast", "é".repeat(300_000));
    let (mut joined, mut page) = (String::new(), Page::default());
    loop {
        let frame = paged(json!({"path": "a", "content": text}), &page);
        joined += frame.content.as_str().unwrap();
        let Some(next) = frame.extent.unwrap().next else { break };
        page.offset = next;
    }
    assert!(joined == text && page.offset > 0);
}

#[test]
fn only_allowed_fields_come_through_any_wrapper() {
    let row = json!({"id": 1, "salary": 9, "address": {"city": "Oslo", "street": "A"}, "boss": {"id": 2}});
    let kept = json!({"id": 1, "address": {"city": "Oslo"}});
    let shapes: [fn(Value) -> Value; 6] = [
        |row| row,
        |row| json!([row]),
        |row| json!({"rows": [row], "truncated": false}),
        |row| json!({"data": {"people": [row]}}),
        |row| json!({"path": "a", "content": json!([row]).to_string()}),
        |row| json!({"structuredContent": row, "content": [{"type": "text", "text": row.to_string()}]}),
    ];
    for shape in shapes {
        assert_eq!(only(&["id", "address.city"], shape(row.clone())), shape(kept.clone()));
    }
    let response = json!({"status": 200, "headers": {"etag": "x"}, "body": row.to_string()});
    assert_eq!(only(&["id", "body"], response), json!({"status": 200, "body": "{\"id\":1}"}));
    for unnamed in [json!("id,salary\n1,9"), json!([[1, 9]])] {
        assert!(!only(&["id"], unnamed).to_string().contains('9'));
    }
}

#[test]
fn an_exception_holds_for_its_capability_alone_and_is_reported() {
    let (mut treatment, result) =
        (Treatment::default(), json!({"token": format!("ghp_{}", fake(36))}));
    treatment.except = vec!["github".into()];
    let firewall = ContextFirewall::new().with_treatment("mcp.*.mint", treatment);
    let frame = |name| firewall.frame(result.clone(), &View::new(name, Mode::Content));
    assert!(frame("mcp.ci.mint").content == result && frame("mcp.ci.mint").unmasked);
    assert!(frame("mcp.ci.list").content != result && !frame("mcp.ci.list").unmasked);
}
