//! One principal's memory as entries of its vault, which other processes may be changing too.
//!
//! A write makes `value/<id>` and a small `card/<id>`, where the id is the disguised key and then a
//! mark that no other write has. So removing an old value can never take a newer one with it.
//! Each change also swaps the `stamp/` entries that it saw for one of its own. A process that finds
//! only its own stamp knows that its copy of the cards is whole; after a race there are two.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use writgate_core::internal::{Vault, lock};
use writgate_core::{Fault, FaultKind, Labels, Permit, PrincipalId, Timestamp};

use super::Settings;

const VERSION: u32 = 1;
const VALUES: &str = "memory/value/";
const CARDS: &str = "memory/card/";
const STAMPS: &str = "memory/stamp/";
/// How many principals' cards are kept at hand.
const INDEXES: usize = 64;

pub(super) struct Store<'a> {
    vault: Vault<'a>,
    settings: &'a Settings,
    index: &'a tokio::sync::Mutex<Index>,
    call: String,
    now: Timestamp,
}

pub(super) struct Draft<'a> {
    pub(super) key: &'a str,
    /// As JSON.
    pub(super) value: String,
    pub(super) labels: Labels,
    pub(super) expires: Option<Timestamp>,
}

/// This process's copy of each principal's cards.
#[derive(Default)]
pub(super) struct Indexes(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Index>>>>);

#[derive(Default)]
pub(super) struct Index {
    stamps: Vec<String>,
    /// Oldest first, one for each key.
    cards: Vec<Card>,
    /// The ids of values that lost a race for their key.
    outdated: Vec<String>,
}

/// All but the value itself.
#[derive(Serialize, Deserialize)]
struct Card {
    id: String,
    order: u64,
    key: String,
    bytes: usize,
    expires: Option<Timestamp>,
    labels: Labels,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    json: String,
    labels: Labels,
}

impl Indexes {
    pub(super) fn of(&self, principal: &PrincipalId) -> Arc<tokio::sync::Mutex<Index>> {
        let mut all = lock(&self.0);
        let own = all.entry(principal.as_str().into()).or_default().clone();
        if all.len() > INDEXES {
            all.retain(|_, index| Arc::strong_count(index) > 1);
        }
        own
    }
}

impl<'a> Store<'a> {
    pub(super) async fn open(
        permit: &Permit<'a>,
        settings: &'a Settings,
        index: &'a tokio::sync::Mutex<Index>,
    ) -> Result<Self, Fault> {
        let (call, now) = (permit.call().to_string(), permit.now());
        Ok(Self { vault: permit.vault().await?, settings, index, call, now })
    }

    pub(super) async fn read(&self, key: &str) -> Result<Option<(Value, Labels)>, Fault> {
        let prefix = format!("{VALUES}{}/", self.vault.disguise(key));
        let newest = self.vault.list(&prefix, None, usize::MAX).await?.pop();
        let Some((_, bytes)) = newest else { return Ok(None) };
        let Kept { json, labels } = decode(&bytes?)?;
        Ok(Some((serde_json::from_str(&json).map_err(damaged)?, labels)))
    }

    pub(super) async fn list(
        &self,
        shown: impl Fn(&str, &Labels) -> bool,
    ) -> Result<BTreeMap<String, Labels>, Fault> {
        let mut index = self.index.lock().await;
        self.refresh(&mut index).await?;
        let cards = index.cards.iter().filter(|card| shown(&card.key, &card.labels));
        Ok(cards.map(|card| (card.key.clone(), card.labels.clone())).collect())
    }

    /// Returns how many other keys had to go.
    pub(super) async fn write(&self, draft: Draft<'_>) -> Result<usize, Fault> {
        let Draft { key, value, labels, expires } = draft;
        let mut index = self.index.lock().await;
        self.refresh(&mut index).await?;
        let order = index.cards.last().map_or(0, |card| card.order.saturating_add(1));
        let id = format!("{}/{order:020}-{}", self.vault.disguise(key), self.call);
        let (key, bytes) = (key.to_owned(), key.len() + value.len());
        let kept = Kept { json: value, labels };
        let card = Card { id, order, key, bytes, expires, labels: kept.labels.clone() };
        let put = [
            (format!("{VALUES}{}", card.id), encode(&kept)?, expires),
            (format!("{CARDS}{}", card.id), encode(&card)?, expires),
        ];

        let mut next = std::mem::take(&mut *index);
        next.forget(&card.key);
        next.cards.push(card);
        let mut evicted = next.evict(self.settings);
        *index = self.commit(next, &put, "write").await?;

        // Of two processes that wrote at once, at least the later one sees both writes here.
        self.refresh(&mut index).await?;
        evicted += index.evict(self.settings);
        if !index.outdated.is_empty() {
            *index = self.commit(std::mem::take(&mut *index), &[], "tidy").await?;
        }
        Ok(evicted)
    }

