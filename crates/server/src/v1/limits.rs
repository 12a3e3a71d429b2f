//! The registry, child runs, usage, revocation, alerts and the halt of the kernel.

use axum::http::StatusCode;
use serde_json::{Value, json};
use writgate_runtime::Capability;
use writgate_runtime::core::{EntitlementSpec, GrantId, Invalid, PrincipalId, Usage};

use super::runs::briefing;
use super::wire::{checked, took_effect, verdict};
use super::{REASON, TOOLS};
use crate::credentials::run_token;
use crate::failure::{Failure, merge, respond};
use crate::fields::Fields;
use crate::intake::{Intake, Needs};
use crate::route::{Field, Route};
use crate::routes::Answered;

const EPOCH: &[Field] = &[
    ("epoch", "integer", "How many epochs came before this one"),
    ("halted", "boolean", "Whether it is halted"),
    ("by?", "string", "Who halted it"),
    ("reason?", "string", "Why"),
];

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::get("/v1/capabilities", Needs::Anyone, capabilities)
            .about("List the capabilities, or search them")
            .query(&[
                ("goal?", "string", "What is to be done"),
                ("limit?", "integer", "10 for a search"),
            ])
            .gives_fields(200, &[("capabilities", "object[]", "Best first")]),
        Route::post("/v1/runs/{run}/children", Needs::Host, child)
            .about("Open a child run")
            .takes(&[
                (
                    "entitlements?",
                    "object[]",
                    "All that it may do: {toolClass, actions, constraints}",
                ),
                ("prompt?", "string", "Its task. A model wrote that, so it vouches for nothing"),
                TOOLS,
            ])
            .gives_fields(
                201,
                &[("runId", "string", "Its name"), ("runToken", "string", "Its token")],
            ),
        Route::post("/v1/runs/{run}/usage", Needs::Host, usage)
            .about("Add what the model has used")
            .takes(&[("tokens?", "integer", "Further tokens"), ("cost?", "number", "Further cost")])
            .gives(200, "Reply"),
        Route::post("/v1/revocations", Needs::Operator, revoke)
            .about("Revoke one grant, or all of a principal's")
            .takes(&[
                ("token?", "string", "A token"),
                ("grantId?", "string", "Or its grant"),
                ("principalId?", "string", "Or a principal"),
                ("reason?", "string", "Why, for the record"),
            ])
            .gives_fields(200, &[("revoked", "integer", "How many could still have been used")]),
        Route::get("/v1/halt", Needs::HostOrOperator, epoch)
            .about("See whether the kernel is halted")
            .gives_fields(200, EPOCH),
        Route::post("/v1/halt", Needs::Operator, halt)
            .about("Halt the kernel")
            .takes(REASON)
            .gives_fields(200, EPOCH),
        Route::post("/v1/epochs", Needs::Operator, new_epoch)
            .about("Open a new epoch after a halt")
            .takes(REASON)
            .gives_fields(200, EPOCH),
        Route::get("/v1/alerts", Needs::Operator, alerts)
            .about("List the last week's alerts")
            .query(&[("limit?", "integer", "100 by default")])
            .gives_fields(
                200,
                &[("alerts", "object[]", "{rule, reason, principals, runs, at}, latest first")],
            ),
    ]
}

async fn capabilities(intake: Intake) -> Answered {
    let kernel = &intake.app.kernel;
    let found = match intake.asked("goal").or_else(|| intake.asked("q")) {
        Some(goal) => kernel.search(&goal, limit(&intake, 10)?),
        None => kernel.capabilities().take(limit(&intake, usize::MAX)?).collect(),
    };
    let describe = |one: &Capability| {
        let named = json!({"id": one.id, "description": one.description, "effect": one.effect, "tags": one.tags});
        merge(merge(named, json!(one.class)), json!({"schema": one.schema}))
    };
    let found: Vec<Value> = found.into_iter().map(describe).collect();
    Ok(respond(StatusCode::OK, &json!({"capabilities": found})))
}

