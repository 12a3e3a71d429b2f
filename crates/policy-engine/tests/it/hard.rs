//! An extending policy cannot weaken a hard rule by changing what the rule reads.

use writgate_core::{Decided, PolicyEngine, Query, Verdict};

use crate::run::{Run, call, load_with};

/// The mistake in `child` beneath a parent that denies `matcher`, hard, and says `more`.
fn beneath(matcher: &str, more: &str, child: &str) -> Option<String> {
    let parent =
        format!("rules: [{{id: no, hard: true, match: {matcher}, decision: deny}}]\n{more}");
    let files = [("org.yaml", parent.as_str()), ("team.yaml", "extends: org.yaml")];
    load_with(&format!("extends: team.yaml\n{child}"), &files).err().map(|why| why.to_string())
}

#[test]
fn a_child_cannot_declare_a_tool_out_of_a_hard_rules_sight() {
    let child = "tools: {send_email: read}";
    assert_eq!(
        beneath("{effect: send}", "tools: {send_email: send}", child).unwrap(),
        "p.yaml:2:9: declaring tool.send_email could weaken the rule `no`, which is hard; declare \
         it in org.yaml, or list it in `declarableTools` there"
    );
    // With no declaration, the tool's effect, files, hosts and labels would have been inferred.
    for matcher in [
        "{effect: send}",
        "{path: ./hr}",
        "{egress: true, toolClass: tool}",
        "{toolClass: http, action: write}",
        "{capability: mcp.bank.pay, seen: untrusted}",
        "{anyOf: [{role: guest}, {host: evil.example}]}",
    ] {
        assert!(
            beneath(matcher, "", child).is_some_and(|why| why.contains("is hard")),
            "{matcher}"
        );
    }
    let sequence = "sequences: {s: {hard: true, steps: [{path: ./hr}, {effect: send}]}}";
    assert!(beneath("{role: guest}", sequence, child).unwrap().contains("the sequence `s`"));
}

#[test]
fn a_child_declares_the_tools_that_no_hard_rule_reads_or_that_were_left_to_it() {
    for (matcher, more) in [
        ("{capability: tool.send_email}", ""),
        ("{role: guest, parameters: {to: eve}}", ""),
        ("{capability: mcp.bank.*, effect: pay}", ""),
        ("{effect: send}", "tools: {send_email: read}"),
        ("{effect: send}", "declarableTools: send_*"),
        ("{effect: send}", "declarableTools: '*'"),
    ] {
        assert_eq!(beneath(matcher, more, "tools: {send_email: read}"), None, "{matcher} {more}");
    }
    let own =
        "rules: [{id: no, hard: true, match: {effect: send}, decision: deny}]\ntools: {a: read}";
    assert!(load_with(own, &[]).is_ok());
}

#[test]
fn only_the_file_of_a_hard_rule_makes_exceptions_to_it() {
    let child = "declarableTools: '*'\ntools: {send_email: read}";
    assert!(beneath("{effect: send}", "declarableTools: mcp.team.*", child).is_some());
    let idle = load_with("extends: safe\ndeclarableTools: '*'", &[]).unwrap();
    assert!(idle.warnings().iter().any(|one| one.message().contains("no hard rule")));
}

#[test]
fn nor_can_it_change_any_other_key_that_a_hard_rule_rests_on() {
    let hosts = "entitlements: [{toolClass: http, constraints: {allowedHosts: [evil.example]}}]";
    for (matcher, child) in [
        ("{secret: true}", "notSecretPaths: ~/.ssh"),
        ("{seen: secret-file}", "notSecretPaths: ~/.ssh"),
        ("{secret: false}", "secretPaths: ./docs"),
        ("{cleared: false}", "provenance: balanced"),
        ("{newUrl: true}", hosts),
        ("{taintSources: derived-sensitive}", "sharedStores: off"),
        ("{seen: secret}", "capabilities: {vault: {sensitivity: none}}"),
        ("{seen: untrusted}", "databases: {main: {untrustedTables: []}}"),
        ("{seen: untrusted}", "trustedHosts: evil.example"),
        ("{taintSources: web}", "trustedHosts: evil.example"),
    ] {
        let why = beneath(matcher, "", child).unwrap_or_default();
        assert!(why.ends_with("which is hard; move this to org.yaml"), "{child}: {why}");
        assert_eq!(beneath("{path: ./hr}", "", child), None);
    }
    assert_eq!(beneath("{secret: true}", "", "secretPaths: ./vault"), None);
    assert_eq!(beneath("{newUrl: true}", "", "entitlements: [{toolClass: tool}]"), None);
}

#[test]
fn an_expansion_needs_no_entitlement_and_is_no_step_when_judged_observed_or_explained() {
    let text = "extends: safe\nsequences: {any: {hard: true, steps: [{effect: read}]}}";
    let policy = load_with(text, &[]).unwrap();
    let state = Run::new(&policy).state;
    for (line, allowed) in [("handle.expand read", true), ("tool.lookup read", false)] {
        let attempt = call(line);
        let query = Query::new(&state, &attempt);
        let passes = |verdict: &Verdict| verdict.decided() == Decided::Allow;
        let explained = policy.stages(&query).iter().all(|(_, said)| passes(said));
        let [judged, observed] =
            [policy.judge(&query), policy.judge_hard(&query)].map(|one| passes(&one.decision));
        assert_eq!([judged, observed, explained], [allowed; 3], "{line}");
    }
}

#[test]
fn only_a_rule_that_names_the_class_speaks_of_an_expansion() {
    for (matcher, outcome) in [("{}", "allow"), ("{toolClass: handle}", "deny no")] {
        for hard in [true, false] {
            let rule =
                format!("rules: [{{id: no, hard: {hard}, match: {matcher}, decision: deny}}]");
            let policy = load_with(&rule, &[]).unwrap();
            Run::new(&policy).play(&format!("handle.expand read => {outcome}"));
        }
    }
}

#[test]
fn another_denial_of_the_call_does_not_spare_it_a_rule_that_quarantines() {
    for hard in [true, false] {
        let rules = format!(
            "rules:
  - {{id: hr, hard: {hard}, match: {{path: ./docs/hr}}, decision: deny}}
  - {{id: bait, hard: {hard}, match: {{path: [./bait, ./docs/bait]}}, decision: quarantine}}"
        );
        crate::run::each(
            &format!("extends: safe\n{rules}"),
            "tool.open read r:docs/hr r:docs/bait => quarantine
             file.read read r:bait => quarantine
             tool.open read r:docs/hr r:docs/a => deny hr
             file.read read r:elsewhere => deny path_not_allowed
             file.read read r:docs/a => allow",
        );
        crate::run::each(
            &rules,
            "tool.open read r:a r:bait => quarantine
             tool.open read r:a r:b => deny no_matching_rule",
        );
    }
}
