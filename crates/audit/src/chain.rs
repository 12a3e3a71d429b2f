use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The writing end of a hash chain. It keeps no records: store them, with their hashes, anywhere.
#[derive(Debug, Clone)]
pub struct Chain {
    name: String,
    len: u64,
    last: Hash,
}

impl Chain {
    /// An empty chain.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), len: 0, last: GENESIS }
    }

    /// The chain that ends at `head`.
    pub fn resume(head: Head) -> Self {
        Self { name: head.chain, len: head.seq.saturating_add(1), last: head.hash }
    }

    /// Adds a record, and returns its place and hash.
    pub fn append(&mut self, at: i64, kind: &str, body: &[u8]) -> Head {
        let seq = self.len;
        self.last = Link { chain: &self.name, seq, at, kind, body }.hash(&self.last);
        self.len = seq.saturating_add(1);
        Head { chain: self.name.clone(), seq, hash: self.last }
    }

    /// The last record, if there is one.
    pub fn head(&self) -> Option<Head> {
        Some(Head { chain: self.name.clone(), seq: self.len.checked_sub(1)?, hash: self.last })
    }
}

/// A SHA-256 hash.
pub type Hash = [u8; 32];

/// What stands for the previous hash in a chain's first record.
pub const GENESIS: Hash = [0; 32];

/// All that a record's hash covers. The stored format fixes these fields.
#[derive(Debug, Clone, Copy)]
pub struct Link<'a> {
    /// The name of its chain.
    pub chain: &'a str,
    /// Its place there, from 0.
    pub seq: u64,
    /// Its time, in milliseconds since the Unix epoch.
    pub at: i64,
    /// A word for what it is.
    pub kind: &'a str,
    /// Its content.
    pub body: &'a [u8],
}

impl Link<'_> {
    /// The record's hash, where the record before it has the hash `previous`.
    pub fn hash(&self, previous: &Hash) -> Hash {
        let mut hasher = Sha256::new();
        hasher.update(b"writgate record 1\0");
        hasher.update(previous);
        hasher.update(self.seq.to_be_bytes());
        hasher.update(self.at.to_be_bytes());
        // Lengths keep bytes from being moved from one field to its neighbour.
        for field in [self.chain.as_bytes(), self.kind.as_bytes(), self.body] {
            hasher.update((field.len() as u64).to_be_bytes());
            hasher.update(field);
        }
        hasher.finalize().into()
    }
}

/// A record's place and hash, which stand for the whole chain up to it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Head {
    /// The name of the chain.
    pub chain: String,
    /// The place of the record.
    pub seq: u64,
    /// Its hash.
    #[serde(with = "as_hex")]
    pub hash: Hash,
}

/// Gives 32 bytes the form of hex digits in JSON.
pub(crate) mod as_hex {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8; 32], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&hex::encode(bytes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[u8; 32], D::Error> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(String::deserialize(from)?, &mut bytes)
            .map_err(serde::de::Error::custom)?;
        Ok(bytes)
    }
}
