//! Commands, through a whole kernel and a real sandbox.

mod egress;
mod files;
mod lines;
mod opaque;
mod repository;

use serde_json::{Value, json};
use writgate_runtime::core::{Answer, Reach};
use writgate_runtime::{Kernel, Request, Run};

use crate::world::{Expect, request};

const ASSISTANT: &str = "extends: workspace-assistant\n";

fn sh(line: &str) -> Request {
    request("shell.exec", json!({"command": line}))
}

/// The result of an allowed call.
async fn result(run: &Run, request: Request) -> Value {
    run.call(request).await.allowed().result().unwrap().clone()
}

/// The output of a line that is allowed and succeeds.
async fn output(run: &Run, line: &str) -> String {
    let result = result(run, sh(line)).await;
    assert_eq!(result["exitCode"], 0, "{line}: {result}");
    result["stdout"].as_str().unwrap().into()
}

/// Runs a line that is allowed, and that the sandbox must stop.
async fn fails(run: &Run, line: &str, saying: &str) {
    let result = result(run, sh(line)).await;
    assert_ne!(result["exitCode"], 0, "{line}: {result}");
    assert!(
        result.to_string().contains(saying) && !result.to_string().contains("MARKER"),
        "{line}: {result}"
    );
}

async fn approve(kernel: &Kernel, run: &Run, line: &str) {
    let held = run.call(sh(line)).await.held();
    kernel.answer(held.approval, Answer::Approve(Reach::Once), "dana").await.allowed();
}

/// A line whose words do not show what `script` does.
fn unseen(script: &str) -> String {
    format!("eval \"$(echo {} | tr _ ' ')\"", format_args!("'{}'", script.replace(' ', "_")))
}
