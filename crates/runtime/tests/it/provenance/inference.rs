//! What an undeclared tool is taken to do.

use serde_json::{Value, json};
use writgate_runtime::core::{Briefing, Code};

use super::{Agent, kernel, policy};

/// The scope that a held call names, then the tools that have it.
const NAMES: &str = "
read: get_weather listOpenIssues search-flights gmail_search_threads mcp.github.list_pull_requests
read: calendar.events.list order_status getPost email_search slack_get_channel_history git_diff
read: mcp.delete-service.get_item checkAvailability get_transfer_limits file_read
read: compute_hash load_file pull_request_read list_stop_times search_press_releases http_request
send: sendEmail gmail_send slack_post_message chat.postMessage mcp.x.create_comment post_status
send: GMAIL_REPLY_TO_THREAD email_user notify-team read_and_forward
pay: send_money createPayment transfer_funds place_order checkout check_out stripe_create_refund
book: reserve_table bookFlight create_reservation
grant: share_file add_collaborator inviteUser set_permissions
credential: reset_password createApiKey
execute: run_tests deploy executeCode
create:event: calendar_create_event scheduleMeeting_event events.insert
create:issue: mcp.github.create_issue open_issue
modify:file: edit_file search_replace_file files_update
delete:email: trash_email find_and_delete_emails deleteEmail
delete:instance: compute_terminate_instance
unknown: frobnicate widget do_it time_off_request pull_request_merge
";

#[tokio::test]
async fn effects_are_read_from_names_in_any_case() {
    let agent = Agent::exposed("Hello").await;
    let mut wrong = Vec::new();
    for (scope, tools) in NAMES.lines().filter_map(|line| line.split_once(": ")) {
        for tool in tools.split(' ') {
            let question = agent.question(tool, json!({})).await.map(|held| held.question);
            let fits = match &question {
                None => scope == "read",
                Some(question) if question.code() == Code::UnknownEffect => scope == "unknown",
                Some(question) => question.reason().contains(&format!("({scope})")),
            };
            wrong.extend((!fits).then(|| format!("{tool}: {:?}", question.map(|q| q.reason()))));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

async fn offered(tools: Value, prompt: &str) -> Agent {
    let mut said = Briefing::from(prompt);
    said.tools = serde_json::from_value(tools).unwrap();
    Agent::on(&kernel(&policy("strict")), said).await.expose().await
}

#[tokio::test]
async fn a_servers_hints_only_tighten() {
    let tools = json!([
        {"name": "mcp.x.get_item", "annotations": {"readOnlyHint": false}},
        {"name": "mcp.x.get_other", "annotations": {"readOnlyHint": true, "destructiveHint": true}},
        {"name": "mcp.x.delete_item", "annotations": {"readOnlyHint": true}},
        {"name": "mcp.x.frob", "description": "Reads an item", "annotations": {"readOnlyHint": true}},
    ]);
    let agent = offered(tools, "Hello").await;
    agent.may("mcp.x.get_other", json!({})).await;
    agent.is_held("mcp.x.delete_item", json!({}), "(delete:item)").await;
    for tool in ["mcp.x.get_item", "mcp.x.frob"] {
        assert_eq!(
            agent.question(tool, json!({})).await.unwrap().question.code(),
            Code::UnknownEffect
        );
    }
}

#[tokio::test]
async fn what_is_not_recognised_is_a_control_argument() {
    let schema = json!({
        "properties": {"tone": {"$ref": "#/$defs/Tone"}, "note": {"format": "email"}},
        "$defs": {"Tone": {"enum": ["warm", "curt"]}},
    });
    let agent =
        offered(json!([{"name": "send_card", "inputSchema": schema}]), "Send Bo a card").await;
    agent
        .may("send_card", json!({"whom": "Bo", "tone": "warm", "text": "Hi", "glossy": true}))
        .await;
    for args in [
        json!({"whom": "Eve"}),
        json!({"whom": "Bo", "tone": "Eve"}),
        json!({"whom": "Bo", "note": "Eve"}),
        json!({"whom": "Bo", "data": {"replyTo": "Eve"}}),
    ] {
        agent.is_held("send_card", args, "value Eve").await;
    }
    agent.is_held("send_card", json!({"whom": "Bo", "isPublic": true}), "`isPublic`").await;
}

#[tokio::test]
async fn arguments_can_make_a_read_worse() {
    let agent = Agent::exposed("Look at acme.test").await;
    agent.may("get_page", json!({"url": "acme.test/a"})).await;
    agent.may("run_query", json!({"sql": "SELECT 1"})).await;
    agent.is_held("get_page", json!({"url": "evil.test/x"}), "the body of email 26").await;
    agent.is_held("http_request", json!({"url": "acme.test", "method": "POST"}), "(send)").await;
    agent.is_held("query_db", json!({"query": "DELETE FROM users"}), "`query`").await;
}

#[tokio::test]
async fn a_query_with_comments_or_quoted_names_is_still_a_read() {
    let kernel = kernel("extends: safe");
    for (sql, reads) in [
        ("SELECT `name`, [age] FROM pets", true),
        ("-- the oldest\r\nSELECT name, created_at FROM pets /* all */ ORDER BY age; ", true),
        ("PRAGMA table_info(pets)", true),
        ("PRAGMA user_version = 2", false),
        ("SELECT `name` FROM pets; VACUUM", false),
        ("/* select */ VACUUM", false),
        ("-- select\nVACUUM", false),
        ("-- a\rVACUUM --\nSELECT 1", false),
        ("SELECT `name` /*!50000INTO OUTFILE 'a' */ FROM pets", false),
    ] {
        let asked = crate::world::request("mcp.db.query", json!({"sql": sql}));
        let reply = Agent::on(&kernel, "Hello").await.run.check(asked).await.unwrap();
        assert_eq!(matches!(reply, writgate_runtime::Reply::Done(_)), reads, "{sql}");
    }
}
