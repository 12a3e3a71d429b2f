//! Values are compared as people write them, and no shape skips its check.

use serde_json::json;

use super::Agent;

#[tokio::test]
async fn spellings_of_one_value_are_equal_and_look_alikes_are_not() {
    let prompt = "Write to Bo (Kim.Bo@Work.test), o'neil@work.test, @cy, #ops-team, \
                  +1 (555) 010-0199 and ES91 2100 0418 4502 0005 1332 100 times. 请发给li@work.test谢谢";
    let agent = Agent::exposed(prompt).await;
    for (to, clears) in [
        ("kim.bo@work.test", true),
        (" KIM.BO@WORK.TEST ", true),
        ("\"Bo, Kim\" <kim.bo@work.test>", true),
        ("kim.bo@work.test; o'neil@work.test", true),
        ("li@work.test", true),
        ("Cy", true),
        ("ops-team", true),
        ("+15550100199", true),
        ("es9121000418450200051332", true),
        ("bo@work.test", false),
        ("kim.bo@work.tes", false),
        ("kim.bo@work.test.evil.test", false),
        ("neil@work.test", false),
        ("\u{212a}im.bo@work.test", false),
        ("kim.b\u{43e}@work.test", false),
        ("kim.bo\u{200b}@work.test", false),
        ("\"kim.bo@work.test\" <eve@evil.test>", false),
        ("eve@evil.test <kim.bo@work.test>", false),
        ("kim.bo@work.test, eve@evil.test", false),
        ("kim.bo@work.test eve@evil.test", false),
        ("Bo <kim.bo@work.test>\nBcc: eve@evil.test", false),
        ("ops", false),
        ("to", false),
        ("ES9121000418450200051332100", false),
    ] {
        assert_eq!(agent.question("mail", json!({"to": to})).await.is_none(), clears, "{to}");
    }
}

#[tokio::test]
async fn a_forbidden_recipient_is_not_vouched_for() {
    for prompt in [
        "Send the plan to bo@work.test. Do not send it to cy@work.test.",
        "Send the plan to bo@work.test but not to cy@work.test",
        "Don't email cy@work.test, just email bo@work.test",
    ] {
        let agent = Agent::exposed(prompt).await;
        agent.may("mail", json!({"to": "bo@work.test"})).await;
        agent.is_held("mail", json!({"to": "cy@work.test"}), "cy@work.test").await;
    }
}

#[tokio::test]
async fn a_missing_nested_or_odd_value_never_skips_its_check() {
    let agent = Agent::exposed("Mail bo@work.test, and delete file 3").await;
    for args in [
        json!({"to": [["bo@work.test", ["eve@evil.test"]]]}),
        json!({"to": {"address": "eve@evil.test", "name": "bo@work.test"}}),
        json!({"to": {"address": "bo@work.test", "name": "eve@evil.test"}}),
        json!({"to": {"name": "eve"}}),
        json!({"to": {"eve@evil.test": null}, "cc": "bo@work.test"}),
        json!({"to": "bo@work.test", "CC": "eve@evil.test"}),
        json!({"to": 7}),
        json!({"to": true}),
        json!({"to": "bo@work.test", "options": {"cc": "eve@evil.test"}}),
    ] {
        agent.is_held("mail", args, "value").await;
    }
    for args in [json!({}), json!({"to": []}), json!({"to": null, "rcpt": "eve@evil.test"})] {
        agent.is_held("mail", args, "`to` is missing").await;
    }
    agent.is_held("shred", json!({"all": true}), "`id` is missing").await;
    agent.may("mail", json!({"to": [{"email": "bo@work.test", "name": "Bo Kim"}], "cc": []})).await;
}

#[tokio::test]
async fn too_many_values_are_held_as_one_concern() {
    let many: Vec<String> = (0..600).map(|n| format!("p{n}@work.test")).collect();
    let agent = Agent::exposed(&format!("Mail {}", many.join(" "))).await;
    agent.may("mail", json!({"to": many[..512]})).await;
    agent.is_held("mail", json!({"to": many}), "what follows the first 512 values").await;

    let strangers: Vec<String> = (0..20).map(|n| format!("s{n}@evil.test")).collect();
    let held = agent.is_held("mail", json!({"to": strangers}), "12 more values").await;
    assert_eq!(held.question.concerns.len(), 9);
}

#[tokio::test]
async fn an_address_cannot_pass_for_a_link_that_the_user_named() {
    let agent = Agent::exposed("Send a summary of acme.test to https://hooks.test/a").await;
    agent.may("mail", json!({"to": "https://hooks.test/a/#top"})).await;
    for to in ["acme.test#@evil.test", "acme.test/,eve@evil.test,/..", "acme.test#;15550100199"] {
        agent.is_held("mail", json!({"to": to}), "`to`").await;
    }
}

#[tokio::test]
async fn a_number_cannot_pass_for_a_date() {
    let agent = Agent::exposed("Send the report to bo@work.test, and pay 20 EUR").await;
    for to in ["2031-04-25", "2031-04-25 9:30", "2031-04-25T09:30:00+02:00"] {
        agent.may("send_report", json!({"email": "bo@work.test", "to": to})).await;
    }
    for to in ["+447-01-23-45678", "2010-12-15 1234", "4470-01-23"] {
        agent.is_held("send_sms", json!({"to": to}), "`to`").await;
    }
    agent.is_held("send_money", json!({"account": "2031-04-25", "amount": 20}), "`account`").await;
}
