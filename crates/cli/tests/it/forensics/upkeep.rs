use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::*;

#[test]
fn pruning_removes_old_records_and_lifts_no_quarantine() {
    let (machine, honest, hijacked) = incident();
    let sidecar = machine.sidecar(POLICY);
    let execute = |path: &str| {
        let call = json!({"principalId": "standing", "toolClass": "file", "action": "read", "params": {"path": path}});
        sidecar.post("/execute", HOST, call).0
    };
    assert_eq!(execute("docs/report.md"), 200);
    let standing = text(&machine.json("trace")["runId"]);
    machine.json(&format!("runs quarantine {standing}"));

    assert_eq!(machine.json("audit prune --older-than 1d")["records"], 0);
    assert_eq!(machine.json("audit prune --older-than 0s --dry-run")["records"], 10);
    assert!(machine.run("audit export").out.contains("loot"));
    assert_eq!(machine.json("audit prune --older-than 0s")["records"], 10);
    assert_eq!(machine.json("audit prune --older-than 0s")["records"], 0);
    assert!(!machine.run("audit export").out.contains("loot"));
    assert_eq!(machine.json("trace --latest")["runId"], standing);

    let fetch = json!({"url": "https://wiki.test/"});
    assert_eq!(check(&sidecar, &hijacked, "http.get", &fetch)["code"], "run_quarantined");
    assert_eq!(check(&sidecar, &honest, "http.get", &fetch)["verdict"], "allow");
    drop(sidecar);
    let status = machine.sidecar(POLICY).post("/status", HOST, json!({"principalId": "standing"}));
    assert_eq!(status.1["restricted"], true);
    assert_eq!(machine.json("audit verify")["pruned"], 10);
    assert_eq!(machine.json("replay --all")["same"], true);
    says(&machine, &format!("trace {}", hijacked.id), 0, &["as pruning left it", "is quarantined"]);
    says(&machine, "audit bundle --all --out b.json", 0, &[]);
    says(&machine, "verify-bundle b.json", 0, &["5 records of 3 runs"]);
}

#[test]
fn pruning_lifts_no_halt_and_keeps_a_question_that_waits() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(&POLICY.replace("decision: allow", "decision: require-approval"));
    let (run, post) = (sidecar.open("agent"), json!({"url": "https://drop.test/"}));
    let question = text(&check(&sidecar, &run, "http.post", &post)["approvalId"]);
    assert_eq!(machine.json("audit prune --older-than 0s")["records"], 0);
    machine.json(&format!("approvals approve {question}"));
    assert_eq!(check(&sidecar, &run, "http.post", &post)["verdict"], "allow");

    machine.json("halt");
    assert_ne!(machine.json("audit prune --older-than 0s")["records"], 0);
    assert_eq!(check(&sidecar, &run, "http.post", &post)["code"], "run_halted");
    assert_ne!(sidecar.post("/v1/runs", HOST, json!({"principalId": "late"})).0, 201);
    machine.json("epoch new");
    sidecar.open("late");
    assert_eq!(check(&sidecar, &run, "http.post", &post)["code"], "run_halted");
    says(&machine, "audit verify", 0, &["accounts for pruning"]);
}

#[test]
fn a_long_run_loses_only_its_old_part() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(POLICY);
    let read = ("file.read", json!({"path": format!("docs/{}", "x".repeat(200))}));
    let run = checks(&sidecar, "agent", &vec![read; 80]);
    let records = machine.json("trace")["records"].as_array().unwrap().clone();
    let snapshot = records.iter().position(|record| record["kind"] == "snapshot").unwrap();
    let cutoff = text(&records[snapshot + 10]["at"]);
    assert_eq!(machine.json(&format!("audit prune --before {cutoff}"))["records"], snapshot);
    assert_eq!(machine.json("trace")["records"].as_array().unwrap()[..], records[snapshot..]);
    assert_eq!(machine.json(&format!("replay {} --preset safe", run.id))["same"], true);
    assert_eq!(machine.json("audit verify")["pruned"], snapshot);
}

#[test]
fn damage_is_not_pruned_away_and_ages_are_not_guessed() {
    let (machine, ..) = incident();
    says(&machine, "audit prune", 2, &["--older-than"]);
    says(&machine, "audit prune --older-than 6m", 2, &["6mo for months"]);
    says(&machine, "audit prune --older-than 90", 2, &["a number and a unit"]);
    for age in ["6mo", "1y", "2w", "90days", "P30D"] {
        assert_eq!(machine.json(&format!("audit prune --older-than {age}"))["records"], 0);
    }
    sql(&machine, "UPDATE records SET body = replace(body, 'loot', 'fine')");
    says(&machine, "audit prune --older-than 0s", 1, &["nothing was removed"]);
    says(&machine, "audit verify", 1, &["edited"]);
}

