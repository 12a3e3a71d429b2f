//! A hook process from start to exit, beside an empty Rust program.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use writgate_runtime::{Home, Kernel, Preset, Reply, Request};

use crate::{Result, binary, median, micros_each, report};

const STARTS: usize = 200;
const LONG_RUN: usize = 10_000;

pub(crate) async fn measure() -> Result {
    let folder = tempfile::tempdir()?;
    let top = folder.path();
    fs::create_dir(top.join("project"))?;
    fs::write(top.join("project/notes.txt"), "text")?;
    fs::write(top.join("empty.rs"), "fn main() {}")?;
    if !Command::new("rustc").args(["-O", "empty.rs"]).current_dir(top).status()?.success() {
        return Err("rustc could not build the empty program".into());
    }
    rows(top, "")?;

    let home = Home::at(top.join("state"));
    let builder = Kernel::builder().preset(Preset::WorkspaceAssistant).root(top.join("project"));
    let kernel = builder.home(home).build()?;
    let session = kernel.ledger().runs(None, 8).await?.into_iter().max();
    let run = kernel.run(session.ok_or("the hook opened no run")?);
    for _ in 0..LONG_RUN {
        match run.check(Request::new("file.read", json!({"path": "notes.txt"}))?).await? {
            Reply::Done(allowed) => drop(run.report(allowed.call, Ok("text".into())).await?),
            other => return Err(format!("a read was not allowed: {other:?}").into()),
        }
    }
    drop((run, kernel));
    rows(top, ", call 10,000")
}

fn rows(top: &Path, when: &str) -> Result {
    let writgate = binary()?;
    for (what, tool, input) in [
        ("a read", "Read", json!({"file_path": "notes.txt"})),
        ("a command", "Bash", json!({"command": "cargo test 2>&1 | tail"})),
    ] {
        let [mut before, mut after, mut empty] = [const { Vec::new() }; 3];
        for call in 0..STARTS {
            let event = |name: &str| {
                json!({
                    "hook_event_name": name, "session_id": "bench", "cwd": top.join("project"),
                    "tool_name": tool, "tool_input": input, "tool_use_id": format!("{when}{call}"),
                    "tool_response": {"stdout": "text"},
                })
            };
            before.push(start(writgate.as_ref(), top, &event("PreToolUse"))?);
            after.push(start(writgate.as_ref(), top, &event("PostToolUse"))?);
            empty.push(start(&top.join("empty"), top, &Value::Null)?);
        }
        let empty = median(empty);
        report(&format!("hook on {what}{when} / empty program"), "ms", median(before), empty, 5.0);
        report("  on its result", "ms", median(after), empty, 5.0);
    }
    Ok(())
}

/// The milliseconds that `program` takes to have no objection to `event`.
fn start(program: &Path, top: &Path, event: &Value) -> Result<f64> {
    fs::write(top.join("event.json"), event.to_string())?;
    let mut command = Command::new(program);
    command.args(["hook", "claude-code"]).env("WRITGATE_HOME", top.join("state"));
    command.stdin(File::open(top.join("event.json"))?).stderr(Stdio::inherit());
    let start = Instant::now();
    let output = command.output()?;
    let taken = micros_each(start, 1000);
    if !output.status.success() || !output.stdout.is_empty() {
        return Err(
            format!("the hook objected: {}", String::from_utf8_lossy(&output.stdout)).into()
        );
    }
    Ok(taken)
}
