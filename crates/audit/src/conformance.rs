//! What every [`Ledger`] must do, as one suite that all implementations run.

#![expect(clippy::unwrap_used, reason = "a test suite fails by panicking")]

use futures_util::future::join_all;
use writgate_core::{
    Commit, Durability, Entry, Ledger, LedgerError, RunId, Stored, Timestamp, Unsealed, Write,
};

use crate::Chain;

/// Runs the suite, each part on an empty ledger from `fresh`.
///
/// # Panics
///
/// At the first thing that the ledger gets wrong.
pub async fn run<L: Ledger>(mut fresh: impl AsyncFnMut() -> L) {
    chains_are_hashed_and_paged(&fresh().await).await;
    a_conflict_changes_nothing(&fresh().await).await;
    a_commit_needs_the_entries_that_it_expects(&fresh().await).await;
    a_race_has_one_winner_and_spares_its_neighbours(&fresh().await).await;
    the_tail_starts_at_the_last_snapshot(&fresh().await).await;
    runs_are_listed_latest_opened_first(&fresh().await).await;
    writes_apply_in_order(&fresh().await).await;
    entries_are_listed_by_their_bytes(&fresh().await).await;
    entries_expire(&fresh().await).await;
    each_opening_has_its_own_name(&fresh().await, &fresh().await).await;
}

const EPOCH: Timestamp = Timestamp::from_millis(0);
const DURABILITIES: [Durability; 3] =
    [Durability::Process, Durability::Power, Durability::Checkpoint];

fn id(number: u8) -> RunId {
    RunId::from_bytes([number; 8])
}

