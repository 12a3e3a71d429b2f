//! Approvals by way of a chat or a phone: a signed notice goes out, and a signed answer comes in.
//!
//! Both are signed as Standard Webhooks has it. A captured answer is of no use. It names one
//! question, which can be answered once, by a ticket that no other ledger would give, and its
//! signature lapses in five minutes.

mod notices;

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
pub(crate) use notices::notify;
use sha2::Sha256;
use subtle::ConstantTimeEq;
use url::{Host, Url};
use writgate_runtime::Kernel;
use writgate_runtime::core::{Answer, ApprovalId, Timestamp};

use crate::credentials::{Fingerprint, fingerprint};
use crate::failure::Failure;
use crate::fields::{Fields, missing};
use crate::intake::{Intake, Needs};
use crate::route::Route;
use crate::routes::Answered;
use crate::v1::approvals;
use crate::{Credentials, Error};

const ANSWER_PATH: &str = "/v1/webhooks/approvals";
/// How far a signature's time may be from ours, in seconds.
const TOLERANCE: u64 = 5 * 60;
const MIN_SECRET: usize = 16;

/// Where notices of held calls go, and the secret that signs them and their answers.
#[derive(Clone)]
pub struct Webhook {
    url: Url,
    key: Hmac<Sha256>,
    secret: Fingerprint,
    client: reqwest::Client,
}

impl Webhook {
    /// `secret` is `whsec_` and base64, or else any text, of at least 16 bytes.
    pub fn new(url: &str, secret: &str) -> Result<Self, Error> {
        // The URL may hold a secret of its own, so it is not shown.
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::Setting("the webhook must be an http or https URL".into()))?;
        let bytes = match secret.strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap_or_default(),
            None => secret.into(),
        };
        let key = Hmac::new_from_slice(&bytes).ok().filter(|_| bytes.len() >= MIN_SECRET);
        let key = key.ok_or_else(|| {
            Error::Credential(format!(
                "the webhook's secret must have at least {MIN_SECRET} bytes, in base64 if it \
                 begins with whsec_"
            ))
        })?;
        let mut client = crate::outbound::client(&url)?.timeout(notices::DELIVERY_TIME);
        if is_local(&url) {
            client = client.no_proxy();
        }
        let client = client
            .build()
            .map_err(|why| Error::Setting(format!("cannot set up the webhook: {why}")))?;
        Ok(Self { url, key, secret: fingerprint(secret), client })
    }

    /// Whether notices, which show arguments, would cross a network in the clear.
    #[doc(hidden)]
    pub fn is_exposed(&self) -> bool {
        self.url.scheme() == "http" && !is_local(&self.url)
    }

    /// Whoever holds the secret can approve, so no host may hold it as a token.
    pub(crate) fn check_against(&self, credentials: &Credentials) -> Result<(), Error> {
        if credentials.knows(&self.secret) {
            let why = "the webhook's secret is also another credential; each needs its own";
            return Err(Error::Credential(why.into()));
        }
        Ok(())
    }

    fn sign(&self, id: &str, seconds: &str, body: &[u8]) -> String {
        let mac = self.key.clone().chain_update(format!("{id}.{seconds}.")).chain_update(body);
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }

    fn verify(&self, headers: &HeaderMap, body: &[u8], now: Timestamp) -> Result<(), Failure> {
        let all = ["webhook-id", "webhook-timestamp", "webhook-signature"];
        let [Some(id), Some(seconds), Some(signatures)] =
            all.map(|name| headers.get(name)?.to_str().ok())
        else {
            let message = format!("sign the answer, with the headers {}", all.join(", "));
            return Err(Failure::new(StatusCode::UNAUTHORIZED, "unauthenticated", message));
        };
        let expected = self.sign(id, seconds, body);
        if !signatures.split(' ').any(|one| one.as_bytes().ct_eq(expected.as_bytes()).into()) {
            return Err(Failure::forbidden(
                "the signature is not the webhook's, or is of another body",
            ));
        }
        if !seconds.parse().is_ok_and(|at: i64| at.abs_diff(now.millis() / 1000) <= TOLERANCE) {
            return Err(Failure::forbidden(
                "webhook-timestamp must be Unix seconds within five minutes of now; sign anew",
            ));
        }
        Ok(())
    }
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// Ties an answer to the very record that asked. The id alone would not: a standing run has the
/// same one in every ledger. One that is not `approvable` is only good for refusing.
async fn ticket(
    kernel: &Kernel,
    id: ApprovalId,
    approvable: bool,
) -> Result<Option<String>, Failure> {
    let purpose = if approvable { "approval ticket" } else { "refusal ticket" };
    let stored = kernel.ledger().records(id.run(), id.seq(), 1).await?;
    Ok(stored.first().map(|asked| kernel.mac(purpose, &asked.hash).to_string()))
}

pub(crate) fn routes() -> Vec<Route> {
    vec![
        Route::post(ANSWER_PATH, Needs::Nothing, answer)
            .about(
                "Answer an approval, signed with the webhook's secret as Standard Webhooks has it",
            )
            .takes(&[
                ("approvalId", "string", "From the notice"),
                ("ticket", "string", "From the notice"),
                ("approve", "boolean", "Yes or no"),
                ("scope?", "once|run", "How far it reaches"),
                ("by", "string", "The person who answered"),
            ])
            .gives(200, "Approval"),
    ]
}

async fn answer(intake: Intake) -> Answered {
    let (kernel, station) = (&intake.app.kernel, &intake.app.station);
    let webhook = station.options.webhook.as_ref();
    let webhook =
        webhook.ok_or_else(|| Failure::forbidden("this sidecar has no --approval-webhook"))?;
    webhook.verify(&intake.headers, intake.bytes()?, kernel.now())?;
    intake.settle_in().await?;
    let read = |mut fields: Fields| {
        let id: ApprovalId = fields.required("approvalId")?;
        let ticket = fields.text("ticket")?.ok_or_else(|| missing("ticket"))?;
        let (answer, by) = approvals::read_answer(fields)?;
        Ok((id, ticket, answer, by.ok_or_else(|| missing("by"))?))
    };
    let (id, given, answer, by) = intake.parse(None, read).await?;
    let given = Some(given);
    if ticket(kernel, id, true).await? != given {
        if ticket(kernel, id, false).await? != given {
            return Err(Failure::forbidden("that is not the ticket from this approval's notice"));
        }
        if answer != Answer::Refuse {
            return Err(Failure::forbidden(
                "a mask in that notice may hide code; approve the call in /console or with \
                 `writgate approvals approve`, which show all of it",
            ));
        }
    }
    approvals::settle(&intake.app, id, answer, &format!("{by} via webhook")).await
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example in the Standard Webhooks libraries.
    #[test]
    fn it_signs_as_other_libraries_do() {
        let webhook =
            Webhook::new("http://127.0.0.1/", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        assert_eq!(
            webhook.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", br#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }
}
