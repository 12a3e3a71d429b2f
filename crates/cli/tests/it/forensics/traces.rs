use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

fn places(machine: &Machine, flags: &str) -> Vec<u64> {
    let trace = machine.json(&format!("trace {flags}"));
    trace["records"].as_array().unwrap().iter().map(|one| one["seq"].as_u64().unwrap()).collect()
}

#[test]
fn filters_and_names_choose_what_is_shown() {
    let (machine, honest, _) = incident();
    let start: String = honest.id.chars().take(14).collect();
    for (flags, shown) in [
        ("--latest", &[0, 1, 2, 3][..]),
        (&start, &[0, 1]),
        ("--principal ann", &[0, 1]),
        ("--all --kind call", &[1, 1, 2, 3]),
        ("--verdict Deny", &[3]),
        ("--capability http", &[1, 2]),
        ("--capability http.write,file.*", &[2, 3]),
        ("--rule posts", &[2]),
        ("--grep WIKI --verdict allow", &[1]),
        ("--since 1h --denied", &[3]),
        ("--until 2001-01-01", &[]),
    ] {
        assert_eq!(places(&machine, flags), shown, "{flags}");
    }
    says(&machine, "trace --since lately", 2, &["a time is like"]);
    says(&machine, "trace run_00000000000000ff", 2, &["there is no run"]);
    says(&machine, "trace --verbose", 0, &["send: drop.test", "judged by the policy"]);
    says(&machine, "trace --graph", 0, &["◀─ untrusted input (web) from wiki.test", "▶ denied"]);
}

#[test]
fn a_summary_in_json_is_the_counts() {
    let (machine, ..) = incident();
    let counts = machine.json("trace --summary");
    assert_eq!(["records", "allowed", "held", "denied"].map(|key| &counts[key]), [4, 2, 0, 1]);
}

