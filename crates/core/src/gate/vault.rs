use super::{Parts, effects};
use crate::{Commit, Digest, Durability, Entry, Fault, FaultKind, PrincipalId, Timestamp, Write};

/// One principal's values among the ledger's entries.
///
/// Values are encrypted with AES-GCM and bound to their principal and key, so one that is moved
/// does not open. Keys are stored as they are, so [`disguise`](Self::disguise) what an agent wrote.
pub struct Vault<'a> {
    parts: &'a Parts,
    prefix: String,
}

impl<'a> Vault<'a> {
    pub(super) fn new(parts: &'a Parts, principal: &PrincipalId) -> Self {
        Self { parts, prefix: format!("vault/{}/", effects::owner(principal)) }
    }

    /// A stand-in for `text` that shows nothing of it, and differs from one principal to the next.
    pub fn disguise(&self, text: &str) -> Digest {
        self.parts.key.digest("vault", &[self.prefix.as_bytes(), text.as_bytes()])
    }

    /// The value of `key`, unless it has expired.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        let place = [self.place(key)];
        let sealed = self.parts.ledger.get(&place, self.parts.clock.now()).await?.pop().flatten();
        let [place] = place;
        sealed.map(|sealed| self.open(&place, &sealed)).transpose()
    }

    /// Up to `limit` keys that begin with `prefix` and sort after `after`, each with its value.
    pub async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, Result<Vec<u8>, Fault>)>, Fault> {
        let (after, now) = (after.map(|key| self.place(key)), self.parts.clock.now());
        let entries =
            self.parts.ledger.list(&self.place(prefix), after.as_deref(), limit, now).await?;
        let open = |entry: Entry| {
            let key = entry.key.strip_prefix(&self.prefix).unwrap_or_default().into();
            (key, self.open(&entry.key, &entry.value))
        };
        Ok(entries.into_iter().map(open).collect())
    }

    /// Removes the keys in `remove` and then sets those in `put`, all or nothing, durably.
    pub async fn change(
        &self,
        remove: &[&str],
        put: &[(&str, &[u8], Option<Timestamp>)],
    ) -> Result<(), Fault> {
        let mut commit = Commit::of_writes(Vec::new(), self.parts.clock.now());
        commit.durability = Durability::Power;
        commit.writes.extend(remove.iter().map(|key| Write::Remove(self.place(key))));
        for (key, value, expires) in put {
            let place = self.place(key);
            let sealed = self.parts.key.seal(&place, value);
            let sealed =
                sealed.ok_or_else(|| Fault::new(FaultKind::TooLarge, "the value is too large"))?;
            commit.writes.push(Write::Put(Entry::new(place, sealed, *expires)));
        }
        Ok(self.parts.ledger.commit(commit).await.map(drop)?)
    }

    fn place(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn open(&self, place: &str, sealed: &str) -> Result<Vec<u8>, Fault> {
        self.parts.key.open(place, sealed).ok_or_else(|| {
            Fault::new(
                FaultKind::Failed,
                "the stored value was changed, moved or sealed with other keys",
            )
        })
    }
}
