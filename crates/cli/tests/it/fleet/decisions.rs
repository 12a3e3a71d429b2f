//! Ari Kernel's control-plane routes.

use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::POLICY;
use super::control::{FLEET, plane};
use crate::machine::{Machine, OPERATOR, Sidecar, text};

fn start() -> (Machine, Sidecar) {
    let machine = Machine::new();
    machine.write("policy.yaml", POLICY);
    let plane = plane(&machine);
    (machine, plane)
}

fn question(run: &str, action: &str, path: &str, nonce: &str) -> Value {
    json!({
        "principalId": "ann", "toolClass": "file", "action": action, "parameters": {"path": path},
        "runId": run, "timestamp": "2030-01-01T00:00:00.000Z", "requestNonce": nonce,
    })
}

/// Checks a receipt as Ari Kernel's sidecars do.
fn is_signed(receipt: &Value, key: &Value) -> bool {
    let names = "decision decisionId kernelBuild nonce policyHash policyVersion reason requestHash \
                 requestNonce timestamp";
    let signed: Value = names.split(' ').map(|name| (name, receipt[name].clone())).collect();
    let key = hex::decode(text(key)).unwrap().try_into().unwrap();
    let signature =
        Signature::from_slice(&hex::decode(text(&receipt["signature"])).unwrap()).unwrap();
    let key = VerifyingKey::from_bytes(&key).unwrap();
    key.verify_strict(signed.to_string().as_bytes(), &signature).is_ok()
}

#[test]
fn every_verdict_gets_a_signed_receipt_and_a_record() {
    let (machine, plane) = start();
    let key = &plane.started["publicKey"];
    let cases =
        [("docs/report.md", "allow"), ("held/a", "require-approval"), ("private/a", "deny")];
    for (path, verdict) in cases {
        let (status, mut receipt) =
            plane.post("/decision", FLEET, question("r1", "read", path, verdict));
        assert_eq!((status, text(&receipt["decision"])), (200, verdict.into()), "{receipt}");
        let hashed = json!({
            "action": "read", "parameters": {}, "principalId": "ann", "requestNonce": verdict,
            "runId": "r1", "toolClass": "file",
        });
        assert_eq!(receipt["requestHash"], hex::encode(Sha256::digest(hashed.to_string())));
        assert_eq!(receipt["policyHash"], hex::encode(&Sha256::digest(POLICY)[..8]));
        assert_eq!(receipt["policyVersion"], "7");
        assert!(is_signed(&receipt, key));
        machine.write("ws/receipt.json", &receipt.to_string());
        machine.json(&format!("verify-receipt receipt.json --public-key {}", text(key)));
        receipt["reason"] = "edited".into();
        assert!(!is_signed(&receipt, key));
    }

    plane.post("/v1/halt", OPERATOR, json!({}));
    for run in ["r1", "r2"] {
        let (_, receipt) =
            plane.post("/decision", FLEET, question(run, "read", "docs/report.md", run));
        assert!(receipt["decision"] == "deny" && is_signed(&receipt, key), "{receipt}");
    }

    let db = machine.path("state/ledger.db");
    let ran =
        machine.run(&format!("control-plane export-audit --db {} --out a.jsonl", db.display()));
    let lines = std::fs::read_to_string(machine.path("ws/a.jsonl")).unwrap();
    let records: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(ran.status == 0 && records.len() > cases.len(), "{}", ran.err);
    assert!(cases.iter().all(|(path, _)| lines.contains(path)));
}

#[test]
fn a_nonce_works_once_even_in_a_race_or_across_a_restart() {
    let (machine, first) = start();
    let ask = |plane: &Sidecar, nonce| {
        plane.post("/decision", FLEET, question("r", "read", "a", nonce)).0
    };
    let mut statuses = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| ask(&first, "n1"))).map(|one| one.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    drop(first);
    let second = plane(&machine);
    assert_eq!((ask(&second, "n1"), ask(&second, "n2")), (409, 200));
}

#[test]
fn registered_taint_is_found_again_and_decides_in_its_own_run_only() {
    let (_machine, plane) = start();
    let labels = json!([{"source": "email", "origin": "inbox"}]);
    let body =
        json!({"principalId": "ann", "runId": "r1", "labels": labels, "resourceIds": ["file:/a"]});
    assert_eq!(
        plane.post("/taint/register", FLEET, body).1,
        json!({"registered": true, "count": 1})
    );
    let found =
        |id| plane.post("/taint/query", FLEET, json!({"resourceId": id})).1["labels"].clone();
    assert_eq!((&found("file:/a")[0]["origin"], found("file:/")), (&json!("inbox"), json!([])));
    for (run, verdict) in [("r1", "deny"), ("r2", "allow")] {
        let mut ask = question(run, "write", "a", run);
        ask["parameters"]["content"] = "x".into();
        assert_eq!(plane.post("/decision", FLEET, ask).1["decision"], verdict);
    }
}

#[test]
fn bad_requests_are_refused_with_the_cause() {
    let (_machine, plane) = start();
    assert_eq!(plane.send("GET /health", &[], b""), (200, json!({"status": "ok"})));
    for path in ["/decision", "/taint/register", "/taint/query"] {
        assert_eq!(plane.send(&format!("POST {path}"), &[], b"{}").0, 401);
        assert_eq!(plane.post(path, "wrong", json!({})).0, 403);
        let (status, body) = plane.post(path, FLEET, json!({}));
        assert!(status == 400 && text(&body["error"]).contains("is missing"), "{body}");
        assert_eq!(plane.post(path, FLEET, json!([])).0, 400);
        assert_eq!(plane.get(path, FLEET).0, 405);
    }
    assert_eq!(plane.send("GET /v1/bundle", &[], b"").0, 401);
    assert_eq!(plane.get("/nowhere", FLEET).0, 404);
    assert_eq!(plane.post("/decision", FLEET, question("r", "read", "a", &"n".repeat(999))).0, 400);
}

#[test]
fn a_registered_origin_keeps_no_secret() {
    let (_machine, plane) = start();
    let labels = json!([{"source": "web", "origin": "https://ann:hunter2pass@wiki.example/a"}]);
    let body = json!({"principalId": "ann", "runId": "r", "labels": labels, "resourceIds": ["a"]});
    assert_eq!(plane.post("/taint/register", FLEET, body).0, 200);
    let found = plane.post("/taint/query", FLEET, json!({"resourceId": "a"})).1.to_string();
    assert!(found.contains("@wiki.example/a") && !found.contains("hunter2"), "{found}");
}
