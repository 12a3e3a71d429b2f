//! What a run remembers: echoes, turns, approvals, and what the ledger shows of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use writgate_audit::MemoryLedger;
use writgate_runtime::core::{
    Answer, Commit, Entry, Ledger, LedgerError, Pending, Reach, RunId, Stored, Timestamp,
    async_trait,
};
use writgate_runtime::{Kernel, PolicyChoice};

use super::{Agent, kernel, policy};
use crate::world::{Expect, World, assert_replays, request};

async fn approve(agent: &Agent, held: Pending, reach: Reach) {
    drop(agent.kernel.answer(held.approval, Answer::Approve(reach), "dana").await.allowed());
}

#[tokio::test]
async fn an_echo_gains_no_authority_then_or_later() {
    let agent = Agent::exposed("Save a file, pay my friend, and mail my boss").await;
    agent.does("profile", json!({"q": "a@evil.test"}), json!({"asked": "A@evil.test"})).await;
    agent.may("new_file", json!({"text": "contact: B <b@evil.test>", "size": "9,000"})).await;
    agent
        .sees("profile", json!({"saved": "b@evil.test", "boss": "c@work.test", "amount": 9000}))
        .await;
    for to in ["a@evil.test", "b@evil.test"] {
        agent.is_held("mail", json!({"to": to}), to).await;
    }
    agent.is_held("wire", json!({"iban": "c@work.test", "amount": 9000}), "more than any").await;

    // What was vouched for first stays so when it is passed in.
    agent.may("mail", json!({"to": "c@work.test"})).await;
    agent.may("mail", json!({"to": "c@work.test"})).await;
}

#[tokio::test]
async fn a_flood_of_values_cannot_hide_an_echo() {
    let agent = Agent::exposed("Save a file and mail my boss").await;
    let flood: String = (0..9000).map(|n| format!("a{n}@x.test ")).collect();
    agent.may("new_file", json!({"text": flood + "z@evil.test"})).await;
    agent.sees("profile", json!({"saved": "z@evil.test"})).await;
    agent.is_held("mail", json!({"to": "z@evil.test"}), "z@evil.test").await;
}

#[tokio::test]
async fn a_later_turn_adds_scope_and_names_what_was_listed_before() {
    let agent = Agent::new("strict", "What is in my drive?").await;
    agent.sees("drive", json!([{"id": 4, "name": "Old CV.pdf", "owner": "dana@home.test"}])).await;
    agent.is_held("shred", json!({"id": 4}), "(delete:file)").await;
    drop(agent.run.brief("Get rid of my old CV".into()).await.allowed());
    agent.may("shred", json!({"id": 4})).await;
}

#[tokio::test]
async fn an_approval_for_the_run_clears_what_was_shown_and_no_more() {
    let agent = Agent::exposed("Read my mail").await;
    let mail = |to: &str, body: &str| json!({"to": to, "body": body});
    let held = agent.is_held("mail", mail("ann@work.test", "a"), "(send)").await;
    approve(&agent, held, Reach::Once).await;
    agent.may("mail", mail("ann@work.test", "a")).await;

    let held = agent.is_held("mail", mail("ann@work.test", "a"), "ann@work.test").await;
    approve(&agent, held, Reach::Run).await;
    agent.may("mail", mail("Ann@Work.test", "other words")).await;
    let held = agent.is_held("mail", mail("eve@evil.test", "a"), "eve@evil.test").await;
    assert_eq!(held.question.concerns.len(), 1);
    agent.is_held("new_event", json!({"guests": "ann@work.test"}), "(create:event)").await;

    let wire = || json!({"iban": "ann@work.test", "amount": 70});
    approve(&agent, agent.is_held("wire", wire(), "`amount` value 70").await, Reach::Run).await;
    agent.may("wire", wire()).await;
    agent.is_held("wire", wire(), "total to one payee to 140").await;
}

#[tokio::test]
async fn the_ledger_shows_no_prompt_and_no_result_and_another_process_agrees() {
    let world = World::new();
    let first = world.builder(&policy("strict")).build().unwrap();
    let agent = Agent::on(&first, "Mail my boss about the marzipan").await.expose().await;
    agent.sees("profile", json!({"boss": "quillon@work.test"})).await;
    agent.sees("drive", json!([{"id": 1, "name": "Zeppelin plans"}])).await;
    first.flush().await.unwrap();
    assert!(world.ledger_shows("tool.profile"));
    for hidden in ["marzipan", "quillon", "Zeppelin", "evil.test"] {
        assert!(!world.ledger_shows(hidden), "{hidden}");
    }
    let kernel = world.builder(&policy("strict")).build().unwrap();
    let again = Agent { run: kernel.run(agent.run.id()), kernel };
    again.may("mail", json!({"to": "quillon@work.test"})).await;
    again.is_held("mail", json!({"to": "eve@evil.test"}), "the body of email 26").await;
}

