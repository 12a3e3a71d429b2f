//! What a host's prompt, and the lack of one, comes to.

use serde_json::json;

use super::Agent;
use crate::machine::Machine;

#[test]
fn a_held_call_that_completes_is_approved_as_far_as_the_question_said() {
    let machine = Machine::new();
    let agent = Agent::new(&machine, "claude-code", "");
    let finish = |line: &str| agent.after("Bash", json!({"command": line}), json!({"stdout": ""}));
    let fail = |error: &str| {
        let input = json!({"command": "cargo test"});
        agent.send(
            "PostToolUseFailure",
            json!({"tool_name": "Bash", "tool_input": input, "error": error}),
        )
    };
    agent.sh("cargo test").is("allow", "");
    agent.fetch_page();
    // Silence, a refusal and the end of another call are no yes.
    agent.sh("cargo test").is("ask", "rest of the session");
    agent.sh("cargo test").is("ask", "");
    fail("The user doesn't want to proceed with this tool use.");
    agent.sh("cargo test").is("ask", "");
    finish("make");
    agent.sh("cargo test").is("ask", "");
    fail("Exit code 101\ntest failed");
    agent.sh("npm run build").is("allow", "");

    agent.sh("git push").is("ask", "this call only");
    finish("git push").is("allow", "");
    agent.sh("git push").is("ask", "");
    assert_eq!(machine.run("replay").status, 0);
}

#[test]
fn a_host_that_cannot_ask_is_told_how_to_approve() {
    let machine = Machine::new();
    for host in ["codex", "cursor", "gemini"] {
        let agent = Agent::new(&machine, host, "");
        agent.sh("rm -r docs").is("deny", "in their own terminal");
        // That the host ran it anyway is nobody's yes.
        agent.after(agent.shell(), json!({"command": "rm -r docs"}), json!({}));
        let told = agent.sh("rm -r docs").is("deny", "");
        let order = told.reason.split("' writgate ").nth(1).unwrap().split('`').next().unwrap();
        agent.sh(&format!("writgate {order}")).is("deny", "operator");
        assert_eq!(machine.run(order).status, 0);
        agent.sh("rm -r src").is("deny", "approvals approve");
        agent.sh("rm -r docs").is("allow", "");
        agent.sh("rm -r docs").is("deny", "approvals approve");
    }
}

#[test]
fn refusals_do_not_end_the_days_work() {
    let machine = Machine::new();
    let agent = Agent::new(&machine, "claude-code", "");
    agent.read("~/.ssh/id_rsa").is("deny", "secrets outside");
    agent.sh("cat ~/.ssh/id_rsa").is("deny", "secrets outside");
    (0..12).for_each(|at| drop(agent.sh(&format!("git push remote{at}")).is("ask", "")));
    agent.sh("cargo test").is("allow", "");
}
