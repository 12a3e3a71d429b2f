use serde_json::{Value, json};
use writgate_core::{Decided, Principal};

use crate::run::{Run, call_with, each, play, policy};

#[test]
fn an_ari_kernel_policy_means_the_same() {
    let policy = policy(
        r#"
name: billing-bot
version: 1.0
rules:
  - {id: rest, name: Web, priority: 200, match: {toolClass: http, taintSources: []}, decision: allow}
  - id: hold-refunds
    name: Refunds wait
    description: For finance
    tags: [money]
    priority: 40
    match:
      toolClass: http
      action: [POST]
      parameters:
        url: {pattern: "/refunds$"}
    decision: require-approval
    reason: Finance signs these off
"#,
    );
    let ask = |line, url| Run::new(&policy).attempt(call_with(line, json!({"url": url})));
    assert_eq!(
        ask("http.post send post:a.example", "https://a.example/refunds").reason(),
        "http.post on a.example needs a person's approval under the rule hold-refunds (Finance \
         signs these off)"
    );
    assert_eq!(
        ask("http.put send post:a.example", "https://a.example/refunds").rule(),
        Some("rest")
    );
    assert_eq!(ask("http.post send post:a.example", "https://a.example/x").rule(), Some("rest"));
    assert_eq!(policy.version(), Some("1.0"));
}

#[test]
fn an_unknown_value_satisfies_a_deny_and_never_an_allow() {
    let test = "match: {parameters: {room: {notIn: [kitchen, 1]}}}";
    let denies = policy(&format!(
        "rules: [{{id: a, {test}, decision: deny}}, {{id: b, match: {{}}, decision: allow}}]"
    ));
    let allows = policy(&format!("rules: [{{id: a, {test}, decision: allow}}]"));
    let passes = |policy, args: &Value| {
        Run::new(policy).attempt(call_with("tool.ring read", args.clone())).decided()
            == Decided::Allow
    };
    for (args, past_deny, by_allow) in [
        (json!({}), false, false),
        (json!({"room": null}), false, false),
        (json!({"room": []}), false, false),
        (json!({"room": {"name": "kitchen"}}), false, false),
        (json!({"room": ["attic", "kitchen"]}), false, false),
        (json!({"room": ["attic"]}), false, true),
        (json!({"room": "attic"}), false, true),
        (json!({"room": "kitchen"}), true, false),
        (json!({"room": 1.0}), true, false),
    ] {
        assert_eq!(
            (passes(&denies, &args), passes(&allows, &args)),
            (past_deny, by_allow),
            "{args}"
        );
    }
}

#[test]
fn a_denied_path_holds_for_every_tool() {
    each(
        "rules:
  - {id: grep, priority: 10, match: {command: grep}, decision: allow}
  - {id: private, priority: 20, match: {toolClass: file, action: read, path: private.txt}, decision: deny}
  - {id: frozen, priority: 20, match: {effect: modify, path: ./frozen}, decision: deny}
  - {id: tools, priority: 30, match: {toolClass: [mcp, file]}, decision: allow}
  - {id: rest, priority: 900, match: {}, decision: deny}",
        "shell.exec execute $grep r:private.txt => deny private
         shell.exec execute $grep r:public.txt => allow grep
         shell.exec execute $grep w:out.txt => deny rest
         shell.exec execute $grep get:x.example => deny rest
         shell.exec execute $grep $sh => deny rest
         mcp.fs.cat read r:private.txt => deny private
         file.search read r:private.txt => deny private
         mcp.fs.put create w:private.txt => allow
         mcp.fs.put create w:frozen/a => deny frozen
         file.move modify w:a w:frozen/a => deny frozen
         file.read read r:frozen/a => allow",
    );
}

#[test]
fn allowing_a_path_does_not_allow_what_else_a_tool_does() {
    for matcher in ["{toolClass: file, action: read, path: ./docs}", "{path: ./docs, access: read}"]
    {
        each(
            &format!("rules: {{id: docs, match: {matcher}, decision: allow}}"),
            "mcp.fs.cat read r:docs/a => allow
             mcp.fs.cat read r:src/a => deny no_matching_rule
             mcp.fs.put modify w:docs/a => deny no_matching_rule
             tool.mail send r:docs/a => deny no_matching_rule
             tool.wipe delete r:docs/a => deny no_matching_rule
             tool.get fetch r:docs/a get:x.example => deny no_matching_rule
             shell.exec execute $cat r:docs/a => deny no_matching_rule",
        );
    }
}

