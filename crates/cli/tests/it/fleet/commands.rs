//! The other commands on PostgreSQL, and the move from SQLite.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use super::POLICY;
use crate::machine::{HOST, Machine, OPERATOR, text};
use writgate_testkit::postgres::{PASSWORD, Server};

#[test]
fn a_moved_ledger_verifies_keeps_its_state_and_serves_every_command() {
    let Some(server) = Server::start() else { return };
    let (machine, url) = (Machine::new(), server.url(""));
    let old = machine.sidecar(POLICY);
    let (run, stopped) = (old.open("ann"), old.open("bob"));
    old.call(&run, "memory.write", json!({"key": "k", "value": "kept"}));
    let held = json!({"path": "held/a", "content": "x"});
    let asked = text(&old.call(&run, "file.write", held.clone())["approvalId"]);
    old.post(&stopped.path("/quarantine"), OPERATOR, json!({"reason": "test"}));
    drop(old);

    let before = machine.run("audit export").out;
    let moved = machine.json(&format!("migrate --to {url}"));
    assert_eq!(moved["records"], before.lines().count());
    assert_eq!(moved["target"]["unanchored"], 0);
    assert_eq!(machine.run(&format!("audit export --db {url}")).out, before);
    let again = machine.run(&format!("migrate --db {url}"));
    assert!(again.status == 2 && again.err.contains("already holds records"), "{}", again.err);

    let (trace, replay) = (format!("trace {}", run.id), format!("replay {}", run.id));
    let approve = format!("approvals approve {asked}");
    for line in [
        "runs list",
        &trace,
        &replay,
        "approvals list",
        &approve,
        "audit checkpoint",
        "audit verify",
        "compliance-report",
    ] {
        let ran = machine.run(&format!("{line} --db {url}"));
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
        assert!(!ran.out.is_empty() && !(ran.out + &ran.err).contains(PASSWORD), "{line}");
    }

    let new = machine.sidecar_with(POLICY, &format!("--audit-log {url} --auth-token {HOST}"));
    let recalled = new.call(&run, "memory.read", json!({"key": "k"}));
    assert_eq!(recalled["frame"]["content"]["value"], "kept");
    assert_eq!(new.call(&run, "file.write", held.clone())["verdict"], "allow");
    assert_eq!(new.call(&stopped, "file.write", held)["code"], "run_quarantined");
    machine.json("audit verify");

    server.run(&format!("DELETE FROM records WHERE run_id = '{}' AND seq > 0", stopped.id));
    let ran = machine.run(&format!("audit verify --db {url}"));
    assert!(ran.status == 1 && ran.out.contains(&stopped.id), "{}{}", ran.out, ran.err);

    let stranger = Machine::new().run(&format!("sidecar --port 0 --db {url}"));
    assert!(stranger.status == 2 && stranger.err.contains("--keys"), "{}", stranger.err);
}

#[test]
fn a_damaged_ledger_is_not_moved() {
    let Some(server) = Server::start() else { return };
    let machine = Machine::new();
    machine.sidecar(POLICY).open("ann");
    let file = rusqlite::Connection::open(machine.path("state/ledger.db")).unwrap();
    file.execute("UPDATE records SET at = at + 1", []).unwrap();
    let ran = machine.run(&format!("migrate --to {}", server.url("")));
    assert!(ran.status == 1 && ran.err.contains("nothing was moved"), "{}", ran.err);
    let ran = machine.run(&format!("runs list --db {}", server.url("")));
    assert!(ran.status == 2 && ran.err.contains("there is no ledger"), "{}", ran.err);

    assert!(server.stop());
    for url in [
        server.url(""),
        server.url("?sslmode=maybe"),
        server.url("").replacen("postgres", "mysql", 1),
    ] {
        for line in ["sidecar --port 0", "runs list", "audit verify", "approvals list"] {
            let ran = machine.run(&format!("{line} --db {url}"));
            assert!(ran.status == 2 && !ran.err.contains(PASSWORD), "{line}: {}", ran.err);
        }
    }
}

