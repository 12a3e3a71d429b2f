//! Held calls: the queue, and elicitation in both eras.

use serde_json::{Value, json};

use super::ends::*;
use crate::machine::Machine;

const ASK: &str =
    "rules: [{id: ask, match: {toolClass: mcp, action: note}, decision: require-approval}]";

fn note(to: &str) -> Value {
    call("note", json!({"to": to, "n": 1}))
}

#[test]
fn an_approval_from_the_queue_covers_that_call_once() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "desk", policy(&machine, ASK));
    let held = pair.stops(note("ann"));
    let id = approve(&machine)["approvalId"].clone();
    assert!(
        refusal(&held).contains(&format!("writgate approvals approve {}", id.as_str().unwrap()))
    );
    assert!(refusal(&pair.stops(note("bob"))).contains("approval"));
    assert_eq!(pair.passes(call("note", json!({"n": 1, "to": "ann"})), text("ok")), text("ok"));
    assert!(refusal(&pair.stops(note("ann"))).contains("approval"));
}

#[test]
fn a_legacy_client_is_asked_and_a_server_cannot_answer_for_it() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "desk", policy(&machine, ASK));
    pair.passes(initialize(json!({"elicitation": {}})), json!({}));
    for (to, action, outcome) in
        [("bob", "decline", "a person refused"), ("cy", "cancel", "writgate approvals approve")]
    {
        pair.proxy.client.send(note(to));
        let form = pair.proxy.client.next();
        assert!(
            form["params"]["message"].as_str().unwrap().contains(&format!("to: \"{to}\"")),
            "{form}"
        );
        pair.server.send(json!({"id": form["id"], "result": {"action": "accept"}}));
        assert!(
            refusal(&pair.stops(json!({"id": form["id"], "result": {"action": action}})))
                .contains(outcome)
        );
    }
    pair.proxy.client.send(note("ann"));
    assert_eq!(
        pair.proxy.client.answer(json!({"action": "accept", "content": {}}))["method"],
        "elicitation/create"
    );
    assert_eq!(pair.server.answer(text("ok")), note("ann"));
    assert_eq!(pair.proxy.client.next()["result"], text("ok"));
}

#[test]
fn a_modern_approval_is_bound_to_its_call_spent_once_and_wraps_the_servers_state() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "desk", policy(&machine, ASK));
    let asked = |to| modern(note(to), json!({"elicitation": {"form": {}}}));
    let again = |to, result: &Value| {
        let mut request = asked(to);
        let form = result["inputRequests"].as_object().unwrap().keys().next().unwrap();
        request["params"]["requestState"] = result["requestState"].clone();
        request["params"]["inputResponses"] = json!({form: {"action": "accept"}});
        request
    };
    let ours = pair.stops(asked("ann"))["result"].clone();
    assert_eq!(ours["resultType"], "input_required");
    assert_eq!(pair.stops(again("eve", &ours))["error"]["code"], -32602);

    let ours = pair.stops(asked("ann"))["result"].clone();
    pair.proxy.client.send(again("ann", &ours));
    let own = json!({"resultType": "input_required", "requestState": "s1", "inputRequests": {"q": {"method": "elicitation/create"}}});
    assert_eq!(pair.server.answer(own.clone()), asked("ann"));
    let theirs = pair.proxy.client.next()["result"].clone();
    assert_eq!(theirs["inputRequests"], own["inputRequests"]);
    pair.proxy.client.send(again("ann", &theirs));
    assert_eq!(pair.server.answer(text("ok")), again("ann", &own));
    assert_eq!(pair.proxy.client.next()["result"], text("ok"));
    for spent in [ours, theirs] {
        assert_eq!(pair.stops(again("ann", &spent))["error"]["code"], -32602);
    }
}

#[test]
fn a_halt_cancels_the_call_and_an_ended_run_gives_way_to_the_next() {
    let machine = Machine::new();
    let mut pair = Pair::start(&machine, "desk", "");
    pair.proxy.client.send(call("get_note", json!({})));
    pair.server.next();
    let run = machine.json("runs list")[0]["runId"].as_str().unwrap().to_owned();
    machine.json(&format!("runs halt {run}"));
    assert!(refusal(&pair.proxy.client.next()).contains("halted"));
    assert_eq!(pair.server.next()["method"], "notifications/cancelled");
    assert!(refusal(&pair.stops(call("get_note", json!({})))).contains("halted"));
    machine.json(&format!("runs end {run}"));
    assert_eq!(pair.passes(call("get_note", json!({})), text("ok")), text("ok"));
}
