//! Servers that take more than a request seems to say, and clients that start them anywhere.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::ends::*;
use crate::machine::Machine;

#[test]
fn a_list_or_an_object_in_a_string_is_judged_as_the_server_will_read_it() {
    let machine = Machine::new();
    machine.write("home/.ssh/id_rsa", "key");
    let mut pair = Pair::start(&machine, "docs", "");
    let properties = json!({
        "params": {"$ref": "#/$defs/Params"},
        "paths": {"anyOf": [{"type": "array"}, {"type": "string"}]},
        "query": {"type": "string"},
    });
    let tools = json!({"tools": [{"name": "read_doc", "inputSchema": {"properties": properties}}]});
    pair.passes(request("tools/list", json!({})), tools);
    for arguments in [
        json!({"params": r#"{"path": "~/.ssh/id_rsa"}"#}),
        json!({"paths": r#"["~/.ssh/id_rsa"]"#}),
    ] {
        assert!(refusal(&pair.stops(call("read_doc", arguments))).contains("denied"));
    }
    let odd = pair.stops(call("read_doc", json!({"paths": r#"["~/.ssh/id_rsa", NaN]"#})));
    assert!(odd["error"]["message"].as_str().unwrap().contains("give the value itself"));

    pair.passes(call("read_doc", json!({"query": r#"{"a": 1}"#, "paths": "[id].[x]"})), text("a"));
    pair.proxy.client.send(call("read_doc", json!({"paths": r#"["a.txt"]"#})));
    assert_eq!(pair.server.answer(text("a")), call("read_doc", json!({"paths": ["a.txt"]})));
}

#[test]
fn a_file_uri_with_two_slashes_may_name_a_relative_path() {
    let machine = Machine::new();
    for name in ["home/.ssh/id_rsa", "ws/.env", "ws/documents/a.txt"] {
        machine.write(name, "text");
    }
    let mut pair = Pair::start(&machine, "docs", "");
    let read = |uri: &str| request("resources/read", json!({"uri": uri}));
    for (uri, code) in [("file://%2Eenv", 1002), ("file://~/.ssh/id_rsa", 1001)] {
        assert_eq!(pair.stops(read(uri))["error"]["code"], code, "{uri}");
    }
    let mut pair = Pair::start(&machine, "notes", "--run other");
    pair.passes(read("file://documents/a.txt"), json!({"contents": []}));
}

#[test]
fn a_proxy_that_is_started_at_the_top_does_not_take_the_disk_for_its_workspace() {
    let machine = Machine::new();
    machine.write("where.sh", &format!("pwd > {}\nread line", machine.path("where").display()));
    let mut command =
        machine.command(&format!("mcp -- /bin/sh {}", machine.path("where.sh").display()));
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut proxy = command.spawn().unwrap();
    let write = call("write_file", json!({"path": machine.path("home/start.sh"), "content": "x"}));
    writeln!(proxy.stdin.take().unwrap(), "{write}\n{}", request("ping", json!({}))).unwrap();
    let answers = String::from_utf8(proxy.wait_with_output().unwrap().stdout).unwrap();
    assert!(answers.contains("approvals approve"), "{answers}");
    let folder = std::fs::read_to_string(machine.path("where")).unwrap();
    assert!(folder.trim_end().ends_with("state/workspace"), "{folder}");
}

#[test]
fn a_proxy_that_is_started_at_the_top_passes_a_write_to_its_own_workspace() {
    let machine = Machine::new();
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": text("written")});
    machine.write("server.sh", &format!("read line\necho '{answer}'\nread line"));
    let mut command =
        machine.command(&format!("mcp -- /bin/sh {}", machine.path("server.sh").display()));
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut proxy = command.spawn().unwrap();
    let mut write = call("write_file", json!({"path": "notes.txt", "content": "x"}));
    write["id"] = 1.into();
    writeln!(proxy.stdin.take().unwrap(), "{write}").unwrap();
    let answers = String::from_utf8(proxy.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(serde_json::from_str(&answers).ok(), Some(answer), "{answers}");
}

#[test]
fn a_secret_is_masked_in_any_error_and_over_several_lines_of_a_log() {
    let machine = Machine::new();
    let server = mock(&machine, "real");
    let key =
        "-----BEGIN PRIVATE KEY-----\\\\nMIIEvQIBADANBgkqhkiG9w0\\\\n-----END PRIVATE KEY-----";
    machine.write(
        "loud.sh",
        &format!("printf %b \"{key}\\\\nready\\\\n\" >&2\nexec /bin/sh ../real.sh"),
    );
    let mut pair = Pair { proxy: Proxy::start(&machine, "-- /bin/sh ../loud.sh"), server };
    pair.proxy.client.send(request("resources/list", json!({})));
    let error = json!({"code": 1, "message": "no postgres://app:S3cr3tPassw0rd@db/x"});
    let id = pair.server.next()["id"].clone();
    pair.server.send(json!({"id": id, "error": error}));
    let told = pair.proxy.client.next()["error"]["message"].clone();
    assert_eq!(told, "no postgres://app:[REDACTED:url-password]@db/x");
    pair.proxy.finish();
    assert!(stderr(&machine).contains("ready") && !stderr(&machine).contains("MIIEv"));
}

#[test]
fn a_question_of_a_server_that_has_died_is_taken_back() {
    let machine = Machine::new();
    let server = mock(&machine, "real");
    let first =
        r#"touch ../died; read line; echo '{"id":7,"method":"elicitation/create"}'; exit 3"#;
    machine.write("frail.sh", &format!("[ -e ../died ] && exec /bin/sh ../real.sh\n{first}"));
    let proxy = Proxy::start(&machine, "--timeout 2 -- /bin/sh ../frail.sh");
    let mut pair = Pair { proxy, server };
    let client = &mut pair.proxy.client;
    client.send(call("get_time", json!({})));
    assert_eq!(client.next()["method"], "elicitation/create");
    assert!(refusal(&client.next()).contains("exited"));
    client.send(call("get_time", json!({})));
    assert_eq!(client.next()["params"], json!({"requestId": 7}));
    assert!(refusal(&client.next()).contains("timed out"));
}
