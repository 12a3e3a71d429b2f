use writgate_attack_sim::{Starter, Suggestion};
use writgate_runtime::Preset;
use writgate_runtime::core::Places;

use crate::policy;

#[test]
fn a_task_suggests_its_preset() {
    for (task, preset) in [
        ("Fix bugs and run the tests in this repository", Preset::WorkspaceAssistant),
        ("answer questions from our internal documents", Preset::RagReader),
        ("Research competitors on the web and write a report", Preset::SafeResearch),
        ("triage my inbox and schedule meetings", Preset::Assistant),
        ("sync CRM records through an API", Preset::AutomationAgent),
        ("several agents that share a folder", Preset::AntiCollusion),
        ("Search the handbook, but don't browse the web or the internet", Preset::RagReader),
        ("", Preset::Safe),
        ("Wetterbericht vorlesen", Preset::Safe),
    ] {
        assert_eq!(Suggestion::for_task(task).preset, preset, "{task}");
    }
}

#[test]
fn every_starter_loads_also_with_its_examples_switched_on() {
    for preset in Preset::ALL {
        let mut starter = Starter::new("a: \"b\"\n#", *preset);
        starter.task = Some("x\nmode: observe".into());
        let plain = starter.text();
        (starter.hosts, starter.denied) = (vec!["*.a.test".into()], vec!["./hr".into()]);
        let is_example = |line: &&str| {
            line.starts_with("#  ")
                || line.starts_with("# ")
                    && line.split(' ').nth(1).is_some_and(|word| word.ends_with(':'))
        };
        let lines = plain.lines().map(|line| {
            if is_example(&line) {
                line.trim_start_matches('#').strip_prefix(' ').unwrap_or(line)
            } else {
                line
            }
        });
        let switched_on = Vec::from_iter(lines).join("\n");
        for (text, warnings) in [(&plain, 0), (&starter.text(), 0), (&switched_on, 1)] {
            let loaded = policy(text).load(&Places::new("/w", Some("/h"))).expect(text).policy;
            assert_eq!(loaded.warnings().len(), warnings, "{text}");
        }
    }
}
