//! The kernel's own drivers as tools.

use serde_json::json;

use super::ends::*;
use crate::machine::Machine;

#[test]
fn the_drivers_are_tools_in_both_eras_under_the_policy() {
    let machine = Machine::new();
    machine.write("ws/docs/long.txt", &"a line of text\n".repeat(30_000));
    let mut proxy = Proxy::start(&machine, "--builtin --policy safe");
    let mut ask = |request| {
        proxy.client.send(request);
        proxy.client.next()
    };
    assert_eq!(ask(initialize(json!({})))["result"]["protocolVersion"], "2025-11-25");
    assert_eq!(
        ask(modern(request("server/discover", json!({})), json!({})))["result"]["supportedVersions"],
        json!([MODERN])
    );
    let tools = ask(request("tools/list", json!({})))["result"]["tools"].clone();
    let tool = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name);
    assert_eq!(tool("file_read").unwrap()["inputSchema"]["required"], json!(["path"]));
    assert_eq!(tool("file_write"), None);

    let read = ask(call("file_read", json!({"path": "docs/report.md"})));
    assert_eq!(read["result"]["structuredContent"]["content"], "All is well.");
    let long = ask(call("file_read", json!({"path": "docs/long.txt"})));
    let handle = long["result"]["content"][1]["text"].as_str().unwrap().rsplit(' ').next().unwrap();
    let rest = ask(call("expand_result", json!({"handle": handle, "offset": 29_999})));
    assert!(
        rest["result"]["isError"] == false && rest.to_string().contains("a line of text"),
        "{rest}"
    );
    assert!(
        refusal(&ask(call("file_write", json!({"path": "x", "content": ""})))).contains("denied")
    );
    assert!(!machine.path("ws/x").exists());
    assert_eq!(ask(call("nothing", json!({})))["error"]["code"], -32602);
}
