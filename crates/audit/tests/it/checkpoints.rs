use std::fs;

use writgate_audit::FindingKind as Kind;
use writgate_audit::{
    AuditError, Checkpoint, Checkpoints, Signer, SqliteLedger, SqliteOptions, Verification,
    verify_sqlite,
};
use writgate_core::{Durability, Ledger, LedgerError, RunId};

use crate::home::{A, B, Home, append, assert_finds, assert_proven, commit, eventually, key};

/// Four records, with a checkpoint after each, and the lines of the log.
async fn logged() -> (Home, Vec<String>) {
    let home = Home::new();
    for seq in 0..4 {
        append(&home.open(), A, seq..seq + 1).await;
    }
    let lines = fs::read_to_string(home.log()).unwrap().lines().map(|l| format!("{l}\n")).collect();
    (home, lines)
}

#[tokio::test]
async fn heads_are_signed_unasked_on_demand_and_after_opening() {
    let home = Home::new();
    append(&SqliteLedger::open(home.db(), SqliteOptions::default()).unwrap(), B, 0..2).await;
    assert_eq!(home.verify().unanchored, 2);
    let ledger = home.open();
    eventually(|| home.verify().unanchored == 0);
    append(&ledger, A, 0..3).await;
    eventually(|| home.verify().unanchored == 0);

    let mut quarantine = commit(A, 3, "{}");
    quarantine.durability = Durability::Checkpoint;
    ledger.commit(quarantine).await.unwrap();
    assert_proven(&home.verify(), 6);
    append(&ledger, A, 4..5).await;
    ledger.flush().await.unwrap();
    let report = home.verify();
    assert_proven(&report, 7);

    ledger.flush().await.unwrap();
    drop((ledger, home.open()));
    assert_eq!(home.verify(), report, "nothing changed, so nothing is signed");
    let log = fs::read_to_string(home.log()).unwrap();
    assert!(!log.lines().last().unwrap().contains(B));
}

#[tokio::test]
async fn more_runs_than_fit_a_line_are_all_signed() {
    let home = Home::new();
    let unsigned = SqliteLedger::open(home.db(), SqliteOptions::default()).unwrap();
    let run = |number: u64| RunId::from_bytes(number.to_be_bytes()).to_string();
    for number in 1..=2048 {
        append(&unsigned, &run(number), 0..1).await;
    }
    let ledger = home.open();
    append(&ledger, &run(1), 1..2).await;
    append(&ledger, &run(2000), 1..2).await;
    drop(ledger);
    assert_proven(&home.verify(), 2050);
}

