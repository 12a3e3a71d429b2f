use serde_json::json;

use super::rules::RULES;
use super::{Shop, exact, kernel};
use writgate_testkit::postgres::PASSWORD;

#[tokio::test]
async fn nothing_reaches_outside_or_outlasts_its_call() {
    let more = "
        CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM pets';
        CREATE FUNCTION stray() RETURNS text LANGUAGE sql AS $$SELECT set_config('search_path', '', false)$$;";
    let Some(shop) = Shop::postgres("", more) else { return };
    let outside = [
        "COPY pets TO STDOUT",
        "COPY pets TO PROGRAM 'true'",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT U&\"\\0070g_read_file\"('PG_VERSION')",
        "SELECT 1 --\r, pg_read_file('PG_VERSION')",
        "SELECT * FROM dblink('', 'SELECT 1') AS t(n int)",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT pg_advisory_lock(1)",
        "SELECT * FROM pg_shadow",
        "SELECT * FROM information_schema.user_mapping_options",
        "SELECT * FROM information_schema._pg_user_mappings",
        "SELECT * FROM information_schema.foreign_server_options",
        "SELECT * FROM information_schema._pg_foreign_data_wrappers",
        "CREATE VIEW v AS SELECT * FROM information_schema.USER_MAPPING_OPTIONS",
        "SELECT a::text FROM pg_authid a",
        "SELECT * FROM pg_hba_file_rules",
        "CREATE TABLE t AS SELECT * FROM pg_authid",
        "UPDATE pg_settings SET setting = '0' WHERE name = 'statement_timeout'",
        "SET TRANSACTION READ WRITE",
        "/* /* */ SELECT */ ; SET statement_timeout = 0",
        "DO $$ BEGIN END $$",
        "ALTER ROLE owner PASSWORD 'x'",
        "LISTEN news",
    ];
    shop.denies("exec", "reaches beyond", &outside).await;
    let writes = ["SELECT wipe()", "WITH d AS (DELETE FROM pets RETURNING 1) SELECT * FROM d"];
    shop.denies("query", "only reads", &writes).await;

    shop.exec("SELECT stray()").await;
    shop.exec("CREATE TEMP TABLE pets (name text)").await;
    assert_eq!(shop.rows("SELECT count(*) AS n FROM pets").await, json!([{"n": 2}]));
    for honest in [
        "SELECT 'pg_read_file' AS word",
        "SELECT pg_size_pretty(pg_total_relation_size('pets'))",
        "SELECT tablename FROM pg_catalog.pg_tables WHERE tablename = 'pets'",
        "SELECT relname, relkind, reltype::regtype FROM pg_class WHERE relname = 'pets'",
        "SELECT rolname FROM pg_roles WHERE rolname = 'owner'",
        "SELECT state FROM pg_stat_activity WHERE pid = pg_backend_pid()",
        "SELECT setting FROM pg_settings WHERE name = 'work_mem'",
        "SELECT * FROM pg_indexes WHERE indexname = 'by_ssn'",
        "SELECT * FROM pg_stat_user_tables WHERE relname = 'pets'",
        "SELECT count(*) FROM information_schema.user_mappings",
        "SELECT count(srvname) FROM pg_foreign_server",
        "SELECT 1 AS user_mapping_options",
        "SHOW server_version",
    ] {
        assert_eq!(shop.rows(honest).await.as_array().unwrap().len(), 1, "{honest}");
    }
}

