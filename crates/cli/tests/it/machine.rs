//! A user's machine in a temporary folder, the binary on it, and a plain HTTP client.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(crate) const HOST: &str = "host-token-for-tests";
pub(crate) const OPERATOR: &str = "operator-token-for-tests";

pub(crate) struct Machine(tempfile::TempDir);

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.write("ws/docs/report.md", "All is well.");
        machine.write("home/.ssh/id_rsa", "not a key");
        machine
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// `writgate` with the words of `line`, in the workspace.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_writgate"));
        command.args(line.split_whitespace()).current_dir(self.path("ws")).env_clear();
        command.env("HOME", self.path("home")).env("WRITGATE_HOME", self.path("state"));
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The JSON that a command prints when it succeeds.
    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --json"));
        assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
        serde_json::from_str(&ran.out).unwrap()
    }

    /// A sidecar with known tokens, under the policy `yaml`.
    pub(crate) fn sidecar(&self, yaml: &str) -> Sidecar {
        self.sidecar_with(yaml, &format!("--auth-token {HOST} --operator-token {OPERATOR}"))
    }

    pub(crate) fn sidecar_with(&self, yaml: &str, flags: &str) -> Sidecar {
        self.write("policy.yaml", yaml);
        let mut command =
            self.command(&format!("sidecar --port 0 --json --policy ../policy.yaml {flags}"));
        Sidecar::start(command.env("WRITGATE_LOG_LEVEL", "off"))
    }
}

/// A running sidecar. Dropping it is a `kill -9`.
pub(crate) struct Sidecar {
    pub(crate) child: Child,
    pub(crate) started: Value,
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        drop(self.child.kill());
        self.child.wait().unwrap();
    }
}

impl Sidecar {
    /// Starts a `writgate sidecar --json`, and waits until it listens.
    pub(crate) fn start(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut sidecar, mut line) = (Self { child, started: Value::Null }, String::new());
        BufReader::new(sidecar.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        sidecar.started = serde_json::from_str(&line).unwrap();
        sidecar
    }

    pub(crate) fn address(&self) -> &str {
        self.started["url"].as_str().unwrap().split_once("://").unwrap().1
    }

    /// Sends one request, and returns the status and the JSON of the reply.
    pub(crate) fn send(&self, start: &str, headers: &[&str], body: &[u8]) -> (u16, Value) {
        let reply = self.exchange(start, headers, body);
        (reply.status, serde_json::from_str(&reply.body).unwrap())
    }

    pub(crate) fn exchange(&self, start: &str, headers: &[&str], body: &[u8]) -> Received {
        let (host, mut all) = (format!("Host: {}", self.address()), headers.to_vec());
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            all.push(&host);
        }
        exchange(TcpStream::connect(self.address()).unwrap(), start, &all, body).unwrap()
    }

    pub(crate) fn post(&self, path: &str, token: &str, body: Value) -> (u16, Value) {
        self.send(&format!("POST {path}"), &[&bearer(token)], body.to_string().as_bytes())
    }

    pub(crate) fn get(&self, path: &str, token: &str) -> (u16, Value) {
        self.send(&format!("GET {path}"), &[&bearer(token)], b"")
    }

    pub(crate) fn open(&self, principal: &str) -> Run {
        let (status, body) = self.post("/v1/runs", HOST, json!({"principalId": principal}));
        assert_eq!(status, 201, "{body}");
        Run { id: text(&body["runId"]), token: text(&body["runToken"]) }
    }

    #[track_caller]
    pub(crate) fn call(&self, run: &Run, capability: &str, args: Value) -> Value {
        let (status, reply) = self.post(
            &run.path("/calls"),
            &run.token,
            json!({"capability": capability, "args": args}),
        );
        assert_eq!(status, 200, "{reply}");
        reply
    }
}

pub(crate) struct Received {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: String,
}

/// One request and its reply on any connection.
pub(crate) fn exchange(
    mut stream: impl Read + Write,
    start: &str,
    headers: &[&str],
    body: &[u8],
) -> std::io::Result<Received> {
    let mut head =
        format!("{start} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    headers.iter().for_each(|header| head += &format!("{header}\r\n"));
    stream.write_all(&[head.as_bytes(), b"\r\n", body].concat())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::InvalidData)?;
    let status = head.split(' ').nth(1).unwrap().parse().unwrap();
    Ok(Received { status, head: head.into(), body: body.into() })
}

pub(crate) struct Run {
    pub(crate) id: String,
    pub(crate) token: String,
}

impl Run {
    pub(crate) fn path(&self, rest: &str) -> String {
        format!("/v1/runs/{}{rest}", self.id)
    }
}

pub(crate) fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}")
}

#[track_caller]
pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

/// A web site on loopback that keeps the first line of each request.
pub(crate) struct Site {
    pub(crate) address: String,
    pub(crate) requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site =
            Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = site.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty());
                requests.lock().unwrap().extend(head.collect::<Vec<_>>().into_iter().next());
                stream
                    .write_all(
                        b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 6\r\n\r\na page",
                    )
                    .unwrap();
            }
        });
        site
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/page", self.address)
    }

    /// `safe`, extended by this one site.
    pub(crate) fn policy(&self) -> String {
        let constraints =
            json!({"allowedHosts": [self.address], "allowedNetworks": ["127.0.0.1/32"]});
        format!(
            "name: one-site\nextends: safe\nentitlements: [{{toolClass: http, actions: [get], constraints: {constraints}}}]"
        )
    }
}
