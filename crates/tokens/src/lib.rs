//! Signed capability tokens for Writgate, with HMAC or Ed25519.
