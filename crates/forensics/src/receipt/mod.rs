//! Signed statements of one decision.
//!
//! A receipt has Ari Kernel's fields and signature, so that its sidecars accept it. That signature
//! leaves the arguments out, so a second one, in the field `writgate`, covers them and all the rest.

mod ari;
mod verify;

use serde_json::{Map, Value, json};
use sha2::{Digest as _, Sha256};
use writgate_audit::SigningKey;
use writgate_runtime::Replay;
use writgate_runtime::core::{CallId, Decided, Digest, Ledger, Record, Timestamp};

pub use self::verify::{ReceiptCheck, verify_receipt};
use crate::Error;

/// Keeps our signature on a receipt from passing for one on anything else.
const DOMAIN: &[u8] = b"writgate receipt\0";
const VERSION: u64 = 1;
const OURS: &str = "writgate";
/// What stands before our version in `kernelBuild`.
const BUILD: &str = "writgate-";

/// A decision that is about to be signed.
#[derive(Debug, Clone)]
#[must_use]
pub struct Receipt {
    fields: Map<String, Value>,
    ours: Map<String, Value>,
    arguments: Option<Value>,
}

/// What was asked, in the words of Ari Kernel's requests. Its hash fixes these fields.
#[derive(Debug, Clone, Copy)]
pub struct ReceiptRequest<'a> {
    /// Who asked.
    pub principal_id: &'a str,
    /// In which run.
    pub run_id: &'a str,
    /// The capability before its first dot.
    pub tool_class: &'a str,
    /// The rest of it.
    pub action: &'a str,
    /// The arguments.
    pub parameters: &'a Value,
    /// The caller's own nonce.
    pub nonce: Option<&'a str>,
}

impl Receipt {
    /// The decision named `id`, which was made `at`.
    #[doc(hidden)]
    pub fn new(
        verdict: Decided,
        id: impl Into<String>,
        reason: impl Into<String>,
        at: Timestamp,
    ) -> Self {
        let decision = match verdict {
            Decided::Allow => "allow",
            Decided::Ask => "require-approval",
            Decided::Deny => "deny",
        };
        let fields = [
            ("decision", decision.into()),
            ("decisionId", id.into()),
            ("reason", reason.into()),
            ("policyVersion", String::new()),
            ("policyHash", String::new()),
            ("kernelBuild", [BUILD, env!("CARGO_PKG_VERSION")].concat()),
            ("timestamp", at.to_string()),
        ];
        let fields = fields.into_iter().map(|(key, text)| (key.into(), Value::String(text)));
        Self { fields: fields.collect(), ours: Map::new(), arguments: None }
            .with("version", VERSION)
    }

    /// The decision that `ledger` holds as `call`, with the arguments as they were recorded.
    ///
    /// Where the record had to mask or cut them, only [`request`](Self::request) can bind the true
    /// ones for a reader who lacks the kernel's keys.
    pub async fn of_record(ledger: &dyn Ledger, call: CallId) -> Result<Self, Error> {
        let state = crate::timeline::state(ledger, call.run()).await?;
        let absent = || {
            Error::unusable(format!(
                "this ledger holds no decision {call}; `writgate trace` lists those of a run"
            ))
        };
        let stored = ledger.records(call.run(), call.seq(), 1).await?.pop();
        let stored = stored.filter(|stored| stored.seq == call.seq()).ok_or_else(absent)?;
        let Record { event, decision, .. } = Record::read(&stored)?.ok_or_else(absent)?;
        let attempt = event.attempt().ok_or_else(|| {
            Error::unusable(format!(
                "{call} is a record of the kind `{}`; name one that is a call",
                stored.kind
            ))
        })?;
        let arguments = Value::Object(attempt.call.args().clone());
        let mut receipt =
            Self::new(decision.decided(), call.to_string(), decision.reason(), stored.at)
                .rule(decision.rule())
                .with("code", decision.code().as_str())
                .with("runId", call.run().to_string())
                .with("principalId", state.map(|state| state.principal().id().to_string()))
                .with("capability", attempt.call.capability().as_str())
                .with("recordedArguments", arguments.clone())
                .with("callDigest", attempt.digest.to_string())
                .with("recordHash", hex::encode(stored.hash));
        receipt.arguments = Some(arguments).filter(|args| !crate::replay::is_masked(args));
        if let Some(digest) = policy_at(ledger, call).await? {
            let text = Replay::stored_policy(ledger, digest).await?;
            let policy = Replay::policy(digest, text.as_deref()).ok();
            let version = policy.as_ref().and_then(|policy| policy.version()).unwrap_or_default();
            let hash: String = digest.to_string().chars().take(16).collect();
            receipt = receipt.policy(version, &hash).with("policy", digest.to_string());
        }
        Ok(receipt)
    }

