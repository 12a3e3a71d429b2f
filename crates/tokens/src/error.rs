/// Why 32 bytes cannot serve as a public key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// They are no point of the curve, or one of small order, for which anyone can sign.
    #[error("not a usable Ed25519 public key; pass the bytes that the signer's `public_key` gives")]
    Unusable,
}
