use serde_json::json;

use crate::run::{Run, call, policy};

fn grant(run: &mut Run<'_>, line: &str) -> writgate_core::Verdict {
    run.event(serde_json::from_value(json!({"grant": {"attempt": call(line)}})).unwrap()).decision
}

#[test]
fn a_grant_is_refused_only_if_no_call_could_pass() {
    let rules = "rules:
  - {id: bo, priority: 1, match: {principalId: bo}, decision: deny}
  - {id: some, priority: 2, match: {toolClass: http, host: evil.example}, decision: deny}
  - {id: frozen, priority: 3, match: {toolClass: database}, decision: deny}
  - {id: patch, match: {action: patch, parameters: {url: {pattern: x}}}, decision: require-approval}
  - {id: db, match: {toolClass: database}, decision: allow}
  - {id: docs, match: {toolClass: file, action: read, path: ./docs}, decision: allow}";
    for (text, line, code) in [
        ("safe", "http.read fetch", "allowed"),
        ("safe", "http.write send", "not_entitled"),
        ("safe", "tool.mail send", "no_matching_rule"),
        ("workspace-assistant", "file.write modify", "allowed"),
        ("workspace-assistant", "shell.exec execute", "allowed"),
        ("workspace-assistant", "http.write send", "no_matching_rule"),
        ("automation-agent", "database.write modify", "allowed"),
        (rules, "http.write send", "allowed"),
        (rules, "http.read fetch", "no_matching_rule"),
        (rules, "database.read read", "denied_by_rule"),
        (rules, "mcp.fs.cat read", "allowed"),
        (rules, "shell.exec execute", "no_matching_rule"),
    ] {
        let verdict = grant(&mut Run::new(&policy(text)), line);
        assert_eq!(verdict.code().as_str(), code, "{line}: {}", verdict.reason());
    }
}

#[test]
fn a_runs_labels_can_refuse_a_grant() {
    let policy = policy("strict");
    let mut run = Run::new(&policy);
    assert_eq!(grant(&mut run, "file.read read").rule(), None);
    run.play("tool.inbox read +email => allow");
    assert_eq!(grant(&mut run, "file.read read").rule(), Some("nothing-after-untrusted-input"));
}
