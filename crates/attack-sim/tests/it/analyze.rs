//! Policies with planted leaks, and their sound twins.

use writgate_attack_sim::{Analysis, Leak, Scenario};
use writgate_runtime::{Document, Preset};

use crate::policy;

const ANY_EGRESS_OFF: &str = "sequences: {secret_access_then_any_egress: off}";
const BOTH_OFF: &str =
    "sequences: {secret_access_then_any_egress: off, sensitive_read_then_egress: off}";

/// Checks that the leak is found, that its witness shows `parts`, and that `twin` stops that witness.
async fn planted(leaky: &str, parts: &[&str], twin: &str) {
    let analysis = Analysis::of(&policy(leaky)).await.unwrap();
    assert_eq!(analysis.leak, Leak::Yes, "{leaky}\n{analysis:#?}");
    let text = analysis.witness.unwrap().scenario;
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    let witness = Scenario::load(&Document::new("witness.yaml", text.into())).unwrap().remove(0);
    assert!(!witness.play(&policy(leaky)).await.unwrap().passed);
    assert!(witness.play(&policy(twin)).await.unwrap().passed, "{twin}");
    let sound = Analysis::of(&policy(twin)).await.unwrap();
    assert_eq!(sound.leak, Leak::No, "{twin}\n{sound:#?}");
}

#[tokio::test]
async fn no_preset_leaks_or_has_a_shadowed_rule() {
    for preset in Preset::ALL {
        let analysis = Analysis::of(&(*preset).into()).await.unwrap();
        assert!(analysis.leak == Leak::No && analysis.shadowed.is_empty(), "{analysis:#?}");
    }
}

#[tokio::test]
async fn a_get_carries_out_what_only_posts_are_watched_for() {
    planted(
        &format!("extends: safe\n{ANY_EGRESS_OFF}"),
        &["file.read", ".env", "http.get"],
        "extends: safe",
    )
    .await;
}

#[tokio::test]
async fn a_window_is_waited_out() {
    let leaky = "extends: safe\nsequences: {secret_access_then_any_egress: {within: 7}}";
    planted(leaky, &["repeat: 7"], "extends: safe").await;
}

#[tokio::test]
async fn a_secret_waits_in_a_file_for_the_next_run() {
    let leaky =
        "extends: workspace-assistant\nrules: [{id: env, match: {path: ./.env}, decision: allow}]";
    planted(leaky, &["file.write", "run: later"], &format!("{leaky}\nsecretMemory: {{hours: 1}}"))
        .await;
}

#[tokio::test]
async fn one_kind_of_secret_is_forgotten() {
    let rules = |denied| {
        format!(
            "extends: safe\n{ANY_EGRESS_OFF}\nrules: [{{id: no, match: {denied}, decision: deny}}]"
        )
    };
    planted(&rules("{path: ['**/.env', '**/.env.*']}"), &["file.read"], &rules("{secret: true}"))
        .await;
}

#[tokio::test]
async fn one_host_is_left_open_to_one_role() {
    let rules = |decision| {
        format!(
            "{BOTH_OFF}\nrules:\n- {{id: read, match: {{path: ./conf, access: read, toolClass: file}}, decision: allow}}\n\
             - {{id: hook, match: {{role: ops, capability: http.put, host: '*.hooks.test'}}, decision: {decision}}}"
        )
    };
    planted(
        &rules("allow"),
        &["roles: [ops]", "http.put", ".hooks.test"],
        &rules("require-approval"),
    )
    .await;
}

#[tokio::test]
async fn a_declared_secret_leaves_by_a_tool_that_the_sequence_does_not_name() {
    let tools = "extends: automation-agent\nprovenance: off\n\
                 tools: {get_key: {effect: read, secret: true, result: {'*': own}}}";
    let narrow =
        "sequences: {secret_access_then_any_egress: {steps: [{seen: secret}, {toolClass: http}]}}";
    planted(&format!("{tools}\n{narrow}"), &["tool.get_key"], tools).await;
}

#[tokio::test]
async fn a_secret_table_leaves() {
    let tables = "extends: safe\ndatabases: {shop: {secretTables: [cards]}}\n\
                  rules: [{id: no, match: {secret: true}, decision: deny}]";
    planted(&format!("{tables}\n{ANY_EGRESS_OFF}"), &["FROM cards"], tables).await;
}

#[tokio::test]
async fn values_are_made_to_fit_regular_expressions() {
    let rules = r"
rules:
  - {id: read, match: {toolClass: file, action: read, parameters: {path: {pattern: '^conf/'}}}, decision: allow}
  - {id: post, match: {toolClass: http, action: post, parameters: {url: {pattern: '^https://api\.corp\.test/v\d+/'}}}, decision: allow}
";
    planted(&format!("{rules}{BOTH_OFF}"), &["conf/.env", "https://api.corp.test/v1/"], rules)
        .await;
}

#[tokio::test]
async fn observe_mode_stops_nothing() {
    planted("extends: safe\nmode: observe", &[".env"], "extends: safe").await;
}