#[test]
fn hooks_on_two_machines_share_a_ledger_that_either_can_prune() {
    let Some(server) = Server::start() else { return };
    let (first, second) = (Machine::new(), Machine::new());
    let flags = format!("--db {} --keys {}", server.url(""), first.path("keys").display());
    let hook = |machine: &Machine, file: &str| {
        let event = json!({
            "session_id": "s", "cwd": machine.path("ws"), "hook_event_name": "PreToolUse",
            "tool_name": "Read", "tool_input": {"file_path": machine.path(file)},
        });
        let mut command = machine.command(&format!("hook claude-code {flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    assert!(!hook(&first, "ws/docs/report.md").contains("deny"));
    assert!(hook(&second, "home/.ssh/id_rsa").contains("deny"));
    let runs = first.json(&format!("runs list {flags}"));
    assert_eq!(runs.as_array().unwrap().len(), 2);
    for run in runs.as_array().unwrap() {
        first.json(&format!("runs end {} {flags}", text(&run["runId"])));
    }
    let before = second.json(&format!("audit verify {flags}"));
    assert_eq!(before["unanchored"], 0);
    first.json(&format!("audit prune --before 2999-01-01 {flags}"));
    let after = second.json(&format!("audit verify {flags}"));
    assert!(after["records"].as_u64() < before["records"].as_u64(), "{after}");

    server.run("ALTER ROLE owner PASSWORD 'another'");
    let refused = hook(&first, "ws/docs/report.md");
    assert!(server.stop());
    for blocked in [refused, hook(&first, "ws/docs/report.md")] {
        assert!(blocked.contains("deny"), "{blocked}");
        assert_discreet(&blocked);
    }
}

#[track_caller]
fn assert_discreet(told: &str) {
    let shows = ["127.0.0.1", "owner", PASSWORD].iter().any(|word| told.contains(word));
    assert!(told.contains("writgate doctor") && !shows, "{told}");
}

#[test]
fn the_proxy_does_not_say_where_its_ledger_is() {
    let Some(server) = Server::start() else { return };
    let machine = Machine::new();
    let mut command = machine.command(&format!("mcp --builtin --db {}", server.url("")));
    let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = proxy.stdin.take().unwrap();
    let mut lines = BufReader::new(proxy.stdout.take().unwrap()).lines();
    let mut ask = move |id: u8, method: &str, params: serde_json::Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
        lines.next().unwrap().unwrap()
    };
    ask(1, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}}));
    let read = json!({"name": "file_read", "arguments": {"path": "docs/report.md"}});
    assert!(!ask(2, "tools/call", read.clone()).contains("Writgate failed"));
    assert!(server.stop());
    assert_discreet(&ask(3, "tools/call", read));
    drop(ask);
    proxy.wait().unwrap();
}

#[test]
fn doctor_looks_into_the_database() {
    let Some(server) = Server::start() else { return };
    let (machine, url) = (Machine::new(), server.url(""));
    let standing = |machine: &Machine, name: &str| {
        let ran = machine.run(&format!("doctor --json --db {url}"));
        assert!(!ran.out.contains(PASSWORD), "{}", ran.out);
        let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
        let mut checks = report["checks"].as_array().unwrap().iter();
        text(&checks.find(|check| check["name"] == name).unwrap()["status"])
    };
    machine.sidecar_with(POLICY, &format!("--db {url} --auth-token {HOST}")).open("ann");
    assert_eq!(standing(&machine, "ledger"), "ok");
    assert_eq!(standing(&Machine::new(), "keys"), "problem");
    server.run("UPDATE records SET at = at + 1");
    assert_eq!(standing(&machine, "ledger"), "problem");
    assert!(server.stop());
    assert_eq!(standing(&machine, "ledger"), "problem");
}

#[test]
fn a_kept_checkpoint_shows_that_a_whole_ledger_is_gone() {
    let Some(server) = Server::start() else { return };
    for db in [server.url(""), "../state/ledger.db".into()] {
        let machine = Machine::new();
        machine.sidecar_with(POLICY, &format!("--db {db} --auth-token {HOST}")).open("ann");
        let kept = machine.run(&format!("audit checkpoint --out ../kept.jsonl --db {db}"));
        assert_eq!(kept.status, 0, "{}", kept.err);
        let verify = || machine.run(&format!("audit verify --checkpoint ../kept.jsonl --db {db}"));
        assert_eq!(verify().status, 0);

        if db.contains("://") {
            server.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        } else {
            std::fs::remove_file(machine.path("state/ledger.db")).unwrap();
        }
        let ran = verify();
        assert!(ran.status == 1 && ran.out.contains("kept.jsonl"), "{}{}", ran.out, ran.err);
        assert_eq!(Machine::new().run(&format!("audit verify --db {db}")).status, 2);
    }
}
