use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha256};

use super::Error;

/// What OpenSSL writes before an Ed25519 public key (RFC 8410).
const KEY_INFO: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
/// What OpenSSH writes before one (RFC 8709).
const SSH_KEY: &[u8] = b"\0\0\0\x0bssh-ed25519\0\0\0\x20";

/// What an archive must match before anything is extracted from it.
///
/// Each part is given as hex, as base64 or as raw bytes. No error quotes one, as a private key
/// is easily given by mistake.
#[derive(Debug, Clone, Default)]
pub struct Proof {
    sha256: Option<[u8; 32]>,
    key: Option<VerifyingKey>,
    signature: Option<Signature>,
}

impl Proof {
    /// Requires this SHA-256. A line from `sha256sum` will do, and so will a `sha256:` prefix.
    pub fn with_sha256(mut self, given: &[u8]) -> Result<Self, Error> {
        let word = given.trim_ascii().split(u8::is_ascii_whitespace).next().unwrap_or_default();
        let word = word.strip_prefix(b"sha256:").unwrap_or(word);
        let digest = decoded(word).into_iter().find_map(|bytes| bytes.try_into().ok());
        let unusable = || Error::Unusable("a SHA-256 checksum is 64 hex digits".into());
        self.sha256 = Some(digest.ok_or_else(unusable)?);
        Ok(self)
    }

    /// Requires a signature by this Ed25519 key, which may also be PEM, DER or an OpenSSH line.
    pub fn with_public_key(mut self, given: &[u8]) -> Result<Self, Error> {
        let line = given.strip_prefix(b"ssh-ed25519 ");
        let given = line.and_then(|line| line.split(|byte| *byte == b' ').next()).unwrap_or(given);
        let key = decoded(given).into_iter().chain([given.into()]).find_map(|bytes| {
            let bare = bytes.strip_prefix(KEY_INFO).or_else(|| bytes.strip_prefix(SSH_KEY));
            VerifyingKey::try_from(bare.unwrap_or(&bytes)).ok()
        });
        self.key = Some(key.ok_or_else(|| {
            Error::Unusable("the public key is not an Ed25519 public key of 32 bytes".into())
        })?);
        Ok(self)
    }

    /// Gives the Ed25519 signature of the archive's bytes.
    pub fn with_signature(mut self, given: &[u8]) -> Result<Self, Error> {
        let mut readings = decoded(given).into_iter().chain([given.into()]);
        let signature = readings.find_map(|bytes| Signature::from_slice(&bytes).ok());
        self.signature = Some(signature.ok_or_else(|| {
            Error::refused("the signature is not an Ed25519 signature of 64 bytes")
        })?);
        Ok(self)
    }

    /// Whether an archive that was changed on its way would fail.
    pub(super) fn pins(&self) -> bool {
        self.sha256.is_some() || self.key.is_some()
    }

    pub(super) fn check_complete(&self) -> Result<(), Error> {
        match (self.key, self.signature) {
            (Some(_), None) => Err(Error::refused("there is a public key but no signature")),
            (None, Some(_)) => {
                Err(Error::Unusable("a signature proves nothing without a public key".into()))
            }
            _ => Ok(()),
        }
    }

    /// Checks `archive`, and returns its SHA-256 in hex.
    pub(super) fn verify(&self, archive: &[u8]) -> Result<String, Error> {
        let digest: [u8; 32] = Sha256::digest(archive).into();
        let actual = hex::encode(digest);
        if self.sha256.is_some_and(|wanted| wanted != digest) {
            return Err(Error::refused(format!(
                "the checksum does not match: the archive's SHA-256 is {actual}"
            )));
        }
        let signed_by = |key: VerifyingKey| {
            self.signature.is_some_and(|signature| key.verify_strict(archive, &signature).is_ok())
        };
        if !self.key.is_none_or(signed_by) {
            return Err(Error::refused("the signature is not this key's, or not of this archive"));
        }
        Ok(actual)
    }
}

/// What `given` spells as hex and as either kind of base64, less white space and PEM's fences.
fn decoded(given: &[u8]) -> Vec<Vec<u8>> {
    let text = str::from_utf8(given).unwrap_or_default().trim_start_matches('\u{feff}');
    let lines = text.lines().filter(|line| !line.starts_with("-----"));
    let text: String = lines.flat_map(str::split_whitespace).collect();
    let base64 = text.trim_end_matches('=').replace('-', "+").replace('_', "/");
    hex::decode(&text).into_iter().chain(STANDARD_NO_PAD.decode(base64)).collect()
}