    /// Names the policy by its own version and 16 hex digits of its hash.
    #[doc(hidden)]
    pub fn policy(mut self, version: &str, hash: &str) -> Self {
        self.fields.insert("policyVersion".into(), version.into());
        self.fields.insert("policyHash".into(), hash.into());
        self
    }

    /// Names the rule that decided.
    #[doc(hidden)]
    pub fn rule(self, rule: Option<&str>) -> Self {
        self.with("rule", rule)
    }

    /// Binds the request, with its exact arguments.
    pub fn request(mut self, request: &ReceiptRequest<'_>) -> Self {
        self.fields.insert("requestHash".into(), ari::request_hash(request).into());
        self.fields.extend(request.nonce.map(|nonce| ("requestNonce".into(), nonce.into())));
        self.arguments = Some(request.parameters.clone());
        self.with("principalId", request.principal_id)
            .with("runId", request.run_id)
            .with("capability", format!("{}.{}", request.tool_class, request.action))
    }

    /// The signed receipt.
    pub fn sign(mut self, key: &SigningKey) -> Result<Value, Error> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(writgate_runtime::Error::Random)?;
        let nonce = hex::encode(random);
        let bound = self.arguments.take().map(|arguments| arguments_hash(&nonce, &arguments));
        let Self { mut fields, mut ours, .. } =
            self.with("argumentsHash", bound).with("key", key.public().to_string());
        fields.insert("nonce".into(), nonce.into());
        fields.insert("signature".into(), hex::encode(key.sign(&ari::signed(&fields))).into());
        ours.insert("signature".into(), hex::encode(key.sign(&signed(&fields, &ours))).into());
        fields.insert(OURS.into(), ours.into());
        Ok(fields.into())
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.ours.extend(Some(value.into()).filter(|v| !v.is_null()).map(|v| (key.into(), v)));
        self
    }
}

/// The policy that was in force at `call`: the last that a record up to there names.
async fn policy_at(ledger: &dyn Ledger, call: CallId) -> Result<Option<Digest>, Error> {
    const PAGE: u64 = 64;
    let mut end = call.seq() + 1;
    while end > 0 {
        let start = end.saturating_sub(PAGE);
        let mut page = ledger.records(call.run(), start, PAGE as usize).await?;
        page.retain(|stored| stored.seq < end);
        let named = page.iter().rev().find_map(Replay::policy_named);
        if named.is_some() || page.is_empty() {
            return Ok(named);
        }
        end = start;
    }
    Ok(None)
}

/// What our signature covers: all that Ari Kernel's does, and all of our own fields.
fn signed(fields: &Map<String, Value>, ours: &Map<String, Value>) -> Vec<u8> {
    let mut ours = ours.clone();
    ours.remove("signature");
    [DOMAIN, &ari::signed(fields), canonical(&ours.into()).as_bytes()].concat()
}

/// The nonce keeps two receipts from showing that their arguments were the same.
fn arguments_hash(nonce: &str, arguments: &Value) -> String {
    let arguments = if arguments.is_null() { &json!({}) } else { arguments };
    hex::encode(Sha256::new().chain_update(nonce).chain_update(canonical(arguments)).finalize())
}

/// Compact JSON with sorted keys, and numbers as they were written.
fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}