#[test]
fn stepping_stops_where_it_is_told_to() {
    let (machine, ..) = incident();
    let stepped = |keys: &str| {
        let mut command = machine.command("replay --step");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(keys.as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    let quit = stepped("\nq\n");
    assert!(quit.contains("http.post") && !quit.contains("id_rsa"), "{quit}");
    assert!(stepped("c\n").contains("the same: 4 records"));
}

#[test]
fn following_shows_later_records_and_ends_with_the_run() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(POLICY);
    let run = sidecar.open("agent");
    let follow = |flags: &str| {
        let mut command = machine.command(&format!("trace --follow {flags}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("opened for agent")));
        (child, lines)
    };
    let ((mut one, mut of_one), (mut all, mut of_all)) = (follow(&run.id), follow(""));
    check(&sidecar, &run, "file.read", &json!({"path": "docs/later.md"}));
    checks(&sidecar, "other", &[("file.read", json!({"path": "docs/elsewhere.md"}))]);
    assert!(of_all.any(|line| line.contains("elsewhere.md")));
    all.kill().unwrap();
    all.wait().unwrap();
    machine.json(&format!("runs end {}", run.id));
    assert!(of_one.any(|line| line.contains("later.md")));
    assert!(of_one.all(|line| !line.contains("elsewhere.md")) && one.wait().unwrap().success());
}

#[test]
fn an_agents_text_drives_no_terminal_page_or_spreadsheet() {
    let machine = Machine::new();
    let hostile = "docs/\u{1b}]0;x\u{7}\u{9b}2J\u{202e}</code></svg><script>x()</script>;=1+1";
    let calls = [
        ("http.get", json!({"url": "https://wiki.test/"})),
        ("file.write", json!({"path": hostile})),
    ];
    checks(&machine.sidecar(POLICY), "@SUM(1)", &calls);
    machine.json("audit checkpoint");
    for line in [
        "trace -v",
        "trace --graph",
        "trace --json",
        "trace --html",
        "replay --json --timeline",
        "audit export",
        "audit export --format csv",
        "audit export --format ocsf",
        "receipt",
    ] {
        let out = says(&machine, line, 0, &["x()"]);
        assert!(!out.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{line}: {out}");
    }
    let page = says(&machine, "trace --html", 0, &["&lt;script&gt;", "default-src 'none'", "<svg"]);
    assert!(!["<script", "href=", "src="].iter().any(|tag| page.contains(tag)), "{page}");
    let table = says(&machine, "audit export --format csv", 0, &[",'@SUM(1),", ";'=1+1"]);
    assert!(!table.contains(";=") && table.lines().count() == 4, "{table}");

    // Escaping leaves the records as they were hashed.
    says(&machine, "trace --export run.json", 0, &[]);
    says(&machine, "replay-trace run.json", 0, &["the same: 3 records"]);
}

#[test]
fn a_damaged_run_is_shown_with_the_place_of_the_damage() {
    for (damage, place) in [
        ("UPDATE records SET body = '{' WHERE seq = 2", "cannot be read"),
        ("UPDATE records SET body = replace(body, 'loot', 'fine') WHERE seq = 2", "edited"),
        ("DELETE FROM records WHERE seq = 2", "record 2 is missing"),
    ] {
        let (machine, ..) = incident();
        sql(&machine, damage);
        for line in ["trace", "trace --json", "trace --html", "replay", "audit export --format csv"]
        {
            says(&machine, line, 1, &[place, "wiki.test", "id_rsa"]);
        }
        says(&machine, "replay --preset strict", 1, &[place, "allow -> deny"]);
    }
}

#[test]
fn exported_events_carry_the_verdict_and_no_file_replaces_the_ledger() {
    let (machine, _, hijacked) = incident();
    let lines = says(&machine, &format!("audit export {} --format ocsf", hijacked.id), 0, &[]);
    let events: Vec<Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let column =
        |key: &str| events.iter().map(|event| event.pointer(key).cloned()).collect::<Vec<_>>();
    assert_eq!(json!(column("/type_uid")), json!([600_399, 600_302, 600_301, 600_302]));
    assert_eq!(json!(column("/disposition_id")), json!([17, 1, 1, 3]));
    assert_eq!(json!(column("/actor/user/name")), json!(["bob", "bob", "bob", "bob"]));

    says(&machine, "audit export --format weaver", 0, &[r#""contract":"policy_decision""#, "bob"]);

    says(&machine, "audit export --out ../state/ledger.db", 2, &["is a database"]);
    says(&machine, "audit verify", 0, &["Read 6 records"]);
}

#[test]
fn no_output_replaces_a_policy_a_key_or_a_checkpoint_and_an_earlier_output_is_replaced() {
    let (machine, ..) = incident();
    let logs = std::fs::read_dir(machine.path("state/checkpoints")).unwrap();
    let mut own = Vec::from_iter(logs.map(|log| log.unwrap().path()));
    own.extend(["policy.yaml", "state/keys/keys.json"].map(|name| machine.path(name)));
    for file in own.iter().filter(|file| file.is_file()) {
        let before = std::fs::read(file).unwrap();
        let simulate = "attack simulate page_then_ssh_key";
        let others = ["trace", "audit export", "audit bundle", "receipt", "compliance-report"];
        let is_policy = file.ends_with("policy.yaml");
        for command in
            others.into_iter().chain([simulate, "init -y -f"].into_iter().filter(|_| !is_policy))
        {
            let line = format!("{command} --out {}", file.display());
            says(&machine, &line, 2, &["write to another file"]);
        }
        assert_eq!(std::fs::read(file).unwrap(), before);
    }
    for file in ["run.json", "run.json", "../state/run.json", "../state/run.json"] {
        says(&machine, &format!("trace --out {file}"), 0, &["wrote"]);
    }
}

#[test]
fn a_name_that_fits_no_run_is_an_error_with_a_next_step() {
    let (machine, ..) = incident();
    for line in [
        "trace nobody",
        "runs end run_00000000000000ff",
        "revoke grant_00000000000000ff_1",
        "replay --all --principal nobody",
    ] {
        says(&machine, line, 2, &["`writgate runs list`"]);
    }
    says(&machine, "replay --all --principal ann", 0, &["the same"]);
}

#[test]
fn with_json_no_csv_reaches_stdout() {
    let (machine, ..) = incident();
    assert_eq!(says(&machine, "audit export --format csv --json", 2, &["--out"]), "");
    assert_eq!(machine.json("audit export --out all.csv")["file"], "all.csv");
}
