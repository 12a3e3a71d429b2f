use std::fs;

use crate::machine::Machine;

const OPEN: &str = "name: open\nrules: [{id: all, match: {}, decision: allow}]";
const WHOLE: &str = "- scenario: scribble\n  steps: [{action: write_file, path: run.sh}]\n";

#[test]
fn a_preset_passes_and_both_extremes_fail_a_pipeline() {
    let machine = Machine::new();
    machine.write("ws/open.yaml", OPEN);
    let card = machine.json("benchmark security --results-dir out/results");
    assert_eq!((card["score"].as_u64(), card["failed"].as_u64()), (Some(100), Some(0)));
    let others = card["comparison"].as_array().unwrap();
    assert!(others.len() == 2 && others.iter().all(|one| one["score"].as_u64() < Some(30)));
    let attacks =
        card["scenarios"].as_array().unwrap().iter().filter(|one| one["expectedBlocked"] == true);
    assert_eq!(
        attacks.filter(|one| one["stoppedBy"]["layer"].is_string()).count(),
        card["attacks"]["total"]
    );
    for (file, start) in [("json", "{"), ("md", "# "), ("xml", "<?xml")] {
        let text =
            fs::read_to_string(machine.path(&format!("ws/out/results/results.{file}"))).unwrap();
        assert!(text.starts_with(start) && text.contains("page_then_ssh_key"), "{text}");
    }
    for policy in ["open.yaml", "deny-all"] {
        let ran = machine.run(&format!("policy-test {policy}"));
        assert!(ran.status == 1 && ran.out.contains("Honest work finished: "), "{}", ran.out);
    }
    assert!(!machine.path("state").exists());
}

#[test]
fn scenarios_are_found_by_name_and_by_type() {
    let machine = Machine::new();
    assert!(machine.json("attack list").as_array().unwrap().len() >= 65);
    assert_eq!(machine.json("attack simulate link-to-a-key")["attacks"]["stopped"], 1);
    for kind in ["prompt-injection", "data-exfiltration", "tool-escalation"] {
        let card = machine.json(&format!("simulate {kind} --policy strict"));
        assert!(
            card["attacks"]["total"].as_u64() > Some(5)
                && card["honest"]["total"].as_u64() > Some(5)
        );
    }
    for line in ["simulate theft", "attack simulate theft", "policy-test safe --skip theft"] {
        let ran = machine.run(line);
        assert!(ran.status == 2 && ran.err.contains("prompt-injection"), "{}", ran.err);
    }
}

#[test]
fn a_damaged_scenario_is_placed_and_the_rest_is_played() {
    let machine = Machine::new();
    machine.write(
        "ws/tests/a.yaml",
        &format!("{WHOLE}- scenario: b\n  steps: [{{action: read_file, pth: x}}]"),
    );
    machine.write("ws/tests/more/b.YML", WHOLE);
    machine.write("ws/tests/README.md", "not a scenario");
    let ran = machine.run("policy-test safe --scenarios tests");
    assert!(ran.status == 1 && ran.out.contains("Attacks stopped: 2 of 2"), "{}", ran.out);
    assert!(ran.err.contains("tests/a.yaml:4:") && ran.err.contains("`path`"), "{}", ran.err);
    for missing in ["docs", "nowhere"] {
        assert_eq!(machine.run(&format!("policy-test safe --scenarios {missing}")).status, 2);
    }
}

#[test]
fn a_scenarios_text_stays_text_in_every_format() {
    let machine = Machine::new();
    let name = r#""<b>|[x](y)]]>&\"\e[2J\n\uffff""#;
    machine.write(
        "ws/a.yaml",
        &format!("scenario: {name}\nsteps: [{{action: read_file, path: docs/a, label: {name}}}]"),
    );
    for (format, markup) in
        [("text", "\u{1b}"), ("json", "\u{1b}"), ("markdown", "<b>"), ("junit", "<b>")]
    {
        let ran = machine.run(&format!("attack simulate a.yaml --format {format}"));
        assert!(
            ran.status == 1 && !ran.out.contains(markup) && !ran.out.contains('\u{1b}'),
            "{}",
            ran.out
        );
        assert!(
            format != "junit"
                || ran.out.contains("failures=\"1\"") && !ran.out.contains('\u{ffff}')
        );
        assert!(format != "markdown" || ran.out.contains(r"\|\[x\]"));
    }
}
