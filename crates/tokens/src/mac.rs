use std::{fmt, iter};

use hmac::digest::Key as Block;
use hmac::digest::zeroize::Zeroize;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use writgate_core::{Grant, TokenError, TokenProvider};

use crate::envelope::{self, Key, KeyId};

/// Signs grants with HMAC-SHA-256. Whoever can check these tokens can also make them.
#[derive(Debug)]
pub struct HmacTokens {
    current: Secret,
    retired: Vec<Secret>,
}

impl HmacTokens {
    /// Signs with `current`, which should be random.
    pub fn new(current: &[u8; 32]) -> Self {
        Self { current: Secret::new(current), retired: Vec::new() }
    }

    /// Also accepts the tokens that the secret `retired` signed.
    #[must_use]
    pub fn also_accepting(mut self, retired: &[u8; 32]) -> Self {
        self.retired.push(Secret::new(retired));
        self
    }
}

impl TokenProvider for HmacTokens {
    fn sign(&self, grant: &Grant) -> String {
        envelope::seal(&self.current, grant, |message| {
            self.current.over(message).finalize().into_bytes()
        })
    }

    fn verify(&self, token: &str) -> Result<Grant, TokenError> {
        envelope::open(iter::once(&self.current).chain(&self.retired), token)
    }
}

struct Secret {
    id: KeyId,
    /// Wipes itself when dropped. It is boxed so that a move leaves no copy behind.
    keyed: Box<Hmac<Sha256>>,
}

impl Secret {
    fn new(secret: &[u8; 32]) -> Self {
        // RFC 2104 pads a short key with zeros, and the constructor for a full block cannot fail.
        let mut block = Block::<Hmac<Sha256>>::default();
        block.iter_mut().zip(secret).for_each(|(to, from)| *to = *from);
        let keyed = Box::new(Hmac::<Sha256>::new(&block));
        block.as_mut_slice().zeroize();
        let digest = Hmac::clone(&keyed).chain_update(b"writgate key id\0").finalize();
        Self { id: KeyId::from_digest(digest.into_bytes().into()), keyed }
    }

    fn over(&self, message: &[u8]) -> Hmac<Sha256> {
        Hmac::clone(&self.keyed).chain_update(message)
    }
}

impl Key for Secret {
    const ALGORITHM: &str = "hs256";

    fn id(&self) -> &KeyId {
        &self.id
    }

    fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        self.over(message).verify_slice(signature).is_ok()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}
