use std::collections::BTreeSet;

use super::*;

#[test]
fn the_routes_behave_as_the_openapi_document_says() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "");
    let run = sidecar.open("ann");
    let (approval, all) = (hold(&sidecar, &run, "a"), operations(&sidecar));
    let mut compared = 0;
    for (method, template, operation) in &all {
        let path = filled(template, &run, &approval);
        for other in ["GET", "POST", "PUT", "DELETE"] {
            if !all.iter().any(|one| (one.0.as_str(), &one.1) == (other, template)) {
                assert_eq!(sidecar.send(&format!("{other} {path}"), &[&bearer(HOST)], b"").0, 405);
            }
        }
        let holders = operation["security"].as_array().unwrap();
        if holders.is_empty() || template == "/v1/policy/reload" {
            let reply = sidecar.exchange(&format!("{method} {path}"), &[&bearer(OPERATOR)], b"");
            assert!(reply.status == 200 || template.contains("webhooks"), "{path}");
            continue;
        }
        let start = format!("{method} {path}");
        assert_eq!(sidecar.send(&start, &[], b"").0, 401, "{start}");

        // The unknown field keeps it from taking effect, and the refusal lists the known ones.
        let body = &operation["requestBody"]["content"]["application/json"]["schema"];
        let fields: BTreeSet<&str> =
            body["properties"].as_object().into_iter().flatten().map(|(name, _)| &**name).collect();
        let mut sent = json!({"capability": "file.read", "approve": true, "result": 1});
        sent.as_object_mut().unwrap().retain(|name, _| fields.contains(&**name));
        sent["unknown"] = json!(1);
        for (holder, token) in [("run", &*run.token), ("host", HOST), ("operator", OPERATOR)] {
            let reply = sidecar.exchange(&start, &[&bearer(token)], sent.to_string().as_bytes());
            let listed = holders.iter().any(|one| one.get(holder).is_some());
            assert_eq!(reply.status != 403, listed, "{start} as {holder}: {}", reply.body);
            assert!(!reply.body.contains("no such route"), "{start}");
            if let Some((_, rest)) = reply.body.split_once("this route takes ") {
                let taken: BTreeSet<&str> = rest.split('"').next().unwrap().split(", ").collect();
                assert!(fields.is_subset(&taken), "{start}: {fields:?} and {taken:?}");
                compared += 1;
            }
        }
    }
    assert!(compared >= 10, "{compared}");

    let document = sidecar.send("GET /openapi.json", &[], b"").1;
    for reference in document.to_string().split("\"#").skip(1) {
        assert!(
            document.pointer(reference.split('"').next().unwrap()).is_some(),
            "{reference:.40}"
        );
    }
}

#[test]
fn metrics_and_the_log_count_requests_and_quote_nothing_that_was_sent() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "--log-level debug");
    let run = sidecar.open("private-name");
    read(&sidecar, &run);
    write(&sidecar, &run, "private-path");
    assert_eq!(sidecar.get("/private-route?private-query", "private-guess").0, 403);

    let metrics = sidecar.exchange("GET /metrics", &[], b"").body;
    for line in [
        r#"writgate_requests_total{method="POST",route="/v1/runs/{run}/calls",status="200"} 2"#,
        r#"writgate_decisions_total{method="POST",route="/v1/runs/{run}/calls",verdict="ask"} 1"#,
        r#"writgate_requests_total{method="GET",route="unknown",status="403"} 1"#,
        "writgate_ledger_up 1",
    ] {
        assert!(metrics.lines().any(|one| one == line), "{line} in {metrics}");
    }
    eventually("the log has caught up", || {
        log(&machine).iter().any(|line| line["route"] == "/metrics")
    });
    let lines = log(&machine);
    assert!(lines.iter().any(|line| line["verdict"] == "ask" && line["run"] == *run.id));
    let all = format!("{metrics}{}", json!(lines));
    assert!(!["private", HOST, &run.token].iter().any(|secret| all.contains(secret)), "{all}");
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_request() {
    let machine = Machine::new();
    let mut command = machine.command("sidecar --port 0 --json --log-level debug");
    let sidecar = Sidecar::start(command.stderr(std::process::Stdio::piped()));
    assert!((0..2000).all(|_| sidecar.send("GET /health", &[], b"").0 == 200));
}

#[test]
fn an_operator_pages_through_runs_and_checks_the_ledger() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "");
    let runs = ["ann", "bo", "cy"].map(|name| sidecar.open(name));
    sidecar.post(&runs[0].path("/quarantine"), OPERATOR, json!({}));
    let page = |query: &str| {
        let page = sidecar.get(&format!("/v1/runs?{query}"), OPERATOR).1;
        let names = page["runs"].as_array().unwrap().iter().map(|run| text(&run["principalId"]));
        (names.collect::<Vec<_>>().join(" "), page["next"].clone())
    };
    assert_eq!(page("limit=2"), ("cy bo".into(), json!(runs[1].id)));
    assert_eq!(page(&format!("after={}", runs[1].id)), ("ann".into(), Value::Null));
    assert_eq!(
        (page("status=quarantined").0, page("principalId=bo").0),
        ("ann".into(), "bo".into())
    );
    assert_eq!(sidecar.get("/v1/runs?status=asleep", OPERATOR).0, 400);

    assert_eq!(sidecar.get("/v1/ledger/integrity", OPERATOR).1["intact"], true);
    let ledger = rusqlite::Connection::open(machine.path("state/ledger.db")).unwrap();
    ledger.busy_timeout(Duration::from_secs(30)).unwrap();
    ledger.execute("UPDATE records SET body = replace(body, '\"bo\"', '\"xy\"')", []).unwrap();
    let report = sidecar.get("/v1/ledger/integrity", OPERATOR).1;
    assert_eq!(
        (&report["intact"], &report["findings"][0]["run"]),
        (&json!(false), &json!(runs[1].id))
    );
}

#[test]
fn the_console_can_be_linked_to_and_cannot_be_framed_or_opened_by_an_agent() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "");
    let page = sidecar.exchange("GET /console", &["Sec-Fetch-Site: cross-site"], b"");
    assert!(page.status == 200 && page.head.contains("frame-ancestors 'none'"), "{}", page.head);
    assert_eq!(sidecar.get("/console", HOST).0, 403);
    assert_eq!(sidecar.send("GET /console", &["Host: rebound.test"], b"").0, 403);
    assert_eq!(sidecar.send("GET /console/package.json", &[], b"").0, 404);
}

#[test]
fn a_reply_carries_a_receipt_for_its_own_arguments_when_asked() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "");
    let run = sidecar.open("ann");
    assert_eq!(read(&sidecar, &run)["receipt"], Value::Null);
    let call = json!({"capability": "file.read", "args": {"path": "docs/report.md"}});
    let reply = sidecar.post(&run.path("/calls?receipt=true&nonce=n1"), &run.token, call).1;
    assert_eq!(reply["frame"]["content"]["content"], "All is well.");
    assert_eq!(reply["receipt"]["requestNonce"], "n1", "{reply}");
    machine.write("ws/receipt.json", &reply["receipt"].to_string());
    let verify = |path| {
        machine.run(&format!("verify-receipt receipt.json --args {}", json!({"path": path}))).status
    };
    assert_eq!(["docs/report.md", "docs/other.md"].map(verify), [0, 1]);
}
