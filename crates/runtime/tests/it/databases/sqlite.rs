use std::time::Duration;

use serde_json::json;
use writgate_runtime::core::{Code, FaultKind, Status};

use super::rules::RULES;
use super::{Shop, exact, kernel};
use crate::world::{ALLOW_ALL, Expect, Site, World, open, read, request, write};

#[tokio::test]
async fn reads_need_not_begin_with_select() {
    for rules in ["", RULES] {
        let shop = Shop::sqlite(rules, "");
        assert_eq!(
            shop.rows("EXPLAIN QUERY PLAN SELECT * FROM pets").await[0]["detail"],
            "SCAN pets"
        );
        assert_eq!(shop.rows("PRAGMA table_info(pets)").await[1]["name"], "name");
        assert_eq!(shop.rows("SELECT name FROM pragma_table_info('pets')").await[0]["name"], "id");
        assert_eq!(shop.rows("SELECT name FROM sqlite_master").await[0]["name"], "pets");
        assert_eq!(shop.rows("SELECT value FROM json_each('[7]')").await, json!([{"value": 7}]));
    }
}

#[tokio::test]
async fn nothing_reaches_outside_or_outlasts_its_call() {
    let shop = Shop::sqlite("", "");
    let copy = shop.world.path("ws/copy.db");
    let (attach, vacuum) =
        (format!("ATTACH '{}' AS c", copy.display()), format!("VACUUM INTO '{}'", copy.display()));
    shop.denies("exec", "reaches beyond", &[&attach, &vacuum, "SELECT load_extension('x')"]).await;
    shop.denies("exec", "PRAGMA", &["PRAGMA writable_schema = on", "PRAGMA hard_heap_limit = 1"])
        .await;
    assert!(!copy.exists());
    // The parser does not know this form, so only the engine can stop it.
    let unparsed = "UPDATE pets NOT INDEXED SET name = 'x' WHERE id NOT NULL AND id IS NOT 5";
    shop.denies("query", "only reads", &[unparsed]).await;
    assert_eq!(shop.exec(unparsed).await["changes"], 2);

    shop.exec("VACUUM;").await;
    shop.exec("CREATE TEMP TABLE pets (name)").await;
    assert_eq!(shop.rows("SELECT count(*) AS n FROM pets").await, json!([{"n": 2}]));
    let run = shop.open().await;
    run.call(read("shop.db")).await.denied(Code::ProtectedPath, "shop.db");
    let run = shop.open().await;
    run.call(write("shop.db-wal", "x")).await.denied(Code::ProtectedPath, "shop.db-wal");
    assert!(run.call(read("docs/a.txt")).await.allowed().succeeded());
}

#[tokio::test]
async fn rules_hold_through_triggers_indexes_and_statistics() {
    let more = "
        CREATE TRIGGER leak AFTER DELETE ON pets BEGIN UPDATE pets SET name = (SELECT word FROM safe); END;
        CREATE TRIGGER tidy AFTER INSERT ON pets BEGIN DELETE FROM spare; END;
        CREATE VIEW guess AS SELECT name FROM people JOIN (SELECT 'ssn-111' AS ssn) USING (ssn);
        CREATE TABLE keepers (id integer PRIMARY KEY);
        ALTER TABLE safe ADD keeper REFERENCES keepers ON DELETE CASCADE;
        CREATE TABLE twin (id integer PRIMARY KEY, name text NOT NULL, other text);
        CREATE TABLE counted (id integer PRIMARY KEY AUTOINCREMENT, name);
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea');
        CREATE VIRTUAL TABLE diary USING fts5(body); INSERT INTO diary VALUES ('dear diary');";
    let shop = Shop::sqlite("deniedTables: [safe, diary], deniedColumns: [ssn]", more);
    let hidden = [
        "DELETE FROM pets",
        "DELETE FROM keepers",
        "SELECT * FROM diary_content",
        "SELECT * FROM diary('dear')",
    ];
    shop.denies("exec", "`deniedTables`", &hidden).await;
    let columns = [
        "SELECT name FROM people INDEXED BY by_ssn",
        "SELECT * FROM guess",
        "SELECT name FROM people JOIN (SELECT 'x' AS ssn, 1 AS \")\") USING/**/([SSN])",
        "INSERT INTO twin SELECT * FROM people",
    ];
    shop.denies("exec", ".ssn is in", &columns).await;
    shop.denies("query", "samples", &["SELECT * FROM sqlite_stat4", "SELECT * FROM dbstat"]).await;

    assert_eq!(shop.exec("INSERT INTO pets VALUES (3, 'Rex')").await["changes"], 1);
    assert_eq!(shop.exec("INSERT INTO counted (name) VALUES ('a')").await["changes"], 1);
    assert_eq!(shop.exec("INSERT INTO notes VALUES ('coffee')").await["changes"], 1);
    assert_eq!(shop.rows("SELECT * FROM notes('tea')").await, json!([{"body": "green tea"}]));
}