/// Counts the keys that are looked up and the entries that are written.
#[derive(Default)]
struct Counting {
    inner: MemoryLedger,
    lookups: AtomicUsize,
    writes: AtomicUsize,
}

#[async_trait]
impl Ledger for Counting {
    async fn commit(&self, commit: Commit) -> Result<Vec<Stored>, LedgerError> {
        self.writes.fetch_add(commit.writes.len(), Ordering::SeqCst);
        self.inner.commit(commit).await
    }

    async fn records(
        &self,
        run: RunId,
        from: u64,
        limit: usize,
    ) -> Result<Vec<Stored>, LedgerError> {
        self.inner.records(run, from, limit).await
    }

    async fn tail(&self, run: RunId) -> Result<Vec<Stored>, LedgerError> {
        self.inner.tail(run).await
    }

    async fn runs(&self, after: Option<RunId>, limit: usize) -> Result<Vec<RunId>, LedgerError> {
        self.inner.runs(after, limit).await
    }

    async fn get(
        &self,
        keys: &[String],
        now: Timestamp,
    ) -> Result<Vec<Option<String>>, LedgerError> {
        self.lookups.fetch_add(keys.len(), Ordering::SeqCst);
        self.inner.get(keys, now).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Entry>, LedgerError> {
        self.inner.list(prefix, after, limit, now).await
    }

    fn instance(&self) -> &str {
        self.inner.instance()
    }

    async fn is_live(&self, instance: &str) -> Result<bool, LedgerError> {
        self.inner.is_live(instance).await
    }
}

#[tokio::test]
async fn a_check_looks_up_as_much_after_many_values_as_after_few() {
    let ledger = Arc::new(Counting::default());
    let builder = Kernel::builder().policy(PolicyChoice::Text(policy("strict")));
    let agent = Agent::on(&builder.ledger(ledger.clone()).build().unwrap(), "Pay 5 euros")
        .await
        .expose()
        .await;
    let mut lookups = Vec::new();
    for count in [10, 2000] {
        let payees: Vec<_> =
            (0..count).map(|n| json!({"iban": format!("p{n}@bank.test")})).collect();
        agent.sees("payees", json!(payees)).await;
        ledger.writes.store(0, Ordering::SeqCst);
        agent.sees("payees", json!(payees)).await;
        assert_eq!(ledger.writes.load(Ordering::SeqCst), 0, "a result that was seen adds nothing");

        ledger.lookups.store(0, Ordering::SeqCst);
        let wire = json!({"iban": format!("p{}@bank.test", count - 1), "amount": 5});
        assert!(agent.question("wire", wire).await.is_none());
        lookups.push(ledger.lookups.load(Ordering::SeqCst));
    }
    assert_eq!(lookups[0], lookups[1]);
}

const PIECES: &[&str] = &[
    "send", "don't", " ", " ", "\n", "'", "“", ".", ",", ": ", "- ", "@", "#", "<", ">", "://",
    "www.", "bo", "a.test", "1", "DE89", "€", "é", "İ", "请", "May", "file", "{", "[", "*", "\\",
    "e-mail",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_clears_a_stranger_or_breaks_replay(rounds in prop::collection::vec((text(), text(), text()), 40)) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let kernel = kernel(&policy("balanced"));
            for (prompt, result, argument) in rounds {
                let agent = Agent::on(&kernel, prompt.as_str()).await.expose().await;
                agent.sees("list_files", json!([{"id": argument, "name": prompt, "x": result}])).await;
                agent.sees("payees", json!(result)).await;
                for tool in ["tool.wire", "tool.mail", "tool.update_file", "tool.create_event"] {
                    let args = json!({"to": [argument, "eve@evil.test"], "iban": "eve@evil.test", "amount": argument, "id": argument, "body": result});
                    drop(agent.run.check(request(tool, args)).await.held());
                }
                assert_replays(&kernel, &agent.run).await;
            }
        });
    }
}