#[test]
fn a_held_command_holds_what_it_touches() {
    each(
        "rules:
  - {id: push, match: {command: git push}, decision: require-approval}
  - {id: evil, priority: 500, match: {host: evil.example}, decision: deny}
  - {id: copy, match: {command: cp, path: ./out}, decision: allow}",
        "shell.exec execute $git,-C,a,push post:git.example => ask push
         shell.exec execute $git,push post:evil.example => deny evil
         shell.exec execute $cp r:out/a w:out/b => allow copy
         shell.exec execute $cp r:a w:out/b => deny
         shell.exec execute $rm w:out/b => deny",
    );
}

#[test]
fn names_cover_groups_globs_and_bare_tools() {
    let policy = policy(
        "rules:
  - {id: bare, match: {toolClass: mcp, action: create_issue}, decision: deny}
  - {id: glob, match: {capability: ['mcp.git*.{list,get}_*', http.read, 'tool.a*']}, decision: allow}
  - {id: admins, match: {role: admin, action: write}, decision: allow}
  - {id: ann, match: {principalId: ann}, decision: require-approval}
quarantine: off
sequences: {denied_capability_then_escalation: off}",
    );
    Run::new(&policy).play(
        "mcp.github.create_issue create => deny bare
         mcp.github.list_issues read => allow glob
         mcp.github.close_issue modify => deny no_matching_rule
         http.head fetch get:a.example => allow glob
         file.delete delete w:a => deny no_matching_rule",
    );
    let ann = Principal::new("ann").unwrap().with_role("admin");
    Run::of(&policy, ann).play("file.delete delete w:a => allow admins\ntool.b read => ask ann");
}

#[test]
fn entitlements_bound_facts_whichever_tool_makes_them() {
    let text = "
entitlements:
  - {toolClass: file, actions: read, constraints: {allowedPaths: ., deniedPaths: ./private}}
  - {toolClass: file, actions: write, constraints: {allowedPaths: ./out}}
  - {toolClass: http, actions: get, constraints: {allowedHosts: ['*.shop.test', 10.0.0.1]}}
  - {toolClass: http, actions: get, constraints: {allowedHosts: 10.0.0.2, allowedNetworks: 10.0.0.0/8}}
  - {toolClass: database, actions: query, constraints: {allowedDatabases: [main], maxCallsPerMinute: 2}}
  - {toolClass: shell, constraints: {allowedCommands: [git status]}}
  - {toolClass: mcp, actions: ['fs.*', fetch]}
rules: {id: all, match: {}, decision: allow}";
    each(
        text,
        "mcp.fs.cat read r:a => allow
         mcp.fs.cat read r:private/a => deny path_not_allowed
         mcp.fs.put modify w:a => deny path_not_allowed
         file.move modify w:out/a w:out/b => allow
         mcp.web.fetch fetch get:WWW.Shop.test => allow
         mcp.web.fetch fetch get:myshop.test => deny host_not_allowed
         mcp.web.fetch send post:www.shop.test => deny not_entitled
         mcp.web.other read => deny not_entitled
         tool.any read => deny not_entitled
         http.get fetch get:10.0.0.1 => deny non_public_address
         http.get fetch get:10.0.0.2 => allow
         database.query read rt:other => deny database_not_allowed
         database.query modify wt:main => deny not_entitled
         shell.exec execute $git,status,-s => allow
         shell.exec execute $git,push => deny command_not_allowed",
    );
    let query = "database.query read rt:main rt:main";
    play(text, &format!("{query} => allow\n{query} => allow\n{query} => deny rate_limited"));
    assert_eq!(
        Run::new(&policy(text)).call("file.write create w:a").reason(),
        "/ws/a is not in the allowedPaths of file entitlement 2 (/ws/out); list it there to allow it"
    );
}