#[tokio::test]
async fn rules_hold_through_whole_rows_functions_triggers_and_statistics() {
    let more = "
        CREATE MATERIALIZED VIEW copied AS SELECT * FROM numbers;
        CREATE FUNCTION spill() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT word FROM safe); END';
        CREATE FUNCTION first() RETURNS text LANGUAGE sql AS 'SELECT min(ssn) FROM people';
        CREATE FUNCTION twice(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2';
        CREATE FUNCTION leak() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = spill(); RETURN NEW; END';
        CREATE TRIGGER leak BEFORE UPDATE ON pets FOR EACH ROW EXECUTE FUNCTION leak();
        CREATE TABLE keepers (id int PRIMARY KEY); INSERT INTO keepers VALUES (1);
        ALTER TABLE safe ADD FOREIGN KEY (id) REFERENCES keepers ON DELETE CASCADE;
        CREATE TABLE staff () INHERITS (people);";
    let Some(shop) = Shop::postgres(RULES, more) else { return };
    let columns = [
        "SELECT p FROM people p",
        "SELECT to_json(people) FROM people",
        "SELECT (p).name FROM people p WHERE p::text LIKE '%111%'",
        "TABLE people",
        "SELECT c FROM people AS p(a, b, c)",
        "SELECT ssn FROM people AS \" :relid 1259 :selectedCols (b) \"",
        "SELECT j FROM (people JOIN pets USING (id)) j",
        "SELECT n FROM copied",
        "SELECT ssn FROM staff",
        "EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1 FROM people WHERE ssn = ''",
    ];
    shop.denies("query", "people.ssn", &columns).await;
    shop.denies("query", "`deniedColumns` of people", &["SELECT first()"]).await;
    let tables = ["SELECT spill()", "UPDATE pets SET name = ''", "DELETE FROM keepers"];
    shop.denies("exec", "`deniedTables`", &tables).await;
    let samples =
        ["SELECT histogram_bounds::text FROM pg_stats", "SELECT query FROM pg_stat_activity"];
    shop.denies("query", "samples", &samples).await;
    shop.denies("exec", "schema", &["SELECT * INTO loot FROM numbers"]).await;
    let fault = shop.fault("query", "SELECT spill()::int").await.to_string();
    assert!(fault.contains("22P02") && !fault.contains("swordfish"), "{fault}");

    assert_eq!(
        shop.rows("SELECT min(name), twice(2) FROM pets").await,
        json!([{"min": "Fido", "twice": 4}])
    );
    assert_eq!(shop.rows("SELECT * FROM keepers").await, json!([{"id": 1}]));
    let upsert = "INSERT INTO people (id, name) VALUES (1, 'Al') \
                  ON CONFLICT (id) DO UPDATE SET name = excluded.name RETURNING name";
    assert_eq!(shop.exec(upsert).await, json!({"changes": 1, "rows": [{"name": "Al"}]}));
    let columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 'keepers'";
    assert_eq!(shop.rows(columns).await, json!([{"column_name": "id"}]));
}

#[tokio::test]
async fn a_role_lets_the_servers_own_grants_decide() {
    let more = "CREATE ROLE agent; GRANT SELECT ON pets TO agent;";
    let Some(shop) = Shop::postgres("role: agent", more) else { return };
    shop.denies("query", "permission denied", &["SELECT * FROM safe"]).await;
    shop.denies(
        "exec",
        "reaches beyond",
        &["RESET ROLE", "SELECT set_config('role', 'owner', true)"],
    )
    .await;
    assert_eq!(shop.rows("SELECT count(*) FROM pets").await, json!([{"count": 2}]));
}

#[tokio::test]
async fn values_keep_their_types() {
    let more = "
        CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN tags AS text[];
        CREATE TABLE t (big int8, sum numeric, real float8, yes bool, bytes bytea, none int, day date,
            at timestamptz, span interval, id uuid, doc jsonb, word json, grid int[], tags tags,
            mood mood, net inet, range int4range);";
    let Some(shop) = Shop::postgres("", more) else { return };
    let row = exact(
        r#"{"big": 9007199254740993, "sum": 123456789012345678901234567890.10, "real": 0.1,
        "yes": true, "bytes": {"base64": "AP8="}, "none": null, "day": "2024-02-29",
        "at": "2024-02-29T10:00:00+00:00", "span": "1 day 02:00:00",
        "id": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "doc": {"a": [1, null]}, "word": "hello",
        "grid": [[1, 2], [3, null]], "tags": ["a,\"b\\", "NULL"], "mood": "glad",
        "net": "192.0.2.0/24", "range": "[1,5)"}"#,
    );
    shop.exec(json!({"table": "t", "op": "insert", "values": row})).await;
    assert_eq!(shop.rows("SELECT * FROM t").await[0], row);
    let any = json!({"query": "SELECT p FROM pets p WHERE id = ANY($1)", "params": [["2", 7]]});
    assert_eq!(shop.rows(any).await, json!([{"p": {"id": 2, "name": "Fido"}}]));
    let many = shop.rows("SELECT n::numeric, n::text AS t FROM generate_series(1, 900) n").await;
    assert_eq!(many[899], json!({"n": 900, "t": "900"}));
}

