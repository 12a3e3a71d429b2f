use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Hash, Head, PublicKey, SigningKey};

/// Keeps a signature on a checkpoint from passing for one on anything else.
const DOMAIN: &[u8] = b"writgate checkpoint\0";
/// Every version ends with this, 128 hex digits and `"}`, and signs all that comes before.
const SIGNATURE: &str = r#","signature":""#;

/// A signed statement that some chains had reached some heads, as one line of JSON.
#[derive(Debug, Clone)]
pub struct Checkpoint {
    content: Content,
    line: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Content {
    version: u64,
    ledger: String,
    path: Option<String>,
    number: u64,
    at: i64,
    previous: Option<LineHash>,
    heads: Vec<Head>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pruned: Vec<Head>,
    key: PublicKey,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct LineHash(#[serde(with = "crate::chain::as_hex")] Hash);

impl Checkpoint {
    /// The version of the format that is written and read.
    pub(crate) const VERSION: u64 = 1;

    /// Reads a line of this version. It checks no signature.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = str::from_utf8(line).ok()?.trim_ascii();
        let content = serde_json::from_str::<Content>(line).ok()?;
        (content.version == Self::VERSION).then(|| Self { content, line: line.into() })
    }

    /// The version and key of a line that a later release has signed.
    #[cfg(feature = "ledger")]
    pub(crate) fn newer(line: &[u8]) -> Option<(u64, PublicKey)> {
        #[derive(Deserialize)]
        struct Envelope {
            version: u64,
            key: PublicKey,
        }
        let line = str::from_utf8(line).ok()?.trim_ascii();
        let Envelope { version, key } = serde_json::from_str(line).ok()?;
        (version > Self::VERSION && is_signed(line, &key)).then_some((version, key))
    }

    /// The line, without its line break.
    pub fn line(&self) -> &str {
        &self.line
    }

    /// The id of the ledger that it speaks of.
    pub fn ledger(&self) -> &str {
        &self.content.ledger
    }

    /// Where that ledger was kept.
    #[cfg(feature = "ledger")]
    pub(crate) fn path(&self) -> Option<&str> {
        self.content.path.as_deref()
    }

    /// Its place among the ledger's checkpoints, from 1.
    pub fn number(&self) -> u64 {
        self.content.number
    }

    /// The heads that it signs.
    pub fn heads(&self) -> &[Head] {
        &self.content.heads
    }

    /// The last record of each stretch that it gives leave to remove from the front of a chain.
    pub fn pruned(&self) -> &[Head] {
        &self.content.pruned
    }

    /// The key that it names as its signer.
    pub fn key(&self) -> PublicKey {
        self.content.key
    }

    /// Whether that key did sign it. Whether the key deserves trust is the caller's question.
    pub fn is_signed(&self) -> bool {
        is_signed(&self.line, &self.content.key)
    }

    /// Whether it was made right after `previous`, or as the first of all.
    pub(crate) fn follows(&self, previous: Option<&Self>) -> bool {
        self.number().checked_sub(1) == Some(previous.map_or(0, Self::number))
            && self.content.previous == previous.map(Self::hash)
    }

    fn hash(&self) -> LineHash {
        LineHash(Sha256::digest(&self.line).into())
    }
}

fn is_signed(line: &str, key: &PublicKey) -> bool {
    let parts = line.strip_suffix("\"}").and_then(|line| line.rsplit_once(SIGNATURE));
    let Some((signed, digits)) = parts else { return false };
    let mut signature = [0; 64];
    !digits.bytes().any(|digit| digit.is_ascii_uppercase())
        && hex::decode_to_slice(digits, &mut signature).is_ok()
        && key.verify_strict(&[DOMAIN, signed.as_bytes()].concat(), &signature)
}

/// Makes the checkpoints of one ledger.
#[derive(Debug, Clone)]
pub struct Signer {
    key: SigningKey,
    ledger: String,
    path: Option<String>,
}

impl Signer {
    /// A signer for the set of chains that is named `ledger`.
    pub fn new(key: SigningKey, ledger: impl Into<String>) -> Self {
        Self { key, ledger: ledger.into(), path: None }
    }

    /// Notes in each checkpoint where the ledger is kept.
    #[cfg(feature = "ledger")]
    pub(crate) fn kept_at(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Signs `heads` at the time `at`, as the checkpoint after `previous`.
    ///
    /// It links to `previous` only if that one's signature holds. So a forged line is never
    /// adopted, and the last signature of an unbroken log vouches for all before it.
    pub fn sign(&self, previous: Option<&Checkpoint>, at: i64, heads: Vec<Head>) -> Checkpoint {
        self.sign_pruning(previous, at, heads, Vec::new())
    }

    /// Also gives leave to remove the records up to and including each of `pruned`.
    pub fn sign_pruning(
        &self,
        previous: Option<&Checkpoint>,
        at: i64,
        heads: Vec<Head>,
        pruned: Vec<Head>,
    ) -> Checkpoint {
        let content = Content {
            version: Checkpoint::VERSION,
            ledger: self.ledger.clone(),
            path: self.path.clone(),
            number: previous.map_or(0, Checkpoint::number).saturating_add(1),
            at,
            previous: previous.filter(|previous| previous.is_signed()).map(Checkpoint::hash),
            heads,
            pruned,
            key: self.key.public(),
        };
        // Strings and integers always serialise.
        let mut line = serde_json::to_string(&content).unwrap_or_default();
        line.pop();
        let signature = hex::encode(self.key.sign(&[DOMAIN, line.as_bytes()].concat()));
        line.extend([SIGNATURE, &signature, "\"}"]);
        Checkpoint { content, line }
    }
}
