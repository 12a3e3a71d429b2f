use std::path::Path;

use writgate_audit::{
    Archive, Checkpoints, FindingKind as Kind, Head, MemoryLedger, Report, SigningKey, Verification,
};
use writgate_core::{Entry, Ledger, Stored, Timestamp, Write};
use writgate_postgres::{Address, PostgresError, PostgresLedger, PostgresOptions, verify_postgres};

use crate::{commit, open, run, schema};
use writgate_testkit::postgres::Server;

fn key() -> SigningKey {
    SigningKey::from_seed(&[7; 32])
}

fn signing(address: &Address, folder: &Path) -> PostgresLedger {
    let options = PostgresOptions::default().signing(Checkpoints::new(folder, key()));
    PostgresLedger::open(address, options).unwrap()
}

async fn verify(address: &Address, folder: &Path) -> Report {
    let how = Verification::default().trusting(key().public()).checkpoint_dir(folder);
    verify_postgres(address, &how).await.unwrap()
}

#[tokio::test]
async fn each_kind_of_damage_is_named_and_an_honest_ledger_verifies_anywhere() {
    let Some(server) = Server::start() else { return };
    let cut = "DELETE FROM records WHERE seq = 2";
    // Each with whether a machine that has no log of its own sees it too.
    let cases = [
        ("SELECT", None, true),
        ("UPDATE records SET body = '{ }' WHERE seq = 1", Some(Kind::EditedRecord), true),
        (cut, Some(Kind::CutTail), true),
        ("DELETE FROM records WHERE seq = 0", Some(Kind::MissingRecord), true),
        ("DELETE FROM records", Some(Kind::DeletedRun), true),
        ("INSERT INTO records VALUES ('x', 0, 0, '', '', '')", Some(Kind::MalformedRecord), true),
        ("DROP TABLE records", Some(Kind::DamagedDatabase), true),
        (&format!("{cut}; DELETE FROM writgate_checkpoints"), Some(Kind::CutTail), false),
        ("DROP TABLE records, writgate_ledger", Some(Kind::ReplacedLedger), false),
    ];
    for (number, (sql, expected, shows_anywhere)) in cases.into_iter().enumerate() {
        let (address, folder) =
            (schema(&server, &format!("s{number}")), tempfile::tempdir().unwrap());
        let [first, second, elsewhere] = ["a", "b", "c"].map(|name| folder.path().join(name));
        signing(&address, &first).commit(commit(run(1), 0, &["open", "call"])).await.unwrap();
        signing(&address, &second).commit(commit(run(1), 2, &["call"])).await.unwrap();
        server.run(&format!("SET search_path = s{number}; {sql}"));
        for machine in [Some(second), shows_anywhere.then_some(elsewhere)].into_iter().flatten() {
            let report = verify(&address, &machine).await;
            assert_eq!(report.findings.first().map(|one| one.kind), expected, "{sql}: {report:?}");
            assert!(expected.is_some() || (report.records, report.unanchored) == (3, 0));
        }
    }
}

#[tokio::test]
async fn what_one_replica_left_unsigned_or_pruned_verifies_on_another() {
    let Some(server) = Server::start() else { return };
    let (address, folder) = (schema(&server, "s"), tempfile::tempdir().unwrap());
    let elsewhere = folder.path().join("elsewhere");
    let kinds = ["open", "call", Stored::SNAPSHOT, "call"];
    let stored = open(&address).commit(commit(run(1), 0, &kinds)).await.unwrap();
    assert_eq!(verify(&address, &elsewhere).await.unanchored, 4);

    let ledger = signing(&address, folder.path());
    let cuts = [Head { chain: run(1).to_string(), seq: 1, hash: stored[1].hash }];
    assert_eq!(ledger.prune(&cuts).await.unwrap(), 2);
    assert_eq!(ledger.runs(None, 9).await.unwrap(), [run(1)]);
    let report = verify(&address, &elsewhere).await;
    assert_eq!((report.is_intact(), report.records, report.unanchored), (true, 2, 0), "{report:?}");

    let moved = schema(&server, "moved");
    signing(&moved, folder.path()).import(&ledger, &cuts, Timestamp::default()).await.unwrap();
    let report = verify(&moved, &elsewhere).await;
    assert_eq!((report.is_intact(), report.records), (true, 2), "{report:?}");
}

#[tokio::test]
async fn an_import_keeps_hashes_order_and_entries_and_needs_an_empty_ledger() {
    let Some(server) = Server::start() else { return };
    let (address, folder) = (schema(&server, "s"), tempfile::tempdir().unwrap());
    let (source, now) = (MemoryLedger::new(), Timestamp::default());
    for (number, length) in [(3, 700), (1, 1), (2, 5)] {
        let mut commit = commit(run(number), 0, &vec!["call"; length]);
        let put = |n| Write::Put(Entry::new(format!("{number}/{n}"), "v".into(), None));
        commit.writes.extend((0..50).map(put));
        source.commit(commit).await.unwrap();
    }
    let ledger = signing(&address, folder.path());
    let copied = ledger.import(&source, &[], now).await.unwrap();
    assert_eq!((copied.runs, copied.records, copied.entries), (3, 706, 150));
    assert_eq!(ledger.runs(None, 9).await.unwrap(), source.runs(None, 9).await.unwrap());
    assert_eq!(ledger.tail(run(3)).await.unwrap(), source.tail(run(3)).await.unwrap());
    let report = verify(&address, folder.path()).await;
    assert_eq!((report.is_intact(), report.records, report.unanchored), (true, 706, 0));
    ledger.commit(commit(run(2), 5, &["call"])).await.unwrap();
    assert!(matches!(ledger.import(&source, &[], now).await, Err(PostgresError::NotEmpty(_))));
}
