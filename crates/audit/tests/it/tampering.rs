use std::fs;

use writgate_audit::FindingKind as Kind;
use writgate_audit::{SqliteLedger, SqliteOptions, Verification, verify_sqlite};
use writgate_core::Ledger;

use crate::home::{A, B, Home, append, assert_finds, assert_proven, commit, key};

#[tokio::test]
async fn honest_upkeep_and_copies_verify() {
    let home = Home::filled().await;
    assert_proven(&home.verify(), 13);
    assert_eq!(home.verify().runs, 2);
    assert_proven(&home.copy().verify(), 13);

    let elsewhere = Home::new();
    home.sql(&format!("VACUUM INTO '{}'", elsewhere.db().display()));
    assert_proven(&verify_sqlite(elsewhere.db(), &home.verification()).unwrap(), 13);

    home.sql("UPDATE records SET body = body; CREATE INDEX mine ON records (at); VACUUM; ANALYZE");
    append(&home.open(), A, 10..12).await;
    assert_proven(&home.verify(), 15);
}

#[tokio::test]
async fn every_edit_of_every_column_is_found_at_its_place() {
    let honest = Home::filled().await;
    for column in ["run_id", "seq", "at", "kind", "body", "hash"] {
        let other_type = if column == "hash" { "TEXT" } else { "BLOB" };
        let retyped = format!("CAST({column} AS {other_type})");
        let values = ["NULL", "77", "-1", "1.5", "'x'", "zeroblob(32)", "CAST(x'ff' AS TEXT)"];
        for value in values.into_iter().chain([retyped.as_str()]) {
            for seq in [0, 4, 9] {
                let home = honest.copy();
                let place = format!("run_id = '{A}' AND seq = {seq}");
                home.sql(&format!("UPDATE records SET {column} = {value} WHERE {place}"));
                let report = home.verify();
                let place = format!("{A}, record {seq}: ");
                let named = report.findings.iter().any(|f| f.to_string().starts_with(&place));
                assert!(named, "{column} = {value} at {seq}: {report:#?}");
                assert!(report.findings.iter().all(|f| f.run.as_deref() != Some(B)));
            }
        }
    }
}

