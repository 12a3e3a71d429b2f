//! Ari Kernel's `/decision`: a check in a run of the caller's naming, answered with a receipt.

use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use writgate_forensics::{Receipt, ReceiptRequest};
use writgate_runtime::core::{
    Decided, Durability, Entry, Error as GateError, Invalid, PrincipalId,
};
use writgate_runtime::{Error, Kernel, Reply, Request};

use super::plane::Current;
use super::routes::Asked;
use super::taint;
use crate::entries;
use crate::failure::{Failure, merge, respond};
use crate::fields::{Fields, missing};
use crate::routes::Answered;

/// How long a nonce is remembered.
const WINDOW: Duration = Duration::from_mins(5);
const MAX_NAME: usize = 256;

/// The request, in the caller's own spelling, which the receipt binds.
struct Question {
    principal: PrincipalId,
    run: String,
    class: String,
    action: String,
    parameters: Value,
    nonce: String,
}

pub(super) async fn decide(asked: Asked) -> Answered {
    let (question, request) = asked.parse(read).await?;
    let Current { kernel, rules, hash } = &*asked.current;
    if !claim(kernel, &question.nonce).await? {
        let message = "that `requestNonce` was used within the last five minutes; send a new one";
        return Err(Failure::new(StatusCode::CONFLICT, "nonce_reused", message));
    }
    let registered = taint::registered(kernel, &question.principal, &question.run).await?;
    let request = registered.into_iter().fold(request, Request::with_label);
    let name = format!("control/{}", question.run);
    let (verdict, call, reason, rule, labels) =
        match kernel.named(question.principal.clone().into(), &name).await {
            Ok(run) => {
                let (verdict, call, reason, rule) = match run.check(request).await? {
                    Reply::Done(done) => {
                        (Decided::Allow, done.call, done.terms.reason(), done.terms.rule)
                    }
                    Reply::Pending(held) => {
                        let rule = held.question.rule().map(String::from);
                        (Decided::Ask, held.call, held.question.reason(), rule)
                    }
                    Reply::Denied(no) => (Decided::Deny, no.call, no.denial.reason, no.denial.rule),
                };
                (verdict, call, reason, rule, run.inspect(|state| state.labels().clone()).await?)
            }
            // No run opens during a halt, and the caller is still owed a verdict and a record of it.
            Err(Error::Gate(halt @ GateError::Halted(_))) => {
                let (call, reason) = kernel.malformed(None, &halt.to_string()).await?;
                (Decided::Deny, call, reason, None, Default::default())
            }
            Err(other) => return Err(other.into()),
        };
    let bound = ReceiptRequest {
        principal_id: question.principal.as_str(),
        run_id: &question.run,
        tool_class: &question.class,
        action: &question.action,
        parameters: &question.parameters,
        nonce: Some(&question.nonce),
    };
    let receipt = Receipt::new(verdict, call.to_string(), reason, kernel.now())
        .policy(rules.version(), hash)
        .request(&bound)
        .rule(rule.as_deref())
        .sign(&asked.plane.key)
        .map_err(|why| Failure::unavailable(why.to_string()))?;
    let unsigned = json!({
        "matchedRule": rule.map(|id| json!({"id": id, "name": id})),
        "taintLabels": crate::ari::labels(&labels, kernel.now()),
    });
    Ok(respond(StatusCode::OK, &merge(receipt, unsigned)))
}

/// Those clients send fields that mean nothing here, so unknown ones are ignored.
fn read(mut fields: Fields) -> Result<(Question, Request), Invalid> {
    let question = Question {
        principal: fields.required("principalId")?,
        run: name(&mut fields, "runId")?,
        class: name(&mut fields, "toolClass")?,
        action: name(&mut fields, "action")?,
        parameters: fields.any("parameters").or_else(|| fields.any("params")).unwrap_or(json!({})),
        nonce: name(&mut fields, "requestNonce")?,
    };
    let capability = format!("{}.{}", question.class, question.action);
    let request = Request::new(&capability, question.parameters.clone())?;
    Ok((question, fields.labels("taintLabels")?.into_iter().fold(request, Request::with_label)))
}

pub(super) fn name(fields: &mut Fields, field: &'static str) -> Result<String, Invalid> {
    let text = fields.text(field)?.ok_or_else(|| missing(field))?;
    let fits = (1..=MAX_NAME).contains(&text.len());
    fits.then_some(text)
        .ok_or_else(|| Invalid::new(format!("`{field}` must have 1 to {MAX_NAME} bytes")))
}

/// Whether this request is the first with `nonce`. The ledger decides, so that it holds across
/// restarts and replicas.
async fn claim(kernel: &Kernel, nonce: &str) -> Result<bool, Failure> {
    let key = format!("control/nonce/{}", kernel.mac("nonce", nonce.as_bytes()));
    let ours = getrandom::u64().map_err(|why| Failure::unavailable(why.to_string()))?.to_string();
    let entry = Entry::new(key, ours.clone(), Some(kernel.now().after(WINDOW)));
    Ok(entries::claim(kernel, entry, Durability::Power).await? == ours)
}