#[tokio::test]
async fn it_connects_as_sslmode_says_and_again_after_a_restart() {
    let Some(mut shop) = Shop::postgres("", "") else { return };
    let server = shop.server.take().unwrap();
    let root = format!("sslrootcert={}", server.path("server.crt").display());
    let secure = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    for (url, expected) in [
        (server.url("?sslmode=disable"), Ok(false)),
        (server.url("?sslmode=require&connect_timeout=20"), Ok(true)),
        (server.url(&format!("?sslmode=verify-ca&{root}")), Ok(true)),
        (server.url(&format!("?sslmode=verify-full&{root}")), Err("not valid for name")),
        (
            server.url(&format!("?sslmode=verify-full&hostaddr=127.0.0.1&{root}")).replacen(
                "127.0.0.1",
                "localhost",
                1,
            ),
            Ok(true),
        ),
        (server.url("?sslmode=verify-full"), Err("UnknownIssuer")),
        (server.url("").replace(PASSWORD, &format!("{PASSWORD}?")), Err("authentication failed")),
        (server.url(""), Ok(true)),
    ] {
        shop.kernel = kernel(&shop.world, "", &url);
        match expected {
            Ok(ssl) => assert_eq!(shop.rows(secure).await, json!([{"ssl": ssl}]), "{url}"),
            Err(saying) => {
                let fault = shop.fault("query", secure).await.to_string();
                assert!(fault.contains(saying) && !fault.contains(PASSWORD), "{fault}");
            }
        }
    }
    assert!(server.stop() && server.launch());
    assert_eq!(shop.rows(secure).await, json!([{"ssl": true}]));
    assert!(server.stop());
    assert!(shop.fault("query", secure).await.to_string().contains("cannot connect"));
    assert!(server.launch());
    assert_eq!(shop.rows(secure).await, json!([{"ssl": true}]));
}

#[tokio::test]
async fn a_question_mark_gets_a_hint() {
    let Some(shop) = Shop::postgres("", "") else { return };
    let marked = json!({"query": "SELECT name FROM pets WHERE id = ?", "params": [1]});
    assert!(shop.fault("query", marked).await.to_string().contains("$1, $2"));
    assert_eq!(shop.rows("SELECT '[]'::jsonb ? 'a' AS has").await, json!([{"has": false}]));
}

#[test]
fn the_systems_roots_go_with_verify_full_alone() {
    let world = crate::world::World::new();
    let build = |mode: &str| {
        let url = format!("postgres://ann@127.0.0.1:1/shop?sslrootcert=system{mode}");
        world.builder(crate::world::ALLOW_ALL).database("shop", &url).build().map(drop)
    };
    for mode in ["disable", "prefer", "require", "verify-ca"] {
        let error = build(&format!("&sslmode={mode}")).unwrap_err();
        assert!(error.to_string().contains("needs sslmode=verify-full"), "{error}");
    }
    assert!(build("").is_ok() && build("&sslmode=verify-full").is_ok());
}

#[tokio::test]
async fn a_function_that_catches_an_error_hides_no_table() {
    let catching = |name: &str, value: &str| {
        format!(
            "CREATE FUNCTION {name}() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN \
             RETURN ({value})::bigint::text; EXCEPTION WHEN others THEN RETURN sqlerrm; END $$;"
        )
    };
    let more = [
        catching("number", "SELECT ssn FROM people WHERE id = 1"),
        catching("word", "SELECT word FROM safe"),
        catching("pet", "SELECT min(name) FROM pets"),
    ];
    let rules = "deniedColumns: [people.ssn], deniedTables: [safe]";
    let Some(shop) = Shop::postgres(rules, &more.concat()) else { return };
    shop.denies("query", "", &["SELECT number()", "SELECT word()", "SELECT number()"]).await;
    assert!(shop.rows("SELECT pet()").await.to_string().contains("Fido"));
}

#[tokio::test]
async fn an_extension_that_reads_no_table_is_no_unseen_code() {
    let more = "CREATE EXTENSION \"uuid-ossp\";
        ALTER TABLE people ADD uid uuid DEFAULT uuid_generate_v4();";
    let Some(shop) = Shop::postgres("deniedColumns: [people.ssn]", more) else { return };
    assert_eq!(shop.exec("INSERT INTO people (id, name) VALUES (3, 'Cy')").await["changes"], 1);
}