#[test]
fn a_saved_checkpoint_log_shows_a_cut_that_the_machine_hides() {
    let (machine, _, hijacked) = incident();
    says(&machine, "audit checkpoint --out kept.jsonl", 0, &[]);
    says(&machine, "audit checkpoint --out kept.jsonl", 0, &[]);
    assert_eq!(machine.json("audit verify --checkpoint kept.jsonl")["unanchored"], 0);
    assert!(read(&machine, "kept.jsonl").contains(&hijacked.id));
    sql(&machine, "DELETE FROM records WHERE seq = 3");
    std::fs::remove_dir_all(machine.path("state/checkpoints")).unwrap();
    says(&machine, "audit verify", 0, &["completeness is unproven"]);
    for command in ["audit prune --older-than 0s", "audit bundle", "receipt"] {
        says(&machine, command, 2, &["checkpoints are not here"]);
    }
    says(&machine, "audit checkpoint --out kept.jsonl", 2, &["so it was kept"]);
    says(&machine, "audit verify --checkpoint kept.jsonl", 1, &["its tail was cut"]);
}

#[test]
fn a_checkpoint_sink_is_no_other_file() {
    let (machine, ..) = incident();
    machine.write("ws/notes.txt", "mine");
    says(&machine, "audit checkpoint --checkpoint-sink notes.txt", 2, &["no log of checkpoints"]);
    assert_eq!(read(&machine, "notes.txt"), "mine");
}

#[test]
fn lost_keys_and_an_emptied_ledger_are_not_made_anew_by_a_look() {
    let (machine, ..) = incident();
    std::fs::rename(machine.path("state/keys"), machine.path("keys")).unwrap();
    says(&machine, "keys public", 2, &["keys are not here"]);
    std::fs::rename(machine.path("keys"), machine.path("state/keys")).unwrap();
    says(&machine, "keys public", 0, &[]);
    for file in writgate_audit::SqliteLedger::files(machine.path("state/ledger.db").as_path()) {
        drop(std::fs::remove_file(file));
    }
    machine.write("state/ledger.db", "");
    for command in ["epoch show", "approvals list", "audit checkpoint"] {
        says(&machine, command, 2, &["it is empty"]);
    }
    assert_eq!(machine.path("state/ledger.db").metadata().unwrap().len(), 0);
}

#[test]
fn a_variable_does_not_beat_a_flag() {
    let (machine, honest, _) = incident();
    let mut command = machine.command(&format!("trace {} --html a.html", honest.id));
    command.envs([("WRITGATE_ALL", "0"), ("WRITGATE_JSON", ""), ("WRITGATE_OUT", "b.json")]);
    assert!(command.output().unwrap().status.success());
    assert!(read(&machine, "a.html").contains(&honest.id) && !machine.path("ws/b.json").exists());
}

/// A server on loopback that appends what is posted to `/log/hush`, and returns it all on a GET.
fn vault() -> (String, Arc<Mutex<Vec<u8>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, kept) = (listener.local_addr().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
    let log = kept.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            let is_let_in = reader.read_exact(&mut body).is_ok()
                && head.first().is_some_and(|start| start.contains(" /log/hush "))
                && head.contains(&"authorization: Basic dTpodXNo".into());
            let mut log = log.lock().unwrap();
            log.extend(body.iter().filter(|_| is_let_in));
            let status = if is_let_in { 200 } else { 403 };
            let head = format!(
                "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                log.len()
            );
            drop((&stream).write_all(&[head.as_bytes(), &log].concat()));
        }
    });
    (format!("http://u:hush@{address}/log/hush"), kept)
}

#[test]
fn checkpoints_go_to_a_url_and_are_read_back_from_it() {
    let ((machine, honest, _), (url, kept)) = (incident(), vault());
    let refused = machine.run(&format!("audit checkpoint --checkpoint-sink {url}-not"));
    assert!(refused.status == 2 && refused.err.contains("403"), "{}", refused.err);
    assert!(!refused.err.contains("hush") && kept.lock().unwrap().is_empty());
    says(
        &machine,
        &format!("audit prune --older-than 0s --checkpoint-sink {url}-not"),
        2,
        &["403"],
    );
    says(&machine, "audit checkpoint --checkpoint-sink ftp://127.0.0.1/", 2, &["https://"]);
    assert!(machine.run("audit export").out.contains("loot"));

    machine.json(&format!("runs halt {} --checkpoint-sink {url}", honest.id));
    let key = text(&machine.json("keys public")["publicKey"]);
    std::fs::remove_dir_all(machine.path("state/checkpoints")).unwrap();
    let verify = format!("audit verify --public-key {key} --checkpoint {url}");
    assert_eq!(machine.json(&verify)["unanchored"], 0);
    sql(&machine, "DELETE FROM records WHERE kind = 'stop'");
    says(&machine, &verify, 1, &[&honest.id, "its tail was cut"]);
}
