//! Clients and servers that misbehave.

use serde_json::json;

use super::ends::*;
use crate::machine::Machine;

#[test]
fn nothing_that_could_be_read_two_ways_reaches_the_server() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "house", "");
    let deep =
        format!(r#"{{"id":1,"method":"ping","params":{}{}}}"#, "[".repeat(9999), "]".repeat(9999));
    for (line, code) in [
        (r#"[{"id":1,"method":"tools/call","params":{"name":"get_time"}}]"#, -32600),
        (r#"{"id":1,"method":"tools/call","method":"ping"}"#, -32700),
        (r#"{"id":1,"method":"ping","Method":"tools/call"}"#, -32600),
        (r#"{"id":1,"method":"tools/call","params":{"name":"get_time","argumentſ":{}}}"#, -32600),
        (r#"{"id":null,"method":"tools/call","params":{"name":"get_time"}}"#, -32600),
        (r#"{"id":1,"method":"tools/call","params":["get_time"]}"#, -32602),
        (r#"{"id":1,"method":"tools/call","params":{"name":"get_time","arguments":"{}"}}"#, -32602),
        (r#"{"id":1,"method":"tools/call","params":{"name":"tasks/get"}}"#, -32602),
        ("rubbish", -32700),
        (&deep, -32700),
    ] {
        assert_eq!(pair.stops(line)["error"]["code"], code, "{line}");
    }
    pair.proxy.client.send(r#"{"method":"tools/call","params":{"name":"get_time"}}"#);
    pair.is_idle();
    // Python's readers end a line at a bare carriage return too.
    pair.proxy
        .client
        .send("{\"method\":\"x/note\",\"params\":\r{\"id\":1,\"method\":\"tools/call\"}\r}");
    assert!(!pair.server.line().contains('\r'));
    assert!(
        records(&machine).contains("batches are refused")
            && records(&machine).contains("has no id")
    );
}

#[test]
fn a_server_that_dies_fails_that_request_and_is_started_again() {
    let machine = Machine::new();
    let server = mock(&machine, "real");
    let first =
        r#"touch ../died; read line; echo '{"id":"initialize","result":{}}'; read line; exit 3"#;
    machine.write("frail.sh", &format!("[ -e ../died ] && exec /bin/sh ../real.sh\n{first}"));
    let mut pair = Pair { proxy: Proxy::start(&machine, "-- /bin/sh ../frail.sh"), server };
    pair.proxy.client.send(initialize(json!({})));
    pair.proxy.client.next();
    pair.proxy.client.send(call("get_time", json!({})));
    assert!(refusal(&pair.proxy.client.next()).contains("frail exited (exit status: 3)"));

    pair.proxy.client.send(call("get_time", json!({})));
    assert_eq!(pair.server.answer(json!({})), initialize(json!({})));
    assert_eq!(pair.server.next()["method"], "notifications/initialized");
    pair.server.answer(text("noon"));
    assert_eq!(pair.proxy.client.next()["result"], text("noon"));
}

#[test]
fn a_silent_server_times_out_and_is_told() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "slow", "--timeout 0.2");
    pair.proxy.client.send(call("get_time", json!({})));
    assert!(refusal(&pair.proxy.client.next()).contains("timed out"));
    assert_eq!(
        [pair.server.next()["method"].clone(), pair.server.next()["method"].clone()],
        ["tools/call", "notifications/cancelled"]
    );
}

#[test]
fn rubbish_fails_only_a_request_that_it_leaves_unanswered() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "noisy", "");
    pair.proxy.client.send(call("get_time", json!({})));
    pair.server.next();
    pair.server.send("debug: hello\n{\"id\":\"stray\",\"result\":{}}\n{\"id\":\"tools/call\",\"result\":{\"half\":\"\\ud83d\"}}");
    assert_eq!(pair.proxy.client.next()["result"], json!({"half": "\u{fffd}"}));
    for rubbish in [r#"{"id":"tools/call","result":{"a":1,"a":2}}"#, "Segmentation fault"] {
        pair.proxy.client.send(call("get_time", json!({})));
        pair.server.next();
        pair.server.send(rubbish);
        assert!(refusal(&pair.proxy.client.next()).contains("no message"));
    }
}

#[test]
fn a_flood_and_an_endless_line_fail_the_request() {
    let machine = Machine::new();
    let flood = r#"read line; yes '{"method":"x"}' | head -n 45000; cat >/dev/null; echo"#;
    let endless = r#"read line; printf '{"id":"tools/call",'; head -c 68000000 /dev/zero; cat >/dev/null; echo"#;
    for (script, why) in [(flood, "more than 20000 messages"), (endless, "at most 64 MiB")] {
        machine.write("loud.sh", script);
        let mut proxy = Proxy::start(&machine, "-- /bin/sh ../loud.sh");
        proxy.client.send(call("get_time", json!({})));
        let response = std::iter::repeat_with(|| proxy.client.next())
            .find(|one| one.get("id").is_some())
            .unwrap();
        assert!(refusal(&response).contains(why), "{response}");
    }
}

#[test]
fn stderr_is_drained_and_masked_and_the_server_gets_no_setting_of_ours() {
    let machine = Machine::new();
    let server = mock(&machine, "real");
    let noise = "echo \"home=$WRITGATE_HOME. API_TOKEN=FAKEFAKEFAKEFAKE1234\" >&2; yes 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef | head -c 1048576 >&2";
    machine.write("chatty.sh", &format!("{noise}; exec /bin/sh ../real.sh"));
    let mut pair = Pair { proxy: Proxy::start(&machine, "-- /bin/sh ../chatty.sh"), server };
    pair.is_idle();
    pair.proxy.finish();
    assert!(stderr(&machine).starts_with("chatty: home=. API_TOKEN=[REDACTED:"));
}

#[test]
fn mistakes_on_the_command_line_say_what_to_do() {
    let machine = Machine::new();
    for (line, fix) in [
        ("mcp", "npx some-server"),
        ("mcp -- /no/such/server", "cannot start `/no/such/server`"),
        ("mcp --builtin -- cat", "give one of"),
        ("mcp --name a.b -- cat", "such as `a-b`"),
        ("mcp --url ftp://example.test", "looks like https://"),
        ("mcp --builtin --listen 192.0.2.1:0", "needs --auth-token"),
        ("mcp --builtin --timeout 0", "above 0"),
    ] {
        let ran = machine.run(line);
        assert!(
            ran.status == 2 && ran.err.contains(fix) && ran.out.is_empty(),
            "{line}: {}",
            ran.err
        );
    }
}

#[test]
fn a_server_that_outlasts_its_input_is_asked_to_stop_before_it_is_killed() {
    let machine = Machine::new();
    let script = "trap 'echo > ../stopped; kill $!; exit' TERM\n/bin/sleep 30 &\nwait\n";
    machine.write("deaf.sh", script);
    assert_eq!(Proxy::start(&machine, "-- /bin/sh ../deaf.sh").finish(), Some(0));
    assert!(machine.path("stopped").exists());
}

#[test]
fn a_program_that_is_not_there_opens_no_run() {
    let machine = Machine::new();
    let ran = machine.command("mcp -- no-such-program").env("PATH", "/bin").output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cannot start `no-such-program`"));
    assert_eq!(ran.status.code(), Some(2));
    assert!(!machine.run("runs list --json").out.contains("active"));
}
