use std::fs;

use writgate_audit::{Archive, FindingKind, Head, Report, verify_ledger};
use writgate_core::Ledger;

use crate::home::*;

async fn cut(ledger: &dyn Ledger, run: &str, seq: u64) -> Head {
    let hash = ledger.records(run.parse().unwrap(), seq, 1).await.unwrap().remove(0).hash;
    Head { chain: run.into(), seq, hash }
}

/// `A` with its first six records pruned, in two steps.
async fn pruned() -> Home {
    let home = Home::filled().await;
    let ledger = home.open();
    let cuts = [cut(&ledger, A, 2).await, cut(&ledger, A, 5).await];
    assert_eq!(ledger.prune(&cuts).await.unwrap(), 6);
    home
}

/// The report, on which the verifier of any ledger must agree with SQLite's own.
async fn verified(home: &Home) -> Report {
    let log = home.log();
    let id = log.file_stem().unwrap().to_str().unwrap();
    let report = verify_ledger(&home.open(), id, &home.verification()).await.unwrap();
    assert_eq!(report, home.verify());
    report
}

#[tokio::test]
async fn the_rest_of_a_pruned_run_verifies_is_listed_and_grows() {
    let home = pruned().await;
    append(&home.open(), A, 10..12).await;
    let report = verified(&home).await;
    assert_proven(&report, 9);
    assert_eq!(report.pruned, 6);
    assert_eq!(home.open().runs(None, 9).await.unwrap().len(), 2);
}

#[tokio::test]
async fn leave_to_prune_covers_nothing_more() {
    for (sql, kind, words) in [
        ("DELETE FROM records WHERE seq = 6", FindingKind::MissingRecord, "record 6"),
        ("DELETE FROM records WHERE seq = 0", FindingKind::MissingRecord, B),
        ("DELETE FROM records WHERE seq > 5", FindingKind::DeletedRun, A),
        ("UPDATE records SET body = '{}' WHERE seq = 6", FindingKind::EditedRecord, "record 6"),
        (
            "INSERT INTO records SELECT run_id, 5, at, kind, body, hash FROM records WHERE seq = 6",
            FindingKind::MissingRecord,
            "record 3",
        ),
    ] {
        let home = pruned().await;
        home.sql(sql);
        assert_finds(&verified(&home).await, kind, words);
    }
}

#[tokio::test]
async fn leave_cannot_be_forged_and_need_not_be_used() {
    let (home, before) = (Home::filled().await, Home::new());
    fs::copy(home.db(), before.db()).unwrap();
    let ledger = home.open();
    let cuts = [cut(&ledger, A, 5).await];
    ledger.prune(&cuts).await.unwrap();
    drop(ledger);
    let log = fs::read_to_string(home.log()).unwrap();

    home.sql("DELETE FROM records WHERE seq = 6");
    fs::write(home.log(), log.replace(r#""seq":5"#, r#""seq":6"#)).unwrap();
    assert_finds(&home.verify(), FindingKind::EditedCheckpoint, "signature");

    // As after a crash between signing and removing.
    fs::write(home.log(), log).unwrap();
    fs::copy(before.db(), home.db()).unwrap();
    assert_proven(&verified(&home).await, 13);
}
