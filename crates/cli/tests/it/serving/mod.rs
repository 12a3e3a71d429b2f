//! The sidecar as a team runs it.

mod approvals;
mod limits;
mod observing;
mod principals;
mod reloading;
mod transport;
mod webhook;

use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::machine::*;

const CAREFUL: &str = "
name: careful
rules:
  - {id: reads, priority: 10, match: {toolClass: file, action: read}, decision: allow}
  - {id: writes, priority: 20, match: {toolClass: file}, decision: require-approval}
";

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A sidecar under [`CAREFUL`] with the known tokens, whose log is the file `log`.
fn serve(machine: &Machine, flags: &str) -> Sidecar {
    machine.write("policy.yaml", CAREFUL);
    let mut command = machine.command(&format!(
        "sidecar --port 0 --json --policy ../policy.yaml --auth-token {HOST} \
         --operator-token {OPERATOR} {flags}"
    ));
    Sidecar::start(command.stderr(File::create(machine.path("log")).unwrap()))
}

fn log(machine: &Machine) -> Vec<Value> {
    let text = std::fs::read_to_string(machine.path("log")).unwrap();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn signal(sidecar: &Sidecar, name: &str) {
    let line = format!("kill -{name} {}", sidecar.child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

fn read(sidecar: &Sidecar, run: &Run) -> Value {
    sidecar.call(run, "file.read", json!({"path": "docs/report.md"}))
}

fn write(sidecar: &Sidecar, run: &Run, path: &str) -> Value {
    sidecar.call(run, "file.write", json!({"path": path, "content": "x"}))
}

/// Has a write held, and gives the path of its approval.
fn hold(sidecar: &Sidecar, run: &Run, path: &str) -> String {
    format!("/v1/approvals/{}", text(&write(sidecar, run, path)["approvalId"]))
}

fn open_with_key(sidecar: &Sidecar, key: &str) -> Run {
    let (status, body) = sidecar.post("/v1/runs", key, json!({}));
    assert_eq!(status, 201, "{body}");
    Run { id: text(&body["runId"]), token: text(&body["runToken"]) }
}

/// Each operation in the OpenAPI document, as its method, its path and itself.
fn operations(sidecar: &Sidecar) -> Vec<(String, String, Value)> {
    let document = sidecar.send("GET /openapi.json", &[], b"").1;
    let paths = document["paths"].as_object().unwrap().iter();
    let each = paths.flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().iter();
        methods.map(|(method, operation)| (method.to_uppercase(), path.clone(), operation.clone()))
    });
    each.collect()
}

/// `path` with the ids of `run` and its `approval`.
fn filled(path: &str, run: &Run, approval: &str) -> String {
    path.replace("/v1/approvals/{approval}", approval)
        .replace("{run}", &run.id)
        .replace("{call}", &format!("{}_1", run.id.replace("run_", "call_")))
        .replace("{file}", "main.js")
        .replace(['{', '}'], "")
}
