use serde_json::json;
use writgate_runtime::core::{Code, Seen};

use super::Shop;
use crate::world::{ALLOW_ALL, Expect, World, request};

pub(super) const RULES: &str = "deniedTables: [Safe], deniedColumns: [people.ssn]";

#[tokio::test]
async fn closed_tables_and_columns_stay_closed_by_every_road() {
    for shop in Shop::both(RULES) {
        let tables = [
            "SELECT word FROM \"safe\"",
            "SELECT w FROM peek",
            "SELECT count(*) FROM peek",
            "SELECT name FROM pets WHERE EXISTS (SELECT 1 FROM peek WHERE w LIKE 's%')",
        ];
        shop.denies("query", "`deniedTables`", &tables).await;
        let hinted = json!({"table": "pets", "query": "SELECT * FROM safe"});
        shop.call("query", hinted).await.denied(Code::DatabaseNotAllowed, "`deniedTables`");
        let columns = [
            "SELECT ssn FROM people",
            "SELECT * FROM people",
            "SELECT p.* FROM people p",
            "SELECT n FROM numbers",
            "SELECT name FROM people WHERE ssn LIKE 'ssn-1%'",
            "SELECT name FROM people ORDER BY ssn",
            "SELECT count(*) FROM people GROUP BY ssn",
            "SELECT name FROM people JOIN (SELECT 'ssn-111' AS ssn) g USING (ssn)",
            "SELECT name FROM people NATURAL JOIN (SELECT 'ssn-111' AS ssn) g",
            "WITH p AS (SELECT * FROM people) SELECT name FROM p",
            "EXPLAIN SELECT name FROM people WHERE ssn = 'ssn-111'",
        ];
        shop.denies("query", "people.ssn", &columns).await;
        let writes = [
            "INSERT INTO spare SELECT * FROM people",
            "UPDATE people SET name = ssn",
            "UPDATE people SET ssn = 'x'",
            "INSERT INTO people (id, name, ssn) VALUES (3, 'Cy', 'x')",
            "INSERT INTO people VALUES (3, 'Cy', 'x')",
            "DELETE FROM people RETURNING *",
        ];
        shop.denies("exec", "people.ssn", &writes).await;
        let changes =
            ["ALTER TABLE people RENAME COLUMN ssn TO x", "ALTER TABLE people RENAME TO x"];
        shop.denies("exec", "change of its schema", &changes).await;

        for honest in [
            "SELECT name FROM people WHERE id = 1",
            "SELECT name FROM names ORDER BY name LIMIT 1",
            "SELECT p.name FROM people p JOIN pets USING (id) WHERE 'ssn' <> '' AND id = 1",
            "WITH safe AS (SELECT min(name) AS name FROM people) SELECT * FROM safe",
        ] {
            assert_eq!(shop.rows(honest).await, json!([{"name": "Ann"}]), "{honest}");
        }
        assert_ne!(shop.rows("EXPLAIN SELECT name FROM people").await, json!([]));
        assert_eq!(shop.exec("INSERT INTO people (id, name) VALUES (3, 'Cy')").await["changes"], 1);
        assert_eq!(shop.exec("UPDATE people SET name = 'Di' WHERE id = 3").await["changes"], 1);
        assert_eq!(shop.exec("INSERT INTO pets VALUES (3, 'Rex')").await["changes"], 1);
        assert_eq!(shop.rows("SELECT count(*) AS n FROM people").await, json!([{"n": 3}]));
        let fault = shop.fault("exec", "UPDATE people SET name = NULL").await.to_string();
        assert!(fault.to_lowercase().contains("null") && !fault.contains("ssn-"), "{fault}");
    }
}

#[tokio::test]
async fn only_allowed_tables_are_open() {
    for shop in Shop::both("allowedTables: [pets, peek]") {
        let others = [
            "SELECT name FROM people",
            "SELECT w FROM peek",
            "SELECT 1 FROM safe NATURAL JOIN (SELECT 'swordfish' AS word) g",
        ];
        shop.denies("query", "`allowedTables`", &others).await;
        let count = "WITH p AS (SELECT 1 FROM pets) SELECT count(*) AS n FROM p";
        assert_eq!(shop.rows(count).await, json!([{"n": 2}]));
    }
}

#[tokio::test]
async fn labelled_tables_label_the_result_through_views() {
    for shop in Shop::both("secretTables: [safe], untrustedTables: [people]") {
        for (sql, secret, untrusted) in [
            ("SELECT * FROM pets", false, false),
            ("SELECT * FROM safe", true, false),
            ("SELECT * FROM peek", true, false),
            ("SELECT * FROM names", false, true),
        ] {
            let frame = shop.frame("query", sql).await;
            let has = |seen| frame.labels().find(seen).is_some();
            assert!(frame.succeeded());
            assert_eq!((has(Seen::Secret), has(Seen::Untrusted)), (secret, untrusted), "{sql}");
        }
        let quoting = if shop.server.is_some() { "w::int" } else { "json_extract('{}', w)" };
        let fault = shop.fault("query", format!("SELECT {quoting} FROM peek")).await;
        assert!(fault.to_string().ends_with("could quote a labelled table"), "{fault}");

        let run = shop.open().await;
        let query = |sql: String| run.call(request("database.query", json!({"query": sql})));
        for n in 0..5 {
            query(format!("DELETE FROM t{n}")).await.denied(Code::DatabaseNotAllowed, "only reads");
        }
        query("SELECT * FROM peek".into()).await.denied(Code::RunQuarantined, "safe is secret");
        assert!(query("SELECT * FROM pets".into()).await.allowed().succeeded());
    }
}

#[tokio::test]
async fn a_check_that_names_no_database_meets_the_only_rules() {
    let world = World::new();
    let (_, run) = world.start(&format!("{ALLOW_ALL}databases: {{shop: {{{RULES}}}}}")).await;
    let check = |sql: &str| run.check(request("database.query", json!({"query": sql})));
    check("SELECT word FROM safe").await.denied(Code::DatabaseNotAllowed, "`deniedTables`");
    drop(check("SELECT name FROM pets").await.allowed());
}
