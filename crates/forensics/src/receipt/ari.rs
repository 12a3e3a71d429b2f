//! The bytes that Ari Kernel signs and hashes.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::ReceiptRequest;

pub(super) const SIGNED: [&str; 10] = [
    "decision",
    "decisionId",
    "kernelBuild",
    "nonce",
    "policyHash",
    "policyVersion",
    "reason",
    "requestHash",
    "requestNonce",
    "timestamp",
];
const HASHED: [&str; 6] =
    ["action", "parameters", "principalId", "requestNonce", "runId", "toolClass"];

pub(super) fn signed(receipt: &Map<String, Value>) -> Vec<u8> {
    let present = SIGNED.iter().filter_map(|key| Some(((*key).into(), receipt.get(*key)?.clone())));
    Value::Object(present.collect()).to_string().into_bytes()
}

pub(super) fn request_hash(request: &ReceiptRequest<'_>) -> String {
    let ReceiptRequest { principal_id, run_id, tool_class, action, parameters, nonce } = request;
    let mut whole = json!({
        "action": action, "parameters": parameters, "principalId": principal_id, "runId": run_id,
        "toolClass": tool_class,
    });
    if let (Some(fields), Some(nonce)) = (whole.as_object_mut(), nonce) {
        fields.insert("requestNonce".into(), (*nonce).into());
    }
    hex::encode(Sha256::digest(listed(&whole).to_string()))
}

/// Objects keep only the keys of the list, at every depth, which is why arguments drop out.
fn listed(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            HASHED.iter().filter_map(|key| Some((*key, listed(fields.get(*key)?)))).collect()
        }
        Value::Array(items) => items.iter().map(listed).collect(),
        other => other.clone(),
    }
}
