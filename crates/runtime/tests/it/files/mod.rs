//! The file driver, under real policies and the real firewall.

mod changes;
mod finding;
mod hard_links;
mod reading;

use std::fs;

use serde_json::Value;
use writgate_runtime::core::FaultKind;
use writgate_runtime::{Error, Kernel, Reply, Run};

use crate::world::{Expect, World, request};

/// Everything in the root but `private` and `*.hidden`, with an `inbox` that outsiders write to.
pub(crate) const GUARDED: &str = "
name: guarded
untrustedPaths: [./inbox]
quarantine: {afterDenials: 100}
sequences: {denied_capability_then_escalation: off}
rules:
  - {id: no, priority: 10, match: {path: [./private, '**/*.hidden', ./café]}, decision: deny}
  - {id: all, priority: 500, match: {}, decision: allow}
";
pub(crate) const PASSWORD: &str = "Zq8vK2mXw9Lp4Rt7";

/// A run in a world of its own.
pub(crate) struct Desk {
    pub(crate) run: Run,
    _kernel: Kernel,
    pub(crate) world: World,
}

impl Desk {
    pub(crate) async fn new(policy: &str) -> Self {
        let world = World::new();
        let (_kernel, run) = world.start(policy).await;
        Self { run, _kernel, world }
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        self.world.write(&format!("ws/{name}"), "");
        fs::write(self.at(name), content).unwrap();
    }

    pub(crate) fn at(&self, name: &str) -> std::path::PathBuf {
        self.world.path("ws").join(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.at(name)).unwrap()
    }

    pub(crate) async fn call(&self, capability: &str, args: Value) -> Result<Reply, Error> {
        self.run.call(request(capability, args)).await
    }

    pub(crate) async fn ok(&self, capability: &str, args: Value) -> Value {
        self.call(capability, args).await.allowed().result().unwrap().clone()
    }

    pub(crate) async fn fails(&self, capability: &str, args: Value, kind: FaultKind, words: &str) {
        let fault = self.call(capability, args).await.allowed().result().unwrap_err().clone();
        assert!(fault.kind() == kind && fault.to_string().contains(words), "{fault:?}");
    }
}

/// One field of each item of a list.
pub(crate) fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// A line before, a private key of five lines, and a line after.
fn with_key() -> String {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(3);
    let rule = |word| format!("-----{word} PRIVATE KEY-----\n");
    format!("before\n{}{body}{}after\n", rule("BEGIN"), rule("END"))
}
