use axum::http::StatusCode;
use serde_json::{Value, json};
use writgate_runtime::core::{
    Briefing, EntitlementSpec, Invalid, RunId, Scope, Status, Tool, Usage,
};

use super::wire::{checked, describe_run, took_effect, verdict};
use crate::credentials::run_token;
use crate::failure::{Failure, respond};
use crate::fields::Fields;
use crate::intake::{Intake, Needs};
use crate::routes::Answered;

pub(crate) async fn open(intake: Intake) -> Answered {
    let read = |mut fields: Fields| Ok((fields.parsed("principalId")?, briefing(fields)?));
    let (named, briefing) = intake.parse(None, read).await?;
    let run = intake.app.kernel.open_with(intake.principal(named).await?, briefing).await?;
    opened(&intake, run.id())
}

fn opened(intake: &Intake, run: RunId) -> Answered {
    let token = run_token(&intake.app.kernel, run);
    Ok(respond(StatusCode::CREATED, &json!({"runId": run, "runToken": token})))
}

pub(crate) async fn show(intake: Intake) -> Answered {
    let run = intake.run(Needs::Anyone).await?;
    run.catch_up().await?;
    Ok(respond(StatusCode::OK, &run.inspect(describe_run).await?))
}

pub(crate) async fn turn(intake: Intake) -> Answered {
    let run = intake.run(Needs::Host).await?;
    took_effect(run.brief(intake.parse(Some(&run), briefing).await?).await?)?;
    Ok(respond(StatusCode::OK, &run.inspect(describe_run).await?))
}

pub(crate) async fn child(intake: Intake) -> Answered {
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
    opened(&intake, child.id())
}

pub(crate) async fn usage(intake: Intake) -> Answered {
    let run = intake.run(Needs::Host).await?;
    let read = |mut fields: Fields| {
        let tokens = fields.typed("tokens", "a whole number, 0 or more")?;
        let cost = fields.typed("cost", "a finite number, 0 or more")?;
        fields.finish()?;
        Usage::new(tokens.unwrap_or(0), cost.unwrap_or(0.0))
    };
    verdict(run.spend(intake.parse(Some(&run), read).await?).await?, checked)
}

pub(crate) async fn end(intake: Intake) -> Answered {
    stop(intake, Status::Ended, Needs::HostOrOperator).await
}

pub(crate) async fn quarantine(intake: Intake) -> Answered {
    stop(intake, Status::Quarantined, Needs::Operator).await
}

pub(crate) async fn halt(intake: Intake) -> Answered {
    stop(intake, Status::Halted, Needs::Operator).await
}

async fn stop(intake: Intake, status: Status, needs: Needs) -> Answered {
    let run = intake.run(needs).await?;
    // A clean run takes the place of a standing one, which would lift its labels and its quarantine.
    if run.is_standing() && intake.require(Needs::Operator).is_err() {
        return Err(Failure::forbidden(format!(
            "only an operator can end a standing run, as with `writgate runs end {}`",
            run.id()
        )));
    }
    let by = intake.who();
    run.catch_up().await?;
    let reason = intake.parse(Some(&run), Fields::reason).await?;
    took_effect(run.stop(status, by, &reason).await?)?;
    Ok(respond(StatusCode::OK, &run.inspect(describe_run).await?))
}

fn briefing(mut fields: Fields) -> Result<Briefing, Invalid> {
    let mut briefing = Briefing::default();
    briefing.prompt = fields.text("prompt")?;
    let items: Option<Vec<Value>> =
        fields.typed("scope", "a list such as [\"send\", \"create:event\"]")?;
    briefing.scope = items.map(|items| items.into_iter().map(scope).collect()).transpose()?;
    let tools: Option<Vec<Value>> = fields.typed("tools", TOOL)?;
    briefing.tools = tools.into_iter().flatten().map(tool).collect::<Result<_, _>>()?;
    fields.finish()?;
    briefing.validate().map(|()| briefing)
}

const TOOL: &str = "a list of {name, description, inputSchema, declaration}";

fn tool(mut item: Value) -> Result<Tool, Invalid> {
    let declared = item.as_object_mut().and_then(|fields| fields.remove("declaration"));
    // Other keys are other protocols', and pass. One of these would be lost, and the tool let run.
    let is_slip = |key: &&String| key.to_lowercase().starts_with("decl") || *key == "effect";
    if let Some(key) = item.as_object().and_then(|fields| fields.keys().find(is_slip)) {
        let fix = "say what a tool does in `declaration`";
        return Err(Invalid::new(format!("a tool has no field `{key:.64}`; {fix}")));
    }
    let mut tool: Tool = serde_json::from_value(item)
        .map_err(|_| Invalid::new(format!("`tools` must be {TOOL}")))?;
    let declared = match declared {
        None | Some(Value::Null) => return Ok(tool),
        Some(Value::String(effect)) => json!({"effect": effect}),
        Some(whole) => whole,
    };
    let wrong = |why| Invalid::new(format!("the declaration of the tool {:.64}: {why}", tool.name));
    tool.declaration = Some(serde_json::from_value(declared).map_err(wrong)?);
    Ok(tool)
}

/// Reads `"create:event"` or `{"effect": "create", "resource": "event"}`.
fn scope(item: Value) -> Result<Scope, Invalid> {
    if let Some(text) = item.as_str() {
        return text.parse();
    }
    let mut fields = Fields::of(item, "an item of `scope` that is no string")?;
    let words = [fields.text("effect")?.or(Some(String::new())), fields.text("resource")?];
    fields.finish()?;
    words.into_iter().flatten().collect::<Vec<_>>().join(":").parse()
}
