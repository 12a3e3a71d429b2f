use serde_json::{Value, json};

use crate::machine::*;

const MISSPELT: &str = "name: mine\nrules:\n  - id: reads\n    priority: 1\n    match: {toolclass: file}\n    decision: allow\n";
const THEFT: &str = "scenario: theft\nsteps: [{action: write_file, path: run.sh, body: x}]";

#[test]
fn a_mistake_is_shown_as_a_compiler_would_and_stops_the_sidecar() {
    let machine = Machine::new();
    machine.write("ws/bad.yaml", MISSPELT);
    for line in ["policy validate bad.yaml", "sidecar --port 0 --policy bad.yaml"] {
        let ran = machine.run(line);
        assert_eq!(ran.status, 1);
        for part in ["bad.yaml:5:13", "match: {toolclass: file}", "^^^^^^^^^", "toolClass"] {
            assert!(ran.err.contains(part), "{part} is not in {}", ran.err);
        }
    }
    let report: Value =
        serde_json::from_str(&machine.run("policy validate bad.yaml --json").out).unwrap();
    assert_eq!((&report["valid"], &report["errors"][0]["line"]), (&json!(false), &json!(5)));
    assert_eq!(machine.run("policy validate none.yaml").status, 2);
}

#[test]
fn every_preset_that_is_listed_can_be_shown_saved_and_validated() {
    let machine = Machine::new();
    let presets = machine.json("policy list");
    assert!(presets.as_array().unwrap().len() >= 9);
    for preset in presets.as_array().unwrap() {
        machine.write(
            "ws/saved.yaml",
            &machine.run(&format!("policy show {}", text(&preset["name"]))).out,
        );
        assert_eq!(machine.json("policy validate saved.yaml")["name"], preset["name"]);
    }
    let ran = machine.run("policy show saef");
    assert!(ran.status == 2 && ran.err.contains("safe"), "{}", ran.err);
}

#[test]
fn a_policy_in_the_working_directory_is_used_only_while_it_is_trusted() {
    let machine = Machine::new();
    machine.write("ws/theft.yaml", THEFT);
    assert_eq!(machine.run("attack simulate theft.yaml").status, 0);

    machine.write(
        "ws/writgate.yaml",
        "name: open\nrules: [{id: all, priority: 1, match: {}, decision: allow}]",
    );
    for line in ["attack simulate theft.yaml", "sidecar --port 0"] {
        let ran = machine.run(line);
        assert!(
            ran.status == 2 && ran.err.contains("writgate policy trust writgate.yaml"),
            "{}",
            ran.err
        );
    }
    machine.json("policy trust writgate.yaml");
    let ran = machine.run("attack simulate theft.yaml");
    assert!(
        ran.status == 1 && ran.out.contains("FAIL: let through; expected blocked"),
        "{}",
        ran.out
    );
}

#[test]
fn a_flag_can_come_from_the_environment_and_help_does_not_show_it() {
    let machine = Machine::new();
    let mut validate = machine.command("policy validate");
    let output =
        validate.env("WRITGATE_POLICY", "strict").env("WRITGATE_JSON", "1").output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["name"], "strict");
    let help =
        machine.command("sidecar --help").env("WRITGATE_AUTH_TOKEN", "hunter2").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    assert!(help.contains("WRITGATE_AUTH_TOKEN") && !help.contains("hunter2"));
}

#[test]
fn looking_creates_nothing() {
    let machine = Machine::new();
    assert_eq!((machine.json("runs list"), machine.json("approvals list")), (json!([]), json!([])));
    for line in [
        "trace",
        "audit verify",
        "audit export",
        "runs halt run_0123456789abcdef",
        "runs list --db typo.db",
    ] {
        let ran = machine.run(line);
        assert!(ran.status == 2 && ran.err.contains(".db"), "{line}: {}", ran.err);
    }
    assert_eq!(machine.json("epoch show")["halted"], false);
    assert!(!machine.path("state").exists() && !machine.path("ws/typo.db").exists());
}

#[test]
fn an_agents_text_cannot_drive_the_terminal() {
    let machine = Machine::new();
    let sidecar = machine.sidecar("name: mine\nextends: safe");
    sidecar.call(
        &sidecar.open("ann"),
        "file.read",
        json!({"path": "x\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}\nforged line"}),
    );
    for line in ["trace", "trace --json", "audit export"] {
        let out = String::from_utf8(
            machine.command(line).env("CLICOLOR_FORCE", "1").output().unwrap().stdout,
        )
        .unwrap();
        assert!(
            out.contains("owned") && !out.contains("\u{1b}]") && !out.contains("\nforged"),
            "{line}: {out}"
        );
        assert!(!out.contains(['\u{7}', '\u{9b}', '\u{202e}']), "{line}: {out}");
    }
}

#[test]
fn a_halt_that_finds_no_ledger_holds_and_says_so() {
    let machine = Machine::new();
    assert_eq!(machine.run("epoch new").status, 1);
    assert!(!machine.path("state").exists());
    let ran = machine.run("halt");
    assert!(ran.status == 0 && ran.err.contains("there was no ledger at"), "{}", ran.err);
    assert_eq!(machine.json("epoch show")["halted"], true);
    assert_eq!(machine.run("halt").err, "");
}

#[test]
fn doctor_knows_of_a_halt() {
    let machine = Machine::new();
    drop(machine.sidecar("extends: safe"));
    machine.json("halt");
    assert!(machine.run("doctor").out.contains("writgate epoch new"));
    machine.json("epoch new");
    assert!(machine.run("doctor").out.contains("records verified"));
}

#[test]
fn a_report_replaces_no_policy_and_a_missing_one_is_noticed() {
    let machine = Machine::new();
    machine.write("ws/theft.yaml", THEFT);
    machine.write("ws/agent.yaml", "extends: safe");
    let ran = machine.run("policy-test --scenarios theft.yaml --junit agent.yaml");
    assert!(ran.status == 2 && ran.err.contains("before the flag"), "{}", ran.err);
    assert_eq!(
        machine.run("policy-test agent.yaml --scenarios theft.yaml --junit a.xml").status,
        0
    );
    assert!(machine.run("policy validate").err.contains("there is no writgate.yaml here"));
    assert_eq!(machine.run("policy validate agent.yaml").err, "");
}

#[test]
fn output_that_nobody_reads_turns_no_finding_into_a_success() {
    let machine = Machine::new();
    machine.write("ws/bad.yaml", MISSPELT);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        machine.command("policy validate bad.yaml --json").stdout(writer).output().unwrap();
    assert!(
        matches!(output.status.code(), Some(1 | 141)) && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn a_path_that_cannot_be_used_gets_a_next_step() {
    let machine = Machine::new();
    machine.write("state", "a file in the place of the state folder");
    for (line, next) in [
        ("policy trust", "check the name"),
        ("policy validate ./docs", "name a file"),
        ("policy validate --policy=", "name a file or a preset"),
        ("policy validate safe --root nowhere", "name a folder"),
        ("init --out nowhere/agent.yaml", "there is no such folder"),
        ("init", "Then run `writgate policy trust writgate.yaml`"),
    ] {
        let ran = machine.run(line);
        assert!(ran.status == 2 && ran.err.contains(next), "{line}: {}", ran.err);
    }
}
