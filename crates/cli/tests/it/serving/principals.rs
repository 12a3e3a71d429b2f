use sha2::{Digest, Sha256};

use super::*;

#[test]
fn no_route_lets_one_principal_at_anothers_run() {
    let machine = Machine::new();
    let digest = hex::encode(Sha256::digest("bo-key"));
    let keys = format!("principals: [{{id: ann, key: ann-key}}, {{id: bo, keySha256: {digest}}}]");
    machine.write("keys.yaml", &keys);
    let sidecar = serve(&machine, "--principals ../keys.yaml");
    let (run, other) = (open_with_key(&sidecar, "ann-key"), open_with_key(&sidecar, "bo-key"));
    let approval = hold(&sidecar, &run, "a");
    let before = machine.run(&format!("audit export {}", run.id)).out;

    let mut tried = 0;
    for (method, path, _) in operations(&sidecar) {
        if path.contains("{run}") || path.contains("{approval}") {
            let start = format!("{method} {}", filled(&path, &run, &approval));
            for token in ["bo-key", &other.token, HOST] {
                assert_eq!(sidecar.send(&start, &[&bearer(token)], b"{}").0, 403, "{start}");
            }
            tried += 1;
        }
    }
    assert!(tried >= 12, "{tried}");
    for token in ["bo-key", HOST] {
        assert_eq!(sidecar.post("/status", token, json!({"principalId": "ann"})).0, 403);
    }
    assert_eq!(sidecar.get("/v1/runs/run_0123456789abcdef", "bo-key").0, 403);
    assert_eq!(machine.run(&format!("audit export {}", run.id)).out, before);

    assert_eq!(sidecar.get(&approval, "ann-key").1["state"], "pending");
    assert_eq!(sidecar.post(&approval, "ann-key", json!({"approve": true})).0, 403);
    assert_eq!(sidecar.post(&run.path("/end"), "ann-key", json!({})).0, 200);
}

#[test]
fn a_mistake_among_the_keys_is_placed_and_shows_no_key() {
    let machine = Machine::new();
    for (file, cause) in [
        ("principals:\n  - {id: a, key: hunter2}\n  - {id: b, key: hunter2}", "keys.yaml:3:"),
        ("principals:\n  - {id: a, kee: hunter2}", "keys.yaml:2:"),
        ("principals:\n  - {id: a}", "either `key` or `keySha256`"),
        ("principals:\n  - {id: a, keySha256: hunter2}", "64 hex digits"),
        ("operators:\n  - {id: a, key: hunter2, roles: [admin]}", "no roles"),
        ("principles: [{id: a, key: hunter2}]", "keys.yaml:1:1"),
        ("", "expected `principals:`"),
    ] {
        machine.write("keys.yaml", file);
        let ran = machine.run("sidecar --port 0 --exit-with-stdin --principals ../keys.yaml");
        assert!(ran.status == 2 && ran.err.contains(cause), "{file}: {}", ran.err);
        assert!(!ran.err.contains("hunter2"));
    }
}

