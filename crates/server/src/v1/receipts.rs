//! A signed statement of a decision, for a caller who asks for one with the reply.

use serde_json::{Value, json};
use writgate_forensics::{Receipt, ReceiptRequest, SigningKey};
use writgate_runtime::core::{CallId, CapabilityId, json};

use super::wire::Said;
use crate::failure::Failure;
use crate::intake::Intake;
use crate::route::Field;
use crate::routes::Answered;

const MAX_NONCE: usize = 128;

pub(super) const QUERY: &[Field] = &[
    ("receipt?", "boolean", "Add a signed receipt to the reply"),
    ("nonce?", "string", "Up to 128 bytes for the receipt to repeat"),
];

/// A request's wish for a receipt.
pub(super) struct Wanted<'a> {
    intake: &'a Intake,
    key: &'a SigningKey,
    nonce: Option<String>,
}

/// Read before the call is decided, so that a wish that cannot be met lets nothing run.
pub(super) fn wanted(intake: &Intake) -> Result<Option<Wanted<'_>>, Failure> {
    match intake.asked("receipt").as_deref() {
        None | Some("false" | "0") => return Ok(None),
        Some("true" | "1" | "") => {}
        Some(_) => return Err(Failure::malformed("`receipt` is true or false")),
    }
    let key = intake.app.station.options.receipt_key.as_deref();
    let key = key.ok_or_else(|| Failure::unsupported("this sidecar has no key for receipts"))?;
    let nonce = intake.asked("nonce");
    if nonce.as_ref().is_some_and(|nonce| nonce.len() > MAX_NONCE) {
        return Err(Failure::malformed(format!("`nonce` has at most {MAX_NONCE} bytes")));
    }
    Ok(Some(Wanted { intake, key, nonce }))
}

/// Sends `said`, with a receipt if one is `wanted`.
pub(super) async fn send(mut said: Said<'_>, wanted: Option<Wanted<'_>>) -> Answered {
    if let Some(wanted) = wanted {
        // Boxed, or every call would carry the room for it. The call may have run, so its reply
        // goes out whatever becomes of the receipt.
        match Box::pin(wanted.sign(said.call_id)).await {
            Ok(receipt) => said.receipt = Some(receipt),
            Err(why) => said.receipt_error = Some(why.to_string()),
        }
    }
    Ok(said.send())
}

impl Wanted<'_> {
    async fn sign(self, call: CallId) -> Result<Value, writgate_forensics::Error> {
        let kernel = &self.intake.app.kernel;
        // The receipt binds the arguments as they were sent, which no record holds.
        let sent = json::parse(self.intake.bytes().unwrap_or_default())?;
        let capability: CapabilityId =
            sent.get("capability").and_then(Value::as_str).unwrap_or_default().parse()?;
        let (tool_class, action) = capability.as_str().split_once('.').unwrap_or_default();
        let principal =
            kernel.run(call.run()).inspect(|state| state.principal().id().clone()).await?;
        let receipt = Receipt::of_record(kernel.ledger(), call).await?.request(&ReceiptRequest {
            principal_id: principal.as_str(),
            run_id: &call.run().to_string(),
            tool_class,
            action,
            parameters: sent.get("args").filter(|args| !args.is_null()).unwrap_or(&json!({})),
            nonce: self.nonce.as_deref(),
        });
        receipt.sign(self.key)
    }
}