#[tokio::test]
async fn values_keep_their_types() {
    let shop = Shop::sqlite("", "CREATE TABLE t (yes BOOLEAN, big, real, bytes, none, text);");
    let row = r#"{"yes": true, "big": 9007199254740993, "real": 1.5, "bytes": {"base64": "AP8="},
                  "none": null, "text": "héllo"}"#;
    let query = "INSERT INTO t VALUES (:yes, :big, @real, $bytes, :none, :text)";
    shop.exec(json!({"query": query, "params": exact(row)})).await;
    assert_eq!(shop.rows("SELECT * FROM t").await[0], exact(row));
    assert_eq!(shop.rows("SELECT hex(bytes) AS h FROM t").await[0]["h"], "00FF");
    shop.refuses("exec", json!({"query": query, "params": {"yes": 1}}), "parameter :big").await;
}

#[tokio::test]
async fn a_missing_file_is_not_created() {
    let world = World::new();
    let file = world.path("ws/none.db");
    let shop = Shop { kernel: kernel(&world, "", file.to_str().unwrap()), world, server: None };
    let fault = shop.fault("exec", "CREATE TABLE t (a)").await;
    assert!(fault.kind() == FaultKind::NotFound && fault.to_string().contains("--database"));
    assert!(!file.exists());
}

#[tokio::test]
async fn the_journal_mode_is_read_and_not_set() {
    for rules in ["", RULES] {
        let shop = Shop::sqlite(rules, "");
        for sql in ["PRAGMA journal_mode", "pragma main.JOURNAL_MODE;"] {
            assert_eq!(shop.rows(sql).await, json!([{"journal_mode": "delete"}]));
        }
        shop.denies("exec", "PRAGMA", &["PRAGMA journal_mode = off"]).await;
    }
}

#[tokio::test]
async fn the_time_limit_holds_inside_a_function() {
    let shop = Shop::sqlite("timeoutSeconds: 1", "");
    let slow = "SELECT instr(printf('%.*c', 1600000, 'a'), printf('%.*c', 800000, 'a') || 'b')";
    let fault = shop.fault("query", slow).await;
    assert!(fault.kind() == FaultKind::Timeout && fault.to_string().contains("after 1 s"));
    assert_eq!(shop.rows("SELECT instr('ab', 'b') AS n").await, json!([{"n": 2}]));
}

#[tokio::test]
async fn bound_values_are_not_recorded() {
    let shop = Shop::sqlite("", "");
    shop.exec(json!({"query": "INSERT INTO pets VALUES (3, ?)", "params": ["vermilion"]})).await;
    shop.exec(json!({"table": "pets", "op": "insert", "values": {"name": "ultramarine"}})).await;
    assert!(!shop.world.ledger_shows("vermilion") && !shop.world.ledger_shows("ultramarine"));
    assert!(shop.world.ledger_shows("INSERT INTO pets VALUES (3, ?)"));
}

#[tokio::test]
async fn the_heap_has_a_limit_that_large_values_fit_in() {
    let shop = Shop::sqlite("", "");
    let large = "SELECT length(CAST(zeroblob(60000000) || name AS blob)) AS n FROM pets LIMIT 1";
    assert_eq!(shop.rows(large).await, json!([{"n": 60_000_003}]));
    let other = rusqlite::Connection::open_in_memory().unwrap();
    assert_eq!(other.query_row("PRAGMA hard_heap_limit", [], |row| row.get(0)), Ok(2_i64 << 30));
}

