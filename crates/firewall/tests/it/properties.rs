//! Seeded properties over a small alphabet, so that detectors often collide.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use writgate_core::Firewall;
use writgate_firewall::{Budget, ContextFirewall};

use crate::redacted;

const PIECES: &str = "password|token|API_KEY|--secret|Cookie: |Set-Cookie: |Bearer |Authorization|=|=|: |:|\
    \"|'|\\|\\n|\n| |?|&|;|,|@|://|%3D|%74|%|é|🔑|hunter2|123456|Fk3aQ9zX7mB2Fk3aQ9zX|ghp_|eyJ|.|name|value|\
    curl -u |[REDACTED:flag]|[REDACTED:|]|(|<|>|-----BEGIN PRIVATE KEY-----|-----END|${";

fn text() -> impl Strategy<Value = String> {
    vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..14).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let key = || {
        prop_oneof![
            text(),
            select(vec!["password", "name", "value", "cookie", "--token"]).prop_map(String::from)
        ]
    };
    let leaf = prop_oneof![
        text().prop_map(Value::from),
        key().prop_map(Value::from),
        any::<i64>().prop_map(Value::from)
    ];
    leaf.prop_recursive(5, 60, 6, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Value::from),
            vec((key(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// Characters, depth, and the most members of one list or object.
fn measure(value: &Value) -> (usize, usize, usize) {
    let members: Vec<(usize, &Value)> = match value {
        Value::String(text) => return (text.chars().count() + 2, 0, 0),
        Value::Array(items) => items.iter().map(|item| (1, item)).collect(),
        Value::Object(fields) => fields.iter().map(|(k, v)| (k.chars().count() + 4, v)).collect(),
        other => return (other.to_string().len(), 0, 0),
    };
    members.iter().fold((1, 1, members.len()), |all, (label, inner)| {
        let (characters, depth, widest) = measure(inner);
        (all.0 + label + characters, all.1.max(depth + 1), all.2.max(widest))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_settles_after_one_redaction(text in prop_oneof![9 => text(), 1 => any::<String>()]) {
        let once = redacted(&text);
        prop_assert_eq!(redacted(&once), once);
    }

    #[test]
    fn any_value_settles_after_one_redaction(mut value in value()) {
        ContextFirewall::new().redact(&mut value);
        let once = value.clone();
        ContextFirewall::new().redact(&mut value);
        prop_assert_eq!(value, once);
    }

    #[test]
    fn a_result_is_within_budget(value in value(), characters in 64..900usize, members in 0..7usize, depth in 0..6usize) {
        let budget = Budget::default().with_characters(characters).with_depth(depth);
        let firewall = ContextFirewall::new().with_budget(budget.with_items(members).with_fields(members));
        let mut whole = value.clone();
        firewall.redact(&mut whole);
        let filtered = firewall.filter(value);
        let size = measure(&filtered.content);
        prop_assert!(size.0 <= characters && size.1 <= depth && size.2 <= members + 1, "{size:?}");
        prop_assert_eq!(filtered.truncated, filtered.content != whole);
        prop_assert!(filtered.content.is_string() || !whole.is_string());
    }
}