async fn child(intake: Intake) -> Answered {
    let parent = intake.run(Needs::Host).await?;
    let read = |mut fields: Fields| {
        let form = "a list of {toolClass, actions, constraints}, as in a policy";
        let entitlements: Option<Vec<EntitlementSpec>> = fields.typed("entitlements", form)?;
        let mut said = briefing(fields)?;
        // Only the user vouches, and a child's task comes from its parent's model.
        (said.prompt, said.scope) = (None, None);
        Ok((entitlements, said))
    };
    let (entitlements, said) = intake.parse(Some(&parent), read).await?;
    let child = took_effect(parent.child(entitlements).await?)?;
    if !said.tools.is_empty() {
        took_effect(child.brief(said).await?)?;
    }
    let token = run_token(&intake.app.kernel, child.id());
    Ok(respond(StatusCode::CREATED, &json!({"runId": child.id(), "runToken": token})))
}

async fn usage(intake: Intake) -> Answered {
    let run = intake.run(Needs::Host).await?;
    let read = |mut fields: Fields| {
        let tokens = fields.typed("tokens", "a whole number, 0 or more")?;
        let cost = fields.typed("cost", "a finite number, 0 or more")?;
        fields.finish()?;
        Usage::new(tokens.unwrap_or(0), cost.unwrap_or(0.0))
    };
    verdict(run.spend(intake.parse(Some(&run), read).await?).await?, checked)
}

enum Revoked {
    Token(String),
    Grant(GrantId),
    All(PrincipalId),
}

async fn revoke(intake: Intake) -> Answered {
    let read = |mut fields: Fields| {
        let named =
            (fields.text("token")?, fields.parsed("grantId")?, fields.parsed("principalId")?);
        let reason = fields.text("reason")?;
        fields.finish()?;
        match named {
            (Some(token), None, None) => Ok((Revoked::Token(token), reason)),
            (None, Some(grant), None) => Ok((Revoked::Grant(grant), reason)),
            (None, None, Some(principal)) => Ok((Revoked::All(principal), reason)),
            _ => Err(Invalid::new("send exactly one of `token`, `grantId` and `principalId`")),
        }
    };
    let (what, reason) = intake.parse(None, read).await?;
    let (kernel, who) = (&intake.app.kernel, intake.who());
    let by = reason.map_or_else(|| who.to_string(), |reason| format!("{who} ({reason})"));
    let revoked = match what {
        Revoked::Token(token) => usize::from(kernel.revoke_token(&token, &by).await?),
        Revoked::Grant(grant) => usize::from(kernel.revoke(grant, &by).await?),
        Revoked::All(principal) => kernel.revoke_all(&principal, &by).await?,
    };
    Ok(respond(StatusCode::OK, &json!({"revoked": revoked})))
}

async fn halt(intake: Intake) -> Answered {
    took_effect(intake.app.kernel.halt(intake.who(), &reason(&intake).await?).await?)?;
    epoch(intake).await
}

async fn new_epoch(intake: Intake) -> Answered {
    took_effect(intake.app.kernel.new_epoch(intake.who(), &reason(&intake).await?).await?)?;
    epoch(intake).await
}

async fn epoch(intake: Intake) -> Answered {
    let epoch = intake.app.kernel.epoch().await?;
    let order =
        if epoch.halted { json!({"by": epoch.by, "reason": epoch.reason}) } else { json!({}) };
    Ok(respond(
        StatusCode::OK,
        &merge(json!({"epoch": epoch.number, "halted": epoch.halted}), order),
    ))
}

async fn alerts(intake: Intake) -> Answered {
    let all = intake.app.kernel.alerts(limit(&intake, 100)?.min(1000)).await?;
    let all: Vec<Value> =
        all.iter().map(|one| merge(json!(one), json!({"at": one.at.to_string()}))).collect();
    Ok(respond(StatusCode::OK, &json!({"alerts": all})))
}

async fn reason(intake: &Intake) -> Result<String, Failure> {
    let read = |mut fields: Fields| {
        let reason = fields.text("reason")?;
        fields.finish().map(|()| reason)
    };
    Ok(intake.parse(None, read).await?.unwrap_or_else(|| "the operator said so".into()))
}

fn limit(intake: &Intake, default: usize) -> Result<usize, Failure> {
    let wrong = |_| {
        Failure::new(StatusCode::BAD_REQUEST, "malformed_request", "`limit` must be a whole number")
    };
    intake.asked("limit").map_or(Ok(default), |limit| limit.parse().map_err(wrong))
}
