use serde_json::{Value, json};
use writgate_runtime::core::{CapabilityId, GrantRequest};
use writgate_runtime::{Mode, Page, weaver};

use super::{customers, handle, shop};
use crate::world::{Expect, read, write};

#[tokio::test]
async fn a_run_exports_in_the_order_that_the_contracts_ask() {
    let world = shop();
    let (kernel, run) = world.start("name: s\nextends: safe").await;
    let asked = GrantRequest::from("file.read".parse::<CapabilityId>().unwrap());
    let grant = run.grant(asked).await.allowed().grant;
    let summary = customers(&run, Mode::Summary).await;
    let page = run.expand(&handle(&summary), Page::range(0, 1)).await.allowed();
    drop(run.call(write("a", "")).await);
    assert!(kernel.revoke(grant.id, "operator").await.unwrap());

    let (objects, next) = run.weaver(0, 100).await.unwrap();
    let events: Vec<_> = objects.iter().filter_map(|one| one["event_type"].as_str()).collect();
    let call = "capability_authorized capability_executed firewall_applied";
    let expected = format!(
        "capability_authorized token_issued {call} handle_created {call} handle_resolved \
         capability_denied token_invalidated"
    );
    assert_eq!((events.join(" "), next), (expected, None));
    assert!(objects.iter().all(|one| one.get("principal").is_none_or(|name| name == "ann")));

    let (mut paged, mut from) = (Vec::new(), Some(0));
    while let Some(start) = from {
        let (more, next) = run.weaver(start, 2).await.unwrap();
        paged.extend(more);
        from = next;
    }
    assert_eq!(paged, objects);

    let exported = weaver::frame(&summary);
    assert!(exported["summary"].as_str().unwrap().starts_with("Total rows: 120\n"));
    assert_eq!(exported["handle_refs"], json!([handle(&summary)]));
    assert_eq!(weaver::frame(&page)["structured_data"]["rows"][0]["id"], 0);
    let failed = weaver::frame(&run.call(read("docs/none")).await.allowed());
    assert!(failed["summary"].as_str().unwrap().contains("no such file"));
    let mut live: Vec<Value> = kernel.capabilities().map(weaver::capability).collect();
    live.extend([
        exported,
        failed,
        weaver::frame(&page),
        weaver::handle(summary.handle().unwrap()),
    ]);
    assert!(live.iter().all(|one| one["contract"].is_string()));
}
