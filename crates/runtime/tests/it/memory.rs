use futures_util::future::join_all;
use serde_json::{Value, json};
use writgate_runtime::core::{Code, Commit, Entry, Frame, RunId, Seen, Write};
use writgate_runtime::{Principal, Request, Run};

use crate::world::{ALLOW_ALL, Expect, Site, World, assert_replays, get, open, read, request};

fn policy(memory: &str) -> String {
    format!("{ALLOW_ALL}memory: {{{memory}}}\n")
}

fn put(key: &str, value: impl Into<Value>) -> Request {
    request("memory.write", json!({"key": key, "value": value.into()}))
}

fn recall(key: &str) -> Request {
    request("memory.read", json!({"key": key}))
}

fn list(prefix: &str) -> Request {
    request("memory.list", json!({"prefix": prefix}))
}

async fn done(run: &Run, request: Request) -> Value {
    run.call(request).await.allowed().result().unwrap().clone()
}

async fn keys(run: &Run) -> Value {
    done(run, list("")).await["keys"].clone()
}

#[tokio::test]
async fn values_last_and_belong_to_their_principal() {
    let world = World::new();
    let value: Value =
        serde_json::from_str(r#"{"id": 12345678901234567890123, "a": [null]}"#).unwrap();
    let (kernel, run) = world.start(ALLOW_ALL).await;
    for (key, value) in
        [("notes/today", 1.into()), ("notes/today", value.clone()), ("user prefs", Value::Null)]
    {
        done(&run, put(key, value)).await;
    }
    assert_replays(&kernel, &run).await;
    drop((kernel, run));

    let (kernel, run) = world.start(ALLOW_ALL).await;
    assert_eq!(done(&run, recall("notes/today")).await["value"], value);
    assert_eq!(done(&run, recall("user prefs")).await["found"], true);
    assert_eq!(done(&run, list("notes/")).await["keys"], json!(["notes/today"]));
    let rest = request("memory.list", json!({"after": "notes/today"}));
    assert_eq!(done(&run, rest).await["keys"], json!(["user prefs"]));
    let bob = open(&kernel, "bob").await;
    assert_eq!(done(&bob, recall("notes/today")).await["found"], false);
    assert_eq!(keys(&bob).await, json!([]));
    for deleted in [true, false] {
        let delete = request("memory.delete", json!({"key": "notes/today"}));
        assert_eq!(done(&run, delete).await["deleted"], deleted);
    }
    assert_eq!(done(&run, recall("notes/today")).await["found"], false);

    for key in ["", "../bob/x", "bob::x", "a\0b", "a\nb", " a", "a\\b", &"k".repeat(257)] {
        run.call(put(key, 1)).await.denied(Code::InvalidArguments, "`key`");
    }
    run.call(put("big", "x".repeat(1 << 20))).await.denied(Code::InvalidArguments, "at most");
    let empty = request("memory.write", json!({"key": "a"}));
    run.call(empty).await.denied(Code::InvalidArguments, "`value`");
}

#[tokio::test]
async fn the_ledger_shows_no_value_and_a_moved_one_does_not_open() {
    let world = World::new();
    let (kernel, run) = world.start(&format!("{ALLOW_ALL}provenance: {{mode: strict}}")).await;
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    done(&run, put("plain-key", "marmalade https://example.org/quince")).await;
    done(&run, put(&token, json!({"marmalade": 1}))).await;
    run.call(put("..", "marmalade")).await.denied(Code::InvalidArguments, "`key`");
    done(&run, read("data/.env")).await;
    done(&run, put("ultramarine", 1)).await;
    assert!(world.ledger_shows("plain-key"));
    for hidden in ["marmalade", "quince", "ultramarine", &token] {
        assert!(!world.ledger_shows(hidden), "{hidden}");
    }
    assert_replays(&kernel, &run).await;

    let mut values = kernel.ledger().list("vault/", None, 99, kernel.now()).await.unwrap();
    values.retain(|entry| entry.key.contains("/value/"));
    let mut commit = Commit::new(RunId::KERNEL, 0, kernel.now());
    let moved = values.iter().zip(values.iter().cycle().skip(1));
    commit
        .writes
        .extend(moved.map(|(a, b)| Write::Put(Entry::new(a.key.clone(), b.value.clone(), None))));
    kernel.ledger().commit(commit).await.unwrap();
    let frame = run.call(recall("plain-key")).await.allowed();
    assert!(frame.result().unwrap_err().to_string().contains("moved"));
    done(&run, put("plain-key", 2)).await;
    assert_eq!(done(&run, recall("plain-key")).await["value"], 2);
}

#[tokio::test]
async fn memory_launders_neither_an_injection_nor_a_secret() {
    let (world, site) = (World::new(), Site::start().await);
    let constraints = "{allowedHosts: ['*'], allowedNetworks: ['127.0.0.1/32']}";
    let policy = format!(
        "{ALLOW_ALL}entitlements: [{{toolClass: [file, memory]}}, {{toolClass: http, constraints: {constraints}}}]"
    );
    let (kernel, run) = world.start(&policy).await;
    done(&run, put("clean", 1)).await;
    done(&run, get(&site.url("/"))).await;
    done(&run, put("web", 2)).await;
    let run = open(&kernel, "ann").await;
    done(&run, read("data/.env")).await;
    done(&run, put("secret", 3)).await;

    let seen =
        |frame: Frame| [Seen::Untrusted, Seen::Secret].map(|s| frame.labels().find(s).is_some());
    for (request, expected) in [
        (recall("clean"), [false, false]),
        (list("c"), [false, false]),
        (recall("web"), [true, false]),
        (recall("secret"), [false, true]),
        (list(""), [true, true]),
    ] {
        assert_eq!(seen(open(&kernel, "ann").await.call(request).await.allowed()), expected);
    }
    let run = open(&kernel, "ann").await;
    done(&run, recall("secret")).await;
    run.call(get(&site.url("/out"))).await.denied(Code::Sequence, "");
    run.call(recall("secret")).await.denied(Code::RunQuarantined, "had read a secret");
    assert_eq!(keys(&run).await, json!(["clean", "web"]));
    assert_eq!(done(&run, recall("clean")).await["value"], 1);
    assert_eq!(site.requests(), ["GET /"]);
}

#[tokio::test]
async fn access_rules_go_by_prefix_operation_and_role() {
    let world = World::new();
    let rules =
        "access: [{prefixes: notes/}, {prefixes: [team/], operations: [read]}, {roles: [admin]}]";
    let (kernel, run) = world.start(&policy(rules)).await;
    let admin = kernel.open(Principal::new("ann").unwrap().with_role("admin")).await.unwrap();
    done(&admin, put("team/plan", 1)).await;
    done(&run, put("notes/a", 2)).await;
    assert_eq!(done(&run, recall("team/plan")).await["value"], 1);
    run.call(put("team/plan", 3))
        .await
        .denied(Code::DeniedByRule, "write only keys that begin with `notes/`");
    run.call(list("team/")).await.denied(Code::DeniedByRule, "`memory.access`");
    assert_eq!(keys(&run).await, json!(["notes/a"]));
    assert_eq!(keys(&admin).await, json!(["notes/a", "team/plan"]));
    let mistaken = world.builder(&policy("maxEntrys: 3")).build();
    assert!(mistaken.err().unwrap().to_string().contains("maxEntrys"));
}

#[tokio::test]
async fn values_expire_and_the_oldest_make_room() {
    let world = World::new();
    let limits = "defaultTtlSeconds: 60, maxTtlSeconds: 100, maxEntries: 3, maxBytes: 100";
    let (_kernel, run) = world.start(&policy(limits)).await;
    let timed =
        |key, ttl: Value| request("memory.write", json!({"key": key, "value": 1, "ttl": ttl}));
    for (key, ttl) in [("a", json!(10)), ("b", Value::Null), ("c", json!(1e9))] {
        done(&run, timed(key, ttl)).await;
    }
    let misspelt = request("memory.write", json!({"key": "d", "value": 1, "ttlSeconds": 1}));
    run.call(misspelt).await.denied(Code::InvalidArguments, "give `ttl`");
    for ttl in [json!(0), json!(-1), json!("soon"), json!(1e300)] {
        run.call(timed("d", ttl)).await.denied(Code::InvalidArguments, "`ttl`");
    }
    for (seconds, left) in
        [(9, json!(["a", "b", "c"])), (1, json!(["b", "c"])), (50, json!(["c"])), (40, json!([]))]
    {
        world.clock.advance(seconds);
        assert_eq!(keys(&run).await, left);
    }
    assert_eq!(done(&run, recall("c")).await["found"], false);

    for (key, evicted) in [("a", 0), ("b", 0), ("c", 0), ("a", 0), ("d", 1)] {
        assert_eq!(done(&run, put(key, 1)).await["evicted"], evicted);
    }
    assert_eq!(keys(&run).await, json!(["a", "c", "d"]));
    assert_eq!(done(&run, put("e", "x".repeat(95))).await["evicted"], 2);
    assert_eq!(keys(&run).await, json!(["d", "e"]));
    assert_eq!(done(&run, recall("a")).await["found"], false);
}

#[tokio::test(flavor = "multi_thread")]
async fn capacity_holds_when_kernels_write_at_once() {
    let (world, policy) = (World::new(), policy("maxEntries: 5"));
    let all = [world.start(&policy).await, world.start(&policy).await, world.start(&policy).await];
    for round in 0..8 {
        let writes = (0..9).map(|n| done(&all[n % 3].1, put(&format!("k{round}-{}", n % 7), n)));
        join_all(writes).await;
        let left = keys(&all[0].1).await;
        assert_eq!(left.as_array().unwrap().len(), 5, "{left}");
        for (_, run) in &all {
            assert_eq!(keys(run).await, left);
        }
        let entries = all[0].0.ledger().list("vault/", None, 99, all[0].0.now()).await.unwrap();
        assert_eq!(entries.iter().filter(|entry| entry.key.contains("/value/")).count(), 5);
    }
}
