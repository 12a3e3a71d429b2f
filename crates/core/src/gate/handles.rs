//! Results that a run may page through, sealed among the ledger's entries.
//!
//! An entry holds a result only after redaction. It outlives the process, every replica finds it,
//! and it takes no memory until it is expanded.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Gate, Permit};
use crate::frame::{Custody, Expansion};
use crate::step::consult;
use crate::{
    Change, Code, Commit, Decided, Effect, Entry, Error, Event, Facts, Fault, Framing, Handle,
    HandleId, Labels, LedgerError, Page, Payload, Prepared, Principal, Record, Refusal, Request,
    RunId, RunState, View, Write, json,
};

/// The most that one handle holds, as JSON.
const MAX_BYTES: usize = 16 << 20;
/// For this long after it lapses, a handle is known to have expired, and not merely unknown.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const FORMAT: u32 = 1;

/// A result that is ready to be kept.
pub(super) struct Keepsake {
    pub(super) handle: Handle,
    json: String,
}

/// What [`Gate::admit`] takes.
type Admissible = (Request, Result<Box<dyn Prepared>, Refusal>);

impl Keepsake {
    /// `result` as `handle`, whose size this sets, or why it cannot be kept.
    pub(super) fn new(handle: Handle, result: &Value, framing: &Framing) -> Result<Self, String> {
        let (json, most) = (json::text(result), MAX_BYTES.min(framing.handle_bytes));
        if framing.handles == 0 {
            return Err("handles are switched off; ask for less at a time".into());
        } else if json.len() > most {
            return Err(format!("a handle holds at most {most} bytes; ask for less at a time"));
        }
        Ok(Self { handle: Handle { bytes: json.len(), ..handle }, json })
    }
}

impl Gate {
    /// Prepares the call `handle.expand`, which is then admitted, executed and released like any.
    #[doc(hidden)]
    pub async fn expansion(
        &self,
        run: RunId,
        handle: &str,
        page: Page,
    ) -> Result<Admissible, Error> {
        let mut args = crate::Args::from_iter([("handle".into(), handle.into())]);
        args.extend(json!(page).as_object().cloned().unwrap_or_default());
        let mut request = Request::new("handle.expand", args.into())?;
        // A filter may spell a guess at what is hidden, and no record should hold that.
        let mut facts = Facts::new(Effect::Read).with_private_args(&["filter"]);
        let found = if page.fields.len().max(page.filter.len()) > Page::MAX_FIELDS {
            Err(Refusal::invalid(format!("a page names at most {} fields", Page::MAX_FIELDS)))
        } else {
            self.find(run, handle).await?
        };
        let prepared = match found {
            Ok((custody, result)) => {
                facts.labels = custody.labels.clone();
                request.expansion = Some(Box::new(Expansion { custody, page }));
                Ok(Box::new(Opened { facts, result }) as Box<dyn Prepared>)
            }
            Err(refusal) => Err(refusal.with_facts(facts)),
        };
        Ok((request, prepared))
    }

    /// Stores a result, and drops the run's oldest ones to make room for it.
    pub(super) async fn keep(
        &self,
        kept: Keepsake,
        view: View,
        labels: Labels,
        framing: &Framing,
    ) -> Result<(), Error> {
        let Keepsake { handle, json: result } = kept;
        let (call, expires, mut bytes) = (handle.id.call(), handle.expires, handle.bytes);
        let [index, place] = places(call.run(), &format!("{:020}", call.seq()));
        let [listing, _] = places(call.run(), "");
        let size = Entry::new(index, bytes.to_string(), Some(expires.after(REMEMBERED)));
        let now = self.parts.clock.now();
        let mut commit = Commit::of_writes(Vec::new(), now);
        let older = self.parts.ledger.list(&listing, None, framing.handles + 64, now).await?;
        for (count, entry) in (2..).zip(older.iter().rev()) {
            bytes = bytes.saturating_add(entry.value.parse().unwrap_or(0));
            if count > framing.handles || bytes > framing.handle_bytes {
                let name = entry.key.strip_prefix(&listing).unwrap_or_default();
                commit.writes.extend(places(call.run(), name).map(Write::Remove));
            }
        }

        let (principal, policy) = (self.principal(call.run()).await?, self.policy_digest());
        let custody = Custody { format: FORMAT, handle, principal, policy, view, labels };
        let plain = [json::text(&custody), result].join("\n");
        let sealed = self.parts.key.seal(&place, plain.as_bytes());
        let sealed = sealed.ok_or_else(|| LedgerError::unavailable("it is too large to seal"))?;
        commit.writes.extend([size, Entry::new(place, sealed, Some(expires))].map(Write::Put));
        Ok(self.parts.ledger.commit(commit).await.map(drop)?)
    }

