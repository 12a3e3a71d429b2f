use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::machine::{Machine, Site};

#[test]
fn init_writes_a_trusted_policy_and_replaces_none_unasked() {
    let machine = Machine::new();
    assert_eq!(
        machine.json("init fix bugs in this repo --deny-path ./hr")["preset"],
        "workspace-assistant"
    );
    let ran = machine.run(r#"policy explain file.read {"path":"hr/pay.md"}"#);
    assert!(
        ran.status == 1 && ran.out.contains("keep-out, at writgate.yaml:"),
        "{}{}",
        ran.out,
        ran.err
    );
    assert_eq!(machine.run(r#"policy explain file.read {"path":"src/a.rs"}"#).status, 0);

    let before = fs::read(machine.path("ws/writgate.yaml")).unwrap();
    assert_eq!(machine.run("init --preset strict").status, 2);
    assert_eq!(machine.run("init --force --allow-host https://a.test/").status, 1);
    assert_eq!(fs::read(machine.path("ws/writgate.yaml")).unwrap(), before);
    assert_eq!(machine.json("init --force")["preset"], "safe");
}

#[test]
fn init_asks() {
    let machine = Machine::new();
    let mut command = machine.command("init --interactive");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"sync the CRM\nsaef\n\napi.test, b.test\n").unwrap();
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("try again"));
    let text = fs::read_to_string(machine.path("ws/writgate.yaml")).unwrap();
    assert!(
        text.contains("extends: automation-agent") && text.contains("[api.test, b.test]"),
        "{text}"
    );
}

#[test]
fn a_leak_fails_a_pipeline_and_its_witness_is_a_scenario() {
    let machine = Machine::new();
    machine
        .write("ws/leaky.yaml", "extends: safe\nsequences: {secret_access_then_any_egress: off}");
    let ran = machine.run("policy analyze leaky.yaml --witness leak.yaml");
    assert!(
        ran.status == 1 && ran.out.contains("YES") && ran.out.contains("assumes"),
        "{}",
        ran.out
    );
    assert!(machine.run("policy analyze leaky.yaml --witness leaky.yaml").err.contains("--force"));
    assert_eq!(machine.run("attack simulate leak.yaml --policy leaky.yaml").status, 1);
    assert_eq!(machine.run("attack simulate leak.yaml --policy safe").status, 0);
    assert_eq!(machine.json("policy analyze safe")["leak"], "no");
}

#[test]
fn a_policy_that_is_learnt_from_a_sidecar_allows_the_same_work() {
    let (machine, site) = (Machine::new(), Site::start());
    assert!(machine.run("policy learn").err.contains("mode: observe"));
    let work = |policy: &str| {
        let sidecar = machine.sidecar(policy);
        let run = sidecar.open("agent");
        [("file.read", json!({"path": "docs/report.md"})), ("http.get", json!({"url": site.url()}))]
            .map(|(capability, args)| sidecar.call(&run, capability, args)["reason"].to_string())
    };
    assert!(
        work("extends: deny-all\nmode: observe").iter().all(|why| why.contains("OBSERVE MODE"))
    );
    let ran = machine.run("policy learn");
    assert!(ran.status == 0 && ran.err.contains("allows 2"), "{}", ran.err);
    assert!(work(&ran.out).iter().all(|why| why.contains("allowed by the rule")), "{}", ran.out);
}

#[test]
fn the_schema_is_printed_and_bad_arguments_are_explained() {
    let machine = Machine::new();
    assert!(machine.json("policy schema")["properties"]["rules"].is_object());
    let ran = machine.run("policy explain file.read {path}");
    assert!(ran.status == 2 && ran.err.contains("as JSON"), "{}", ran.err);
}

#[test]
fn a_reason_is_explained_once() {
    let ran = Machine::new().run("policy explain file.raed");
    assert_eq!((ran.status, ran.out.matches("there is no capability").count()), (1, 1));
}

#[test]
fn an_empty_policy_name_is_refused_and_not_taken_for_the_default() {
    let machine = Machine::new();
    for line in ["policy validate", "policy validate --policy", "policy-test"] {
        let ended = machine.command(line).arg("").output().unwrap();
        let said = String::from_utf8_lossy(&ended.stderr);
        assert!(ended.status.code() == Some(2) && said.contains("name is empty"), "{line}: {said}");
    }
    assert_eq!(machine.run("policy validate --policy safe").status, 0);
}