    /// Returns whether the key was there.
    pub(super) async fn delete(&self, key: &str) -> Result<bool, Fault> {
        let mut index = self.index.lock().await;
        self.refresh(&mut index).await?;
        let found = index.forget(key);
        if found {
            *index = self.commit(std::mem::take(&mut *index), &[], "delete").await?;
        }
        Ok(found)
    }

    async fn refresh(&self, index: &mut Index) -> Result<(), Fault> {
        let stamps = self.vault.list(STAMPS, None, usize::MAX).await?;
        let stamps: Vec<_> = stamps.into_iter().map(|(name, _)| name).collect();
        if stamps != index.stamps {
            let (mut cards, mut outdated) = (Vec::<Card>::new(), Vec::new());
            for (name, bytes) in self.vault.list(CARDS, None, usize::MAX).await? {
                match bytes {
                    Ok(bytes) => cards.push(decode(&bytes)?),
                    // One damaged entry must not end all listing and writing.
                    Err(_) => outdated.extend(name.strip_prefix(CARDS).map(String::from)),
                }
            }
            cards.sort_by(|a, b| (b.order, &b.id).cmp(&(a.order, &a.id)));
            let mut keys = HashSet::new();
            let beaten = cards.extract_if(.., |card| !keys.insert(card.key.clone()));
            outdated.extend(beaten.map(|card| card.id));
            cards.reverse();
            *index = Index { stamps, cards, outdated };
        }
        index.cards.retain(|card| card.expires.is_none_or(|end| end > self.now));
        Ok(())
    }

    /// Takes the index and gives it back, so that a failure leaves none that is ahead of the ledger.
    async fn commit(
        &self,
        index: Index,
        put: &[(String, Vec<u8>, Option<Timestamp>)],
        step: &str,
    ) -> Result<Index, Fault> {
        let Index { stamps: mut remove, cards, outdated } = index;
        remove.extend(outdated.iter().flat_map(|id| [VALUES, CARDS].map(|at| format!("{at}{id}"))));
        let remove: Vec<_> = remove.iter().map(String::as_str).collect();
        let stamp = format!("{STAMPS}{}-{step}", self.call);
        let mut put: Vec<_> =
            put.iter().map(|(name, bytes, end)| (name.as_str(), bytes.as_slice(), *end)).collect();
        put.push((&stamp, &[], None));
        self.vault.change(&remove, &put).await?;
        Ok(Index { stamps: vec![stamp], cards, outdated: Vec::new() })
    }
}

impl Index {
    fn forget(&mut self, key: &str) -> bool {
        let place = self.cards.iter().position(|card| card.key == key);
        self.outdated.extend(place.map(|place| self.cards.remove(place).id));
        place.is_some()
    }

    fn evict(&mut self, settings: &Settings) -> usize {
        let mut bytes = 0;
        let fits = |card: &&Card| {
            bytes += card.bytes;
            bytes <= settings.bytes()
        };
        let kept = self.cards.iter().rev().take(settings.entries()).take_while(fits).count();
        let over = self.cards.len() - kept;
        self.outdated.extend(self.cards.drain(..over).map(|card| card.id));
        over
    }
}

fn encode(item: &impl Serialize) -> Result<Vec<u8>, Fault> {
    let json = serde_json::to_vec(item).map_err(damaged)?;
    Ok([&VERSION.to_be_bytes(), json.as_slice()].concat())
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let (version, json) = bytes.split_first_chunk().ok_or_else(|| damaged(()))?;
    if u32::from_be_bytes(*version) > VERSION {
        let newer = "this memory was written by a newer Writgate; upgrade to use it";
        return Err(Fault::new(FaultKind::Unsupported, newer));
    }
    serde_json::from_slice(json).map_err(damaged)
}

/// The parser's own message could quote the value.
fn damaged<E>(_: E) -> Fault {
    Fault::new(FaultKind::Failed, "a stored value is damaged; write it again or delete it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_version_is_told_from_damage() {
        assert_eq!(encode(&"text").unwrap(), b"\0\0\0\x01\"text\"");
        assert_eq!(decode::<String>(b"\0\0\0\x01\"text\"").unwrap(), "text");
        let fault = |bytes: &[u8]| decode::<String>(bytes).unwrap_err();
        let newer = fault(b"\0\0\0\x02\"text\"");
        assert!(newer.kind() == FaultKind::Unsupported && newer.to_string().contains("upgrade"));
        assert!(fault(b"\0\0").to_string().contains("damaged"));
    }
}