fn commit(run: RunId, version: u64, at: i64, kinds: &[&str]) -> Commit {
    let record = |kind: &&str| {
        let body = format!(r#"{{ "n": 9007199254740993, "é": "{version} '\u0000" }}"#);
        Unsealed::new(Timestamp::from_millis(at), *kind, body)
    };
    let mut commit = Commit::new(run, version, Timestamp::from_millis(at));
    commit.records = kinds.iter().map(record).collect();
    commit
}

fn entry(key: &str, value: &str, expires: Option<i64>) -> Entry {
    Entry::new(key.into(), value.into(), expires.map(Timestamp::from_millis))
}

fn put(key: &str, value: &str) -> Write {
    Write::Put(entry(key, value, None))
}

async fn write(ledger: &dyn Ledger, mut commit: Commit, writes: impl Into<Vec<Write>>) {
    commit.writes = writes.into();
    ledger.commit(commit).await.unwrap();
}

async fn value(ledger: &dyn Ledger, key: &str, now: i64) -> Option<String> {
    ledger.get(&[key.into()], Timestamp::from_millis(now)).await.unwrap().pop().unwrap()
}

async fn keys(ledger: &dyn Ledger, prefix: &str, after: Option<&str>, limit: usize) -> Vec<String> {
    let entries = ledger.list(prefix, after, limit, EPOCH).await.unwrap();
    entries.into_iter().map(|entry| entry.key).collect()
}

fn places(records: Result<Vec<Stored>, LedgerError>) -> Vec<u64> {
    records.unwrap().iter().map(|record| record.seq).collect()
}

async fn chains_are_hashed_and_paged(ledger: &dyn Ledger) {
    for run in [id(1), RunId::KERNEL] {
        let (mut chain, mut all) = (Chain::new(run.to_string()), Vec::new());
        for (durability, at) in DURABILITIES.into_iter().zip([5, -1, i64::MAX]) {
            let mut commit = commit(run, all.len() as u64, at, &["call", "007"]);
            commit.durability = durability;
            let seal = |record: &Unsealed| {
                let head = chain.append(at, &record.kind, record.body.as_bytes());
                record.clone().seal(run, head.seq, head.hash)
            };
            let expected: Vec<_> = commit.records.iter().map(seal).collect();
            assert_eq!(ledger.commit(commit).await.unwrap(), expected);
            all.extend(expected);
        }
        ledger.flush().await.unwrap();
        assert_eq!(ledger.records(run, 0, usize::MAX).await.unwrap(), all);
        assert_eq!(places(ledger.records(run, 2, 3).await), [2, 3, 4]);
        for (from, limit) in [(0, 0), (6, 1), (u64::MAX, usize::MAX)] {
            assert_eq!(ledger.records(run, from, limit).await.unwrap(), []);
        }
    }
    assert_eq!(ledger.records(id(2), 0, 9).await.unwrap(), []);
}

async fn a_conflict_changes_nothing(ledger: &dyn Ledger) {
    ledger.commit(commit(id(1), 0, 0, &["open", "call"])).await.unwrap();
    for (run, version) in [(id(1), 0), (id(1), 1), (id(1), 3), (id(1), u64::MAX), (id(2), 1)] {
        let mut stale = commit(run, version, 0, &["call"]);
        stale.writes.push(put("key", "lost"));
        assert!(matches!(ledger.commit(stale).await, Err(LedgerError::Conflict)));
    }
    assert_eq!(value(ledger, "key", 0).await, None);

    // With no records there is no version to compare, and no run is opened.
    write(ledger, Commit::new(id(1), 0, EPOCH), [put("key", "kept")]).await;
    write(ledger, Commit::new(id(3), 7, EPOCH), []).await;
    assert_eq!(value(ledger, "key", 0).await.as_deref(), Some("kept"));
    assert_eq!(places(ledger.tail(id(1)).await), [0, 1]);
    assert_eq!(ledger.runs(None, 9).await.unwrap(), [id(1)]);
}

async fn a_commit_needs_the_entries_that_it_expects(ledger: &dyn Ledger) {
    write(ledger, Commit::of_writes(Vec::new(), EPOCH), [put("set", "1"), put("empty", "")]).await;
    let expecting = |kinds: &[&str], expects: &[(&str, Option<&str>)]| {
        let mut commit = commit(id(1), 0, 0, kinds);
        commit.expects = expects.iter().map(|(k, v)| ((*k).into(), v.map(String::from))).collect();
        commit.writes.push(put("key", "written"));
        ledger.commit(commit)
    };
    let right = [("set", Some("1")), ("empty", Some("")), ("unset", None)];
    for wrong in [("set", Some("01")), ("set", None), ("empty", None), ("unset", Some(""))] {
        let expects = [right.as_slice(), &[wrong]].concat();
        assert!(matches!(expecting(&["open"], &expects).await, Err(LedgerError::Conflict)));
        assert!(matches!(expecting(&[], &expects).await, Err(LedgerError::Conflict)));
    }
    assert_eq!(value(ledger, "key", 0).await, None);
    assert_eq!(places(expecting(&["open"], &right).await), [0]);
    assert_eq!(value(ledger, "key", 0).await.as_deref(), Some("written"));
}

async fn a_race_has_one_winner_and_spares_its_neighbours(ledger: &dyn Ledger) {
    for (version, durability) in (0..).zip(DURABILITIES) {
        let rival = |number: u8| {
            let mut commit = commit(id(1 + number % 8), version, 0, &["call"]);
            commit.durability = durability;
            commit.writes.push(put(&format!("{version}/{number:02}"), ""));
            ledger.commit(commit)
        };
        let mut winners = Vec::new();
        for (number, outcome) in join_all((0..32).map(rival)).await.into_iter().enumerate() {
            if !matches!(outcome, Err(LedgerError::Conflict)) {
                assert_eq!(places(outcome), [version]);
                winners.push(format!("{version}/{number:02}"));
            }
        }
        assert_eq!(winners.len(), 8);
        assert_eq!(keys(ledger, &format!("{version}/"), None, 99).await, winners);
    }
}

async fn the_tail_starts_at_the_last_snapshot(ledger: &dyn Ledger) {
    assert_eq!(ledger.tail(id(1)).await.unwrap(), []);
    let snapshot = Stored::SNAPSHOT;
    ledger.commit(commit(id(1), 0, 0, &["open", snapshot, "call", snapshot])).await.unwrap();
    ledger.commit(commit(id(2), 0, 0, &["open", "call"])).await.unwrap();
    assert_eq!(places(ledger.tail(id(1)).await), [3]);
    ledger.commit(commit(id(1), 4, 0, &["call", "call"])).await.unwrap();
    assert_eq!(ledger.tail(id(1)).await.unwrap(), ledger.records(id(1), 3, 9).await.unwrap());
    assert_eq!(places(ledger.tail(id(2)).await), [0, 1]);
}

async fn runs_are_listed_latest_opened_first(ledger: &dyn Ledger) {
    assert_eq!(ledger.runs(None, 9).await.unwrap(), []);
    // Neither the ids, nor the clock, nor later records give the order.
    for (number, at) in [(3, 9), (1, 9), (4, 2), (2, 5)] {
        ledger.commit(commit(id(number), 0, at, &["open"])).await.unwrap();
    }
    ledger.commit(commit(id(3), 1, 99, &["call"])).await.unwrap();
    assert_eq!(ledger.runs(None, usize::MAX).await.unwrap(), [2, 4, 1, 3].map(id));
    assert_eq!(ledger.runs(None, 2).await.unwrap(), [2, 4].map(id));
    assert_eq!(ledger.runs(Some(id(4)), 9).await.unwrap(), [1, 3].map(id));
    for (after, limit) in [(Some(id(3)), 9), (Some(id(9)), 9), (None, 0)] {
        assert_eq!(ledger.runs(after, limit).await.unwrap(), []);
    }
}

async fn writes_apply_in_order(ledger: &dyn Ledger) {
    let new = |key, value| Write::PutNew(entry(key, value, None));
    let writes = [
        put("a", "1"),
        put("a", "02"),
        new("a", "3"),
        new("b", "4"),
        Write::Remove("b".into()),
        new("b", "5"),
        Write::Remove("none".into()),
        put("c/1", "6"),
        put("c0", ""),
        Write::Clear("c/".into()),
        put("c/2", "7"),
    ];
    write(ledger, commit(id(1), 0, 0, &["open"]), writes).await;
    let asked = ["b", "a", "c/1", "c0", "c/2", "a"].map(String::from);
    let expected = [Some("5"), Some("02"), None, Some(""), Some("7"), Some("02")];
    assert_eq!(ledger.get(&asked, EPOCH).await.unwrap(), expected.map(|v| v.map(String::from)));
    assert_eq!(ledger.get(&[], EPOCH).await.unwrap(), []);
}

async fn entries_are_listed_by_their_bytes(ledger: &dyn Ledger) {
    let beneath = ["k/", "k/%", "k/B", "k/_", "k/a", "k/é", "k/\u{ffff}", "k/\u{10ffff}z"];
    let writes = beneath.iter().rev().chain(&["K/a", "k", "k0"]).map(|key| put(key, "v"));
    write(ledger, Commit::new(id(1), 0, EPOCH), Vec::from_iter(writes)).await;
    assert_eq!(keys(ledger, "k/", None, usize::MAX).await, beneath);
    assert_eq!(keys(ledger, "k/", Some("a"), 99).await, beneath);
    assert_eq!(keys(ledger, "k/", Some("k/"), 2).await, ["k/%", "k/B"]);
    assert_eq!(keys(ledger, "k/", Some("k/C"), 1).await, ["k/_"]);
    assert_eq!(keys(ledger, "k/", Some("z"), 9).await, [""; 0]);
    assert_eq!(keys(ledger, "k/_", None, 9).await, ["k/_"]);
    write(ledger, Commit::new(id(1), 0, EPOCH), [Write::Clear("k/%".into())]).await;
    assert_eq!(keys(ledger, "", None, 99).await.len(), beneath.len() + 2);
    write(ledger, Commit::new(id(1), 0, EPOCH), [Write::Clear("k/".into())]).await;
    assert_eq!(keys(ledger, "", None, 99).await, ["K/a", "k", "k0"]);
}

async fn entries_expire(ledger: &dyn Ledger) {
    let (brief, lasting) = (entry("a", "brief", Some(10)), entry("b", "lasting", Some(99)));
    let writes = [entry("b", "brief", Some(10)), brief.clone(), lasting.clone()].map(Write::Put);
    write(ledger, commit(id(1), 0, 0, &["open"]), writes).await;
    let first = async |now| ledger.list("", None, 1, Timestamp::from_millis(now)).await.unwrap();
    assert_eq!(first(9).await, [brief]);
    assert_eq!(first(10).await, [lasting]);
    assert_eq!(value(ledger, "a", 10).await, None);

    // An entry that has expired by the time of the commit is absent for `PutNew` too.
    for (version, at, expected) in [(1, 9, "brief"), (2, 10, "new")] {
        let new = Write::PutNew(entry("a", "new", None));
        write(ledger, commit(id(1), version, at, &["call"]), [new]).await;
        assert_eq!(value(ledger, "a", at).await.as_deref(), Some(expected));
    }
    write(ledger, commit(id(2), 0, 50, &["open"]), []).await;
    assert_eq!(value(ledger, "b", 50).await.as_deref(), Some("lasting"));

    // A commit with no record has its time too.
    for (at, expected) in [(98, "lasting"), (99, "new")] {
        let new = Write::PutNew(entry("b", "new", None));
        write(ledger, commit(id(2), 1, at, &[]), [new]).await;
        assert_eq!(value(ledger, "b", at).await.as_deref(), Some(expected));
    }
}

async fn each_opening_has_its_own_name(ledger: &dyn Ledger, other: &dyn Ledger) {
    let name = ledger.instance();
    assert!(!name.is_empty() && !name.contains('/'));
    assert_eq!(name, ledger.instance());
    assert_ne!(name, other.instance());
    assert!(ledger.is_live(name).await.unwrap());
    for stranger in ["", "..", "../x", "0123456789abcdef"] {
        assert!(!ledger.is_live(stranger).await.unwrap());
    }
}
