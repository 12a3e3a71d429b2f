//! Sends a notice of every held call in the ledger, whichever process held it, at least once.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::{sleep, timeout};
use writgate_runtime::Kernel;
use writgate_runtime::core::{ApprovalId, Durability, Entry, HeldCall, Write};

use super::{ANSWER_PATH, Webhook, ticket};
use crate::app::Station;
use crate::entries;
use crate::failure::{Failure, merge};
use crate::v1::approvals::explain_held;

pub(super) const DELIVERY_TIME: Duration = Duration::from_secs(10);
/// A replica that claims a notice has this long to send it, and then another may.
const CLAIM: Duration = Duration::from_secs(20);
/// How often to look for calls that other processes held.
const POLL: Duration = Duration::from_secs(2);
const SPACING: Duration = Duration::from_millis(200);
const AT_ONCE: usize = 8;
/// After this many rounds in which nothing got through, nobody is taken to be behind the webhook.
const HOPELESS: u32 = 3;
const SENT: &str = "sent";

enum Delivery {
    Done,
    /// Another replica is at it.
    Claimed,
    Failed,
}

/// Runs for ever, if there is a webhook.
pub(crate) async fn notify(station: &Station) {
    let Some(webhook) = &station.options.webhook else { return };
    let (mut sent, mut failures) = (BTreeSet::new(), 0_u32);
    loop {
        // While the ledger is away no call can be held either.
        let got_through = round(webhook, &station.kernel(), &mut sent).await.unwrap_or(true);
        failures = if got_through { 0 } else { failures.saturating_add(1) };
        station.attendance.unreachable.store(failures >= HOPELESS, Relaxed);
        sleep(SPACING * 2_u32.pow(failures.min(7))).await;
        if got_through {
            timeout(POLL, station.asked.notified()).await.ok();
        }
    }
}

/// False if there were notices to send, and none got through.
async fn round(
    webhook: &Webhook,
    kernel: &Kernel,
    sent: &mut BTreeSet<ApprovalId>,
) -> Result<bool, Failure> {
    let mut held = kernel.held().await?;
    *sent = held.iter().map(|call| call.id).filter(|id| sent.contains(id)).collect();
    held.retain(|call| !sent.contains(&call.id));
    // Newest first, so that notices which the receiver will never take cannot block later ones.
    held.reverse();
    let mut got_through = true;
    for (number, some) in held.chunks(AT_ONCE).enumerate() {
        let outcomes = join_all(some.iter().map(|call| deliver(webhook, kernel, call))).await;
        got_through = false;
        for (call, outcome) in some.iter().zip(outcomes) {
            let outcome = outcome?;
            got_through |= !matches!(outcome, Delivery::Failed);
            sent.extend(matches!(outcome, Delivery::Done).then_some(call.id));
        }
        if !got_through {
            return Ok(number > 0);
        }
    }
    Ok(got_through)
}

async fn deliver(webhook: &Webhook, kernel: &Kernel, call: &HeldCall) -> Result<Delivery, Failure> {
    let (ledger, key) = (kernel.ledger(), format!("sidecar/notice/{}", call.id));
    let claim = Entry::new(key.clone(), ledger.instance().into(), Some(kernel.now().after(CLAIM)));
    match entries::claim(kernel, claim, Durability::Process).await?.as_str() {
        SENT => return Ok(Delivery::Done),
        claimant if claimant == ledger.instance() => {}
        _ => return Ok(Delivery::Claimed),
    }

    // An operator is shown a text unmasked if a mask could hide code in it. A chat gets no secret,
    // and so cannot approve what it has not seen.
    let shown = json!(call.call.args());
    let mut args = shown.clone();
    kernel.firewall().redact(&mut args);
    let approvable = args == shown;
    let more = json!({
        "args": args,
        "approvable": approvable,
        "ticket": ticket(kernel, call.id, approvable).await?,
        "answerPath": ANSWER_PATH,
    });
    let place = if approvable { "" } else { " in the console" };
    let body = json!({
        "type": "approval.requested",
        "timestamp": call.asked.to_string(),
        // A chat shows this as it is, so it has nothing that an agent wrote.
        "text": format!("Writgate is holding a call for approval{place}: {}", call.id),
        "data": merge(explain_held(kernel, call).await?, more),
    })
    .to_string();
    let (id, seconds) = (call.id.to_string(), (kernel.now().millis() / 1000).to_string());
    let request = (webhook.client.post(webhook.url.clone()))
        .header("content-type", "application/json")
        .header("webhook-signature", webhook.sign(&id, &seconds, body.as_bytes()))
        .header("webhook-id", &id)
        .header("webhook-timestamp", seconds)
        .body(body);
    let error = match request.send().await {
        Ok(reply) if reply.status().is_success() => {
            let sent = Entry::new(key, SENT.into(), Some(call.expires));
            entries::write(kernel, Write::Put(sent)).await?;
            return Ok(Delivery::Done);
        }
        Ok(reply) => format!("it answered {}", reply.status()),
        Err(error) if error.is_timeout() => "it did not answer in time".into(),
        Err(error) if error.is_connect() => "no connection could be made".into(),
        Err(error) => error.without_url().to_string(),
    };
    tracing::warn!(approval = id, error, "the webhook did not take a notice; trying again");
    Ok(Delivery::Failed)
}
