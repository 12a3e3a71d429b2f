//! Personal and payment data, and detectors that users add.

use serde_json::{Value, json};
use writgate_core::{Firewall, Mode, View};
use writgate_firewall::{Checksum, ContextFirewall, Detector};

use crate::parsed;

fn masked(result: impl Into<Value>) -> Value {
    let mut view = View::new("tool.customers", Mode::Content);
    view.personal = true;
    ContextFirewall::new().frame(result.into(), &view).content
}

#[test]
fn personal_data_is_masked_only_where_it_is_asked_for() {
    for (kind, value) in [
        ("card", "4111 1111 1111 1111"),
        ("card", "5555-5555-5555-4444"),
        ("card", "378282246310005"),
        ("iban", "GB82 WEST 1234 5698 7654 32"),
        ("iban", "BE68539007547034"),
        ("ssn", "123-45-6789"),
        ("email", "josé.o+x@mail.example.org"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "+1 (415) 555-0132"),
        ("phone", "415-555-0132"),
    ] {
        for around in ["{}", "in 2024 {} EUR.", "a\\n{}, b", "to:{}."] {
            let text = around.replace("{}", value);
            assert_eq!(masked(&*text), around.replace("{}", &format!("[REDACTED:{kind}]")));
            assert_eq!(ContextFirewall::new().filter(text.clone().into()).content, text);
        }
    }
}

#[test]
fn ids_and_numbers_are_left_alone() {
    for text in [
        "4111 1111 1111 1112",
        "1234567812345670",
        "0.4111111111111111",
        "ord_4111111111111111",
        "1700000000000 and 1183456789012345678",
        "550e8400-e29b-41d4-a716-446655440000",
        "GB82 WEST 1234 5698 7654 33",
        "000-12-3456, 2024-01-15, 192.168.100.2000, SKU-123-45-6789",
        "+2024-01-15 10:30:00 +0100, +12345678.90",
        "git@example.org:a/b.git logo@2x.png left-pad@1.3.0",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn fields_are_masked_by_their_keys_and_json_stays_valid() {
    let row = json!({"id": 7, "homePhone": 5550132, "iphone": "15", "cvv": 123, "pan": 4111111111111111_u64});
    let expected = json!({"id": 7, "homePhone": "[REDACTED:phone]", "iphone": "15", "cvv": "[REDACTED:cvv]", "pan": "[REDACTED:card]"});
    assert_eq!(masked(row.clone()), expected);
    assert_eq!(parsed(masked(row.to_string()).as_str().unwrap()), expected);
}

#[test]
fn json_text_is_masked_by_the_same_keys_as_a_value() {
    let row = json!({"dob": "1990-01-02", "passport_number": "X12\"34", "nationalId": 12345, "email": null, "phone": "", "adobe": "cc", "since": "1990-01-02"});
    let expected = masked(row.clone());
    assert!(expected["dob"] == "[REDACTED:birth-date]" && expected["since"] == row["since"]);
    let open = |text: &Value| parsed(text.as_str().unwrap());
    assert_eq!(open(&masked(format!("{row:#}"))), expected);
    assert_eq!(open(&open(&masked(json!(row.to_string()).to_string()))), expected);
    assert_eq!(ContextFirewall::new().redact_text(&row.to_string()), row.to_string());
}

#[test]
fn users_add_detectors_names_and_harmless_values() {
    let firewall = ContextFirewall::new()
        .with_detector(
            Detector::anywhere("member", r"\bM(\d{11})\b").unwrap().with_checksum(Checksum::Luhn),
        )
        .with_secret_field("pin")
        .and_then(|firewall| firewall.with_not_secret("demo-.*"))
        .unwrap();
    let text = "M79927398713 M79927398714 pin=0042 spin=3 password=demo-123";
    let expected =
        "M[REDACTED:member] M79927398714 pin=[REDACTED:secret-field] spin=3 password=demo-123";
    assert_eq!(firewall.redact_text(text), expected);
    assert_eq!(firewall.redact_text(expected), expected);
    assert_eq!(firewall.filter(json!({"PIN": 42})).content["PIN"], "[REDACTED:secret-field]");
    assert_eq!(firewall.redact_text(r#"{"pin": 42}"#), r#"{"pin": "[REDACTED:secret-field]"}"#);
}
