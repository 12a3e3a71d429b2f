//! `/v1`, and who may do what.

use serde_json::json;

use crate::machine::*;

const CAREFUL: &str = "
name: careful
rules:
  - {id: admins, priority: 5, match: {role: admin}, decision: allow}
  - {id: reads, priority: 10, match: {toolClass: file, action: read}, decision: allow}
  - {id: writes, priority: 20, match: {toolClass: file}, decision: require-approval}
";

#[test]
fn each_credential_does_its_own_job_and_no_other() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(CAREFUL);
    let (run, other) = (sidecar.open("ann"), sidecar.open("ann"));
    let write = json!({"capability": "file.write", "args": {"path": "a", "content": ""}});
    let approval = format!(
        "/v1/approvals/{}",
        text(&sidecar.post(&run.path("/calls"), HOST, write.clone()).1["approvalId"])
    );
    let read = json!({"capability": "file.read", "args": {"path": "docs/report.md"}});
    let checked = text(&sidecar.post(&run.path("/checks"), &run.token, read.clone()).1["callId"]);

    // The one that may comes last, so that it does not use up what the others try.
    for (path, body, may) in [
        ("/v1/runs".into(), json!({"principalId": "bo"}), HOST),
        (run.path("/calls"), read, HOST),
        (run.path("/turns"), json!({"prompt": "and then"}), HOST),
        (run.path(&format!("/calls/{checked}/result")), json!({"result": null}), HOST),
        (approval, json!({"approve": true}), OPERATOR),
        (run.path("/quarantine"), json!({"reason": "why not"}), OPERATOR),
        (run.path("/halt"), json!({}), OPERATOR),
    ] {
        assert_eq!(sidecar.send(&format!("POST {path}"), &[], b"{}").0, 401, "{path}");
        let own = Some(run.token.as_str()).filter(|_| !path.ends_with("/calls"));
        for token in [HOST, OPERATOR, "a guess", &other.token]
            .into_iter()
            .chain(own)
            .filter(|token| *token != may)
        {
            assert_eq!(sidecar.post(&path, token, body.clone()).0, 403, "{path} with {token}");
        }
        assert!(matches!(sidecar.post(&path, may, body).0, 200 | 201), "{path}");
    }
    let forged =
        other.token.replace(other.id.trim_start_matches("run_"), run.id.trim_start_matches("run_"));
    assert_eq!(sidecar.get(&run.path(""), &forged).0, 403);
    assert_eq!(sidecar.get(&run.path(""), OPERATOR).1["status"], "halted");
}

#[test]
fn a_held_call_is_answered_from_the_command_line() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(CAREFUL);
    let run = sidecar.open("ann");
    let write =
        |path| sidecar.call(&run, "file.write", json!({"path": path, "content": "\u{1b}[2Jhello"}));
    let (first, second) =
        (text(&write("a.txt")["approvalId"]), text(&write("b.txt")["approvalId"]));
    let listed = machine.run("approvals list").out;
    assert!(
        listed.contains(&first) && listed.contains("hello") && !listed.contains('\u{1b}'),
        "{listed}"
    );

    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| sidecar.get(&format!("/v1/approvals/{first}?wait=60"), &run.token));
        machine.json(&format!("approvals approve {first}"));
        assert_eq!(waiting.join().unwrap().1["state"], "approved");
    });
    machine.json(&format!("approvals deny {second}"));
    assert_eq!(machine.run(&format!("approvals approve {second}")).status, 1);
    assert_eq!(
        (text(&write("a.txt")["verdict"]), text(&write("b.txt")["code"])),
        ("allow".into(), "approval_refused".into())
    );
    assert!(machine.path("ws/a.txt").exists() && !machine.path("ws/b.txt").exists());
    assert_eq!(machine.json("approvals list"), json!([]));
}

#[test]
fn a_grant_gives_a_token_that_is_spent() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(CAREFUL);
    let run = sidecar.open("ann");
    let grant = |body| sidecar.post(&run.path("/grants"), &run.token, body).1;
    let token =
        grant(json!({"capability": "file.read", "maxCalls": 1, "ttlSeconds": 30.5}))["token"]
            .clone();
    let read =
        json!({"capability": "file.read", "args": {"path": "docs/report.md"}, "token": token});
    let codes = [(); 2]
        .map(|()| text(&sidecar.post(&run.path("/calls"), &run.token, read.clone()).1["code"]));
    assert_eq!(codes, ["allowed", "token_exhausted"]);
    assert_eq!(grant(json!({"capability": "shell.exec"}))["verdict"], "deny");
    let exported = machine.run("audit export").out;
    assert_eq!(exported.matches(r#""kind":"grant""#).count(), 2);
    assert!(!exported.contains(&text(&token)));
}

#[test]
fn only_a_principals_own_key_gives_its_roles_and_reaches_its_runs() {
    let machine = Machine::new();
    machine.write(
        "keys.yaml",
        "principals:\n  - {id: root, key: root-key, roles: [admin]}\n  - {id: bo, key: bo-key}\n",
    );
    let sidecar =
        machine.sidecar_with(CAREFUL, &format!("--auth-token {HOST} --principals ../keys.yaml"));
    let opened = sidecar.post("/v1/runs", "root-key", json!({})).1;
    let run = Run { id: text(&opened["runId"]), token: text(&opened["runToken"]) };
    assert_eq!(
        sidecar.call(&run, "file.write", json!({"path": "a", "content": ""}))["rule"],
        "admins"
    );
    assert_eq!(sidecar.get(&run.path(""), "bo-key").0, 403);
    for token in ["bo-key", HOST] {
        assert_eq!(sidecar.post("/v1/runs", token, json!({"principalId": "root"})).0, 403);
    }
    assert_eq!(
        sidecar.post("/v1/runs", HOST, json!({"principalId": "cy", "roles": ["admin"]})).0,
        400
    );
}

#[test]
fn credentials_that_are_not_given_are_generated_for_the_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let machine = Machine::new();
    let sidecar = machine.sidecar_with(CAREFUL, "");
    let file = text(&sidecar.started["hostTokenFile"]);
    let token = std::fs::read_to_string(&file).unwrap();
    assert_eq!(sidecar.post("/v1/runs", token.trim(), json!({"principalId": "ann"})).0, 201);
    for path in [
        file.into(),
        machine.path("state"),
        machine.path("state/keys/keys.json"),
        machine.path("state/ledger.db"),
    ] {
        assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_web_page_is_refused_even_with_a_credential() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(CAREFUL);
    let open = |header| {
        sidecar.send("POST /v1/runs", &[&bearer(HOST), header], br#"{"principalId": "ann"}"#).0
    };
    for foreign in [
        "Origin: https://evil.test",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
        "Host: evil.test",
        "Host: 127.0.0.1.evil.test:8787",
        "Sec-Fetch-Site: cross-site",
    ] {
        assert_eq!(open(foreign), 403, "{foreign}");
    }
    for own in ["Host: localhost:8787", "Host: [::1]", "Accept: */*"] {
        assert_eq!(open(own), 201, "{own}");
    }
}
