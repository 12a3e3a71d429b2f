#![doc = include_str!("../README.md")]

mod ed25519;
mod envelope;
mod error;
mod mac;

pub use ed25519::{Ed25519Tokens, Ed25519Verifier};
pub use envelope::MAX_TOKEN_BYTES;
pub use error::KeyError;
pub use mac::HmacTokens;
