use serde_json::json;
use writgate_runtime::core::{CapabilityId, Code, Effect, GrantRequest, Lease, Safety, Seen};
use writgate_runtime::{Kernel, Principal, Request, Run};

use super::{capability, counted};
use crate::world::*;

const WHY: &str = "the customer asked for it";

fn kernel(world: &World, more: &str) -> Kernel {
    let offered = [
        capability("crm.edit", Effect::Modify).with_safety(Safety::Write),
        capability("crm.purge", Effect::Delete).with_safety(Safety::Destructive),
        capability("crm.find", Effect::Read)
            .with_safety(Safety::Read)
            .with_sensitivity("PII")
            .with_allowed_fields(&["id"]),
        capability("crm.chart", Effect::Read).with_sensitivity("phi"),
        capability("vault.get", Effect::Read).with_sensitivity("secrets"),
    ];
    let builder = world.builder(&format!("{ALLOW_ALL}quarantine: off\n{more}"));
    offered
        .into_iter()
        .fold(builder, |b, one| b.driver(counted(one, Ok(json!("done"))).0))
        .build()
        .unwrap()
}

async fn with_roles(kernel: &Kernel, roles: &[&str]) -> Run {
    let principal = Principal::new("ann").unwrap().with_attribute("tenant", "acme");
    kernel.open(roles.iter().copied().fold(principal, Principal::with_role)).await.unwrap()
}

fn because(capability: &str, why: &str) -> Request {
    request(capability, json!({})).with_remark("justification", why)
}

#[tokio::test]
async fn no_allow_rule_gets_ahead_of_a_role_or_a_justification() {
    let world = World::new();
    let kernel = kernel(&world, "");
    let (nobody, writer) = (open(&kernel, "bob").await, with_roles(&kernel, &["writer"]).await);
    nobody
        .call(because("crm.edit", ""))
        .await
        .denied(Code::MissingRole, "writer or admin, and a `justification`");
    let padded = format!("fourteen chars{}", " ".repeat(20));
    writer.call(because("crm.edit", &padded)).await.denied(Code::InsufficientJustification, "15");
    drop(writer.call(because("crm.edit", WHY)).await.allowed());
    writer.call(because("crm.purge", WHY)).await.denied(Code::MissingRole, "admin");
    drop(nobody.call(write("docs/new.txt", "unclassified")).await.allowed());
    assert_replays(&kernel, &writer).await;
}

#[tokio::test]
async fn the_rate_counts_calls_and_a_grant_carries_its_justification() {
    let world = World::new();
    let run = with_roles(&kernel(&world, ""), &["admin"]).await;
    let mut asked = GrantRequest::from("crm.purge".parse::<CapabilityId>().unwrap());
    run.grant(asked.clone()).await.denied(Code::InsufficientJustification, "15");
    asked.justification = Some(WHY.into());
    let token = run.grant(asked).await.allowed().token;
    let purge =
        || run.call(request("crm.purge", json!({})).with_lease(Lease::Token(token.clone())));
    drop((purge().await.allowed(), purge().await.allowed()));
    purge().await.denied(Code::RateLimited, "2 calls a minute");
    world.clock.advance(61);
    drop(purge().await.allowed());
}

#[tokio::test]
async fn personal_data_needs_a_tenant_and_comes_with_terms() {
    let world = World::new();
    let kernel = kernel(&world, "");
    open(&kernel, "bob")
        .await
        .call(because("crm.find", ""))
        .await
        .denied(Code::MissingAttribute, "tenant");
    for (roles, rows, fields) in
        [(&["admin"][..], 50, Some(vec!["id".into()])), (&["pii_reader", "service"], 500, None)]
    {
        let terms =
            with_roles(&kernel, roles).await.check(because("crm.find", "")).await.allowed().terms;
        assert_eq!(
            (terms.personal, terms.max_rows, terms.allowed_fields),
            (true, Some(rows), fields)
        );
    }
}

#[tokio::test]
async fn a_sensitivity_with_no_requirement_denies_even_an_admin() {
    let world = World::new();
    let admin = with_roles(&kernel(&world, ""), &["admin"]).await;
    admin.call(because("crm.chart", WHY)).await.denied(Code::NoRequirement, "phi");
    let kernel = kernel(&world, "requirements: {phi: {roles: [nurse]}, pii: off}");
    let nurse = with_roles(&kernel, &["nurse"]).await;
    drop(nurse.call(because("crm.chart", "")).await.allowed());
    nurse.call(because("crm.find", "")).await.denied(Code::NoRequirement, "pii");
}

#[tokio::test]
async fn a_run_that_reads_secrets_is_labelled_and_a_justification_still_counts_in_replay() {
    let world = World::new();
    let kernel = kernel(&world, "");
    let run = with_roles(&kernel, &["secrets_reader", "writer"]).await;
    drop(run.call(because("vault.get", WHY)).await.allowed());
    assert!(run.state().await.unwrap().labels().find(Seen::Secret).is_some());
    run.call(because("crm.edit", "short")).await.denied(Code::InsufficientJustification, "15");
    drop(run.call(because("crm.edit", WHY)).await.allowed());
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn a_policy_classifies_built_ins_one_by_one_or_all_by_their_effect() {
    let world = World::new();
    for more in ["capabilities: {file.write: {safety: write}}", "requirements: {appliesTo: all}"] {
        let run = open(&kernel(&world, more), "bob").await;
        drop(run.call(read("docs/a.txt")).await.allowed());
        let moved =
            request("file.move", json!({"source": "docs/a.txt", "destination": "docs/c.txt"}));
        run.call(moved).await.denied(Code::MissingRole, "admin");
    }
}
