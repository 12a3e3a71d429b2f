//! Requests, runs and the arguments of each driver.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::rig::{Outcome, Rig};
use super::{KIB, MIB, letters, limit, numbered, padded, sweep};
use crate::machine::text;

#[test]
fn requests_and_runs() {
    let light = [
        limit("a body", 8 * MIB, "413…8 MiB…send less", |rig, n| {
            rig.post("/v1/runs", &padded(r#"{"principalId": "ann"}"#, " ", n)).map(drop)
        }),
        limit("a request's head", 64 * KIB, "431…Header Fields Too Large", head),
        limit("levels of JSON", 64, "64 levels…flatten it", |rig, n| {
            rig.check("tool.note", json!({"a": (2..n).fold(json!(1), |inner, _| json!([inner]))}))
        }),
        limit("a scope", 256, "limit of 256…send less", |rig, n| {
            opening(rig, "scope", json!(vec!["send"; n]))
        }),
        limit("runs within runs", 8, "at most 8 deep…delegate from", |rig, n| {
            let child = |parent: String, _| {
                rig.post(&format!("/v1/runs/{parent}/children"), "{}")
                    .map(|run| text(&run["runId"]))
            };
            (0..n).try_fold(rig.open().id, child).map(drop)
        }),
        limit("a child's entitlements", 64, "list at most 64", |rig, n| {
            let body = json!({"entitlements": vec![json!({"toolClass": "file"}); n]});
            rig.post(&rig.open().path("/children"), &body.to_string()).map(drop)
        }),
        limit("things that a call touches", 1024, "at most 1024…split it", |rig, n| {
            shell(rig, format!("cat {}", numbered("f#", n - 1).join(" ")))
        }),
        limit("a nonce", 128, "`nonce` has at most 128", |rig, n| {
            let path = rig.open().path(&format!("/checks?receipt=true&nonce={}", letters(n)));
            rig.post(&path, r#"{"capability": "tool.note"}"#).map(drop)
        }),
    ];
    let heavy = [
        limit("a prompt", MIB, "limit of 1048576…send less", |rig, n| {
            opening(rig, "prompt", padded("Tidy up", " ", n).into())
        }),
        limit("a host's tools", 2048, "limit of 2048…send less", |rig, n| {
            let tools = numbered("t#", n).into_iter().map(|name| json!({"name": name}));
            opening(rig, "tools", tools.collect())
        }),
        limit("values of JSON", 1_000_000, "1000000 values…send less", |rig, n| {
            rig.check("tool.note", json!({"a": vec![0; n - 4]}))
        }),
        limit("a held call", MIB, "1048576 bytes…split it", |rig, n| {
            let body = json!({"capability": "tool.hold", "args": {"a": letters(n - 8)}});
            rig.post(&rig.open().path("/checks"), &body.to_string()).map(drop)
        }),
        limit("held calls", 256, "256 calls…already wait", |rig, n| {
            let path = rig.open().path("/checks");
            let held = numbered(r#"{"capability": "tool.hold", "args": {"n": #}}"#, n);
            held.iter().try_for_each(|body| rig.post(&path, body).map(drop))
        }),
        limit("a hook's event", 64 * MIB, "over 64 MiB…in parts", |rig, n| {
            let event = json!({"hook_event_name": "SessionStart", "session_id": "one"});
            rig.hook(&padded(&event.to_string(), " ", n))
        }),
        limit("an MCP message", 64 * MIB, "at most 64 MiB…send less", |rig, n| {
            rig.mcp(&padded(r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#, " ", n))
        }),
    ];
    sweep(&light, &heavy);
}

#[test]
fn files_memory_and_retrieval() {
    let light = [
        limit("a path", 4096, "`path` is 1 to 4096 bytes", |rig, n| {
            rig.call("file.read", json!({"path": padded("docs", "/", n - 9) + "report.md"}))
        }),
        limit("a search's query", 4096, "1 to 4096 bytes", |rig, n| {
            rig.call("file.search", json!({"path": "docs", "query": letters(n)}))
        }),
        limit("a glob", 1024, "give at most…1024 bytes", |rig, n| {
            rig.call("file.list", json!({"path": "docs", "pattern": letters(n)}))
        }),
        limit("globs", 64, "give at most 64", |rig, n| {
            rig.call("file.list", json!({"path": "docs", "exclude": numbered("*.#", n)}))
        }),
        limit("a usual listing", 1000, "truncated", |rig, n| listing(rig, n, Value::Null)),
        limit("usual matches", 200, "truncated", |rig, n| {
            rig.fill("ws/many", n);
            rig.call("file.search", json!({"path": "many", "query": "x"}))
        }),
        limit("levels of a folder", 128, "128 levels…in parts", |rig, n| {
            rig.machine.write(&format!("ws/deep{n}/{}file", "d/".repeat(n - 1)), "");
            rig.call("file.delete", json!({"path": format!("deep{n}"), "recursive": true}))
        }),
        limit("a key", 256, "1 to 256 characters", |rig, n| {
            rig.call("memory.write", json!({"key": "é".repeat(n), "value": 1}))
        }),
        limit("a retrieval's query", 32 * KIB, "at most 32768 bytes…key words", |rig, n| {
            rig.call("retrieval.search", json!({"source": "docs", "query": padded("well", " ", n)}))
        }),
        limit("a source", 1024, "at most 1024 bytes…name a folder", |rig, n| {
            rig.call("retrieval.search", json!({"source": padded("docs", "/", n)}))
        }),
    ];
    let heavy = [
        limit("a value", MIB, "at most 1048576 bytes…store less", |rig, n| {
            rig.call("memory.write", json!({"key": "a", "value": letters(n - 2)}))
        }),
        limit("a listing", 10_000, "truncated", |rig, n| listing(rig, n, 20_000.into())),
        limit("a file to read", 32 * MIB, "32 MiB…in ranges", |rig, n| {
            rig.with("ws/large", &padded("", "\n", n)).call("file.read", json!({"path": "large"}))
        }),
        limit("a file to write", 32 * MIB, "32 MiB…several files", |rig, n| {
            let params = json!({"name": "file_write", "arguments": {"path": "large", "content": padded("", " ", n)}});
            rig.mcp(
                &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
                    .to_string(),
            )
        }),
    ];
    sweep(&light, &heavy);
}

#[test]
fn urls_commands_and_sql() {
    let light = [
        limit("a URL", 32 * KIB, "at most 32768 bytes…as a body", |rig, n| {
            rig.check("http.get", json!({"url": padded("https://a.example/", "x", n)}))
        }),
        limit("a host's name", 253, "at most 253 bytes", |rig, n| {
            let name = padded(&format!("{0}.{0}.{0}.", letters(63)), "x", n - 8);
            rig.check("http.get", json!({"url": format!("https://{name}.example/")}))
        }),
        limit("headers", 100, "at most 100 headers", |rig, n| {
            rig.check(
                "http.get",
                json!({"url": "https://a.example/", "headers": {"a": vec!["b"; n]}}),
            )
        }),
        limit("bytes of headers", 64 * KIB, "65536 bytes…as a body", |rig, n| {
            rig.check(
                "http.get",
                json!({"url": "https://a.example/", "headers": {"a": letters(n - 1)}}),
            )
        }),
        limit("a command", 128 * KIB - 1, "at most 131071 bytes…in a file", |rig, n| {
            shell(rig, padded("echo ", "x", n))
        }),
        limit("commands in a line", 1000, "more than 1000 commands…split it", |rig, n| {
            shell(rig, vec!["ls"; n].join("; "))
        }),
        limit("a database's name", 256, "at most 256 bytes…give its name", |rig, n| {
            rig.check("database.query", json!({"database": letters(n), "query": "SELECT 1"}))
        }),
        limit("a LIKE pattern", 4096, "at most 4096 bytes…use instr", |rig, n| {
            query(rig, format!("SELECT 'a' LIKE '{}' AS found", letters(n)))
        }),
        limit("a value in SQLite", 64 * MIB, "64 MiB…substr", |rig, n| {
            query(rig, format!("SELECT length(zeroblob({n})) AS bytes"))
        }),
        limit("rows", 10_000, "truncated", |rig, n| rows(rig, n, "n")),
    ];
    let heavy = [
        limit("a body to send", 32 * MIB, "at most 32 MiB…in parts", |_, n| upload(n)),
        limit("a statement", MIB, "1048576 bytes…as parameters", |rig, n| {
            query(rig, padded("SELECT 1 --", "x", n))
        }),
        limit("rows of 100 values", 5000, "truncated", |rig, n| {
            rows(rig, n, &numbered("n AS c#", 100).join(", "))
        }),
    ];
    sweep(&light, &heavy);
}

/// Posts `size` bytes to a loopback server, which answers once it has as many.
fn upload(size: usize) -> Outcome {
    let site = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = site.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, mut sink) = (site.accept().unwrap().0, std::io::sink());
        std::io::copy(&mut (&stream).take(size as u64), &mut sink).unwrap();
        stream.write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n").unwrap();
        std::io::copy(&mut stream, &mut sink)
    });
    let constraints = json!({"allowedHosts": [address], "allowedNetworks": ["127.0.0.1/32"]});
    let policy = json!({
        "entitlements": [{"toolClass": "http", "constraints": constraints}],
        "rules": [{"id": "all", "match": {}, "decision": "allow"}],
    });
    let args = json!({"url": format!("http://{address}/"), "body": padded("", " ", size)});
    let params = json!({"name": "http_post", "arguments": args});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    Rig::new().with("open.yaml", &policy.to_string()).mcp(&message.to_string())
}

fn head(rig: &Rig, size: usize) -> Outcome {
    let (mut stream, mut start) = (TcpStream::connect(rig.sidecar().address()).unwrap(), [0; 44]);
    let head = padded("GET /health HTTP/1.1\r\nA: ", "x", size - 4) + "\r\n\r\n";
    stream.write_all(head.as_bytes()).unwrap();
    stream.read_exact(&mut start).unwrap();
    if start.starts_with(b"HTTP/1.1 200") { Ok(()) } else { Err(start.escape_ascii().to_string()) }
}

fn opening(rig: &Rig, field: &str, value: Value) -> Outcome {
    rig.post("/v1/runs", &json!({"principalId": "ann", field: value}).to_string()).map(drop)
}

fn shell(rig: &Rig, line: String) -> Outcome {
    rig.check("shell.exec", json!({"command": line}))
}

fn listing(rig: &Rig, files: usize, limit: Value) -> Outcome {
    rig.fill("ws/many", files);
    rig.call("file.list", json!({"path": "many", "limit": limit}))
}

fn query(rig: &Rig, sql: String) -> Outcome {
    rig.call("database.query", json!({"query": sql}))
}

fn rows(rig: &Rig, count: usize, columns: &str) -> Outcome {
    let counted = format!("SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {count}");
    query(rig, format!("WITH RECURSIVE counted(n) AS ({counted}) SELECT {columns} FROM counted"))
}
