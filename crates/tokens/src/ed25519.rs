use std::{fmt, iter};

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};
use writgate_core::{Grant, TokenError, TokenProvider};

use crate::KeyError;
use crate::envelope::{self, Key, KeyId};

/// Signs grants with Ed25519, so that others can check tokens without being able to make them.
pub struct Ed25519Tokens {
    /// Wipes itself when dropped. It is boxed so that a move leaves no copy behind.
    signing: Box<SigningKey>,
    verifier: Ed25519Verifier,
}

impl Ed25519Tokens {
    /// Signs with the key that grows from `seed`, which should be random.
    pub fn new(seed: &[u8; 32]) -> Self {
        let signing = Box::new(SigningKey::from_bytes(seed));
        let current = Public::new(signing.verifying_key());
        Self { signing, verifier: Ed25519Verifier { current, retired: Vec::new() } }
    }

    /// Also accepts the tokens that the seed `retired` signed. Only its public key is kept.
    #[must_use]
    pub fn also_accepting(mut self, retired: &[u8; 32]) -> Self {
        self.verifier.retired.push(Public::new(SigningKey::from_bytes(retired).verifying_key()));
        self
    }

    /// The public half of the current key, for an [`Ed25519Verifier`].
    pub fn public_key(&self) -> [u8; 32] {
        self.verifier.current.key.to_bytes()
    }
}

impl TokenProvider for Ed25519Tokens {
    fn sign(&self, grant: &Grant) -> String {
        let sign = |message: &[u8]| self.signing.sign(message).to_bytes();
        envelope::seal(&self.verifier.current, grant, sign)
    }

    fn verify(&self, token: &str) -> Result<Grant, TokenError> {
        self.verifier.verify(token)
    }
}

impl fmt::Debug for Ed25519Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ed25519Tokens").field("verifier", &self.verifier).finish_non_exhaustive()
    }
}

/// Checks the tokens of an [`Ed25519Tokens`], and cannot sign.
#[derive(Debug, Clone)]
pub struct Ed25519Verifier {
    current: Public,
    retired: Vec<Public>,
}

impl Ed25519Verifier {
    /// Accepts the tokens of the signer that has `public_key`.
    pub fn new(public_key: &[u8; 32]) -> Result<Self, KeyError> {
        Ok(Self { current: Public::parse(public_key)?, retired: Vec::new() })
    }

    /// Also accepts the tokens of another public key.
    pub fn also_accepting(mut self, public_key: &[u8; 32]) -> Result<Self, KeyError> {
        self.retired.push(Public::parse(public_key)?);
        Ok(self)
    }

    /// The grant that `token` stands for, if one of these keys signed it. It may have expired.
    pub fn verify(&self, token: &str) -> Result<Grant, TokenError> {
        envelope::open(iter::once(&self.current).chain(&self.retired), token)
    }
}

#[derive(Clone)]
struct Public {
    id: KeyId,
    key: VerifyingKey,
}

impl Public {
    fn new(key: VerifyingKey) -> Self {
        let digest = Sha256::new_with_prefix(b"writgate key id\0").chain_update(key.as_bytes());
        Self { id: KeyId::from_digest(digest.finalize().into()), key }
    }

    fn parse(bytes: &[u8; 32]) -> Result<Self, KeyError> {
        let key = VerifyingKey::from_bytes(bytes).ok().filter(|key| !key.is_weak());
        key.map(Self::new).ok_or(KeyError::Unusable)
    }
}

impl Key for Public {
    const ALGORITHM: &str = "ed25519";

    fn id(&self) -> &KeyId {
        &self.id
    }

    fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.key.verify_strict(message, &signature).is_ok())
    }
}

impl fmt::Debug for Public {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}
