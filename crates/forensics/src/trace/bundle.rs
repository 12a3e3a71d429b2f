//! A signature on all the records of a trace.

use std::io::Read;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use writgate_audit::{PublicKey, SigningKey};
use writgate_runtime::Replay;
use writgate_runtime::core::{Record, RunId, Stored};

use super::read::utf8;
use super::repeats::Repeats;
use super::{Item, read_trace};
use crate::reading::link_hash;
use crate::{Error, Narrator};

/// More problems than this are not listed.
const MOST: usize = 100;

/// Sums up records, with their stored hashes, in the order given.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) records: u64,
    digest: Sha256,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seal {
    at: String,
    records: u64,
    key: PublicKey,
    signature: String,
}

impl Tally {
    pub(super) fn take(&mut self, stored: &Stored) {
        self.records += 1;
        self.digest.update(link_hash(stored, &stored.hash));
    }

    pub(super) fn seal(self, key: &SigningKey) -> Value {
        let (at, records) = (crate::now().to_string(), self.records);
        let signature = hex::encode(key.sign(&self.message(&at)));
        json!({"at": at, "records": records, "key": key.public(), "signature": signature})
    }

    fn message(self, at: &str) -> Vec<u8> {
        [b"writgate bundle 1\0".as_slice(), &self.digest.finalize(), at.as_bytes()].concat()
    }
}

/// What checking a bundle showed.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BundleCheck {
    /// The runs in it.
    pub runs: Vec<RunId>,
    /// Their records.
    pub records: u64,
    /// The trusted key that sealed exactly these.
    pub key: Option<PublicKey>,
    /// When it says it did.
    pub sealed_at: Option<String>,
    /// What is wrong, with its place.
    pub problems: Vec<String>,
}

impl BundleCheck {
    /// Whether a trusted key sealed it, and nothing was changed since.
    pub fn is_valid(&self) -> bool {
        self.key.is_some() && self.problems.is_empty()
    }

    fn blame(&mut self, problem: String) {
        self.problems.extend((self.problems.len() < MOST).then_some(problem));
    }

    fn judge(&mut self, seal: Seal, tally: Tally, trusted: &[PublicKey]) {
        let Seal { at, records, key, signature: digits } = seal;
        let mut signature = [0; 64];
        if !trusted.contains(&key) {
            self.blame(format!("it is sealed by {key}, which is not a trusted key"));
        } else if records != tally.records {
            self.blame(format!("it holds {} records, and {records} were sealed", tally.records));
        } else if hex::decode_to_slice(digits, &mut signature).is_ok()
            && key.verify_strict(&tally.message(&at), &signature)
        {
            (self.key, self.sealed_at) = (Some(key), Some(at));
        } else {
            self.blame("the records do not match the seal, so one of the two was changed".into());
        }
    }
}

/// Checks a bundle with nothing but the `trusted` keys.
pub fn verify_bundle(bundle: impl Read, trusted: &[PublicKey]) -> Result<BundleCheck, Error> {
    if trusted.is_empty() {
        return Err(Error::unusable("no key can check the seal; give --public-key HEX"));
    }
    let (mut check, mut tally, mut narrator) = <(BundleCheck, Tally, Narrator)>::default();
    let (mut policies, mut needed, mut seal) = (Vec::new(), Vec::new(), None);
    let mut bundle = Repeats::new(utf8(bundle)?);
    read_trace(&mut bundle, &mut |item| {
        match item {
            Item::Policy(digest, text) if Record::policy_digest(&text) == digest => {
                policies.push(digest)
            }
            Item::Policy(digest, _) => check.blame(format!("the policy {digest} was changed")),
            Item::Record(stored) => {
                check.runs.extend((check.runs.last() != Some(&stored.run)).then_some(stored.run));
                needed.extend(Replay::policy_named(&stored).filter(|one| !needed.contains(one)));
                tally.take(&stored);
                if let Some(damage) = narrator.tell(&stored).damage {
                    check.blame(format!("{}, record {}: {damage}", stored.run, stored.seq));
                }
            }
            Item::Field(name, value) if name == "seal" && seal.is_none() => seal = Some(value),
            Item::Field(name, _) => check.blame(format!("no signature covers its field `{name}`")),
            Item::Damage(what) => check.blame(what),
            Item::Ari(_) => return Err(Error::unusable("Ari Kernel's traces are not signed")),
        }
        Ok(())
    })?;
    if let Some(key) = bundle.found.take() {
        check.blame(format!("the key {key:?} stands twice in one object, so it was changed"));
    }
    check.records = tally.records;
    for digest in needed.iter().filter(|digest| !policies.contains(digest)) {
        check.blame(format!("it lacks the policy {digest}, which its records name"));
    }
    for digest in policies.iter().filter(|digest| !needed.contains(digest)) {
        check.blame(format!("no record names its policy {digest}"));
    }
    match seal.map(Seal::deserialize) {
        Some(Ok(seal)) => check.judge(seal, tally, trusted),
        Some(Err(why)) => check.blame(format!("its seal cannot be read: {why}")),
        None => {
            check.problems.insert(0, "it has no seal; `writgate audit bundle` makes one".into())
        }
    }
    Ok(check)
}
