//! What SQL texts read and write.

use std::collections::BTreeSet;

use writgate_inspect::sql::Dialect::{Postgres, Sqlite};
use writgate_inspect::sql::{Error, MAX_LENGTH, analyse};

fn list(names: &BTreeSet<String>) -> String {
    names.iter().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn reads_need_not_begin_with_select() {
    for (dialect, text, reads) in [
        (Sqlite, "WITH p AS (SELECT name FROM pets) SELECT count(*) FROM p", "pets"),
        (Sqlite, "EXPLAIN QUERY PLAN SELECT * FROM pets", "pets"),
        (Sqlite, "PRAGMA table_info(pets)", "pets"),
        (Sqlite, "pragma main.table_info('Pets');", "pets"),
        (Sqlite, "PRAGMA user_version", ""),
        (Sqlite, "SELECT 'DROP TABLE a; load_extension(1)' FROM Main.[Pets] -- ; DELETE", "pets"),
        (Sqlite, "SELECT edit FROM notes('x'), json_each(?1) WHERE a = :a AND b GLOB ?", "notes"),
        (Sqlite, "VALUES (1), (2)", ""),
        (Postgres, "SELECT $1::int FROM db.public.Pets JOIN hr.\"Pay\" USING (id)", "hr.Pay pets"),
        (Postgres, "WITH pay AS (SELECT * FROM pay) SELECT * FROM pay", "pay"),
        (Postgres, "WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM b", "b"),
        (Postgres, "WITH pay AS (SELECT 1) SELECT * FROM public.pay", "pay"),
        (Postgres, "SELECT * FROM (WITH pay AS (SELECT 1) SELECT * FROM pay) a, pay", "pay"),
        (Postgres, "WITH RECURSIVE n AS (SELECT 1 UNION SELECT 1 FROM n) SELECT * FROM n", ""),
        (Postgres, "SELECT 1 FROM generate_series(1, 2) UNION TABLE pay", "pay"),
        (Postgres, "SELECT (SELECT max(n) FROM pay) FROM ONLY pets", "pay pets"),
        (Postgres, "EXPLAIN ANALYZE SELECT * FROM pets", "pets"),
        (Postgres, "SHOW search_path", ""),
    ] {
        let found = analyse(text, dialect);
        assert!(found.read_only && found.statements == 1, "{text}: {found:?}");
        assert_eq!(list(&found.reads), reads, "{text}");
    }
}

#[test]
fn writes_are_found_wherever_they_stand() {
    for (dialect, text, reads, writes) in [
        (
            Sqlite,
            "WITH n(v) AS (VALUES ('Rex')) INSERT INTO pets(name) SELECT v FROM n",
            "",
            "pets",
        ),
        (Sqlite, "WITH pets AS (SELECT 1) DELETE FROM pets", "", "pets"),
        (Sqlite, "REPLACE INTO pets SELECT * FROM strays", "strays", "pets"),
        (Sqlite, "UPDATE pets SET n = (SELECT n FROM pay)", "pay pets", "pets"),
        (Sqlite, "CREATE TABLE a AS SELECT * FROM pets", "pets", "a"),
        (Sqlite, "CREATE VIEW a AS SELECT * FROM pets", "pets", "a"),
        (Sqlite, "ALTER TABLE a RENAME TO b", "", "a b"),
        (Sqlite, "DROP TABLE IF EXISTS pets", "", "pets"),
        (Sqlite, "PRAGMA user_version = 3", "", ""),
        (Sqlite, "PRAGMA journal_mode(delete)", "", ""),
        (Sqlite, "COMMIT", "", ""),
        (Postgres, "WITH d AS (DELETE FROM pets RETURNING *) SELECT * FROM d", "pets", "pets"),
        (Postgres, "SELECT * INTO public.copy FROM pets", "pets", "copy"),
        (Postgres, "EXPLAIN (ANALYZE) DELETE FROM pets", "pets", "pets"),
        (Postgres, "EXPLAIN ANALYZE INSERT INTO pets VALUES (1)", "", "pets"),
        (Postgres, "MERGE INTO a USING b ON a.n = b.n WHEN MATCHED THEN DELETE", "a b", "a"),
        (Postgres, "TRUNCATE a, b", "", "a b"),
        (Postgres, "SELECT * FROM pets FOR UPDATE", "pets", ""),
        (Postgres, "SELECT nextval('a')", "", ""),
        (Postgres, "SET TRANSACTION READ WRITE", "", ""),
    ] {
        let found = analyse(text, dialect);
        assert!(!found.read_only && found.unparsed.is_none(), "{text}: {found:?}");
        assert_eq!(
            (list(&found.reads), list(&found.writes)),
            (reads.into(), writes.into()),
            "{text}"
        );
    }
}

#[test]
fn reaching_outside_is_named() {
    for (dialect, text, outside) in [
        (Sqlite, "ATTACH 'a.db' AS a", "ATTACH"),
        (Sqlite, "VACUUM main INTO 'a.db'", "VACUUM INTO"),
        (Sqlite, "SELECT \"Load_Extension\" /**/ ('a')", "load_extension"),
        (Postgres, "COPY pets TO PROGRAM 'a'", "COPY with a program"),
        (Postgres, "COPY pets FROM 'a'", "COPY with a file"),
        (Postgres, "SELECT pg_catalog.pg_read_file('a')", "pg_read_file"),
        (Postgres, "SELECT ('a'::text).pg_read_file", "pg_read_file"),
        (Postgres, "SELECT * FROM dblink('a', 'b') AS t(n int)", "dblink"),
        (Postgres, "DO $$ BEGIN NULL; END $$", "DO"),
        (Postgres, "CREATE EXTENSION file_fdw", "CREATE EXTENSION"),
    ] {
        let found = analyse(text, dialect);
        assert_eq!((list(&found.outside).as_str(), found.read_only), (outside, false), "{text}");
    }
}

#[test]
fn statements_and_columns_are_counted() {
    let text =
        "SELECT p.Name, count(*) FROM pets p WHERE age > 1;; UPDATE pets SET fed = 1 RETURNING *;";
    let found = analyse(text, Sqlite);
    assert_eq!((found.statements, list(&found.columns).as_str()), (2, "* age fed name"));
    assert_eq!(analyse("PRAGMA table_list; DROP TABLE a", Sqlite).statements, 2);
}

#[test]
fn what_does_not_parse_says_so_and_quotes_nothing() {
    let deep = "the SQL nests or chains too deeply; split it, or use a list";
    let long = "the SQL is longer than 1048576 bytes; pass large values as parameters";
    for (text, at) in [("SELECT 1 a 'secret'", 12), ("SELECT U&\"\\0061\"(1)", 8)] {
        let found = analyse(text, Postgres);
        let error = found.unparsed.unwrap();
        assert!(matches!(error, Error::Syntax { line: 1, column, .. } if column == at));
        assert_eq!(
            error.to_string(),
            format!("the SQL is not understood near line 1, column {at}")
        );
        assert!(!found.read_only);
    }
    for (text, error, message) in [
        ("; -- nothing".into(), Error::Empty, "the SQL holds no statement"),
        (" ".repeat(MAX_LENGTH + 1), Error::TooLong, long),
        (format!("SELECT {}", "(".repeat(9000)), Error::TooDeep, deep),
        (format!("SELECT 1{}", "+1".repeat(90_000)), Error::TooDeep, deep),
        (format!("SELECT 1{}", " UNION SELECT 1, 2".repeat(9000)), Error::TooDeep, deep),
    ] {
        let found = analyse(&text, Postgres);
        assert!(!found.read_only);
        assert_eq!(error.to_string(), message);
        assert_eq!(found.unparsed, Some(error));
    }
}

#[test]
fn large_honest_texts_are_understood() {
    for text in [
        format!("SELECT 1 WHERE a IN (1{})", ", 2".repeat(20_000)),
        format!("SELECT 1{}", "+1".repeat(1990)),
        format!("SELECT 1{}", " UNION SELECT 1".repeat(3900)),
        format!("SELECT * FROM {}a{}", "(SELECT * FROM ".repeat(15), ") a".repeat(15)),
    ] {
        assert!(analyse(&text, Postgres).read_only, "{text:.40}");
    }
}

#[test]
fn nesting_that_makes_the_parser_try_again_still_ends() {
    for front in ["SELECT ", "SELECT * FROM "] {
        for piece in [
            "(",
            "CAST(",
            "POSITION(",
            "NOT ",
            "CASE ",
            "ARRAY[",
            "(SELECT ",
            "TRIM(",
            "INTERVAL ",
            "CEIL(",
            "(SELECT * FROM (",
        ] {
            for dialect in [Sqlite, Postgres] {
                let text = format!("{front}{} ! FROM FROM (", piece.repeat(44));
                assert!(analyse(&text, dialect).unparsed.is_some(), "{text}");
            }
        }
    }
}