#[tokio::test]
async fn one_edit_is_one_finding_even_in_the_bytes_of_the_file() {
    let home = Home::filled().await;
    let bytes = fs::read(home.db()).unwrap();
    let body = bytes.windows(7).position(|window| window == br#"{"n":4}"#).unwrap();
    let edit = |at: usize| {
        let mut bytes = bytes.clone();
        bytes[at] ^= 1;
        fs::write(home.db(), bytes).unwrap();
        home.verify()
    };
    let report = edit(body + 5);
    assert_finds(&report, Kind::EditedRecord, &format!("{A}, record 4: it does not match"));
    assert_eq!(report.findings.len(), 1);
    // The table's `run_id`, of which the index has a copy.
    assert_finds(&edit(body - 10), Kind::MissingRecord, "record 4");
}

#[tokio::test]
async fn removed_records_and_altered_tables_are_found() {
    let honest = Home::filled().await;
    let unkeyed = "CREATE TABLE r AS SELECT * FROM records; DROP TABLE records;
        ALTER TABLE r RENAME TO records; INSERT INTO records SELECT * FROM records WHERE seq = 5";
    for (sql, kind, words) in [
        ("DELETE FROM records WHERE seq > 6", Kind::CutTail, "0101, record 7: the run ends"),
        ("DELETE FROM records WHERE seq = 5", Kind::MissingRecord, "0101, record 5"),
        ("DELETE FROM records WHERE seq = 0", Kind::MissingRecord, "0202, record 0"),
        ("DELETE FROM records WHERE run_id LIKE '%2'", Kind::DeletedRun, "0202: the run is gone"),
        ("DELETE FROM records", Kind::DeletedRun, A),
        (unkeyed, Kind::RepeatedRecord, "0101, record 5"),
        ("DROP TABLE records", Kind::DamagedDatabase, "`records` is gone"),
        ("ALTER TABLE records ADD verdict", Kind::DamagedDatabase, "was altered"),
        ("DROP TABLE entries", Kind::DamagedDatabase, "entries"),
        ("DROP TABLE ledger", Kind::DamagedDatabase, "lost its id"),
        ("PRAGMA application_id = 0", Kind::DamagedDatabase, "header"),
        ("UPDATE ledger SET id = lower(hex(zeroblob(16)))", Kind::ReplacedLedger, "archive"),
    ] {
        let home = honest.copy();
        home.sql(sql);
        assert_finds(&home.verify(), kind, words);
    }
}

#[tokio::test]
async fn signing_again_launders_no_cut_deletion_or_rewrite() {
    for (from, to) in [(7, 10), (7, 15), (0, 10)] {
        let home = Home::filled().await;
        home.sql(&format!("DELETE FROM records WHERE run_id = '{A}' AND seq >= {from}"));
        let ledger = home.open();
        for seq in from..to {
            ledger.commit(commit(A, seq, "{}")).await.unwrap();
        }
        drop(ledger);
        assert_finds(&home.verify(), Kind::RewrittenChain, &format!("{A}, record 9"));
    }
}

#[tokio::test]
async fn a_living_process_signs_what_it_wrote_and_not_what_is_left() {
    let home = Home::new();
    let ledger = home.open();
    append(&ledger, A, 0..5).await;
    append(&ledger, B, 0..5).await;
    home.sql("DELETE FROM records WHERE seq > 2; DELETE FROM pending");
    append(&ledger, B, 3..4).await;
    drop(ledger);
    assert_finds(&home.verify(), Kind::CutTail, &format!("{A}, record 3"));
    assert_finds(&home.verify(), Kind::CutTail, &format!("{B}, record 4"));
}

#[tokio::test]
async fn a_cut_tail_fails_against_a_saved_head_and_is_unproven_without() {
    let (home, saved) = (Home::filled().await, Home::new());
    append(&home.open(), A, 10..11).await;
    let log = fs::read_to_string(home.log()).unwrap();
    fs::write(saved.path("head"), log.lines().last().unwrap()).unwrap();
    fs::remove_dir_all(home.path("checkpoints")).unwrap();
    let how = Verification::default().checkpoint_file(saved.path("head")).trusting(key(1).public());
    let report = verify_sqlite(home.db(), &how).unwrap();
    assert!(report.is_intact());
    assert!(report.shown().contains("For 3 records that none covers, completeness is unproven"));

    home.sql("DELETE FROM records WHERE seq > 7");
    assert_finds(&verify_sqlite(home.db(), &how).unwrap(), Kind::CutTail, "record 8");
    let report = home.verify();
    assert_eq!((report.is_intact(), report.checkpoints, report.unanchored), (true, 0, 11));
    assert!(report.shown().contains("With no checkpoint, completeness is unproven"));

    fs::write(home.db(), "").unwrap();
    assert_finds(&verify_sqlite(home.db(), &how).unwrap(), Kind::ReplacedLedger, "emptied");
}

#[tokio::test]
async fn a_lost_ledger_is_found_until_its_log_is_archived() {
    let honest = Home::filled().await;
    for replacement in [None, Some(Vec::new()), Some(vec![7; 9000])] {
        let home = honest.copy();
        let log = home.log();
        fs::remove_file(home.db()).unwrap();
        replacement.iter().for_each(|bytes| fs::write(home.db(), bytes).unwrap());
        assert_finds(&home.verify(), Kind::ReplacedLedger, "ledger.db and is not there now");

        drop(fs::remove_file(home.db()));
        append(&home.open(), A, 0..2).await;
        assert_finds(&home.verify(), Kind::ReplacedLedger, "archive the log");
        fs::rename(log, home.path("archived")).unwrap();
        assert_proven(&home.verify(), 2);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_is_followed_but_cannot_stand_in_for_a_ledger() {
    let (home, other) = (Home::filled().await, Home::new());
    std::os::unix::fs::symlink(home.db(), other.path("link")).unwrap();
    assert_proven(&verify_sqlite(other.path("link"), &home.verification()).unwrap(), 13);

    drop(SqliteLedger::open(other.db(), SqliteOptions::default()).unwrap());
    fs::remove_file(home.db()).unwrap();
    std::os::unix::fs::symlink(other.db(), home.db()).unwrap();
    assert_finds(&home.verify(), Kind::ReplacedLedger, "is not there now");
}

#[tokio::test]
async fn a_corrupt_file_is_a_finding_and_no_error() {
    let home = Home::filled().await;
    let bytes = fs::read(home.db()).unwrap();
    // The schema, the id, the records and their index.
    for page in 0..4 {
        let mut smashed = bytes.clone();
        smashed[page * 4096..][..4096].fill(0x55);
        for broken in [smashed, bytes[..page * 4096 + 200].to_vec()] {
            fs::write(home.db(), broken).unwrap();
            let report = home.verify();
            assert!(report.findings.iter().any(|f| f.message.contains("damaged")), "{report:#?}");
        }
    }
}
