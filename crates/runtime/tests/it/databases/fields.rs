use serde_json::json;

use super::Shop;
use crate::world::ALLOW_ALL;

const LISTED: &str = "{allowedFields: [id, name, line_2]}";

fn shops() -> impl Iterator<Item = Shop> {
    let places = [
        format!("capabilities: {{database.query: {LISTED}, database.exec: {LISTED}}}"),
        format!("firewall: {{capabilities: {{database.*: {LISTED}}}}}"),
    ];
    places.into_iter().flat_map(shops_with)
}

fn shops_with(list: String) -> impl Iterator<Item = Shop> {
    Shop::both("").map(move |mut shop| {
        let file = shop.world.path("ws/shop.db").display().to_string();
        let location = shop.server.as_ref().map_or(file, |server| server.url(""));
        let policy = format!("{ALLOW_ALL}{list}");
        shop.kernel = shop.world.builder(&policy).database("shop", &location).build().unwrap();
        shop
    })
}

#[tokio::test]
async fn no_other_column_gets_out_under_an_allowed_name() {
    for shop in shops() {
        let anywhere = [
            "SELECT ssn AS name FROM people",
            r#"SELECT id, ssn "name" FROM people"#,
            "SELECT name || ssn AS name FROM people",
            "SELECT ssn IS DISTINCT FROM 'x' AS name FROM people",
            "SELECT (SELECT ssn FROM people LIMIT 1) AS name FROM pets",
            "SELECT name FROM people UNION SELECT ssn FROM people",
            "SELECT * FROM (SELECT ssn AS name FROM people) AS p",
            "SELECT p.name FROM pets, (SELECT ssn AS name FROM people) AS p",
            "WITH p(name) AS (SELECT ssn FROM people) SELECT name FROM p",
            "SELECT n AS name FROM numbers",
            "SELECT 1 AS line, ssn AS line FROM people",
            "SELECT ssn AS name FROM people FULL JOIN (SELECT '' AS ssn) AS x USING (ssn)",
            "DELETE FROM people RETURNING ssn AS name",
        ];
        let own: &[_] = if let Some(server) = &shop.server {
            server.run(
                "CREATE FUNCTION one() RETURNS text AS 'SELECT min(ssn) FROM people' LANGUAGE sql",
            );
            &[
                "SELECT p::text AS name FROM people p",
                "SELECT name FROM people p(a, b, name)",
                "SELECT one() AS name",
            ]
        } else {
            let hidden = "SELECT name FROM people WHERE $a(') UNION SELECT ssn FROM people --')";
            shop.refuses("query", json!({"query": hidden, "params": [0]}), "parameter's name")
                .await;
            for hidden in [
                "SELECT :from, ssn AS name FROM people",
                "SELECT ssn AS name, @returning FROM people",
                "SELECT ssn AS name, #returning FROM people",
                "SELECT p.name FROM pets JOIN safe ON :where, (SELECT ssn AS name FROM people) p",
                "SELECT name FROM people WHERE ?1union SELECT ssn FROM people",
            ] {
                let args = json!({"query": hidden, "params": [1]});
                shop.refuses("query", args, "`allowedFields`").await;
            }
            let honest = "SELECT * FROM people WHERE id <> :except";
            let rows = shop.rows(json!({"query": honest, "params": {"except": 2}})).await;
            assert_eq!(rows, json!([{"id": 1, "name": "Ann"}]));
            &["SELECT j.id FROM people, json_each(json_quote(ssn)) AS j"]
        };
        for sql in anywhere.iter().chain(own) {
            shop.refuses("exec", *sql, "`allowedFields`").await;
        }

        let ann = json!([{"id": 1, "name": "Ann"}]);
        for sql in [
            "SELECT * FROM people WHERE id = 1",
            "SELECT DISTINCT p.* FROM people AS p WHERE ssn IN (SELECT min(ssn) FROM people);",
            r#"SELECT "p"."id" AS "id", p.name, length(ssn) AS n FROM people p ORDER BY ssn LIMIT 1"#,
            "SELECT p.id, p.name FROM people p JOIN safe s ON (s.id = p.id AND word <> '')",
            "SELECT min(id) AS id, min(name) AS name FROM people",
            "UPDATE people SET ssn = NULL WHERE id = 1 RETURNING *",
        ] {
            assert_eq!(shop.exec(sql).await["rows"], ann, "{sql}");
        }
        assert_eq!(shop.rows(json!({"table": "people", "where": {"id": 1}})).await, ann);
    }
}

#[tokio::test]
async fn no_other_column_gets_out_in_an_error() {
    for shop in shops() {
        let quoting = if shop.server.is_some() { "X::int" } else { "json_extract('{}', X)" };
        let of = |column| format!("SELECT {} AS n FROM people", quoting.replace('X', column));
        for (sql, saying) in [
            (of("ssn"), "`allowedFields`"),
            (of("name"), "Ann"),
            ("SELECT ssn, nmae FROM people".into(), "nmae"),
            ("UPDATE people SET name = NULL".into(), "name"),
            ("UPDATE people SET name = NULL WHERE ssn <> ''".into(), "name"),
        ] {
            let fault = shop.fault("exec", sql).await.to_string();
            assert!(fault.contains(saying) && !fault.contains("ssn-"), "{fault}");
        }
    }
}
