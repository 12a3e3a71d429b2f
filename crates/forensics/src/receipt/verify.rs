use serde::Serialize;
use serde_json::{Map, Value};
use writgate_audit::PublicKey;

use super::{BUILD, OURS, ReceiptRequest, VERSION, arguments_hash, ari, signed};
use crate::Error;

/// What checking a receipt showed.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReceiptCheck {
    /// Why it is not valid.
    pub problem: Option<String>,
    /// The trusted key that signed it.
    pub key: Option<PublicKey>,
    /// Whether a signature covers the exact arguments.
    pub binds_arguments: bool,
    /// The fields that no signature covers, and so prove nothing.
    pub unsigned: Vec<String>,
    /// The hash of the arguments, and the nonce that went into it.
    #[serde(skip)]
    bound: Option<(String, String)>,
}

impl ReceiptCheck {
    /// Whether a trusted key signed it, and it fits all that it was compared with.
    pub fn is_valid(&self) -> bool {
        self.problem.is_none() && self.key.is_some()
    }

    /// Also requires that the decision was on exactly `arguments`.
    #[must_use]
    pub fn for_arguments(self, arguments: &Value) -> Self {
        match &self.bound {
            Some((hash, nonce)) if *hash == arguments_hash(nonce, arguments) => self,
            Some(_) => self.refuted("it is for other arguments"),
            None => {
                self.refuted("it does not bind the exact arguments, so it cannot vouch for these")
            }
        }
    }

    fn refuted(self, problem: &str) -> Self {
        Self { problem: self.problem.or_else(|| Some(problem.into())), ..self }
    }
}

/// Checks a receipt, ours or Ari Kernel's, against the `trusted` keys and any `request`. A key
/// that the receipt itself names counts for nothing.
///
/// An error means that it is no receipt, that it is of a newer format, or that there is no key to check it with.
pub fn verify_receipt(
    receipt: &Value,
    trusted: &[PublicKey],
    request: Option<&ReceiptRequest<'_>>,
) -> Result<ReceiptCheck, Error> {
    let fields = receipt.as_object().filter(|fields| fields.contains_key("decision"));
    let fields = fields.ok_or_else(|| {
        Error::unusable("this is no receipt: that is a JSON object with `decision` and `signature`")
    })?;
    // Before any signature, as a later format may be signed in another way.
    Error::if_newer(fields.get(OURS).and_then(|ours| ours.get("version")), VERSION)?;
    if trusted.is_empty() {
        return Err(Error::unusable("no key can check the signature; give --public-key HEX"));
    }
    let is_signed = |key: &&String| {
        ari::SIGNED.contains(&key.as_str()) || ["signature", OURS].contains(&key.as_str())
    };
    let mut check = ReceiptCheck {
        problem: None,
        key: signer(fields, &ari::signed(fields), trusted),
        binds_arguments: false,
        unsigned: fields.keys().filter(|key| !is_signed(key)).cloned().collect(),
        bound: None,
    };
    let Some(key) = check.key else {
        return Ok(check.refuted(match fields.get("signature") {
            Some(_) => "its signature does not match: it was changed, or another key signed it",
            None => "it has no signature",
        }));
    };
    let text = |from: &Map<String, Value>, key: &str| Some(from.get(key)?.as_str()?.to_owned());
    if let Some(ours) = fields.get(OURS) {
        let holds = |ours: &&Map<_, _>| signer(ours, &signed(fields, ours), &[key]).is_some();
        let Some(ours) = ours.as_object().filter(holds) else {
            return Ok(check.refuted("the field `writgate`, which binds the call, was changed"));
        };
        check.bound = text(ours, "argumentsHash").zip(text(fields, "nonce"));
        check.binds_arguments = check.bound.is_some();
    }
    let Some(request) = request else { return Ok(check) };
    let ReceiptRequest { principal_id, run_id, tool_class, action, .. } = *request;
    let named = |key| text(fields.get(OURS)?.as_object()?, key);
    let fits = match text(fields, "requestHash") {
        Some(hash) => hash == ari::request_hash(request),
        None => {
            ["principalId", "runId", "capability"].map(named)
                == [principal_id.into(), run_id.into(), format!("{tool_class}.{action}")].map(Some)
        }
    };
    // Ari Kernel's signature covers the build, so taking our field away does not make it theirs.
    let is_ours = fields.contains_key(OURS)
        || text(fields, "kernelBuild").is_some_and(|build| build.starts_with(BUILD));
    Ok(match (fits, is_ours) {
        (false, _) => check.refuted("it is not for this request"),
        (true, true) => check.for_arguments(request.parameters),
        (true, false) => check,
    })
}

/// The one of `keys` whose signature on `message` stands in `fields`.
fn signer(fields: &Map<String, Value>, message: &[u8], keys: &[PublicKey]) -> Option<PublicKey> {
    let mut signature = [0; 64];
    hex::decode_to_slice(fields.get("signature")?.as_str()?, &mut signature).ok()?;
    keys.iter().copied().find(|key| key.verify_strict(message, &signature))
}
