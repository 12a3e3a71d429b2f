use serde_json::json;

use crate::machine::*;

#[test]
fn each_bad_request_gets_its_cause_and_a_record_and_the_server_goes_on() {
    let machine = Machine::new();
    let sidecar = machine.sidecar("name: mine\nextends: safe");
    let run = sidecar.open("ann");
    let bad: [(Vec<u8>, u16, &str); 10] = [
        (b"{\"capability\": ".into(), 400, "EOF while parsing"),
        (b"\xff\xfe".into(), 400, "not acceptable as JSON"),
        (b"[]".into(), 400, "must be a JSON object"),
        (b"{}".into(), 400, "`capability` is missing"),
        (br#"{"capability": ["hunter2-hunter2"]}"#.into(), 400, "`capability` must be a string"),
        (
            br#"{"capability": "file.read", "args": "hunter2-hunter2"}"#.into(),
            400,
            "arguments are an object",
        ),
        (
            br#"{"capability": "file.read", "arguments": {}}"#.into(),
            400,
            "unknown field \"arguments\"",
        ),
        (
            br#"{"capability": "file.read", "args": {"path": "a", "path": "b"}}"#.into(),
            400,
            "duplicate key",
        ),
        ("[".repeat(100_000).into(), 400, "limit of 64 levels"),
        (vec![b' '; 20 << 20], 413, "limit of 8388608 bytes"),
    ];
    for (body, status, cause) in &bad {
        let (got, reply) =
            sidecar.send(&format!("POST {}", run.path("/calls")), &[&bearer(&run.token)], body);
        assert!(got == *status && text(&reply["error"]).contains(cause), "{cause}: {got} {reply}");
    }
    assert_eq!(
        sidecar.call(&run, "file.read", json!({"path": "docs/report.md"}))["verdict"],
        "allow"
    );

    let (status, reply) = sidecar.send("POST /execute", &[&bearer(HOST)], b"nonsense");
    assert_eq!((status, &reply["allowed"]), (400, &json!(false)));
    let exported = machine.run("audit export").out;
    assert_eq!(exported.matches(r#""kind":"malformed""#).count(), bad.len() + 1);
    assert!(!exported.contains("hunter2"));
}

#[test]
fn every_other_refusal_is_json_too() {
    let machine = Machine::new();
    let sidecar = machine.sidecar("name: mine\nextends: safe");
    let run = sidecar.open("ann");
    let stray =
        run.path(&format!("/calls/{}_9223372036854775807/result", run.id.replace("run_", "call_")));
    for (start, status) in [
        ("GET /nowhere".into(), 404),
        ("GET /v1/runs/%ff".into(), 404),
        ("GET /v1/runs/run_0123456789abcdef".into(), 404),
        ("GET /v1/runs/kernel".into(), 404),
        ("GET /v1/approvals/ask_0123456789abcdef_1".into(), 404),
        ("DELETE /v1/runs".into(), 405),
        (format!("POST {stray}"), 409),
    ] {
        let (got, reply) = sidecar.send(&start, &[&bearer(HOST)], br#"{"result": 1}"#);
        assert!(got == status && reply["error"].is_string(), "{start}: {got} {reply}");
    }
}

#[test]
fn a_call_does_not_run_while_the_ledger_cannot_commit() {
    let machine = Machine::new();
    let sidecar =
        machine.sidecar("name: open\nrules: [{id: all, priority: 1, match: {}, decision: allow}]");
    let run = sidecar.open("ann");
    let write = json!({"capability": "file.write", "args": {"path": "made.txt", "content": "x"}});

    let other = rusqlite::Connection::open(machine.path("state/ledger.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let (status, reply) = sidecar.post(&run.path("/calls"), HOST, write.clone());
    assert!(status == 503 && text(&reply["error"]).contains("ledger is unavailable"), "{reply}");
    // Now that it is known, a call no longer reaches the kernel and its wait for the lock.
    let again = sidecar.exchange(
        &format!("POST {}", run.path("/calls")),
        &[&bearer(HOST)],
        write.to_string().as_bytes(),
    );
    assert!(again.status == 503 && again.body.contains("try again shortly"), "{}", again.body);
    assert!(again.head.contains("retry-after: 1"));
    assert_eq!(
        ["GET /health", "GET /ready"].map(|start| sidecar.send(start, &[], b"").0),
        [200, 503]
    );
    assert!(!machine.path("ws/made.txt").exists());

    other.execute_batch("ROLLBACK").unwrap();
    crate::serving::eventually("it is ready", || sidecar.send("GET /ready", &[], b"").0 == 200);
    assert_eq!(sidecar.post(&run.path("/calls"), HOST, write).1["verdict"], "allow");
    assert!(machine.path("ws/made.txt").exists());
}