#[tokio::test]
async fn a_changed_log_is_found_and_stays_found() {
    let (honest, lines) = logged().await;
    assert_eq!(honest.verify().checkpoints, 4);
    let [a, b, c, d] = [0, 1, 2, 3].map(|at| lines[at].as_str());
    let edit = |line: &str| line.replace(r#""at":"#, r#""at":1"#);
    let last = Checkpoint::parse(d.as_bytes()).unwrap();
    let foreign = Signer::new(key(9), last.ledger()).sign(Some(&last), 0, Vec::new());
    let renamed = d.replace(last.ledger(), &"0".repeat(32));
    let newer = d.replace(r#""version":1"#, r#""version":2"#);
    for (log, kind, words) in [
        ([a, &edit(b), c, d].concat(), Kind::EditedCheckpoint, "line 2: checkpoint 2 does not"),
        ([a, b, c, &edit(d)].concat(), Kind::EditedCheckpoint, "line 4"),
        ([a, b, c, &renamed].concat(), Kind::EditedCheckpoint, "line 4"),
        ([a, b, c, &newer].concat(), Kind::EditedCheckpoint, "line 4"),
        ([a, "{\"version\":1,\n", c, d].concat(), Kind::EditedCheckpoint, "line 2: this is not"),
        ([a, c, b, d].concat(), Kind::BrokenCheckpointChain, "line 2"),
        ([a, c, d].concat(), Kind::BrokenCheckpointChain, "3 does not follow checkpoint 1"),
        ([c, d].concat(), Kind::BrokenCheckpointChain, "the start of the log"),
        ([a, b, c, d, foreign.line()].concat(), Kind::UntrustedCheckpoint, "line 5"),
    ] {
        let home = honest.copy();
        fs::write(home.log(), log).unwrap();
        assert_finds(&home.verify(), kind, words);
        append(&home.open(), A, 4..5).await;
        assert_finds(&home.verify(), kind, words);
    }
}

#[tokio::test]
async fn a_log_that_is_cut_under_a_living_process_shows_the_gap() {
    let (home, lines) = logged().await;
    let ledger = home.open();
    append(&ledger, B, 0..1).await;
    ledger.flush().await.unwrap();
    fs::write(home.log(), lines.concat()).unwrap();
    append(&ledger, A, 4..5).await;
    drop(ledger);
    assert_finds(&home.verify(), Kind::BrokenCheckpointChain, "6 does not follow checkpoint 4");
}

#[tokio::test]
async fn a_torn_last_line_is_no_damage_and_is_mended() {
    let (honest, lines) = logged().await;
    let (whole, last) = (lines.concat(), lines[3].len());
    for (lost, unanchored) in [(1, 0), (2, 1), (last / 2, 1), (last - 1, 1)] {
        let home = honest.copy();
        fs::write(home.log(), &whole.as_bytes()[..whole.len() - lost]).unwrap();
        assert_eq!((home.verify().findings, home.verify().unanchored), (vec![], unanchored));
        append(&home.open(), A, 4..5).await;
        assert_proven(&home.verify(), 5);
    }
}

#[tokio::test]
async fn a_newer_log_is_refused_untouched() {
    use ed25519_dalek::Signer;
    let home = Home::filled().await;
    let signed = format!(r#"{{"version":2,"key":"{}""#, key(1).public());
    let message = format!("writgate checkpoint\0{signed}");
    let signature = ed25519_dalek::SigningKey::from_bytes(&[1; 32]).sign(message.as_bytes());
    let line = format!("{signed},\"signature\":\"{}\"}}\n", hex::encode(signature.to_bytes()));
    fs::write(home.log(), &line).unwrap();
    let error = verify_sqlite(home.db(), &home.verification()).unwrap_err();
    assert!(matches!(error, AuditError::Newer { found: 2, .. }));
    let ledger = home.open();
    append(&ledger, A, 10..11).await;
    assert!(ledger.flush().await.unwrap_err().to_string().contains("upgrade"));
    assert_eq!(fs::read_to_string(home.log()).unwrap(), line);
}

#[tokio::test]
async fn keys_rotate() {
    let home = Home::filled().await;
    let rotated =
        SqliteOptions::default().signing(Checkpoints::new(home.path("checkpoints"), key(2)));
    append(&SqliteLedger::open(home.db(), rotated).unwrap(), A, 10..12).await;
    append(&home.open(), B, 3..4).await;
    let both = home.verification().trusting(key(2).public());
    assert_proven(&verify_sqlite(home.db(), &both).unwrap(), 16);
    assert_finds(&home.verify(), Kind::UntrustedCheckpoint, &key(2).public().to_string());
}

#[tokio::test]
async fn two_ledgers_share_a_folder_and_a_copy_but_cannot_be_swapped() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let options = home.options_with_copy("copy");
    for (seq, path) in [0, 1].into_iter().flat_map(|seq| [(seq, home.db()), (seq, elsewhere.db())])
    {
        append(&SqliteLedger::open(path, options.clone()).unwrap(), A, seq..seq + 1).await;
    }
    let how = home.verification().checkpoint_file(home.path("copy"));
    for path in [home.db(), elsewhere.db()] {
        let report = verify_sqlite(path, &how).unwrap();
        assert_proven(&report, 2);
        assert_eq!(report.checkpoints, 2);
    }
    fs::copy(home.db(), elsewhere.db()).unwrap();
    assert_finds(&verify_sqlite(elsewhere.db(), &how).unwrap(), Kind::ReplacedLedger, "archive");
}

#[tokio::test]
async fn a_failing_copy_stops_nothing_and_catches_up() {
    let (home, _) = logged().await;
    let copy = home.path("copy");
    let ledger = SqliteLedger::open(home.db(), home.options_with_copy("copy")).unwrap();
    ledger.flush().await.unwrap();
    fs::rename(&copy, home.path("away")).unwrap();
    fs::create_dir(&copy).unwrap();
    let mut quarantine = commit(A, 4, "{}");
    quarantine.durability = Durability::Checkpoint;
    ledger.commit(quarantine).await.unwrap();
    let error = ledger.flush().await.unwrap_err();
    assert!(matches!(error, LedgerError::Unavailable(_)));
    assert!(error.to_string().contains("copy: "), "{error}");

    fs::remove_dir(&copy).unwrap();
    fs::rename(home.path("away"), &copy).unwrap();
    append(&ledger, A, 5..6).await;
    ledger.flush().await.unwrap();
    assert_eq!(fs::read_to_string(&copy).unwrap(), fs::read_to_string(home.log()).unwrap());

    // Whoever holds the key folder can rewrite all that is on the machine, but not the copy.
    drop(ledger);
    fs::remove_file(home.log()).unwrap();
    home.sql("DELETE FROM records WHERE seq > 3");
    let how = Verification::default().checkpoint_file(&copy).trusting(key(1).public());
    assert_finds(&verify_sqlite(home.db(), &how).unwrap(), Kind::CutTail, "record 4");
}

#[tokio::test]
async fn a_failing_log_is_reported_and_recovers() {
    let home = Home::new();
    let ledger = home.open();
    fs::create_dir(home.log()).unwrap();
    append(&ledger, A, 0..2).await;
    assert!(ledger.flush().await.unwrap_err().to_string().contains(".jsonl"));
    fs::remove_dir(home.log()).unwrap();
    eventually(|| home.verify().unanchored == 0);
}
