//! A state folder with a ledger in it, and the ways that tests use and abuse one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use writgate_audit::{
    Checkpoints, FindingKind, Report, SigningKey, SqliteLedger, SqliteOptions, Verification,
    verify_sqlite,
};
use writgate_core::{Commit, Ledger, RunId, Timestamp, Unsealed};

pub(crate) const A: &str = "run_0101010101010101";
pub(crate) const B: &str = "run_0202020202020202";

pub(crate) fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32])
}

pub(crate) fn commit(run: &str, seq: u64, body: &str) -> Commit {
    let mut commit = Commit::new(run.parse::<RunId>().unwrap(), seq, Timestamp::from_millis(1000));
    commit.records.push(Unsealed::new(commit.at, "call", body.into()));
    commit
}

pub(crate) async fn append(ledger: &dyn Ledger, run: &str, places: std::ops::Range<u64>) {
    for seq in places {
        ledger.commit(commit(run, seq, &format!(r#"{{"n":{seq}}}"#))).await.unwrap();
    }
}

/// Waits for something that happens in the background.
pub(crate) fn eventually(mut happened: impl FnMut() -> bool) {
    assert!((0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        happened()
    }));
}

#[track_caller]
pub(crate) fn assert_finds(report: &Report, kind: FindingKind, words: &str) {
    let found = report.findings.iter().any(|f| f.kind == kind && f.to_string().contains(words));
    assert!(found && !report.is_intact(), "no {kind} with {words:?} in {report:#?}");
}

/// Intact, with this many records, all of them signed.
#[track_caller]
pub(crate) fn assert_proven(report: &Report, records: u64) {
    assert_eq!((&report.findings[..], report.records, report.unanchored), (&[][..], records, 0));
}

pub(crate) struct Home(pub(crate) TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Ten records in `A` and three in `B`, signed.
    pub(crate) async fn filled() -> Self {
        let home = Self::new();
        let ledger = home.open();
        append(&ledger, A, 0..10).await;
        append(&ledger, B, 0..3).await;
        home
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn db(&self) -> PathBuf {
        self.path("ledger.db")
    }

    pub(crate) fn options(&self) -> SqliteOptions {
        SqliteOptions::default().signing(Checkpoints::new(self.path("checkpoints"), key(1)))
    }

    pub(crate) fn options_with_copy(&self, name: &str) -> SqliteOptions {
        let signing = Checkpoints::new(self.path("checkpoints"), key(1));
        SqliteOptions::default().signing(signing.copy(self.path(name)))
    }

    pub(crate) fn open(&self) -> SqliteLedger {
        SqliteLedger::open(self.db(), self.options()).unwrap()
    }

    pub(crate) fn verification(&self) -> Verification {
        Verification::default().checkpoint_dir(self.path("checkpoints")).trusting(key(1).public())
    }

    pub(crate) fn verify(&self) -> Report {
        verify_sqlite(self.db(), &self.verification()).unwrap()
    }

    pub(crate) fn connect(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.db()).unwrap()
    }

    pub(crate) fn sql(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    pub(crate) fn log(&self) -> PathBuf {
        let id: String =
            self.connect().query_row("SELECT id FROM ledger", [], |row| row.get(0)).unwrap();
        self.path(&format!("checkpoints/{id}.jsonl"))
    }

    pub(crate) fn copy(&self) -> Self {
        let copy = Self::new();
        for (name, bytes) in contents(self.0.path()) {
            let path = copy.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        copy
    }
}

/// Every file beneath `dir`.
pub(crate) fn contents(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut all = Vec::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            all.extend(contents(&entry.path()).into_iter().map(|(n, b)| (name.join(n), b)));
        } else {
            all.push((name, fs::read(entry.path()).unwrap()));
        }
    }
    all.sort();
    all
}
