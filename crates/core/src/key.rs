use std::fmt;
use std::str::FromStr;

use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, Payload};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest as _, Sha256};
use zeroize::Zeroizing;

use crate::Invalid;
use crate::id::serde_as_text;

/// The secret that lets a ledger hold values without showing them.
///
/// Every process that shares a ledger needs the same key.
#[derive(Clone)]
pub struct LedgerKey(Hmac<Sha256>);

impl LedgerKey {
    /// Takes 32 random bytes as the key.
    pub fn new(secret: &[u8; 32]) -> Self {
        // HMAC pads a short key with zeros; doing that here makes the constructor infallible.
        let mut block = Zeroizing::new([0; 64]);
        block.iter_mut().zip(secret).for_each(|(to, from)| *to = *from);
        Self(Hmac::new((&*block).into()))
    }

    /// A keyed digest, which cannot be tested against a guess without the key.
    ///
    /// `purpose` keeps digests that were made for one use from passing for another.
    pub fn digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        Digest::shorten(&self.mac(purpose, parts))
    }

    /// Encrypts `plain` for the ledger entry `place`; moved to another entry, it does not open.
    pub fn seal(&self, place: &str, plain: &[u8]) -> Option<String> {
        // The nonce is a function of the message, so one nonce never serves two messages and
        // this crate needs no randomness.
        let nonce: [u8; 12] = *self.mac("nonce", &[place.as_bytes(), plain]).first_chunk()?;
        let payload = Payload { msg: plain, aad: place.as_bytes() };
        let sealed = self.cipher().encrypt(&nonce.into(), payload).ok()?;
        Some(hex::encode(nonce) + &hex::encode(sealed))
    }

    /// Reverses [`seal`](Self::seal). `None` means another key, another place or an edit.
    pub fn open(&self, place: &str, sealed: &str) -> Option<Vec<u8>> {
        let bytes = hex::decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<12>()?;
        self.cipher().decrypt(nonce.into(), Payload { msg, aad: place.as_bytes() }).ok()
    }

    fn cipher(&self) -> Aes256Gcm {
        Aes256Gcm::new((&*Zeroizing::new(self.mac("cipher", &[]))).into())
    }

    fn mac(&self, purpose: &str, parts: &[&[u8]]) -> [u8; 32] {
        let mut mac = self.0.clone();
        frame(purpose, parts, |bytes| mac.update(bytes));
        mac.finalize().into_bytes().into()
    }
}

impl fmt::Debug for LedgerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LedgerKey(..)")
    }
}

/// Lengths go in front so that no two lists of parts give the same bytes.
fn frame(purpose: &str, parts: &[&[u8]], mut update: impl FnMut(&[u8])) {
    for part in [purpose.as_bytes()].iter().chain(parts) {
        update(&(part.len() as u64).to_be_bytes());
        update(part);
    }
}

/// The first 128 bits of a SHA-256 or HMAC-SHA-256, shown as hex.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 16]);

impl Digest {
    /// An unkeyed digest, for what is no secret.
    pub fn of(purpose: &str, parts: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        frame(purpose, parts, |bytes| hash.update(bytes));
        Self::shorten(&hash.finalize().into())
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        &self.0
    }

    fn shorten(full: &[u8; 32]) -> Self {
        Self(full.first_chunk().copied().unwrap_or_default())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl FromStr for Digest {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| Invalid::new("a digest is 32 hex digits"))?;
        Ok(Self(bytes))
    }
}

serde_as_text!(Digest);
