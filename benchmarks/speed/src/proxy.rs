//! What the MCP proxy adds to a call, under its default policy.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::call::Bare;
use crate::{ROUNDS, Result, median, micros_each, report};

const CALLS: usize = 2048;
const SERVER: [&str; 3] =
    ["sed", "-u", r#"s/"method.*/"result":{"content":[{"type":"text","text":"answered"}]}}/"#];

pub(crate) async fn measure() -> Result {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("ws");
    std::fs::create_dir(&root)?;
    std::fs::write(root.join("a.txt"), "")?;
    let [program, arguments @ ..] = SERVER;
    let mut proxy = Command::new(crate::binary()?);
    proxy.args(["mcp", "--name", "filesystem", "--"]).args(SERVER).current_dir(root);
    let mut proxied = Peer::start(proxy.env("WRITGATE_HOME", folder.path().join("state")))?;
    let mut direct = Peer::start(Command::new(program).args(arguments))?;
    // There and back through `cat` is two trips through a pipe.
    let mut echo = Peer::start(&mut Command::new("cat"))?;
    let mut bare = Bare::open(folder.path())?;

    let read = r#""read_text_file","arguments":{"path":"a.txt"}"#;
    let write = r#""write_file","arguments":{"path":"a.txt","content":"a"}"#;
    for (work, tool, synchronous) in [
        ("added to a read / two commits, two pipe trips", read, "NORMAL"),
        ("added to a write / the same, one with fsync", write, "FULL"),
    ] {
        let (mut added, mut reference) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            added.push(proxied.calls(tool, "answered")? - direct.calls(tool, "answered")?);
            reference.push(bare.pairs(synchronous)? + echo.calls(tool, "a.txt")?);
        }
        report(&format!("proxy: {work}"), "µs", median(added), median(reference), 2.0);
    }
    Ok(())
}

struct Peer {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Peer {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or("no output")?);
        Ok(Self { child, output })
    }

    /// Microseconds for each call, whose answer must hold `expected`.
    fn calls(&mut self, tool: &str, expected: &str) -> Result<f64> {
        let (input, start) = (self.child.stdin.as_mut().ok_or("no input")?, Instant::now());
        for id in 0..CALLS {
            let call = format!(
                r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":{tool}}}}}"#
            );
            input.write_all((call + "\n").as_bytes())?;
            let mut line = String::new();
            self.output.read_line(&mut line)?;
            if !line.contains(expected) {
                return Err(format!("not answered: {line}").into());
            }
        }
        Ok(micros_each(start, CALLS))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        drop(self.child.wait());
    }
}
