//! Real processes: this test binary runs itself, with a part to play.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use writgate_audit::{Checkpoints, SqliteLedger, SqliteOptions};
use writgate_core::{Durability, Ledger, LedgerError};

use crate::home::{A, Home, append, assert_proven, commit, eventually, key};

fn spawn(home: &Home, part: &str) -> Child {
    // A write past the limit on file size must fail, as on a full disk, and not kill.
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh"]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", "processes::play", "--ignored", "--nocapture"]);
    command.env("HOME_OF_LEDGER", home.0.path()).env("PART", part);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn say(words: impl std::fmt::Display) {
    std::io::stdout().write_all(format!("\nsays {words}\n").as_bytes()).unwrap();
}

fn hear(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.filter_map(|line| line.unwrap().strip_prefix("says ").map(String::from))
}

/// Appends one record to `A`, whoever else does, and returns its place.
async fn contend(ledger: &SqliteLedger, next: &mut u64, durability: Durability) -> u64 {
    loop {
        *next += ledger.records(A.parse().unwrap(), *next, usize::MAX).await.unwrap().len() as u64;
        let mut commit = commit(A, *next, "{}");
        commit.durability = durability;
        match ledger.commit(commit).await {
            Err(LedgerError::Conflict) => {}
            outcome => return outcome.unwrap().first().unwrap().seq,
        }
    }
}

#[tokio::test]
#[ignore = "the other tests run it as a child process"]
async fn play() {
    let Ok(part) = std::env::var("PART") else { return };
    let home = std::env::var("HOME_OF_LEDGER").unwrap();
    let signing = Checkpoints::new(Path::new(&home).join("checkpoints"), key(1));
    let options = SqliteOptions::default().signing(signing);
    let open = || SqliteLedger::open(Path::new(&home).join("ledger.db"), options.clone()).unwrap();
    let mix = [Durability::Process, Durability::Power, Durability::Process, Durability::Checkpoint];
    let mut next = 0;
    // All begin when the parent closes their input.
    std::io::stdin().lines().for_each(drop);
    match part.as_str() {
        "steady" => {
            let ledger = open();
            for durability in mix.into_iter().cycle().take(50) {
                contend(&ledger, &mut next, durability).await;
            }
        }
        "brief" => {
            for _ in 0..50 {
                let ledger = open();
                assert!(ledger.is_live(ledger.instance()).await.unwrap());
                contend(&ledger, &mut next, Durability::Process).await;
            }
        }
        "endless" => {
            let ledger = open();
            say(ledger.instance());
            for durability in mix.into_iter().cycle() {
                say(contend(&ledger, &mut next, durability).await);
            }
        }
        _ => {
            let ledger = open();
            append(&ledger, A, 0..2).await;
            let usual = getrlimit(Resource::Fsize);
            setrlimit(Resource::Fsize, Rlimit { current: Some(200_000), ..usual }).unwrap();
            for durability in mix {
                let mut large = commit(A, 2, &"x".repeat(300_000));
                large.durability = durability;
                let error = ledger.commit(large).await.unwrap_err();
                assert!(matches!(error, LedgerError::Unavailable(_)));
                say(error);
            }
            setrlimit(Resource::Fsize, usual).unwrap();
            append(&ledger, A, 2..5).await;
        }
    }
}

#[test]
fn eight_processes_create_one_ledger_and_one_chain() {
    for part in ["steady", "brief"] {
        let home = Home::new();
        let mut children: Vec<_> = (0..8).map(|_| spawn(&home, part)).collect();
        children.iter_mut().for_each(|child| drop(child.stdin.take()));
        eventually(|| home.path("checkpoints").exists());
        while children.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
            assert_eq!(home.verify().findings, [], "while they write");
        }
        assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
        assert_proven(&home.verify(), 400);
    }
}

#[tokio::test]
async fn a_killed_process_loses_nothing_and_is_known_dead() {
    let home = Home::new();
    for round in 0..6 {
        let mut child = spawn(&home, "endless");
        drop(child.stdin.take());
        let mut heard = hear(&mut child);
        let name = heard.next().unwrap();
        let watcher = SqliteLedger::open_read_only(home.db()).unwrap();
        assert!(watcher.is_live(&name).await.unwrap());
        let seen = heard.nth(20 + round).unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        let acknowledged: u64 = heard.last().unwrap_or(seen).parse().unwrap();
        assert!(!watcher.is_live(&name).await.unwrap());
        let report = home.verify();
        assert!(report.is_intact() && report.records > acknowledged, "{report:#?}");
    }
    let ledger = home.open();
    eventually(|| home.verify().unanchored == 0);
    ledger.instance();
    drop(ledger);
    assert_eq!(std::fs::read_dir(home.path("ledger.db-live")).unwrap().count(), 0);
}

#[test]
fn a_full_disk_fails_the_commit_and_nothing_after_it() {
    let home = Home::new();
    let mut child = spawn(&home, "cramped");
    drop(child.stdin.take());
    let errors: Vec<_> = hear(&mut child).collect();
    assert!(child.wait().unwrap().success());
    assert_eq!(errors.iter().filter(|error| error.contains("space")).count(), 4, "{errors:?}");
    assert_proven(&home.verify(), 5);
}
