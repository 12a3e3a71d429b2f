use std::fs;
use std::sync::Arc;

use futures_util::future::join_all;
use writgate_audit::{
    AuditError, MemoryLedger, SqliteLedger, SqliteOptions, conformance, verify_sqlite,
};
use writgate_core::{Durability, Entry, Ledger, LedgerError, RunId, Timestamp, Write};

use crate::home::{A, B, Home, append, assert_proven, commit, contents};

#[track_caller]
fn assert_unavailable<T: std::fmt::Debug>(outcome: Result<T, LedgerError>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, LedgerError::Unavailable(_)));
    assert!(error.to_string().contains(words), "{error}");
}

#[tokio::test]
async fn the_memory_ledger_conforms() {
    conformance::run(async || MemoryLedger::new()).await;
}

#[tokio::test]
async fn the_sqlite_ledger_conforms() {
    let mut homes = Vec::new();
    conformance::run(async || {
        homes.push(Home::new());
        homes.last().unwrap().open()
    })
    .await;
    for home in homes {
        let report = home.verify();
        assert_proven(&report, report.records);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_share_a_ledger_and_its_log_stays_small() {
    let home = Home::new();
    let ledger = Arc::new(home.open());
    let task = |number: u8| {
        let (ledger, run) = (ledger.clone(), RunId::from_bytes([number; 8]));
        tokio::spawn(async move {
            for seq in 0..400 {
                let mut commit = commit(&run.to_string(), seq, &"x".repeat(4000));
                if (seq + u64::from(number)) % 50 == 0 {
                    commit.durability = Durability::Power;
                }
                let stored = ledger.commit(commit).await.unwrap();
                assert_eq!(ledger.records(run, seq, 9).await.unwrap(), stored);
            }
        })
    };
    for task in Vec::from_iter((1..=8).map(task)) {
        task.await.unwrap();
    }
    assert!(home.path("ledger.db").metadata().unwrap().len() > 4 << 20, "it was never folded");
    drop(ledger);
    assert_proven(&home.verify(), 3200);
}

#[cfg(unix)]
#[tokio::test]
async fn every_file_is_listed_and_the_owners_alone() {
    use std::os::unix::fs::MetadataExt;
    let home = Home::new();
    let path = home.path("new/ledger.db");
    let ledger = SqliteLedger::open(&path, home.options()).unwrap();
    ledger.instance();
    append(&ledger, A, 0..1).await;
    ledger.flush().await.unwrap();
    let mut all: Vec<_> =
        fs::read_dir(home.path("new")).unwrap().flatten().map(|e| e.path()).collect();
    assert_eq!(all.len(), 4);
    assert!(all.iter().all(|file| SqliteLedger::files(&path).contains(file)));
    all.extend(fs::read_dir(home.path("checkpoints")).unwrap().flatten().map(|e| e.path()));
    for file in all.into_iter().chain(["new", "checkpoints"].map(|name| home.path(name))) {
        assert_eq!(file.metadata().unwrap().mode() & 0o077, 0, "{file:?}");
    }
}

#[tokio::test]
async fn a_foreign_or_newer_file_is_refused_untouched() {
    let (text, foreign, newer) = (Home::new(), Home::new(), Home::filled().await);
    fs::write(text.db(), "shopping list\n".repeat(99)).unwrap();
    foreign.sql("CREATE TABLE pets (name)");
    newer.sql("PRAGMA user_version = 2");
    for (home, is_newer) in [(text, false), (foreign, false), (newer, true)] {
        let before = contents(home.0.path());
        for error in [
            SqliteLedger::open(home.db(), home.options()).unwrap_err(),
            SqliteLedger::open_read_only(home.db()).unwrap_err(),
            verify_sqlite(home.db(), &home.verification()).unwrap_err(),
        ] {
            assert_eq!(matches!(error, AuditError::Newer { found: 2, .. }), is_newer);
            assert_eq!(matches!(error, AuditError::Foreign(_)), !is_newer);
            assert!(error.to_string().contains("left untouched"));
        }
        assert!(before == contents(home.0.path()));
    }
}

#[tokio::test]
async fn reading_creates_and_changes_nothing() {
    let home = Home::filled().await;
    let before = contents(home.0.path());
    let error = SqliteLedger::open_read_only(home.path("no/ledger.db")).unwrap_err();
    assert!(matches!(error, AuditError::Missing(_)));
    assert!(error.to_string().contains("there is no ledger at"));
    let error = verify_sqlite(home.path("other.db"), &home.verification()).unwrap_err();
    assert!(matches!(error, AuditError::Missing(_)));

    let ledger = SqliteLedger::open_read_only(home.db()).unwrap();
    assert_eq!(ledger.tail(A.parse().unwrap()).await.unwrap().len(), 10);
    assert_unavailable(ledger.commit(commit(A, 10, "{}")).await, "read-only");
    ledger.instance();
    ledger.flush().await.unwrap();
    drop(ledger);
    assert_proven(&home.verify(), 13);
    assert!(before == contents(home.0.path()));
}

#[tokio::test]
async fn what_is_left_of_a_tampered_ledger_can_be_read() {
    let home = Home::filled().await;
    home.sql(
        "DROP TABLE ledger; DROP TABLE entries;
         DELETE FROM records WHERE run_id = 'run_0202020202020202' AND seq = 0;
         UPDATE records SET body = NULL, at = 'x', hash = 1 WHERE seq = 3;
         UPDATE records SET seq = 'x' WHERE seq = 4;
         UPDATE records SET run_id = CAST(x'ff' AS TEXT) WHERE seq = 5;",
    );
    let ledger = SqliteLedger::open_read_only(home.db()).unwrap();
    let [a, b] = [A, B].map(|run| run.parse().unwrap());
    assert_eq!(ledger.runs(None, 9).await.unwrap(), [a, b]);
    assert_eq!(ledger.runs(Some(a), 1).await.unwrap(), [b]);
    assert_eq!(ledger.runs(Some(b), 1).await.unwrap(), []);
    let places: Vec<_> = ledger.records(a, 0, 99).await.unwrap().iter().map(|r| r.seq).collect();
    assert_eq!(places, [0, 1, 2, 3, 6, 7, 8, 9]);
}

#[tokio::test]
async fn a_failed_commit_spoils_no_later_one() {
    let home = Home::new();
    let ledger = home.open();
    append(&ledger, A, 0..2).await;
    let hog = home.connect();
    hog.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_unavailable(ledger.commit(commit(A, 2, "{}")).await, "stayed locked");
    assert_eq!(ledger.tail(A.parse().unwrap()).await.unwrap().len(), 2);
    drop(hog);
    assert_unavailable(ledger.commit(commit(A, 2, &"x".repeat(64 << 20))).await, "the limit");
    append(&ledger, A, 2..5).await;
    drop(ledger);
    assert_proven(&home.verify(), 5);
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_is_written_into_the_void() {
    for name in ["ledger.db", "ledger.db-wal"] {
        let home = Home::new();
        let ledger = home.open();
        append(&ledger, A, 0..1).await;
        fs::rename(home.path(name), home.path("away")).unwrap();
        assert_unavailable(ledger.commit(commit(A, 1, "{}")).await, "deleted or replaced");
        fs::write(home.path(name), "another").unwrap();
        assert_unavailable(ledger.flush().await, "deleted or replaced");
        fs::rename(home.path("away"), home.path(name)).unwrap();
        append(&ledger, A, 1..2).await;
        drop(ledger);
        assert_proven(&home.verify(), 2);
    }
    for overwritten in [Vec::new(), fs::read(Home::filled().await.db()).unwrap()] {
        let home = Home::filled().await;
        let ledger = home.open();
        fs::write(home.db(), overwritten).unwrap();
        assert_unavailable(ledger.commit(commit(A, 10, "{}")).await, "ledger.db");
    }
}

#[tokio::test]
async fn a_planted_trigger_swallows_no_record() {
    let home = Home::filled().await;
    home.sql("CREATE TRIGGER t BEFORE INSERT ON records BEGIN SELECT RAISE(IGNORE); END");
    append(&home.open(), A, 10..11).await;
    assert_proven(&home.verify(), 14);
}

#[tokio::test]
async fn expired_entries_are_swept_and_overwritten() {
    let home = Home::new();
    let ledger = SqliteLedger::open(home.db(), SqliteOptions::default()).unwrap();
    let entry = |key: String, value: &str, at| {
        Write::Put(Entry::new(key, value.repeat(999), Some(Timestamp::from_millis(at))))
    };
    let mut first = commit(A, 0, "{}");
    first.writes.extend((0..20).map(|n| entry(format!("old/{n}"), "BRIEF", 1001)));
    first.writes.push(entry("new".into(), "LASTING", 9999));
    ledger.commit(first).await.unwrap();
    for (run, left) in [(B, 5), ("kernel", 1)] {
        let mut later = commit(run, 0, "{}");
        later.at = Timestamp::from_millis(2000);
        ledger.commit(later).await.unwrap();
        let count = home.connect().query_row("SELECT count(*) FROM entries", [], |row| row.get(0));
        assert_eq!(count.ok(), Some(left));
    }
    drop(ledger);
    let bytes = String::from_utf8_lossy(&fs::read(home.db()).unwrap()).into_owned();
    assert!(bytes.contains("LASTING") && !bytes.contains("BRIEF"));
}

#[tokio::test]
async fn short_lived_processes_leave_a_small_log_that_verifies() {
    let home = crate::home::Home::new();
    let mut sizes = Vec::new();
    for seq in 0..60 {
        let ledger = SqliteLedger::open(home.db(), home.options().short_lived()).unwrap();
        crate::home::append(&ledger, crate::home::A, seq..seq + 1).await;
        drop(ledger);
        sizes.push(home.path("ledger.db-wal").metadata().map_or(0, |wal| wal.len()));
    }
    let kept = sizes.iter().filter(|size| **size > 0).count();
    assert!((30..60).contains(&kept) && sizes.iter().all(|size| *size < 1 << 20), "{sizes:?}");
    crate::home::assert_proven(&home.verify(), 60);
}

#[tokio::test]
async fn callers_on_one_thread_share_transactions() {
    let home = Home::new();
    let ledger = SqliteLedger::open(home.db(), SqliteOptions::default()).unwrap();
    let runs: Vec<_> = (1..=24).map(|n| RunId::from_bytes([n; 8]).to_string()).collect();
    join_all(runs.iter().map(|run| append(&ledger, run, 0..16))).await;

    // Alone, each commit would add two pages or more to the write-ahead log.
    let pages = home.path("ledger.db-wal").metadata().unwrap().len() / 4096;
    assert!(pages < 24 * 16, "{pages}");
    for run in runs {
        assert_eq!(ledger.tail(run.parse().unwrap()).await.unwrap().len(), 16);
    }
}