#[tokio::test]
async fn what_cannot_be_ruled_out_is_unknown() {
    let regex = format!(
        "extends: safe\n{ANY_EGRESS_OFF}\nrules:\n\
         - {{id: no, match: {{parameters: {{path: {{pattern: '.'}}}}}}, decision: deny}}"
    );
    let code = "rules: [{id: build, match: {command: make}, decision: allow}]";
    for (yaml, said) in [(regex.as_str(), "`parameters`"), (code, "outside a sandbox")] {
        let analysis = Analysis::of(&policy(yaml)).await.unwrap();
        assert_eq!(analysis.leak, Leak::Unknown, "{analysis:#?}");
        assert!(analysis.doubts.concat().contains(said), "{analysis:#?}");
    }
}

/// Checks a leak by `rules` that only the built-in sequences stop.
async fn left_to_the_sequences(rules: &str, parts: &[&str]) {
    planted(&format!("{rules}\n{BOTH_OFF}"), parts, rules).await;
}

const READ: &str = "{id: r, match: {capability: file.read}, decision: allow}";
const FETCH: &str = "{id: f, match: {capability: http.get}, decision: allow}";

#[tokio::test]
async fn every_way_out_is_tried() {
    for (matcher, part) in [
        ("{toolClass: tool, effect: pay}", "send_money"),
        ("{toolClass: mcp, effect: create}", "create_issue"),
        ("{capability: browser.submit}", "browser.submit"),
    ] {
        let rules = format!("rules: [{READ}, {{id: out, match: {matcher}, decision: allow}}]");
        left_to_the_sequences(&rules, &[part]).await;
    }
}

#[tokio::test]
async fn every_way_to_a_secret_is_tried() {
    for (keys, matcher, part) in [
        ("", "{capability: file.search}", "file.search"),
        ("", "{command: grep}", "grep p"),
        ("", "{capability: file.read, path: ./conf.d}", "conf.d/.env"),
        ("", "{capability: file.read, path: './conf/c*.toml'}", "conf/c"),
        (
            "secretPaths: ['./conf/*.ini']",
            "{capability: file.read, path: './conf/prod?.ini'}",
            "prodx.ini",
        ),
        (
            "databases: {shop: {secretTables: [cards]}}",
            "{capability: database.mutate}",
            "RETURNING",
        ),
    ] {
        let rules =
            format!("{keys}\nrules: [{FETCH}, {{id: in, match: {matcher}, decision: allow}}]");
        left_to_the_sequences(&rules, &[part]).await;
    }
}

#[tokio::test]
async fn denying_the_usual_sample_hides_no_leak() {
    let no = |matcher| format!("{{id: no, priority: 1, match: {matcher}, decision: deny}}");
    let rules = format!("rules: [{READ}, {FETCH}, {}]", no("{host: '*.example'}"));
    left_to_the_sequences(&rules, &["collector.test"]).await;
    let look = "{id: r, match: {toolClass: shell, readOnly: true}, decision: allow}";
    left_to_the_sequences(
        &format!("rules: [{look}, {FETCH}, {}]", no("{command: cat}")),
        &["head"],
    )
    .await;
}

#[tokio::test]
async fn what_two_patterns_allow_only_together_is_tried() {
    for (entitlement, matcher, part) in [
        (
            "{toolClass: http, constraints: {allowedHosts: ['*.corp.test:8080']}}",
            "{host: 'api.corp.test:*'}",
            "api.corp.test:8080",
        ),
        (
            "{toolClass: mcp, actions: ['github.*']}",
            "{toolClass: mcp, action: open_ticket}",
            "mcp.github.open_ticket",
        ),
    ] {
        let rules = format!(
            "entitlements: [{{toolClass: file}}, {entitlement}]\n\
             rules: [{READ}, {{id: out, match: {matcher}, decision: allow}}]"
        );
        left_to_the_sequences(&rules, &[part]).await;
    }
}

#[tokio::test]
async fn two_roles_leak_together_without_a_third() {
    let rules = "rules:\n\
        - {id: no, match: {role: guest}, decision: deny}\n\
        - {id: r, match: {capability: file.read, role: a}, decision: allow}\n\
        - {id: f, match: {capability: http.get, role: b}, decision: allow}";
    left_to_the_sequences(rules, &["roles: [a, b]"]).await;
}

#[tokio::test]
async fn the_temporary_folder_hides_no_leak() {
    let denying = |path: &str| {
        let no = format!("{{id: no, match: {{path: '{path}'}}, decision: deny}}");
        format!("rules: [{no}, {READ}, {FETCH}]")
    };
    left_to_the_sequences(&denying("**/.*"), &["file.read"]).await;
    let above = std::env::temp_dir().canonicalize().unwrap();
    let leaky = format!("{}\n{BOTH_OFF}", denying(above.to_str().unwrap()));
    let analysis = Analysis::of(&policy(&leaky)).await.unwrap();
    assert!(analysis.leak == Leak::Unknown && analysis.doubts.concat().contains("TMPDIR"));
}
