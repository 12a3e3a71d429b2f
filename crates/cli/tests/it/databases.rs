use serde_json::json;

use crate::machine::{HOST, Machine, OPERATOR};

#[test]
fn the_sidecar_queries_the_databases_that_it_was_given() {
    let machine = Machine::new();
    let shop = rusqlite::Connection::open(machine.path("ws/docs/shop.db")).unwrap();
    shop.execute_batch("CREATE TABLE pets (name, chip); INSERT INTO pets VALUES ('Tom', 7)")
        .unwrap();
    let policy = "name: shop\nextends: safe\ndatabases: {shop: {deniedColumns: [pets.chip]}}";
    let databases = "--database shop=docs/shop.db --database other=other.db";
    let flags = format!("--auth-token {HOST} --operator-token {OPERATOR} {databases}");
    let sidecar = machine.sidecar_with(policy, &flags);
    let run = sidecar.open("ann");
    let query =
        |sql| sidecar.call(&run, "database.query", json!({"database": "shop", "query": sql}));

    assert_eq!(
        query("SELECT name FROM pets")["frame"]["content"],
        json!({"rows": [{"name": "Tom"}]})
    );
    assert_eq!(query("SELECT * FROM pets")["code"], "database_not_allowed");
    assert_eq!(query("DELETE FROM pets")["verdict"], "deny");
    let unnamed = sidecar.call(&run, "database.query", json!({"query": "SELECT 1"}));
    assert_eq!(unnamed["reason"], "say in `database` which one: other, shop");
    let file = sidecar.call(&run, "file.read", json!({"path": "docs/shop.db"}));
    assert_eq!(file["code"], "protected_path");
}

#[test]
fn the_ledger_is_no_database_and_mistaken_rules_do_not_validate() {
    let machine = Machine::new();
    let ledger = machine.path("state/ledger.db");
    let ran = machine.run(&format!("sidecar --port 0 --database log={}", ledger.display()));
    assert!(ran.status == 2 && ran.err.contains("own files"), "{}", ran.err);

    machine.write("ws/p.yaml", "name: p\nextends: safe\ndatabases: {shop: {maxRow: 5}}");
    let ran = machine.run("policy validate p.yaml");
    assert!(ran.status == 1 && format!("{}{}", ran.out, ran.err).contains("maxRows"));
}
