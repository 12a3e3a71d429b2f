use serde_json::json;
use writgate_core::{Access, Code, Driver, Effect, Fact, FaultKind, Label, Source, TableFact};
use writgate_executors::Undriven;

use crate::rig::{Rig, allowed, denied, failed};

#[tokio::test]
async fn everything_is_decided_and_nothing_runs() {
    let rig = Rig::placeless(Undriven::new(), json!({})).await;
    let args = json!({"command": "pwd", "table": "pets", "url": "https://a.test/"});
    let offered = Undriven::new().capabilities().to_vec();
    assert_eq!(offered.len(), 10);
    for capability in offered {
        let name = capability.id.as_str();
        assert_eq!(rig.facts(name, args.clone()).await.unwrap().effect, capability.effect);
        allowed(rig.check(name, args.clone()).await);
        failed(rig.call(name, args.clone()).await, FaultKind::Unsupported, "ask for a check");
    }
    denied(rig.call("shell.spawn", args).await, Code::UnknownCapability, "shell.spawn");
}

#[tokio::test]
async fn a_query_is_a_read_only_if_it_plainly_is_one() {
    let rig = Rig::placeless(Undriven::new(), json!({})).await;
    let reads = [
        "select * from pets where name = 'it''s; DROP' and id = $1;",
        "WITH p AS (SELECT name FROM pets) SELECT count(*) FROM p",
        "EXPLAIN QUERY PLAN SELECT * FROM pets",
        "PRAGMA table_info(pets)",
        "PRAGMA main.index_list('pets')",
        "-- don't delete\n/* insert */ (SELECT \"update\", updated_at, [a b], `c` FROM pets)",
        "SELECT replace(name, 'a', 'b'), tags[1], 1.5e3, x::text FROM pets --all",
    ];
    let writes = [
        "WITH n(v) AS (VALUES ('Rex')) INSERT INTO pets(name) SELECT v FROM n",
        "SELECT 1; VACUUM",
        "SELECT 1 DROP TABLE pets",
        "SELECT 1into copy",
        "SELECT 1.e0into copy",
        "EXPLAIN ANALYZE DELETE FROM pets",
        "EXPLAIN PRAGMA writable_schema = 1",
        "PRAGMA journal_mode = off",
        "SELECT pg_catalog.\"setval\" ('s', 1)",
        "SELECT 'a\\''; DELETE FROM pets; -- '",
        "SELECT $$'$$; DELETE FROM pets; -- '",
        "SELECT [']; DELETE FROM pets; -- ']",
        "SELECT 1 /* /* */ ' */; DELETE FROM pets; -- '",
        "SELECT 1 /*! INTO OUTFILE 'x' */",
        "SELECT 1 -- x\r; DELETE FROM pets",
        "SELECT 1--1; DELETE FROM pets",
        "SELECT 'unclosed",
    ];
    for (all, effect, access) in
        [(&reads[..], Effect::Read, Access::Read), (&writes[..], Effect::Modify, Access::Write)]
    {
        for sql in all {
            let facts = rig.facts("database.query", json!({"query": sql})).await.unwrap();
            let touched = vec![Fact::Table(TableFact::new("default", None, access))];
            assert_eq!((facts.effect, facts.touches), (effect, touched), "{sql}");
        }
    }
}

#[tokio::test]
async fn databases_and_tables_are_named() {
    let rig = Rig::placeless(Undriven::new(), json!({"allowedDatabases": ["zoo"]})).await;
    let args = json!({"database": "zoo", "table": "pets", "op": "delete"});
    let pets = Fact::Table(TableFact::new("zoo", Some("pets".into()), Access::Write));
    assert_eq!(rig.facts("database.query", args.clone()).await.unwrap().touches, [pets]);
    allowed(rig.check("database.mutate", args).await);

    let check = |args| rig.check("database.query", args);
    denied(check(json!({"table": "pets"})).await, Code::DatabaseNotAllowed, "default");
    denied(check(json!({"database": "zoo"})).await, Code::InvalidArguments, "`query` or `table`");
}

#[tokio::test]
async fn documents_and_pages_are_untrusted() {
    let rig = Rig::placeless(Undriven::new(), json!({"allowedHosts": ["a.test"]})).await;
    for (name, args, source, origin) in [
        ("retrieval.search", json!({"source": "wiki", "query": "x"}), Source::Rag, "wiki"),
        ("browser.navigate", json!({"url": "https://A.test/"}), Source::Web, "a.test"),
        ("browser.click", json!({"selector": "#next"}), Source::Web, "browser"),
    ] {
        let facts = rig.facts(name, args.clone()).await.unwrap();
        assert!(facts.labels.iter().eq([&Label::new(source, origin)]));
        allowed(rig.check(name, args).await);
    }
    let check = |url| rig.check("browser.submit", json!({"url": url}));
    denied(check("https://b.test/").await, Code::HostNotAllowed, "b.test");
    denied(check("file:///notes.txt").await, Code::InvalidArguments, "http:// or https://");
}
