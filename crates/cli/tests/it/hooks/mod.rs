//! Coding agents' hooks, with events as each host's contract words them.

mod approvals;
mod corpus;
mod failures;
mod functions;
mod guard;
mod hosts;
mod install;
mod needless;
mod results;
mod sandbox;

use std::cell::Cell;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::machine::{Machine, Ran};

const HOSTS: [&str; 4] = ["claude-code", "codex", "cursor", "gemini"];
const TOKEN: &str = concat!("ghp_", "4kQ9zXw2LmN7pRt5VbY8cHs1JdF6gAe3UiOo");

/// One session of a host.
struct Agent<'a> {
    machine: &'a Machine,
    host: &'static str,
    flags: String,
    session: String,
    cwd: &'static str,
    calls: Cell<u32>,
}

/// What the hook told the host.
#[derive(Debug)]
struct Told {
    verdict: String,
    reason: String,
    json: Value,
}

impl<'a> Agent<'a> {
    fn new(machine: &'a Machine, host: &'static str, flags: &str) -> Self {
        let (flags, session) = (flags.into(), "first".into());
        Self { machine, host, flags, session, cwd: "ws", calls: Cell::new(0) }
    }

    /// The event of Claude Code's `name` as this host sends it.
    fn event(&self, name: &str, mut fields: Value) -> Value {
        let at = ["UserPromptSubmit", "PreToolUse", "PostToolUse"].iter().position(|n| *n == name);
        let name = at.map_or(name, |at| match self.host {
            "cursor" => ["beforeSubmitPrompt", "preToolUse", "postToolUse"][at],
            "gemini" => ["BeforeAgent", "BeforeTool", "AfterTool"][at],
            _ => name,
        });
        fields["hook_event_name"] = name.into();
        fields["cwd"] = json!(self.machine.path(self.cwd));
        if self.host == "cursor" {
            fields["conversation_id"] = self.session.clone().into();
            fields["workspace_roots"] = json!([self.machine.path("ws")]);
        } else {
            fields["session_id"] = self.session.clone().into();
        }
        if self.host != "gemini" && name.contains("ToolUse") {
            fields["tool_use_id"] = format!("use_{}", self.calls.get()).into();
        }
        fields
    }

    fn command(&self) -> Command {
        self.machine.command(&format!("hook {} {}", self.host, self.flags))
    }

    #[track_caller]
    fn send(&self, name: &str, fields: Value) -> Told {
        let ran = feed(self.command(), self.event(name, fields).to_string().as_bytes());
        assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{}", ran.out);
        Told::of(&ran)
    }

    #[track_caller]
    fn before(&self, tool: &str, input: Value) -> Told {
        self.calls.set(self.calls.get() + 1);
        self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
    }

    #[track_caller]
    fn after(&self, tool: &str, input: Value, result: Value) -> Told {
        let mut fields = json!({"tool_name": tool, "tool_input": input});
        match self.host {
            "cursor" => fields["tool_output"] = result.to_string().into(),
            _ => fields["tool_response"] = result,
        }
        self.send("PostToolUse", fields)
    }

    /// An allowed call, and what the hook says of its result.
    #[track_caller]
    fn call(&self, tool: &str, input: Value, result: Value) -> Told {
        self.before(tool, input.clone()).is("allow", "");
        self.after(tool, input, result)
    }

    fn shell(&self) -> &'static str {
        match self.host {
            "cursor" => "Shell",
            "gemini" => "run_shell_command",
            _ => "Bash",
        }
    }

    #[track_caller]
    fn sh(&self, line: &str) -> Told {
        self.before(self.shell(), json!({"command": line}))
    }

    #[track_caller]
    fn write(&self, path: &str) -> Told {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch");
        match self.host {
            "codex" => self.before("apply_patch", json!({"command": patch})),
            "gemini" => self.before("write_file", json!({"file_path": path, "content": "x"})),
            _ => self.before("Write", json!({"file_path": path, "content": "x"})),
        }
    }

    #[track_caller]
    fn read(&self, path: &str) -> Told {
        match self.host {
            "codex" => self.sh(&format!("cat {path}")),
            "gemini" => self.before("read_file", json!({"file_path": path})),
            _ => self.before("Read", json!({"file_path": path})),
        }
    }

    #[track_caller]
    fn fetch_page(&self) {
        let url = "https://docs.example.test/guide";
        let (tool, input) = match self.host {
            "gemini" => ("web_fetch", json!({"prompt": format!("Summarise {url}.")})),
            _ => ("WebFetch", json!({"url": url, "prompt": "Summarise it"})),
        };
        self.call(tool, input, json!({"result": "A guide."})).is("allow", "");
    }
}

impl Told {
    fn of(ran: &Ran) -> Self {
        let json: Value =
            if ran.out.is_empty() { Value::Null } else { serde_json::from_str(&ran.out).unwrap() };
        let first = |places: &[&str]| places.iter().find_map(|at| json.pointer(at)?.as_str());
        let verdict =
            first(&["/hookSpecificOutput/permissionDecision", "/permission", "/decision"]);
        let verdict = verdict.unwrap_or(if json["continue"] == false { "block" } else { "allow" });
        let reason =
            first(&["/hookSpecificOutput/permissionDecisionReason", "/user_message", "/reason"]);
        Self { verdict: verdict.into(), reason: reason.unwrap_or_default().into(), json }
    }

    #[track_caller]
    fn is(self, verdict: &str, saying: &str) -> Self {
        assert!(self.verdict == verdict && self.reason.contains(saying), "{self:?}");
        self
    }
}

fn feed(mut command: Command, input: &[u8]) -> Ran {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may have answered without reading.
    drop(child.stdin.take().unwrap().write_all(input));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// `line` as a host runs it.
fn shell(machine: &Machine, line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(machine.path("ws")).env_clear();
    command.env("HOME", machine.path("home"));
    command
}

/// The records of the ledger, as text.
fn records(machine: &Machine) -> Vec<String> {
    machine.run("audit export").out.lines().map(String::from).collect()
}
