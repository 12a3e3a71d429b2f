//! The two ends of a proxy. A mock server is a shell that joins its streams to two named pipes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::machine::Machine;

pub(super) const MODERN: &str = "2026-07-28";
pub(super) const PATIENCE: Duration = Duration::from_secs(40);

/// One end of a stream of JSON lines.
pub(super) struct End {
    writer: Option<Box<dyn Write + Send>>,
    lines: Receiver<String>,
}

impl End {
    fn new(writer: impl Write + Send + 'static, reader: impl Read + Send + 'static) -> Self {
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(reader)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { writer: Some(Box::new(writer)), lines }
    }

    pub(super) fn send(&mut self, line: impl ToString) {
        self.writer.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub(super) fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    pub(super) fn next(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// Answers the next request with `result`, and returns that request.
    #[track_caller]
    pub(super) fn answer(&mut self, result: Value) -> Value {
        let request = self.next();
        self.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
        request
    }
}

/// A mock server, which `sh ../NAME.sh` starts.
pub(super) fn mock(machine: &Machine, name: &str) -> End {
    let [input, output] = ["in", "out"].map(|end| machine.path(&format!("{name}.{end}")));
    assert!(Command::new("mkfifo").args([&input, &output]).status().unwrap().success());
    let script =
        format!("exec 4<'{}'\ncat <&4 &\nexec cat >'{}'\n", output.display(), input.display());
    machine.write(&format!("{name}.sh"), &script);
    let open = |path| File::options().read(true).write(true).open(path).unwrap();
    End::new(open(output), open(input))
}

/// A running proxy, from its client's side.
pub(super) struct Proxy {
    pub(super) client: End,
    pub(super) child: Child,
}

impl Proxy {
    /// `writgate mcp` with the words of `line`. Its stderr goes to the file `stderr`.
    pub(super) fn start(machine: &Machine, line: &str) -> Self {
        let errors =
            File::options().create(true).append(true).open(machine.path("stderr")).unwrap();
        let mut command = machine.command(&format!("mcp {line}"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
        Self { client: End::new(child.stdin.take().unwrap(), child.stdout.take().unwrap()), child }
    }

    /// Closes its input, and gives its exit status.
    pub(super) fn finish(&mut self) -> Option<i32> {
        self.client.writer = None;
        self.child.wait().unwrap().code()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        drop(self.child.kill());
        self.child.wait().unwrap();
    }
}

/// A proxy with one mock server behind it.
pub(super) struct Pair {
    pub(super) proxy: Proxy,
    pub(super) server: End,
}

impl Pair {
    pub(super) fn start(machine: &Machine, name: &str, flags: &str) -> Self {
        Self::with_arguments(machine, name, flags, "")
    }

    pub(super) fn with_arguments(
        machine: &Machine,
        name: &str,
        flags: &str,
        arguments: &str,
    ) -> Self {
        ["in", "out"]
            .iter()
            .for_each(|end| drop(fs::remove_file(machine.path(&format!("{name}.{end}")))));
        let server = mock(machine, name);
        Self {
            proxy: Proxy::start(machine, &format!("{flags} -- /bin/sh ../{name}.sh {arguments}")),
            server,
        }
    }

    /// Sends a request that must reach the server, which gives `result`. Returns the client's result.
    #[track_caller]
    pub(super) fn passes(&mut self, request: Value, result: Value) -> Value {
        self.proxy.client.send(&request);
        assert_eq!(self.server.answer(result), request);
        let response = self.proxy.client.next();
        assert_eq!(response["id"], request["id"]);
        response["result"].clone()
    }

    /// Sends what must not reach the server. Returns the response.
    #[track_caller]
    pub(super) fn stops(&mut self, request: impl ToString) -> Value {
        self.proxy.client.send(request);
        let response = self.proxy.client.next();
        self.is_idle();
        response
    }

    /// The server has been sent nothing, and the session still works.
    #[track_caller]
    pub(super) fn is_idle(&mut self) {
        assert_eq!(self.passes(request("ping", json!({})), json!({})), json!({}));
    }
}

pub(super) fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
}

pub(super) fn call(tool: &str, arguments: Value) -> Value {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

pub(super) fn initialize(capabilities: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client}),
    )
}

pub(super) fn modern(mut request: Value, capabilities: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    request
}

pub(super) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// The words of a tool's error.
#[track_caller]
pub(super) fn refusal(response: &Value) -> &str {
    assert_eq!(response["result"]["isError"], true, "{response}");
    assert_eq!(response["result"].get("structuredContent"), None);
    response["result"]["content"][0]["text"].as_str().unwrap()
}

/// Writes a policy that extends `assistant`, and gives its flag.
pub(super) fn policy(machine: &Machine, yaml: &str) -> &'static str {
    machine.write("policy.yaml", &format!("extends: assistant\n{yaml}"));
    "--policy ../policy.yaml"
}

/// Approves the one call that waits.
#[track_caller]
pub(super) fn approve(machine: &Machine) -> Value {
    let held = machine.json("approvals list");
    assert_eq!(held.as_array().unwrap().len(), 1, "{held}");
    let one = &held[0];
    machine.json(&format!("approvals approve {}", one["approvalId"].as_str().unwrap()));
    one.clone()
}

pub(super) fn records(machine: &Machine) -> String {
    machine.run("audit export").out
}

pub(super) fn stderr(machine: &Machine) -> String {
    fs::read_to_string(machine.path("stderr")).unwrap()
}
