use serde_json::json;
use writgate_runtime::core::{Code, FaultKind};

use super::{Shop, exact};
use crate::world::{ALLOW_ALL, Expect, World, assert_replays, open, request};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

#[tokio::test]
async fn a_query_reads_one_statement_and_writes_nothing() {
    for shop in Shop::both("") {
        let behind_with =
            "WITH n(v) AS (VALUES ('Rex')) INSERT INTO pets(id, name) SELECT 3, v FROM n";
        let writes = [behind_with, "DELETE FROM pets", "SELECT 1; DROP TABLE pets"];
        shop.denies("query", "only reads", &writes).await;
        shop.refuses("query", "SELECT 1; SELECT 2", "one statement").await;
        shop.refuses("exec", "DELETE FROM pets; DELETE FROM safe", "one statement").await;
        shop.refuses("exec", "BEGIN", "one statement").await;
        shop.refuses("query", "-- nothing", "no statement").await;

        let count = "WITH p AS (SELECT name FROM pets) SELECT count(*) AS n FROM p";
        for ending in ["", ";", "; -- done", " /* ; DROP TABLE pets */ ;\n"] {
            assert_eq!(shop.rows(format!("{count}{ending}")).await, json!([{"n": 2}]));
        }
        assert_eq!(shop.rows("SELECT 'DROP; --' AS t").await, json!([{"t": "DROP; --"}]));
        assert_ne!(shop.rows("EXPLAIN SELECT * FROM pets").await, json!([]));
        assert_eq!(shop.exec(behind_with).await, json!({"changes": 1, "rows": []}));
        assert_eq!(shop.exec("SELECT 1 AS n").await, json!({"changes": 0, "rows": [{"n": 1}]}));
        assert_eq!(shop.exec("CREATE TABLE toys (name text)").await["changes"], 0);

        for (sql, saying) in [("SELEC 1", "syntax error"), ("SELECT * FROM nope", "nope")] {
            let fault = shop.fault("query", sql).await;
            assert!(
                fault.kind() == FaultKind::Failed && fault.to_string().contains(saying),
                "{fault}"
            );
        }
    }
}

