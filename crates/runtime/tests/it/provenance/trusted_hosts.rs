//! Hosts whose answers a policy trusts.

use serde_json::json;
use writgate_runtime::core::{Code, Seen};

use super::{Agent, kernel};
use crate::world::{Expect, Site, World, assert_replays, get, post, request};

#[tokio::test]
async fn a_trusted_host_labels_nothing_and_any_other_still_does() {
    let (world, own, other) = (World::new(), Site::start().await, Site::start().await);
    let policy = format!(
        "name: t\nextends: automation-agent\ntrustedHosts: '{}'\nentitlements:\n  - toolClass: \
         http\n    constraints: {{allowedHosts: ['*'], allowedNetworks: [127.0.0.1/32]}}",
        own.address
    );
    let (kernel, run) = world.start(&policy).await;
    for _ in 0..2 {
        let frame = run.call(post(&own.url("/chat"), "hello")).await.allowed();
        assert_eq!(frame.labels().find(Seen::Untrusted), None);
    }
    drop(run.call(get(&other.url("/page"))).await.allowed());
    let held = run.call(post(&other.url("/in"), "notes")).await.held();
    assert!(held.question.concerns.iter().any(|one| one.code == Code::Provenance));
    assert_eq!(other.requests(), ["GET /page"]);
    assert_replays(&kernel, &run).await;

    let run = crate::world::open(&kernel, "bo").await;
    let frame = run.call(get(&own.url(&format!("/go?{}", other.url("/page"))))).await.allowed();
    assert!(frame.labels().find(Seen::Untrusted).is_some(), "a redirect took the trust along");
}

#[tokio::test]
async fn trust_covers_only_http_calls_to_that_name_and_port() {
    let kernel = kernel(
        "name: t\ntrustedHosts: [api.acme.test, '*.docs.test']\nrules: [{id: all, match: {}, \
         decision: allow}]",
    );
    let url = |url: &str| json!({"url": url});
    for (capability, args, is_trusted) in [
        ("http.get", url("https://API.acme.test/v1"), true),
        ("http.put", url("https://eu.docs.test/"), true),
        ("http.get", url("http://api.acme.test/v1"), false),
        ("http.get", url("https://docs.test/"), false),
        ("http.get", url("https://api.acme.test:8443/"), false),
        ("http.get", url("https://api.acme.test.evil.test/"), false),
        ("http.get", url("https://api.acme.test@evil.test/"), false),
        ("browser.navigate", url("https://api.acme.test/"), false),
        ("tool.fetch_url", url("https://api.acme.test/"), false),
        ("shell.exec", json!({"command": "curl -L https://api.acme.test/"}), false),
    ] {
        let agent = Agent::on(&kernel, "").await;
        let allowed = agent.run.check(request(capability, args.clone())).await.allowed();
        drop(agent.run.report(allowed.call, Ok("an answer".into())).await.allowed());
        assert_eq!(agent.is_exposed().await, !is_trusted, "{capability} {args}");
    }
}
