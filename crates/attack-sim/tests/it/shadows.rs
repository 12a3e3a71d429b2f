use writgate_runtime::core::Places;
use writgate_runtime::policy_engine::Shadowed;

use crate::policy;

/// What is found of the last of `rules`, each a matcher and a decision.
fn last(rules: &[(&str, &str)]) -> Option<Shadowed> {
    let line = |(at, (matcher, decision))| {
        format!("- {{id: r{at}, match: {matcher}, decision: {decision}}}\n")
    };
    let yaml = String::from_iter(rules.iter().copied().enumerate().map(line));
    let loaded = policy(&format!("rules:\n{yaml}")).load(&Places::new("/w", Some("/h"))).unwrap();
    loaded.policy.shadowed().unwrap().pop()
}

#[test]
fn a_narrower_rule_behind_a_wider_one_is_shadowed_and_not_the_other_way_round() {
    for (wide, narrow) in [
        ("{}", "{toolClass: http}"),
        ("{toolClass: http}", "{toolClass: http, action: post}"),
        ("{toolClass: file}", "{path: ./out}"),
        ("{capability: 'mcp.github.*'}", "{capability: 'mcp.github.list_*'}"),
        ("{path: ./docs}", "{path: './docs/api/*.md', access: read}"),
        ("{host: '*.example.org'}", "{host: api.example.org}"),
        ("{command: git}", "{command: git push}"),
        ("{effect: write}", "{effect: delete, role: admin}"),
        ("{seen: untrusted}", "{taintSources: [web]}"),
        ("{parameters: {room: [a, b]}}", "{parameters: {room: [a]}}"),
        ("{parameters: {url: {pattern: x}}}", "{action: get, parameters: {url: {pattern: x}}}"),
    ] {
        let found = last(&[(wide, "deny"), (narrow, "allow")]).expect(wide);
        assert_eq!((found.rule.as_str(), found.place.line, found.by[0].1.line), ("r1", 3, 2));
        assert!(!found.partly && !found.redundant, "{wide}");
        assert!(last(&[(narrow, "allow"), (wide, "deny")]).is_none(), "{narrow}");
    }
}

#[test]
fn several_rules_can_shadow_one_together() {
    let (get, post) = ("{capability: http.get}", "{capability: http.post}");
    let both = "{toolClass: http, action: [get, post]}";
    assert_eq!(last(&[(get, "deny"), (post, "deny"), (both, "allow")]).unwrap().by.len(), 2);
    assert!(last(&[(get, "deny"), (both, "allow")]).is_none());
}

#[test]
fn a_denial_behind_an_allow_still_holds_for_other_tools_and_a_hard_one_for_all() {
    assert!(last(&[("{toolClass: file}", "allow"), ("{path: ./hr}", "deny")]).unwrap().partly);
    assert!(last(&[("{}", "allow"), ("{path: ./hr}", "deny, hard: true")]).is_none());
    assert!(last(&[("{path: ./a}", "allow"), ("{path: ./a/b}", "allow")]).unwrap().redundant);
}

#[test]
fn one_port_does_not_shadow_them_all() {
    let (one, all) = ("{host: 'example.org:443'}", "{host: example.org}");
    assert!(last(&[(one, "deny"), (all, "deny")]).is_none());
    assert!(last(&[(all, "allow"), ("{host: 'example.org:*'}", "allow")]).is_none());
    assert!(last(&[(all, "deny"), (one, "deny")]).unwrap().redundant);
}
