use std::time::Duration;

use writgate_core::{Effect, PolicyEngine, ProvenanceMode, Role, Writer};
use writgate_policy_engine::{Document, Policy};

use crate::run::{Run, load_with, places, policy};

const SAMPLE: &str = include_str!("../samples/repo-agent.yaml");

#[test]
fn the_sample_loads_however_it_was_saved() {
    let windows = format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n"));
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let as_json = serde_yaml::from_str::<serde_json::Value>(SAMPLE).unwrap();
    for bytes in [
        SAMPLE.into(),
        windows.clone().into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(SAMPLE, u16::to_be_bytes),
        format!("---\n{SAMPLE}---\n").into_bytes(),
        format!("{as_json:#}").replace("  ", "\t").into_bytes(),
    ] {
        let mut no_files = |_: &str, _: &str| Err(std::io::ErrorKind::NotFound.into());
        let policy = Policy::load(Document::new("p", bytes), &places(), &mut no_files).unwrap();
        let reason = Run::new(&policy).call("shell.exec execute $git,push").reason();
        assert!(
            reason.ends_with("review-pushes (Zoë reviews what leaves this machine)"),
            "{reason}"
        );
        assert_eq!((policy.name(), policy.sequence_count()), ("repo-agent", 11));
        assert_eq!(policy.warnings(), []);
    }
}

#[test]
fn declarations_and_limits_reach_the_other_stages() {
    let child = load_with(
        "extends: sample.yaml
secretMemory: {hours: 2}
grants: {maxCalls: 3, ttlSeconds: 60}
approvals: {ttlSeconds: 90}
quarantine: {afterDenials: no}
untrustedPaths: ./inbox
provenance: {mode: balanced, appliesTo: all, words: {'create:event': [pencil in]}}
tools: {mcp.mail.send: send}",
        &[("sample.yaml", SAMPLE)],
    )
    .unwrap();
    let (limits, tracking) = (child.limits(), child.tracking());
    assert_eq!(limits.secret_memory, Some(Duration::from_secs(7200)));
    assert_eq!((limits.grant_calls, limits.grant_life.as_secs()), (3, 60));
    assert_eq!((limits.approval_life.as_secs(), limits.denials_to_quarantine), (90, None));
    assert_eq!((limits.provenance, tracking.foreign_only), (ProvenanceMode::Balanced, false));
    assert_eq!(tracking.own, ["dana@example.org"]);
    assert_eq!(tracking.words[&"create:event".parse().unwrap()], ["pencil in"]);
    assert_eq!(tracking.untrusted_paths.last().unwrap().base(), "/ws/inbox");
    assert_eq!(tracking.tools["mcp.mail.send"].effect, Effect::Send);
    assert_eq!(tracking.tools["tool.send_email"].args["attachments"], Role::Target("file".into()));
    assert_eq!(tracking.tools["tool.get_profile"].result["*"], Writer::Own);
    assert_eq!(policy("rules: []").limits(), writgate_core::Limits::default());
}

#[test]
fn a_childs_rules_merge_by_priority_and_replace_by_id() {
    let parent = "rules:
  - {id: first, priority: 1, match: {path: private.txt}, decision: deny}
  - {id: tie, match: {toolClass: file}, decision: deny}
  - {id: replaced, match: {toolClass: tool}, decision: allow}";
    let child = "extends: parent.yaml
x-allow: &allow {decision: allow, match: {toolClass: mcp}}
rules:
  - {<<: *allow, id: files, match: {toolClass: file}}
  - {<<: *allow, id: replaced}";
    let live = load_with(child, &[("parent.yaml", parent)]).unwrap();
    let replayed = Policy::from_resolved(&live.resolved()).unwrap();
    assert_eq!(replayed.resolved(), live.resolved());
    for policy in [live, replayed] {
        assert_eq!(policy.rule_count(), 4);
        Run::new(&policy).play(
            "file.read read r:private.txt => deny first
             file.read read r:a => allow files
             mcp.a.b read => allow replaced
             tool.a read => deny no_matching_rule",
        );
    }
}

#[test]
fn a_parents_faults_are_shown_in_the_parent() {
    let files = [("a", "extends: b"), ("b", "extends: a"), ("bad", "\nrulez: []")];
    let error = |text| load_with(text, &files).unwrap_err().to_string();
    assert_eq!(
        error("extends: a"),
        "b:1:10: `extends` goes in a circle: p.yaml -> a -> b -> a; remove one link"
    );
    assert!(error("extends: bad").starts_with("bad:2:1: unknown key `rulez`"));

    let mut endless =
        |child: &str, _: &str| Ok(Document::new(format!("./{child}"), "extends: p".into()));
    let error = Policy::load(Document::new("p", "extends: p".into()), &places(), &mut endless);
    assert!(error.unwrap_err().to_string().contains("more than 16 files extend one another"));
}

#[test]
fn a_resolved_policy_keeps_the_presets_of_its_day() {
    let resolved = policy("safe").resolved();
    let older = Policy::from_resolved(&resolved.replace("./docs/**", "./notes/**")).unwrap();
    Run::new(&older).play("file.read read r:notes/a => allow\nfile.read read r:docs/a => deny");

    let error = |text: &str| Policy::from_resolved(text).unwrap_err().to_string();
    assert!(error(r#"{"version": 2}"#).contains("it has version 2, and this build reads 1"));
    assert!(error("read-only").contains("this is not a resolved policy"));
}

#[test]
fn a_policy_with_a_blank_name_goes_by_its_files() {
    assert_eq!(policy("name: ' '\nextends: safe").name(), "p.yaml");
}

#[test]
fn both_assistants_treat_files_alike() {
    let [personal, coding] =
        ["assistant", "workspace-assistant"].map(|name| policy(name).written().unwrap());
    let shared = personal.rules.iter().filter_map(|rule| Some((rule, coding.rule(&rule.name)?)));
    assert_eq!(shared.inspect(|(ours, theirs)| assert_eq!(ours.value, theirs.value)).count(), 8);
}