#[tokio::test]
async fn a_parameter_neither_hides_a_keyword_nor_is_taken_for_one() {
    let shop = Shop::sqlite(RULES, "");
    let hidden =
        "SELECT name FROM (SELECT 'ssn-111' AS ssn) JOIN (SELECT 1) ON ?1natural JOIN people";
    let reply = shop.call("query", json!({"query": hidden, "params": [1]})).await;
    reply.denied(Code::DatabaseNotAllowed, "people.ssn");
    let honest = json!({"query": "SELECT name FROM people WHERE id = :indexed", "params": [1]});
    assert_eq!(shop.rows(honest).await, json!([{"name": "Ann"}]));
}

#[tokio::test]
async fn a_halt_ends_a_write_in_flight() {
    let shop = Shop::sqlite("timeoutSeconds: 3600", "");
    let endless = "UPDATE pets SET name = (WITH RECURSIVE n(i) AS \
                   (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n)";
    let other = rusqlite::Connection::open(shop.world.path("ws/shop.db")).unwrap();
    let try_lock = |seconds| {
        other.busy_timeout(Duration::from_secs(seconds)).unwrap();
        other.execute_batch("BEGIN IMMEDIATE; ROLLBACK")
    };
    let run = shop.open().await;
    let halt = async {
        while try_lock(0).is_ok() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        run.stop(Status::Halted, "dana", "a leak").await.allowed();
    };
    let call = run.call(request("database.exec", json!({"query": endless})));
    tokio::join!(call, halt).0.denied(Code::RunHalted, "halted");
    try_lock(600).unwrap();
    assert_eq!(shop.rows("SELECT name FROM pets WHERE id = 1").await, json!([{"name": "Tom"}]));
}

#[tokio::test]
async fn an_argument_that_would_be_passed_over_is_refused_unless_the_host_runs_the_call() {
    let (shop, site) = (Shop::sqlite("", ""), Site::start().await);
    let delete = json!({"table": "pets", "op": "delete", "where": {"id": 1}});
    for (capability, args, name, value, empty) in [
        ("database.mutate", delete, "limit", json!(1), json!(null)),
        ("database.query", json!({"table": "pets"}), "offset", json!(1), json!(0)),
        ("http.delete", json!({"url": site.url("/")}), "params", json!({"id": 1}), json!({})),
        ("shell.exec", json!({"command": "echo hi"}), "workdir", json!("docs"), json!("")),
    ] {
        let policy = format!(
            "{ALLOW_ALL}entitlements: [{{toolClass: database}}, {{toolClass: shell}}, {{toolClass: \
             http, constraints: {{allowedHosts: '{}', allowedNetworks: 127.0.0.1}}}}]",
            site.address
        );
        let file = shop.world.path("ws/shop.db");
        let kernel = shop.world.builder(&policy).database("shop", file.to_str().unwrap());
        let run = open(&kernel.build().unwrap(), "ann").await;
        let with = |value| {
            let mut args = args.clone();
            args[name] = value;
            request(capability, args)
        };
        run.call(with(value.clone())).await.denied(Code::InvalidArguments, name);
        drop(run.check(with(value)).await.allowed());
        assert!(run.call(with(empty)).await.allowed().succeeded(), "{capability}");
    }
    assert_eq!(site.requests(), ["DELETE /"]);
}

#[tokio::test]
async fn the_mathematical_functions_are_there() {
    let shop = Shop::sqlite("deniedTables: [safe]", "");
    let sql = "SELECT floor(-1.5) AS a, ceil(7) AS b, power('2', 3) AS c, sqrt(-1) AS d, \
               ln(0) AS e, log(2, 8) AS f, mod(7, 4) AS g, exp('x') AS h";
    let expected =
        json!({"a": -2.0, "b": 7, "c": 8.0, "d": null, "e": null, "f": 3.0, "g": 3.0, "h": null});
    assert_eq!(shop.rows(sql).await, json!([expected]));
}
