use serde_json::json;
use writgate_runtime::core::{Code, Status};

use super::open_but;
use crate::world::*;

#[tokio::test]
async fn each_variant_names_all_that_an_ambiguous_request_lacks() {
    let world = World::new();
    let (long, longer) = ("x".repeat(4097), "x".repeat(8193));
    let whole = json!({"intent": "check", "scope": "docs", "non_goals": ["edits"], "success_criteria": "read"});
    let cases = [
        ("strict", json!({"intent": "check"}), None),
        ("strict", json!({}), Some("`intent` is missing")),
        ("strict", json!({"intent": " \n"}), Some("is blank")),
        ("strict", json!({"intent": long}), Some("over 4096")),
        ("permissive", json!({}), None),
        ("permissive", json!({"intent": long}), None),
        ("permissive", json!({"intent": longer}), Some("over 8192")),
        ("evidence-first", json!({"intent": "check", "evidence": ["ticket 7"]}), None),
        (
            "evidence-first",
            json!({"evidence": [" "]}),
            Some("missing; `evidence` is missing or blank"),
        ),
        ("dual-channel", whole, None),
        (
            "dual-channel",
            json!({"intent": "check", "scope": "docs", "non_goals": null}),
            Some("non_goals` is missing or blank; `constraints.success"),
        ),
    ];
    for (variant, said, fault) in cases {
        let (kernel, run) = world
            .start(&open_but(&format!("variant: {variant}\nquarantine: {{afterDenials: 1}}")))
            .await;
        let said = said.as_object().unwrap().iter();
        let reply = run
            .call(said.fold(read("docs/a.txt"), |all, (k, v)| all.with_remark(k, v.clone())))
            .await;
        match fault {
            Some(fault) => drop(reply.denied(Code::AmbiguousRequest, fault)),
            None => drop(reply.allowed()),
        }
        assert_eq!(status(&run).await, Status::Active);
        assert_replays(&kernel, &run).await;
    }
}
