use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use writgate_audit::{PublicKey, SigningKey};
use writgate_core::LedgerKey;
use writgate_tokens::HmacTokens;
use zeroize::{Zeroize, Zeroizing};

use super::private;
use crate::Error;

const FILE: &str = "keys.json";
const VERSION: u32 = 1;

/// A kernel's secrets. On disk they are `keys.json` in the key folder.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Keys {
    version: u32,
    /// Never rotated: the digests in the ledger would stop matching.
    ledger: Secret,
    token: Secret,
    /// Grants are short-lived, so only the last retired key is still accepted.
    retired_token: Option<Secret>,
    checkpoint: Secret,
    /// Only the public halves are kept, so a later thief cannot sign with an earlier key.
    retired_checkpoints: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Secret(#[serde(with = "hex")] [u8; 32]);

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl Keys {
    /// Fresh keys, in memory.
    pub fn generate() -> Result<Self, Error> {
        Ok(Self {
            version: VERSION,
            ledger: Secret(random()?),
            token: Secret(random()?),
            retired_token: None,
            checkpoint: Secret(random()?),
            retired_checkpoints: Vec::new(),
        })
    }

    /// The keys that verify checkpoints: the present one, then the retired ones, latest first.
    pub fn public(&self) -> Vec<PublicKey> {
        let retired = self.retired_checkpoints.iter().rev().filter_map(|key| key.parse().ok());
        [self.checkpoint_key().public()].into_iter().chain(retired).collect()
    }

    pub(crate) fn ledger_key(&self) -> LedgerKey {
        LedgerKey::new(&self.ledger.0)
    }

    pub(crate) fn tokens(&self) -> HmacTokens {
        let current = HmacTokens::new(&self.token.0);
        self.retired_token.iter().fold(current, |tokens, old| tokens.also_accepting(&old.0))
    }

    /// The key that signs checkpoints, receipts and evidence bundles.
    pub fn checkpoint_key(&self) -> SigningKey {
        SigningKey::from_seed(&self.checkpoint.0)
    }

    pub(super) fn load(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE);
        match crate::bounded::read(&path).and_then(|bytes| Self::parse(&Zeroizing::new(bytes))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::io("read the keys in", &path)),
        }
    }

    pub(super) fn load_or_create(folder: &Path) -> Result<Self, Error> {
        if let Some(keys) = Self::load(folder)? {
            return Ok(keys);
        }
        let (path, fresh) = (folder.join(FILE), Self::generate()?);
        fresh.save(&path, private::create)?;
        // Another process may have got there first, and then its keys are the ones.
        Ok(Self::load(folder)?.unwrap_or(fresh))
    }

    pub(super) fn rotate(folder: &Path) -> Result<Self, Error> {
        // Two rotations at once would lose a key that may already have signed.
        let turn = folder.join("rotate.lock");
        let _turn = private::folder(folder)
            .and_then(|()| private::open(&turn))
            .and_then(|file| file.lock().map(|()| file))
            .map_err(Error::io("lock", &turn))?;
        let mut keys = Self::load_or_create(folder)?;
        keys.retired_checkpoints.push(keys.checkpoint_key().public().to_string());
        keys.checkpoint = Secret(random()?);
        keys.retired_token = Some(std::mem::replace(&mut keys.token, Secret(random()?)));
        keys.save(&folder.join(FILE), private::replace)?;
        Ok(keys)
    }

    /// No error quotes the file.
    fn parse(bytes: &[u8]) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let damaged = |_| io::Error::other("the file is damaged; restore it from a backup");
        match serde_json::from_slice::<Header>(bytes).map_err(damaged)?.version {
            VERSION => serde_json::from_slice(bytes).map_err(damaged),
            other => Err(io::Error::other(format!(
                "its format is version {other}, and this Writgate reads version {VERSION}; upgrade"
            ))),
        }
    }

    fn save(&self, path: &Path, write: fn(&Path, &[u8]) -> io::Result<()>) -> Result<(), Error> {
        let bytes = serde_json::to_vec_pretty(self).map(Zeroizing::new).map_err(io::Error::from);
        bytes.and_then(|bytes| write(path, &bytes)).map_err(Error::io("write the keys to", path))
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(bytes)
}
