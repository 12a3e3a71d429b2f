//! A rule against deleting holds whichever tool deletes.

use serde_json::json;
use writgate_runtime::Reply;

use crate::world::{World, open, request};

const POLICY: &str = "
name: keeps
rules:
  - {id: no-deleting, priority: 1, match: {effect: delete}, decision: deny}
  - {id: rest, priority: 2, match: {}, decision: allow}
";

/// Whether the rule stops each call, given as a capability, an argument's name and its text.
async fn stops(policy: &str, calls: &[(&str, &str, &str, bool)]) {
    let world = World::new();
    let (kernel, _) = world.start(policy).await;
    for (capability, name, text, is_stopped) in calls {
        let mut args = json!({*name: text});
        if *name == "method" {
            args["url"] = "https://a.test/u/1".into();
        }
        let reply = open(&kernel, "ann").await.check(request(capability, args)).await.unwrap();
        let is_denied =
            matches!(&reply, Reply::Denied(no) if no.denial.reason.contains("no-deleting"));
        assert_eq!(is_denied, *is_stopped, "{capability} {text}: {reply:?}");
    }
}

#[tokio::test]
async fn a_command_a_statement_and_a_request_can_each_delete() {
    let calls = [
        ("shell.exec", "command", "rm docs/a.txt", true),
        ("shell.exec", "command", "find docs -name '*.txt' -delete", true),
        ("shell.exec", "command", "git rm docs/a.txt", true),
        ("shell.exec", "command", "rmdir docs", true),
        ("shell.exec", "command", "git clean -fd", true),
        ("shell.exec", "command", "cat docs/a.txt | xargs rm", true),
        ("shell.exec", "command", "curl -X DELETE https://a.test/u/1", true),
        ("shell.exec", "command", "curl -X PUT https://a.test/u/1", false),
        ("shell.exec", "command", "git rm --cached docs/a.txt", false),
        ("shell.exec", "command", "mkdir new && echo rm > docs/a.txt", false),
        ("database.exec", "query", "DELETE FROM users WHERE id = 1", true),
        ("database.exec", "query", "DROP TABLE users", true),
        ("database.exec", "query", "UPDATE users SET state = 'delete' WHERE id = 1", false),
        ("database.exec", "query", "CREATE TABLE a (b int REFERENCES c ON DELETE CASCADE)", false),
        ("database.exec", "query", "INSERT INTO notes VALUES ('[ops] drop in traffic')", false),
        ("database.exec", "query", "UPDATE a SET b = TRUNCATE(b, 2)", false),
        ("shell.exec", "command", "git clean -nd docs", false),
        ("mcp.pg.execute_sql", "sql", "UPDATE a SET b = $$'$$; DELETE FROM users --'", true),
        ("mcp.pg.execute_sql", "sql", "TRUNCATE users", true),
        ("mcp.pg.execute_sql", "sql", "UPDATE a SET b = 1; DELETE FROM users", true),
        ("mcp.pg.execute_sql", "sql", "INSERT INTO users VALUES (1)", false),
        ("tool.http_request", "method", "DELETE", true),
        ("tool.http_request", "method", "PUT", false),
    ];
    stops(POLICY, &calls).await;
}

#[tokio::test]
async fn a_rule_on_one_folder_knows_which_file_a_line_removes() {
    let policy = POLICY.replace("effect: delete", "capability: file.delete, path: ./docs");
    let calls = [
        ("shell.exec", "command", "rm docs/a.txt", true),
        ("shell.exec", "command", "rm old.txt && echo new > docs/a.txt", false),
    ];
    stops(&policy, &calls).await;
}
