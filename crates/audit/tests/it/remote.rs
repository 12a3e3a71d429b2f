use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use writgate_audit::{
    CheckpointLog, CheckpointSink, Checkpoints, FindingKind, Head, MemoryLedger, SqliteLedger,
    SqliteOptions, Verification, verify_ledger, verify_sqlite,
};
use writgate_core::Ledger;

use crate::home::*;

/// Keeps all that it gets, even while its answers are lost.
#[derive(Default)]
struct Vault {
    lines: Mutex<Vec<u8>>,
    is_mute: AtomicBool,
}

impl CheckpointSink for Vault {
    fn name(&self) -> &str {
        "the vault"
    }

    fn send(&self, lines: &[u8]) -> io::Result<()> {
        self.lines.lock().unwrap().extend(lines);
        if self.is_mute.load(SeqCst) { Err(io::Error::other("no answer")) } else { Ok(()) }
    }
}

fn open(home: &Home, vault: &Arc<Vault>) -> SqliteLedger {
    let signing = Checkpoints::new(home.path("checkpoints"), key(1)).sink(vault.clone());
    SqliteLedger::open(home.db(), SqliteOptions::default().signing(signing)).unwrap()
}

#[tokio::test]
async fn a_sink_gets_each_line_once_from_processes_that_only_exit() {
    let (home, vault) = (Home::filled().await, Arc::default());
    append(&open(&home, &vault), A, 10..11).await;
    append(&open(&home, &vault), A, 11..12).await;
    assert_eq!(*vault.lines.lock().unwrap(), fs::read(home.log()).unwrap());
}

#[tokio::test]
async fn a_failing_sink_stops_no_commit_and_its_repeated_lines_still_convict() {
    let (home, vault) = (Home::new(), Arc::<Vault>::default());
    let ledger = open(&home, &vault);
    vault.is_mute.store(true, SeqCst);
    for seq in 0..3 {
        append(&ledger, A, seq..seq + 1).await;
        let error = ledger.flush().await.unwrap_err().to_string();
        assert!(error.contains("cannot send checkpoints to the vault: no answer"), "{error}");
    }
    vault.is_mute.store(false, SeqCst);
    ledger.flush().await.unwrap();
    drop(ledger);

    fs::write(home.path("kept"), &*vault.lines.lock().unwrap()).unwrap();
    let how = Verification::default().checkpoint_file(home.path("kept")).trusting(key(1).public());
    assert_proven(&verify_sqlite(home.db(), &how).unwrap(), 3);
    home.sql("DELETE FROM records WHERE seq = 2");
    assert_finds(&verify_sqlite(home.db(), &how).unwrap(), FindingKind::CutTail, A);
}

#[tokio::test]
async fn the_logs_of_several_writers_are_followed_apart_in_one_copy() {
    let (home, ledger) = (Home::new(), MemoryLedger::new());
    let signing = Checkpoints::new(home.path("checkpoints"), key(1)).copy(home.path("all"));
    let logs = ["id-a", "id-b"].map(|id| CheckpointLog::open(&signing, id, None).unwrap());
    for (seq, log) in (0..6).zip(logs.iter().cycle()) {
        let hash = ledger.commit(commit(A, seq, "{}")).await.unwrap()[0].hash;
        log.append(&[Head { chain: A.into(), seq, hash }], &[], false).unwrap();
    }
    let copy = Verification::default().checkpoint_file(home.path("all")).trusting(key(1).public());
    for how in [&copy, &home.verification()] {
        let report = verify_ledger(&ledger, "id", how).await.unwrap();
        assert_proven(&report, 6);
        assert_eq!(report.checkpoints, 6);
    }

    let all = fs::read_to_string(home.path("all")).unwrap();
    let third = all.lines().nth(2).unwrap();
    fs::write(home.path("all"), all.replace(third, "")).unwrap();
    let report = verify_ledger(&ledger, "id", &copy).await.unwrap();
    assert_finds(&report, FindingKind::BrokenCheckpointChain, "line 5");
}

#[tokio::test]
async fn an_id_names_one_log_in_the_folder() {
    let (home, ledger) = (Home::new(), MemoryLedger::new());
    let signing = Checkpoints::new(home.path("checkpoints"), key(1));
    let open = |id| CheckpointLog::open(&signing, id, None);
    let hash = ledger.commit(commit(A, 0, "{}")).await.unwrap()[0].hash;
    for (id, chain) in [("shop.eu", A), ("shop.us", B)] {
        open(id)
            .unwrap()
            .append(&[Head { chain: chain.into(), seq: 0, hash }], &[], false)
            .unwrap();
    }
    assert_proven(&verify_ledger(&ledger, "shop.eu", &home.verification()).await.unwrap(), 1);

    for id in ["", "../shop"] {
        assert!(open(id).err().unwrap().to_string().contains("a plain name"));
    }
}