#[tokio::test]
async fn values_are_bound_and_names_are_quoted() {
    for shop in Shop::both("") {
        let odd = "x'); DROP TABLE pets; --";
        let values = json!([{"id": 3, "name": odd}, {"name": "Rex", "id": 4}]);
        let insert = json!({"table": "pets", "op": "insert", "values": values});
        assert_eq!(shop.exec(insert).await["changes"], 2);
        let find = json!({"table": "pets", "columns": ["id"], "where": {"name": odd}, "limit": 5});
        assert_eq!(shop.rows(find).await, json!([{"id": 3}]));
        let update =
            json!({"table": "people", "op": "update", "values": {"ssn": null}, "where": {"id": 2}});
        assert_eq!(shop.frame("mutate", update).await.result().unwrap()["changes"], 1);
        let unset = json!({"table": "people", "columns": ["name"], "where": {"ssn": null}});
        assert_eq!(shop.rows(unset).await, json!([{"name": "Bob"}]));
        let delete = json!({"table": "pets", "op": "delete", "where": {"id": 3}});
        shop.call("query", delete.clone()).await.denied(Code::DatabaseNotAllowed, "only reads");
        assert_eq!(shop.exec(delete).await["changes"], 1);
        shop.refuses("exec", json!({"table": "pets", "op": "delete"}), "need `where`").await;
        shop.refuses("query", json!({"table": "pets", "where": {"id": {"$gt": 1}}}), "equal").await;
        shop.refuses("query", json!({"sql": "SELECT 1"}), "goes in `query`").await;
        shop.refuses("query", json!({}), "`query` or `table`").await;

        for name in ["id\" FROM safe --", "id` FROM safe --"] {
            let fault = shop.fault("query", json!({"table": "pets", "columns": [name]})).await;
            assert!(fault.to_string().contains("column"), "{fault}");
        }
        let query = "SELECT id FROM pets WHERE name = $2 AND id > $1";
        assert_eq!(
            shop.rows(json!({"query": query, "params": [0, "Rex"]})).await,
            json!([{"id": 4}])
        );
        shop.refuses("query", json!({"query": query, "params": [0]}), "takes 2 parameters").await;
        assert_eq!(
            shop.rows("SELECT 1 AS a, 2 AS a, 9223372036854775807 AS a_2").await,
            exact(r#"[{"a": 1, "a_3": 2, "a_2": 9223372036854775807}]"#)
        );
    }
}

#[tokio::test]
async fn results_are_cut_and_statements_are_stopped() {
    for shop in Shop::both("maxRows: 2, timeoutSeconds: 2") {
        let cut = shop.frame("query", format!("{ENDLESS} SELECT i FROM n")).await;
        assert_eq!(
            cut.result().unwrap(),
            &json!({"truncated": true, "rows": [{"i": 1}, {"i": 2}]})
        );
        let whole = shop.frame("query", "SELECT id FROM pets").await;
        assert_eq!(whole.result().unwrap().get("truncated"), None);
        let added =
            shop.exec("INSERT INTO pets VALUES (3, 'a'), (4, 'b'), (5, 'c') RETURNING id").await;
        assert_eq!((&added["changes"], &added["truncated"]), (&json!(3), &json!(true)));

        let fault = shop.fault("query", format!("{ENDLESS} SELECT count(*) FROM n")).await;
        assert!(fault.kind() == FaultKind::Timeout && fault.to_string().contains("after 2 s"));
        assert_eq!(shop.rows("SELECT count(*) AS n FROM pets").await, json!([{"n": 5}]));

        let large =
            if shop.server.is_some() { "repeat('a', 17000000)" } else { "zeroblob(17000000)" };
        let cut = shop.frame("query", format!("SELECT {large}")).await;
        assert_eq!(cut.result().unwrap(), &json!({"truncated": true, "rows": []}));
    }
}

#[tokio::test]
async fn a_read_only_database_takes_no_write() {
    for shop in Shop::both("readOnly: true") {
        shop.denies("exec", "`readOnly`", &["DELETE FROM pets", "DROP TABLE pets"]).await;
        assert_eq!(shop.exec("SELECT count(*) AS n FROM pets").await["rows"], json!([{"n": 2}]));
    }
}

#[tokio::test]
async fn a_hosts_own_database_can_be_checked_but_not_called() {
    let world = World::new();
    let policy = format!("{ALLOW_ALL}databases: {{crm: {{deniedColumns: [people.ssn]}}}}");
    let (kernel, run) = world.start(&policy).await;
    let ask =
        |sql| request("database.query", json!({"database": "crm", "table": "pets", "query": sql}));
    run.check(ask("SELECT name FROM people")).await.allowed();
    run.check(ask("SELECT * FROM people")).await.denied(Code::DatabaseNotAllowed, "people.ssn");
    let other = open(&kernel, "bob").await;
    other.check(ask("DELETE FROM pets")).await.denied(Code::DatabaseNotAllowed, "only reads");
    for args in [json!({"table": "pets"}), json!({"sql": "DELETE FROM pets; DELETE FROM toys"})] {
        run.check(request("database.exec", args)).await.allowed();
    }
    let frame = run.call(ask("SELECT 1")).await.allowed();
    let fault = frame.result().unwrap_err();
    assert!(
        fault.kind() == FaultKind::Unsupported && fault.to_string().contains("--database crm=")
    );
    assert_replays(&kernel, &run).await;

    let (_kernel, run) = world.start("name: reader\nextends: safe").await;
    run.check(ask("SELECT `name` FROM pets")).await.allowed();
    run.check(ask("FROBNICATE pets")).await.denied(Code::NotEntitled, "add `exec`");
}

#[test]
fn mistakes_are_found_at_start_up() {
    let world = World::new();
    let error = |rules: &str, name: &str, location: &str| {
        let builder = world.builder(&format!("{ALLOW_ALL}databases: {{shop: {{{rules}}}}}"));
        builder.database(name, location).build().err().unwrap().to_string()
    };
    assert!(error("deniedTabels: [a]", "shop", "a.db").contains("deniedTabels"));
    assert!(error("deniedTables: ['pay*']", "shop", "a.db").contains("names no table"));
    for (name, location, saying) in [
        ("shop", "mysql://ann:hunter2@127.0.0.1/a", "not a SQLite file"),
        ("shop", "postgres://ann:hunter2@127.0.0.1:port/a", "has a URL"),
        ("shop", "postgres://ann:hunter2@127.0.0.1/a?sslmode=on", "sslmode"),
        ("postgres://ann:hunter2@127.0.0.1/a?sslmode", "require", "plain name"),
        ("shop", world.path("state/ledger.db").to_str().unwrap(), "own files"),
        ("shop", world.path("ws/../state/ledger.db").to_str().unwrap(), "own files"),
    ] {
        std::fs::create_dir_all(world.path("state")).unwrap();
        let said = error("", name, location);
        assert!(said.contains(saying) && !said.contains("hunter2"), "{said}");
    }
}

#[tokio::test]
async fn what_would_be_passed_over_is_refused_and_nothing_runs() {
    for shop in Shop::both("") {
        for (name, value) in [("where", json!({"id": 1})), ("dryRun", json!(true))] {
            shop.refuses("exec", json!({"query": "DELETE FROM pets", name: value}), name).await;
        }
        assert_eq!(shop.rows("SELECT count(*) AS n FROM pets").await, json!([{"n": 2}]));
    }
}

#[tokio::test]
async fn a_frame_says_that_the_driver_cut_its_rows() {
    for shop in Shop::both("maxRows: 1") {
        assert!(shop.frame("query", "SELECT * FROM pets").await.truncated());
        assert!(!shop.frame("query", "SELECT * FROM safe").await.truncated());
    }
}
