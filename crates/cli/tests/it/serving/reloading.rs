use super::*;

const CLOSED: &str = "name: closed\nrules: [{id: none, priority: 1, match: {}, decision: deny}]";

fn policy(sidecar: &Sidecar) -> Value {
    sidecar.get("/v1/policy", OPERATOR).1
}

#[test]
fn a_broken_policy_leaves_the_old_one_and_a_sound_one_takes_over_open_runs() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "--no-watch --jsonl-sink ../copy.jsonl");
    let (run, stopped) = (sidecar.open("ann"), sidecar.open("bo"));
    sidecar.post(&stopped.path("/halt"), OPERATOR, json!({}));

    machine.write("policy.yaml", "name: broken\nrulez: []");
    let (status, refusal) = sidecar.post("/v1/policy/reload", OPERATOR, json!({}));
    assert!(status == 422 && text(&refusal["error"]).contains("policy.yaml:2:1"), "{refusal}");
    assert_eq!(read(&sidecar, &run)["verdict"], "allow");
    assert!(policy(&sidecar)["reloadError"].is_string());
    assert!(sidecar.exchange("GET /metrics", &[], b"").body.contains("writgate_reload_failed 1"));
    eventually("the log says so", || log(&machine).iter().any(|line| line["level"] == "ERROR"));

    machine.write("policy.yaml", CLOSED);
    assert_eq!(sidecar.post("/v1/policy/reload", HOST, json!({})).0, 403);
    signal(&sidecar, "HUP");
    eventually("it is replaced", || policy(&sidecar)["name"] == "closed");
    assert_eq!(read(&sidecar, &run)["rule"], "none");
    assert_eq!(sidecar.get(&stopped.path(""), OPERATOR).1["status"], "halted");
    let copy = || std::fs::read_to_string(machine.path("copy.jsonl")).unwrap();
    eventually("the sink still gets records", || copy().contains(r#""rule":"none""#));
    assert_eq!(machine.run(&format!("replay {}", run.id)).status, 0);
}

#[test]
fn a_change_to_an_extended_file_is_noticed() {
    let machine = Machine::new();
    machine.write("base.yaml", CAREFUL);
    let sidecar = machine.sidecar("name: child\nextends: ./base.yaml");
    let run = sidecar.open("ann");
    assert_eq!(read(&sidecar, &run)["verdict"], "allow");
    machine.write("base.yaml", CLOSED);
    eventually("reads are denied", || read(&sidecar, &run)["verdict"] == "deny");
}

#[test]
fn a_key_is_withdrawn_even_while_the_policy_is_broken() {
    let machine = Machine::new();
    machine.write("keys.yaml", "principals: [{id: ann, key: old-key}]");
    let sidecar = serve(&machine, "--principals ../keys.yaml");
    let run = open_with_key(&sidecar, "old-key");
    machine.write("policy.yaml", "rules: [");
    machine.write("keys.yaml", "principals: [{id: ann, key: a-new-key}]");
    eventually("the new key works", || sidecar.get(&run.path(""), "a-new-key").0 == 200);
    assert_eq!(sidecar.get(&run.path(""), "old-key").0, 403);
    assert_eq!(policy(&sidecar)["name"], "careful");
}

#[test]
fn a_policy_that_was_found_is_not_reloaded_until_it_is_trusted_again() {
    let machine = Machine::new();
    machine.write("ws/writgate.yaml", CLOSED);
    machine.json("policy trust writgate.yaml");
    let line = format!("sidecar --port 0 --json --log-level off --operator-token {OPERATOR}");
    let sidecar = Sidecar::start(&mut machine.command(&line));
    machine.write("ws/writgate.yaml", CAREFUL);
    assert_eq!(sidecar.post("/v1/policy/reload", OPERATOR, json!({})).0, 422);
    machine.json("policy trust writgate.yaml");
    assert_eq!(sidecar.post("/v1/policy/reload", OPERATOR, json!({})).1["name"], "careful");
}

#[test]
fn a_policy_can_come_through_a_pipe() {
    use std::io::Write;
    let (machine, (reader, mut writer)) = (Machine::new(), std::io::pipe().unwrap());
    writer.write_all(CAREFUL.as_bytes()).unwrap();
    drop(writer);
    let mut command =
        machine.command("sidecar --port 0 --json --log-level off --policy /dev/stdin");
    assert_eq!(Sidecar::start(command.stdin(reader)).started["policy"], "careful");
}
