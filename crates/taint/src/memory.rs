//! What a run remembers, and under which keys. Each key is a keyed digest or a constant, and
//! whatever a user or a tool wrote is sealed.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use writgate_core::internal::Voucher;
use writgate_core::{LedgerError, Memo, Recall};

use crate::text::Normal;

/// The user's words and the host's scope.
pub(crate) const SAID: &str = "said";
/// The largest amounts that results showed.
pub(crate) const CEILINGS: &str = "ceilings";
/// The run has observed untrusted input.
pub(crate) const EXPOSED: &str = "exposed";
/// The run has read a secret.
pub(crate) const SECRET: &str = "secret";
/// The tool whose result looked confidential.
pub(crate) const CONFIDENTIAL: &str = "confidential";
/// A call held more values than are remembered, so an echo can no longer be told.
pub(crate) const FLOODED: &str = "flooded";

/// The memos of one run, with those that have been looked up.
pub(crate) struct Memory<'a> {
    pub(crate) recall: &'a Recall<'a>,
    found: HashMap<String, String>,
}

/// Where a value first stood.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// In words, as in "the body of email 26, from an outsider".
    pub(crate) place: String,
    /// The title of the record of which it is the id or a typed field. A later turn may name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) title: Option<String>,
}

/// What is known of a value or of a record's id: who vouches for it, and its sealed [`Origin`].
#[derive(Default, PartialEq)]
pub(crate) struct Standing {
    pub(crate) vouchers: Vec<Voucher>,
    /// The record is the user's own.
    pub(crate) owned: bool,
    pub(crate) origin: String,
}

/// The largest amounts seen, for `strict` and for `balanced`. An account's balance is kept apart.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ceilings {
    pub(crate) own: u64,
    pub(crate) own_balance: u64,
    pub(crate) named: u64,
    pub(crate) named_balance: u64,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(recall: &'a Recall<'a>) -> Self {
        Self { recall, found: HashMap::new() }
    }

    /// The key of a value's [`Standing`].
    pub(crate) fn value_key(&self, value: &Normal) -> String {
        self.key('v', &value.key)
    }

    /// The key that is set once the agent has passed a value in.
    pub(crate) fn echo_key(&self, value: &str) -> String {
        self.key('e', value)
    }

    /// The key of a record's [`Standing`].
    pub(crate) fn record_key(&self, kind: &str, id: &Normal) -> String {
        self.key('r', &format!("{kind}:{}", id.key))
    }

    /// The key of a tool's hints.
    pub(crate) fn tool_key(&self, capability: &str) -> String {
        self.key('t', capability)
    }

    fn key(&self, kind: char, value: &str) -> String {
        format!("{kind}{}", self.recall.digest(kind.encode_utf8(&mut [0; 4]), value))
    }

    /// Looks all of `keys` up at once.
    pub(crate) async fn load(&mut self, keys: Vec<String>) -> Result<(), LedgerError> {
        if !keys.is_empty() {
            let values = self.recall.get(&keys).await?;
            self.found.extend(
                keys.into_iter().zip(values).filter_map(|(key, value)| Some((key, value?))),
            );
        }
        Ok(())
    }

    /// Whether `key` was looked up and is set.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.found.contains_key(key)
    }

    /// The sealed value under `key`, which was looked up.
    pub(crate) fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.open(key, self.found.get(key)?)
    }

    /// A memo that seals `value` under `key`.
    pub(crate) fn write(&self, key: &str, value: &impl Serialize) -> Memo {
        Memo::set(key.into(), self.seal(key, value))
    }

    pub(crate) fn standing(&self, key: &str) -> Option<Standing> {
        let (flags, origin) = self.found.get(key)?.split_once(':').unwrap_or_default();
        let vouchers = flags.split(' ').filter_map(|flag| flag.parse().ok()).collect();
        Some(Standing { vouchers, owned: flags.ends_with('!'), origin: origin.into() })
    }

    pub(crate) fn origin(&self, key: &str, standing: &Standing) -> Option<Origin> {
        self.open(key, &standing.origin)
    }

    pub(crate) fn seal(&self, key: &str, value: &impl Serialize) -> String {
        let sealed =
            serde_json::to_string(value).ok().and_then(|text| self.recall.seal(key, &text));
        sealed.unwrap_or_default()
    }

    fn open<T: DeserializeOwned>(&self, key: &str, sealed: &str) -> Option<T> {
        serde_json::from_str(&self.recall.open(key, sealed)?).ok()
    }
}

impl Standing {
    pub(crate) fn memo(&self, key: String) -> Memo {
        let vouchers: String = self.vouchers.iter().map(|voucher| format!("{voucher} ")).collect();
        Memo::set(key, format!("{vouchers}{}:{}", if self.owned { "!" } else { "" }, self.origin))
    }
}

/// A memo that only says that `key` is set.
pub(crate) fn flag(key: impl Into<String>) -> Memo {
    Memo::first(key.into(), String::new())
}
