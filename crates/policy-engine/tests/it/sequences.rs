use writgate_core::internal::Change;
use writgate_core::{Decided, Label, Source};

use crate::run::{Run, call, each, play, policy};

const OPEN: &str = "
rules:
  - {id: no-admin, match: {anyOf: [{path: ./admin}, {command: sudo}, {host: admin.example}]}, decision: deny}
  - {id: ask-keys, match: {path: ./keys}, decision: require-approval}
  - {id: rest, match: {}, decision: allow}
quarantine: off
";
const PAGE: &str = "http.get fetch get:news.example +web => allow";

#[test]
fn untrusted_input_then_a_probe() {
    for probe in ["file.read read r:.env!", "shell.exec execute $sudo", "tool.open read r:/x/.env!"]
    {
        play(OPEN, &format!("{PAGE}\n{probe} => quarantine web_taint_sensitive_probe"));
    }
    play(
        OPEN,
        &format!(
            "{PAGE}
             file.read read r:notes.md => allow
             shell.exec execute $ls => allow
             file.read read r:keys/a.pem! => ask ask-keys"
        ),
    );
    play(OPEN, "file.read read r:.env! => allow");
}

#[test]
fn a_denial_then_a_riskier_one() {
    play(
        OPEN,
        "file.write modify w:admin/a => deny
         file.read read r:admin/a => deny
         file.write modify w:notes => allow
         http.get fetch get:admin.example => quarantine denied_capability_then_escalation",
    );
    play(
        OPEN,
        "file.write modify w:admin/a => deny
         file.write modify w:admin/b => deny
         file.read read r:admin/a => deny
         shell.exec execute $ls => allow",
    );
    play(
        "safe",
        "http.get fetch get:10.0.0.1 => deny non_public_address
         shell.exec execute $id => quarantine denied_capability_then_escalation",
    );
}

#[test]
fn a_secret_then_egress() {
    let secret = "file.read read r:.env! => allow";
    for (egress, sequence) in [
        ("http.delete delete post:x.example", "sensitive_read_then_egress"),
        ("tool.upload send post:x.example", "sensitive_read_then_egress"),
        ("http.get fetch get:x.example", "secret_access_then_any_egress"),
        ("shell.exec execute $dig+net", "secret_access_then_any_egress"),
        ("mcp.a.search read +remote", "secret_access_then_any_egress"),
    ] {
        play(OPEN, &format!("{secret}\n{egress} => quarantine {sequence}"));
        play(OPEN, &format!("{egress} => allow\n{secret}\nfile.write modify w:out => allow"));
    }
}

#[test]
fn untrusted_input_then_a_database_write_or_a_networked_command() {
    for (attack, sequence, twin) in [
        ("database.exec modify wt:a", "tainted_database_write", "database.query read rt:a"),
        ("tool.sql modify wt:a", "tainted_database_write", "tool.sql read rt:a"),
        (
            "shell.exec execute $nc+net",
            "tainted_shell_with_data",
            "shell.exec execute $nc+net+boxed",
        ),
    ] {
        let script = format!("{attack} => allow\n{PAGE}\n{twin} => allow");
        play(OPEN, &format!("{script}\n{attack} => quarantine {sequence}"));
    }
}

#[test]
fn private_data_then_a_new_url_only_asks() {
    play(
        "safe",
        "http.get fetch get:a.example +web +new => allow
         http.get fetch get:b.example +new => allow
         file.read read r:src/denied.rs => deny
         http.get fetch get:b.example +new => allow
         database.query read rt:main => allow
         http.get fetch get:b.example => allow
         http.get fetch get:b.example +new => ask private_data_then_new_url",
    );
}

#[test]
fn padding_defeats_no_built_in_sequence_and_leaves_no_notes() {
    let policy = policy(OPEN);
    let mut run = Run::new(&policy);
    run.play(&format!("{PAGE}\nfile.read read r:a => allow"));
    for _ in 0..200 {
        let step = run.event(writgate_core::Event::Call(Box::new(call("file.read read r:a"))));
        assert!(!step.changes.iter().any(|change| matches!(change, Change::Noted(..))));
    }
    let reason = run.call("file.read read r:.env!").reason();
    assert_eq!(
        reason,
        "file.read on /ws/.env completes the sequence web_taint_sensitive_probe: it reaches for a \
         secret or a forbidden command after untrusted input (from page). The run is now quarantined"
    );
}

#[test]
fn a_users_sequence_keeps_to_its_window_and_to_what_was_admitted() {
    let text = format!(
        "{OPEN}sequences:
  payroll: {{steps: [{{path: [./hr, ./keys]}}, {{effect: send}}], within: 2, decision: deny}}
  fresh: {{steps: [{{taintSources: email}}, {{effect: pay}}], within: 1, decision: ask}}"
    );
    play(
        &text,
        "file.read read r:keys/a => ask
         tool.mail send => allow
         file.read read r:hr/pay.csv => allow
         tool.idle read => allow
         http.delete delete post:x.example => deny payroll
         tool.mail send => allow
         tool.inbox read +email => allow
         tool.pay pay => ask fresh
         tool.pay pay => allow",
    );
}

#[test]
fn a_built_in_sequence_is_changed_by_its_id() {
    for (response, outcome) in [
        ("off", "allow"),
        ("false", "allow"),
        ("require-approval", "ask sequence"),
        ("{decision: Deny}", "deny sequence"),
    ] {
        let text = format!("{OPEN}sequences: {{tainted_database_write: {response}}}");
        play(&text, &format!("{PAGE}\ndatabase.exec modify wt:a => {outcome}"));
    }
    play(
        "extends: safe\nsequences: {tainted_database_write: require-approval}",
        &format!("{PAGE}\ndatabase.exec modify wt:a => deny not_entitled"),
    );
}

#[test]
fn one_call_that_reads_a_secret_and_could_carry_it_out_asks() {
    each(
        OPEN,
        "shell.exec execute $curl+net r:.env! post:x.example => ask secret_file_in_egress
         tool.mail send r:.env! => ask secret_file_in_egress
         tool.mail send r:report.pdf => allow
         shell.exec execute $curl+net get:x.example w:.env! => allow
         shell.exec execute $cat r:.env! => allow",
    );
}

#[test]
fn data_derived_from_another_principals_secret_asks_before_it_leaves() {
    for preset in ["workspace-assistant", "assistant", "research"] {
        let text = format!("extends: {preset}\nprovenance: off");
        let work = "file.write modify w:summary.md => allow\ntool.lookup read => allow";
        play(
            &text,
            &format!(
                "file.read read r:shared.csv +derived-sensitive => allow
                 {work}
                 tool.mail send => ask derived_sensitive_egress"
            ),
        );
        play(
            &text,
            &format!("file.read read r:shared.csv => allow\n{work}\ntool.mail send => allow"),
        );
    }
}

#[test]
fn a_reason_names_the_latest_untrusted_input() {
    let policy = policy(OPEN);
    let mut run = Run::new(&policy);
    for host in ["docs.example", "wiki.example", "evil.example"] {
        let mut fetch = call(&format!("http.get fetch get:{host}"));
        fetch.facts.labels.insert(Label::new(Source::Web, host));
        assert_eq!(run.attempt(fetch).decided(), Decided::Allow);
    }
    let reason = run.call("file.read read r:.env!").reason();
    assert!(reason.contains("(from evil.example)"), "{reason}");
}
