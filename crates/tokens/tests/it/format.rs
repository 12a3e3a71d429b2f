//! Checking a token from outside the signer.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use writgate_core::{TokenError, TokenProvider};
use writgate_tokens::{Ed25519Tokens, Ed25519Verifier, HmacTokens, KeyError};

use crate::{NEW, OLD, grant};

#[test]
fn the_signature_is_the_documented_one_and_needs_its_domain() {
    let tokens = HmacTokens::new(&NEW);
    let token = tokens.sign(&grant());
    let (signed, _) = token.rsplit_once('.').unwrap();
    let under = |domain: &str| {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&NEW).unwrap();
        let tag = mac.chain_update(domain).chain_update(signed).finalize().into_bytes();
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(tag))
    };
    assert_eq!(under("writgate grant token\0"), token);
    assert_eq!(tokens.verify(&under("")), Err(TokenError::BadSignature));
}

#[test]
fn public_keys_are_enough_to_verify() {
    let (old, new) = (Ed25519Tokens::new(&OLD), Ed25519Tokens::new(&NEW));
    let verifier = Ed25519Verifier::new(&new.public_key()).unwrap();
    assert_eq!(verifier.verify(&new.sign(&grant())), Ok(grant()));
    assert_eq!(verifier.verify(&old.sign(&grant())), Err(TokenError::UnknownKey));
    let forged = HmacTokens::new(&new.public_key()).sign(&grant());
    assert_eq!(verifier.verify(&forged), Err(TokenError::UnknownKey));
    let verifier = verifier.also_accepting(&old.public_key()).unwrap();
    assert_eq!(verifier.verify(&old.sign(&grant())), Ok(grant()));
}

#[test]
fn a_key_for_which_anyone_can_sign_is_refused() {
    let error = Ed25519Verifier::new(&[0; 32]).unwrap_err();
    assert_eq!(error, KeyError::Unusable);
    assert!(error.to_string().starts_with("not a usable Ed25519 public key"));
}