#[test]
fn a_standing_run_lends_no_role_that_was_withdrawn() {
    let machine = Machine::new();
    let listed = [
        "{id: gone, key: gone-key, roles: [admin]}",
        "{id: demoted, key: demoted-key, roles: [admin]}",
        "{id: moved, key: moved-key, attributes: {tenant: a}}",
        "{id: kept, key: kept-key, roles: [admin], attributes: {tenant: a}}",
    ];
    machine.write("keys.yaml", &format!("principals: [{}]", listed.join(", ")));
    let sidecar = serve(&machine, "--no-watch --principals ../keys.yaml");
    let execute = |name: &str, token: &str| {
        let body = json!({"principalId": name, "toolClass": "file", "action": "read", "params": {"path": "docs/report.md"}});
        sidecar.post("/execute", token, body).0
    };
    for name in ["gone", "demoted", "moved", "kept"] {
        assert_eq!(execute(name, &format!("{name}-key")), 200);
    }

    let listed = [
        "{id: demoted, key: demoted-key}",
        "{id: moved, key: moved-key, attributes: {tenant: b}}",
        "{id: kept, key: new-key, roles: [admin, more], attributes: {tenant: a}}",
    ];
    machine.write("keys.yaml", &format!("principals: [{}]", listed.join(", ")));
    assert_eq!(sidecar.post("/v1/policy/reload", OPERATOR, json!({})).0, 200);
    assert_eq!(execute("kept", "new-key"), 200);
    for (name, token) in [("gone", HOST), ("demoted", "demoted-key"), ("moved", "moved-key")] {
        assert_eq!(execute(name, token), 403, "{name}");
        let status = sidecar.post("/status", OPERATOR, json!({"principalId": name})).1;
        let run = format!("/v1/runs/{}", text(&status["runId"]));
        assert_eq!(sidecar.get(&run, HOST).0, 403, "{name}");
        assert_eq!(sidecar.get(&run, token).0, 403, "{name}");
        assert_eq!(sidecar.post(&format!("{run}/end"), OPERATOR, json!({})).0, 200);
        assert_eq!(execute(name, token), 200, "{name}");
    }
}

#[test]
fn a_host_ends_its_own_quarantined_run_and_not_a_hooks() {
    let machine = Machine::new();
    let event = json!({
        "session_id": "one", "cwd": machine.path("ws"), "hook_event_name": "PreToolUse",
        "tool_name": "Read", "tool_input": {"file_path": machine.path("ws/docs/report.md")},
    });
    machine.write("event.json", &event.to_string());
    let event = std::fs::File::open(machine.path("event.json")).unwrap();
    assert!(machine.command("hook claude-code").stdin(event).output().unwrap().status.success());
    let hooks = format!("/v1/runs/{}", text(&machine.json("runs list")[0]["runId"]));

    let sidecar = machine.sidecar("name: plain\nextends: safe");
    for (run, status) in [(hooks, 403), (sidecar.open("ann").path(""), 200)] {
        let stopped = sidecar.post(&format!("{run}/quarantine"), OPERATOR, json!({})).1;
        assert_eq!(stopped["quarantine"]["cause"], "order");
        assert_eq!(sidecar.post(&format!("{run}/end"), HOST, json!({})).0, status);
        let stands = if status == 200 { "ended" } else { "quarantined" };
        assert_eq!(sidecar.get(&run, OPERATOR).1["status"], stands);
    }
}

#[test]
fn a_role_that_was_withdrawn_before_a_restart_is_lent_on_no_route() {
    let machine = Machine::new();
    for (roles, expected) in [("admin", 200), ("", 403), ("admin, more", 200)] {
        machine
            .write("keys.yaml", &format!("principals: [{{id: a, key: a-key, roles: [{roles}]}}]"));
        let sidecar = serve(&machine, "--no-watch --principals ../keys.yaml");
        let args = json!({"path": "docs/report.md"});
        let body = json!({"toolClass": "file", "action": "read", "params": args});
        assert_eq!(sidecar.post("/execute", "a-key", body).0, expected, "{roles}");
        let run = text(&sidecar.post("/status", "a-key", json!({})).1["runId"]);
        let body = json!({"capability": "file.read", "args": args});
        let (status, reply) = sidecar.post(&format!("/v1/runs/{run}/calls"), "a-key", body);
        assert_eq!(status, expected, "{roles}: {reply}");
    }
}

#[test]
fn a_malformed_call_is_recorded_in_the_standing_run() {
    let machine = Machine::new();
    machine.write("keys.yaml", "principals: [{id: a, key: a-key}]");
    let sidecar = serve(&machine, "--no-watch --principals ../keys.yaml");
    assert_eq!(sidecar.post("/execute", "a-key", json!({"toolClass": "file"})).0, 400);
    assert_eq!(sidecar.post("/status", "a-key", json!({})).1["counters"]["deniedActions"], 1);
}
