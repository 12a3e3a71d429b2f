//! Secrets in JSON values.

use serde_json::{Value, json};
use writgate_core::Firewall;
use writgate_firewall::ContextFirewall;

use crate::{fake, parsed};

const MASK: &str = "[REDACTED:secret-field]";

fn redacted(mut value: Value) -> Value {
    ContextFirewall::new().redact(&mut value);
    value
}

#[test]
fn a_value_under_a_secrets_name_is_masked_in_any_spelling() {
    for key in ["password", "Client-Secret", "x-api-key", "apiKey", "API KEY", "db.password2"] {
        for secret in [json!("open sesame"), json!(1234), json!("hunter2")] {
            assert_eq!(
                redacted(json!([{key: secret, "n": 1234}])),
                json!([{key: MASK, "n": 1234}])
            );
        }
    }
}

#[test]
fn headers_pairs_flags_and_lines_keep_their_labels() {
    let shape = |secret: &str, cookie: &str, line: &str| {
        json!({
            "Authorization": format!("Bearer {secret}"),
            "set-cookie": [format!("sid={cookie}; Path=/")],
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "HOST", "value": "db1234"}],
            "pairs": [["x-api-key", secret], ["password", "email"]],
            "args": ["--token", secret, "file12.txt"],
            "lines": [format!("-----BEGIN {} KEY-----", "PRIVATE"), line, "-----END", "after"],
        })
    };
    assert_eq!(
        redacted(shape("hunter2", "abc", &fake(64))),
        shape(MASK, "[REDACTED:cookie]", "[REDACTED:private-key]")
    );
}

#[test]
fn ordinary_fields_pass_with_no_warning() {
    let value = json!({
        "properties": {"password": {"type": "string", "description": "At least 8 letters"}},
        "required": ["password", "email"],
        "max_tokens": 409600, "nextPageToken": fake(30), "tokenizer": "cl100k_base",
        "token": "hello", "key": fake(30), "secret": true, "password": "", "api_key": "${KEY}",
        "errors": {"password": "the password is required"},
        "id": parsed("9007199254740993123"),
        "ticket": "Set api_key: YOUR_KEY_HERE before you start",
    });
    assert_eq!(ContextFirewall::new().filter(value.clone()), value.into());
}

#[test]
fn secrets_as_keys_are_masked_and_lose_no_value() {
    let keys = [format!("ghp_{}", fake(36)), format!("gho_{}", fake(36))];
    let filtered = ContextFirewall::new().filter(json!({&keys[0]: 1, &keys[1]: 2}));
    assert_eq!(filtered.content, json!({"[REDACTED:github]": 1, "[REDACTED:github] (2)": 2}));
    assert_eq!(filtered.warnings, ["masked 2 secrets (github)"]);
    assert!(!filtered.truncated);
}

#[test]
fn the_arguments_of_a_call_lose_their_secret() {
    let call = |token: &str| json!({"url": format!("http://127.0.0.1:1/?token={token}&page=2")});
    assert_eq!(redacted(call("FAKEFAKEFAKEFAKE1234")), call("[REDACTED:query-parameter]"));
}
