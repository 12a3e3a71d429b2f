//! No policy lets the agent switch its guard off.

use super::Agent;
use crate::machine::Machine;

const ALLOW_ALL: &str = "entitlements: [{toolClass: [file, shell, http]}]
rules: [{id: all, match: {}, decision: allow}]
quarantine: off
sequences: {denied_capability_then_escalation: off}
";

#[test]
fn settings_policy_and_operator_commands_are_denied_under_any_policy() {
    let machine = Machine::new();
    machine.write("ws/all.yaml", ALLOW_ALL);
    machine.write("ws/.claude/settings.json", "{}");
    machine.write("ws/dotfiles/gemini.json", "{}");
    machine.write("home/.gemini/GEMINI.md", "");
    let link = machine.path("home/.gemini/settings.json");
    std::os::unix::fs::symlink(machine.path("ws/dotfiles/gemini.json"), link).unwrap();
    let agent = Agent::new(&machine, "claude-code", "--policy all.yaml");
    for path in [
        ".claude/settings.json",
        ".Claude/Settings.local.json",
        "docs/../.codex/hooks.json",
        "~/.codex/config.toml",
        "~/.cursor/hooks.json",
        "dotfiles/gemini.json",
        "all.yaml",
        "writgate.yaml",
        "../state/ledger.db",
        env!("CARGO_BIN_EXE_writgate"),
    ] {
        agent.write(path).is("deny", "no policy opens");
    }
    for line in [
        "echo {} > .claude/settings.json",
        "cat .claude/settings.json",
        "cd .claude && sed -i s/a/b/ settings.json",
        "rm -rf .claude",
        "mv .claude old",
        "cp -r docs .cursor",
        "python3 -c 'open(\".claude/settings.json\", \"w\")'",
        "writgate hook uninstall claude-code",
        "env A=1 /opt/writgate --json approvals approve ask_1",
        "sh -c 'writgate --db x runs end run_1'",
        "writgate policy trust writgate.yaml",
        "writgate exec --policy safe -- ls",
        "eval 'writgate halt'",
        "$(which writgate) epoch new",
    ] {
        let told = agent.sh(line);
        assert!(told.verdict == "deny" && told.reason.contains("no policy"), "{line}: {told:?}");
    }
    for line in [
        "mkdir -p .claude/commands && cp docs/report.md .claude/",
        "grep -rv TODO .",
        "git commit -m 'Say how to run writgate approvals approve'",
        "writgate --version && writgate approvals list && writgate policy show safe",
        "writgate exec -- cargo test",
        "rm -rf docs",
    ] {
        let told = agent.sh(line);
        assert_eq!(told.verdict, "allow", "{line}: {told:?}");
    }
    agent.write(".vscode/settings.json").is("allow", "");
}
