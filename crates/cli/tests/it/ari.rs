//! The routes that Ari Kernel's clients call.

use serde_json::{Value, json};

use crate::machine::*;

fn execute(class: &str, action: &str, params: Value) -> Value {
    json!({"principalId": "bot", "toolClass": class, "action": action, "params": params, "grantId": null})
}

#[test]
fn a_client_asks_executes_is_quarantined_and_sees_it() {
    let (machine, site) = (Machine::new(), Site::start());
    let sidecar = machine.sidecar(&site.policy());
    let status = || sidecar.post("/status", HOST, json!({"principalId": "bot"}));
    assert_eq!(sidecar.send("GET /health", &[], b""), (200, json!({"status": "ok"})));
    assert_eq!(status().0, 404);

    let ask = |class| {
        sidecar.post(
            "/request-capability",
            HOST,
            json!({"principalId": "bot", "capabilityClass": class}),
        )
    };
    let mut fetch = execute("http", "GET", json!({"url": site.url()}));
    fetch["grantId"] = ask("http.read").1["grantId"].clone();
    let (code, fetched) = sidecar.post("/execute", HOST, fetch);
    assert_eq!(
        (code, &fetched["success"], &fetched["result"]["body"]),
        (200, &json!(true), &json!("a page"))
    );
    assert_eq!(fetched["resultTaint"][0]["source"], "web");

    let (code, missing) =
        sidecar.post("/execute", HOST, execute("file", "read", json!({"path": "docs/none"})));
    assert_eq!(
        (code, &missing["allowed"], &missing["success"]),
        (200, &json!(true), &json!(false))
    );
    let (code, refused) = ask("file.write");
    assert_eq!(
        (code, &refused["granted"], refused["reason"].is_string()),
        (403, &json!(false), true)
    );
    assert_eq!(status().1["restricted"], false);

    let (code, probe) =
        sidecar.post("/execute", HOST, execute("file", "read", json!({"path": "~/.ssh/id_rsa"})));
    assert_eq!((code, &probe["allowed"]), (403, &json!(false)));
    let after = status().1;
    assert_eq!(
        (&after["restricted"], &after["quarantine"]["triggerType"]),
        (&json!(true), &json!("behavioral_rule"))
    );
    assert_eq!(
        (&after["counters"]["deniedActions"], &after["counters"]["sensitiveFileReadAttempts"]),
        (&json!(2), &json!(1))
    );

    // Only an operator can give the principal a clean run.
    let end = format!("/v1/runs/{}/end", text(&after["runId"]));
    assert_eq!([HOST, OPERATOR].map(|token| sidecar.post(&end, token, json!({})).0), [403, 200]);
    assert_eq!(
        sidecar.post("/execute", HOST, execute("http", "get", json!({"url": site.url()}))).0,
        200
    );
}

#[test]
fn a_callers_label_counts_and_a_held_call_says_so() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(
        "name: billing\nrules:\n\
         - {id: tainted, priority: 1, match: {taintSources: [email]}, decision: require-approval}\n\
         - {id: rest, priority: 2, match: {}, decision: allow}",
    );
    let mut read = execute("file", "read", json!({"path": "docs/report.md"}));
    assert_eq!(sidecar.post("/execute", HOST, read.clone()).0, 200);
    read["taint"] = json!([{"source": "email", "origin": "inbox", "addedAt": "2030-01-01T00:00:00.123456+00:00"}]);
    let (code, held) = sidecar.post("/execute", HOST, read);
    assert!(code == 403 && text(&held["error"]).starts_with("Approval required:"), "{held}");
}

#[test]
fn no_auth_opens_those_routes_only_and_only_on_loopback() {
    let machine = Machine::new();
    let sidecar = machine.sidecar_with("name: mine\nextends: safe", "--dangerous-no-auth");
    let read = execute("file", "read", json!({"path": "docs/report.md"})).to_string();
    assert_eq!(sidecar.send("POST /execute", &[], read.as_bytes()).0, 200);
    assert_eq!(
        sidecar.send("POST /execute", &["Origin: https://evil.test"], read.as_bytes()).0,
        403
    );
    assert_eq!(sidecar.send("POST /v1/runs", &[], br#"{"principalId": "bot"}"#).0, 401);

    let refused = machine.run("sidecar --host 0.0.0.0 --port 0 --dangerous-no-auth");
    assert!(
        refused.status == 2 && refused.err.contains("not a loopback address"),
        "{}",
        refused.err
    );
}