    async fn find(
        &self,
        run: RunId,
        name: &str,
    ) -> Result<Result<(Custody, Value), Refusal>, Error> {
        let refuse = |code, why: &str| Ok(Err(Refusal::new(code, why)));
        let foreign = "that handle belongs to another run; make the call in this one";
        let call = match name.parse::<HandleId>() {
            Ok(id) if id.call().run() == run => id.call(),
            Ok(_) => return refuse(Code::HandleMismatch, foreign),
            Err(why) => return refuse(Code::HandleNotFound, &why.to_string()),
        };
        let places = places(run, &format!("{:020}", call.seq()));
        let mut found = self.parts.ledger.get(&places, self.parts.clock.now()).await?.into_iter();
        let sealed = match (found.next().flatten(), found.next().flatten()) {
            (_, Some(sealed)) => sealed,
            (Some(_), None) => {
                return refuse(Code::HandleExpired, "that handle has expired; make the call again");
            }
            (None, None) => {
                let why = "this run has no such handle, or has dropped it for newer ones";
                return refuse(Code::HandleNotFound, why);
            }
        };
        let [_, place] = places;
        let plain = self.parts.key.open(&place, &sealed);
        let Some((custody, result)) = plain.as_deref().and_then(read) else {
            let why = if plain.as_deref().and_then(format_of) > Some(FORMAT) {
                "a newer Writgate kept that handle; upgrade this one, or make the call again"
            } else {
                "that handle was changed, or sealed with other keys; make the call again"
            };
            return refuse(Code::HandleNotFound, why);
        };
        let look = |state: &RunState| (state.principal().clone(), state.context_used());
        let (principal, used) = self.inspect(run, look).await?;
        let context = self.parts.firewall.framing(&custody.view.capability).context;
        if *principal.id() != custody.principal {
            return refuse(Code::HandleMismatch, foreign);
        } else if context.is_some_and(|total| total.saturating_sub(used) < View::LEAST_ROOM) {
            let why =
                "the run has used up its context budget; raise `firewall.context`, or open another";
            return refuse(Code::LimitReached, why);
        } else if custody.policy == self.policy_digest() {
            return Ok(Ok((custody, result)));
        }
        Ok(self.judge_again(custody, principal).await?.map(|custody| (custody, result)))
    }

    /// Puts the call that made a handle to the policy that has replaced its own. The run's history
    /// is left out, as the call is not being made again.
    async fn judge_again(
        &self,
        mut custody: Custody,
        principal: Principal,
    ) -> Result<Result<Custody, Refusal>, Error> {
        let (call, now) = (custody.handle.id.call(), self.parts.clock.now());
        let Some(Record { event: Event::Call(mut source), decision, .. }) =
            Record::find(&*self.parts.ledger, call).await?
        else {
            return Ok(Err(Refusal::new(Code::HandleExpired, "the record of its call is gone")));
        };
        (source.lease, source.evidence, source.remembered) = (None, None, None);
        let mut fresh = RunState::unopened(call.run());
        fresh.apply(now, &[Change::Opened(principal)]);
        let again = consult(&*self.parts.policy, &fresh, now, &source).decision;
        let approved = decision.terms().is_some_and(|terms| terms.approved);
        match again.terms().filter(|_| approved || again.decided() == Decided::Allow) {
            Some(terms) => custody.view.narrow(terms),
            None => {
                let why = format!("the policy has changed since its call: {}", again.reason());
                return Ok(Err(Refusal::new(Code::HandleExpired, why)));
            }
        }
        Ok(Ok(custody))
    }
}

/// The entries that hold the size of a handle of `run`, and its result.
fn places(run: RunId, name: &str) -> [String; 2] {
    ["size", "result"].map(|part| format!("handle/{run}/{part}/{name}"))
}

fn format_of(plain: &[u8]) -> Option<u32> {
    let custody = plain.split(|byte| *byte == b'\n').next()?;
    serde_json::from_slice::<Value>(custody).ok()?.get("format")?.as_u64()?.try_into().ok()
}

fn read(plain: &[u8]) -> Option<(Custody, Value)> {
    let (custody, result) = str::from_utf8(plain).ok()?.split_once('\n')?;
    let custody = serde_json::from_str(custody).ok().filter(|c: &Custody| c.format == FORMAT)?;
    Some((custody, serde_json::from_str(result).ok()?))
}

struct Opened {
    facts: Facts,
    result: Value,
}

#[async_trait]
impl Prepared for Opened {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, _: Permit<'_>) -> Result<Payload, Fault> {
        Ok(Payload::new(self.result))
    }
}
