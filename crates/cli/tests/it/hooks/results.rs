//! What comes back is labelled, and masked where the host allows it.

use serde_json::{Value, json};

use super::{Agent, TOKEN, records};
use crate::machine::Machine;

#[test]
fn a_secret_is_masked_in_the_way_that_each_host_has() {
    let machine = Machine::new();
    let (input, text) = (json!({"command": "cat log"}), format!("using {TOKEN} now"));
    let masked = "using [REDACTED:github] now";

    let claude = Agent::new(&machine, "claude-code", "");
    let result = |text: &str| json!({"stdout": text, "stderr": "", "interrupted": false});
    let told = claude.call("Bash", input.clone(), result(&text));
    assert_eq!(told.json["hookSpecificOutput"]["updatedToolOutput"], result(masked));
    assert_eq!(
        claude.call("Bash", input.clone(), result(&"long ".repeat(99_999))).json,
        Value::Null
    );
    claude.fetch_page();

    Agent::new(&machine, "codex", "").call("Bash", input.clone(), json!(text)).is("block", masked);
    let gemini = Agent::new(&machine, "gemini", "");
    gemini.call("run_shell_command", input.clone(), json!({"llmContent": text})).is("deny", masked);

    let cursor = Agent::new(&machine, "cursor", "");
    let told = cursor.call("MCP:get_log", json!({}), json!({"text": text}));
    assert_eq!(told.json["updated_mcp_tool_output"]["text"], masked);
    // Cursor shows a command's output as it is, so the run has seen a secret.
    assert_eq!(cursor.call("Shell", input, json!({"stdout": text})).json, json!({}));
    cursor.before("WebFetch", json!({"url": "https://a.test"})).is("deny", "secret");
    assert!(!records(&machine).concat().contains(TOKEN));
}

#[test]
fn a_result_counts_though_its_call_was_never_seen() {
    let machine = Machine::new();
    let agent = Agent::new(&machine, "claude-code", "");
    agent.after("WebFetch", json!({"url": "https://a.test"}), json!("A page")).is("allow", "");
    agent.sh("make").is("ask", "untrusted input");
    let told = agent.after("Read", json!({"file_path": "~/.ssh/id_rsa"}), json!("MARKER"));
    assert!(!told.is("block", "withheld").json.to_string().contains("MARKER"));
}

#[test]
fn a_mask_is_not_written_over_its_secret() {
    let machine = Machine::new();
    let original = format!("token={TOKEN}\nport=1\n");
    machine.write("ws/app.conf", &original);
    let agent = Agent::new(&machine, "claude-code", "");
    let told = agent.call("Read", json!({"file_path": "app.conf"}), json!({"content": original}));
    let shown = told.json["hookSpecificOutput"]["updatedToolOutput"]["content"].as_str().unwrap();
    let (edited, wanted) = (shown.replace("=1", "=2"), original.replace("=1", "=2"));

    let told = agent.before("Write", json!({"file_path": "app.conf", "content": edited}));
    let output = &told.json["hookSpecificOutput"];
    assert!(output["updatedInput"]["content"] == wanted && output["permissionDecision"].is_null());
    let edit = json!({"file_path": "app.conf", "old_string": shown, "new_string": edited});
    let input = &agent.before("Edit", edit).json["hookSpecificOutput"]["updatedInput"];
    assert_eq!((&input["old_string"], &input["new_string"]), (&json!(original), &json!(wanted)));
    agent.sh(&format!("cat > app.conf <<'E'\n{edited}E")).is("deny", "over a secret");
    let two = json!({"file_path": "copy.conf", "path": "app.conf", "content": edited});
    assert!(!agent.before("Write", two).is("deny", "mask").json.to_string().contains(TOKEN));

    let latin = [b"# caf\xe9\n".as_slice(), original.as_bytes()].concat();
    std::fs::write(machine.path("ws/old.conf"), latin).unwrap();
    let write = json!({"file_path": "old.conf", "content": format!("# caf\u{fffd}\n{edited}")});
    assert!(agent.before("Write", write).json.to_string().contains(TOKEN));

    let told = agent.before("Write", json!({"file_path": "copy.conf", "content": edited}));
    assert_eq!(told.json, Value::Null);
    assert!(!records(&machine).concat().contains(TOKEN));
}

#[test]
fn a_result_past_the_budget_is_not_cut_and_keeps_only_its_allowed_fields() {
    let machine = Machine::new();
    let firewall = "{maxCharacters: 200, capabilities: {mcp.crm.*: {allowedFields: [id]}}}";
    machine.write("policy.yaml", &format!("extends: workspace-assistant\nfirewall: {firewall}"));
    let agent = Agent::new(&machine, "claude-code", "--policy ../policy.yaml");
    for count in [1, 100] {
        let rows = json!(vec![json!({"id": 1, "salary": 7}); count]);
        let told = agent.call("mcp__crm__list_staff", json!({}), rows.clone());
        let shown = &told.json["hookSpecificOutput"]["updatedToolOutput"];
        assert_eq!(*shown, json!(vec![json!({"id": 1}); count]));
        assert_eq!(agent.call("mcp__shop__list_staff", json!({}), rows).json, Value::Null);
    }
}
