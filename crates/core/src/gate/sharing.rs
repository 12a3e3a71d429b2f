//! Watches what passes between principals. Everything that it remembers is an entry that expires.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Gate;
use super::lane::Draft;
use crate::{
    Access, Alert, Attempt, Commit, Digest, Entry, Error, Event, Fact, Label, PathPattern,
    PrincipalId, RunId, Seen, Sharing, Source, Status, Write, json,
};

/// How long an alert is listed. Its record stays.
const LISTED: Duration = Duration::from_hours(7 * 24);
/// How many other parties are looked for at one store or host.
const PARTIES: usize = 8;
/// The longest name of a place that is marked.
const PLACE_BYTES: usize = 1024;

/// A run and its principal.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Party {
    principal: PrincipalId,
    run: RunId,
}

impl Party {
    fn key(&self) -> Digest {
        super::effects::owner(&self.principal)
    }
}

impl Gate {
    /// The alerts of the last week, latest first.
    pub async fn alerts(&self, limit: usize) -> Result<Vec<Alert>, Error> {
        let listed = self.parts.ledger.list("alert/", None, limit, self.parts.clock.now()).await?;
        Ok(listed.iter().filter_map(|entry| serde_json::from_str(&entry.value).ok()).collect())
    }

    /// Labels what `live` would read from a marked store and raises the alerts that it calls for.
    /// Returns the marks that it leaves if it is admitted.
    pub(super) async fn watch_sharing(
        &self,
        sharing: &Sharing,
        run: RunId,
        live: &mut Attempt,
    ) -> Result<Vec<Write>, Error> {
        let (reads, writes) = stores(sharing, live);
        if reads.is_empty() && writes.is_empty() && !live.facts.is_egress() {
            return Ok(Vec::new());
        }
        self.hear_ancestors(run).await?;
        let held = self.inspect(run, |state| (state.labels().clone(), state.family()));
        let (mut labels, family) = held.await?;
        let us = Party { principal: self.principal(run).await?, run };
        let now = self.parts.clock.now();
        let put = |key, party: &Party, life| {
            Write::Put(Entry::new(key, json::text(party), Some(now.after(life))))
        };

        let mut writers = Vec::new();
        for place in reads {
            writers.extend(self.others(&format!("mark/{place}"), &us).await?);
        }
        let mut left = Vec::new();
        for writer in &writers {
            let origin = format!("cross-principal:{}", writer.principal);
            live.facts.labels.insert(Label::new(Source::DerivedSensitive, origin));
            left.push(put(format!("drew/{family}/{}", writer.run), writer, sharing.window));
        }
        labels.join(&live.facts.labels);
        labels.join(&live.labels);
        let derived = labels.iter().find(|label| label.source == Source::DerivedSensitive);
        // Egress has had this looked up, and otherwise only a write depends on it.
        let is_unknown = !live.facts.is_egress() && !writes.is_empty();
        let remembered = if is_unknown { self.remembered(run).await? } else { live.remembered };
        let secret = labels.find(Seen::Secret).is_some() || remembered.is_some();
        if secret || derived.is_some() {
            let mark = |place| put(format!("mark/{place}//{}", us.key()), &us, sharing.mark_life);
            left.extend(writes.into_iter().map(mark));
        }
        if !live.facts.is_egress() {
            return Ok(left);
        }
        if let Some(label) = derived {
            writers.extend(self.others(&format!("drew/{family}/"), &us).await?);
            let who = &us.principal;
            if !writers.is_empty() {
                let reason = format!(
                    "{who} read what another wrote after reading a secret, and sends data out"
                );
                self.raise(sharing, "cross-principal-sensitive-exfil", reason, &us, writers)
                    .await?;
            }
            let reason = format!(
                "{who} sends data out, and holds data derived from a secret ({})",
                label.origin
            );
            self.raise(sharing, "derived-sensitive-egress", reason, &us, Vec::new()).await?;
        }
        self.converge(sharing, live, &us, secret).await?;
        Ok(left)
    }

    /// An attempt counts as contact, since one by the holder of a secret is seldom allowed.
    async fn converge(
        &self,
        sharing: &Sharing,
        live: &Attempt,
        us: &Party,
        secret: bool,
    ) -> Result<(), Error> {
        let mut contacts = Commit::of_writes(Vec::new(), self.parts.clock.now());
        let expires = Some(contacts.at.after(sharing.window));
        let unexpected =
            |host: &&crate::HostFact| !sharing.expected_hosts.iter().any(|one| one.matches(host));
        let hosts: Vec<_> = live.facts.hosts().filter(unexpected).collect();
        let place =
            |name: &str| format!("contact/{}", self.parts.key.digest("host", &[name.as_bytes()]));
        for host in &hosts {
            let kind = if secret { "secret" } else { "usual" };
            let key = format!("{}/{kind}/{}", place(&host.name), us.key());
            contacts.writes.push(Write::Put(Entry::new(key, json::text(us), expires)));
        }
        if !hosts.is_empty() {
            self.parts.ledger.commit(contacts).await?;
        }
        for host in hosts {
            let among = if secret { "" } else { "secret/" };
            let others = self.others(&format!("{}/{among}", place(&host.name)), us).await?;
            if !others.is_empty() {
                let reason = format!(
                    "two principals contact {}, and one of them has read a secret",
                    super::scrub::without_subdomains(&host.name)
                );
                self.raise(sharing, "cross-principal-egress-convergence", reason, us, others)
                    .await?;
            }
        }
        Ok(())
    }

    /// The other principals beneath `prefix`. The caller's own entries cannot crowd them out.
    async fn others(&self, prefix: &str, us: &Party) -> Result<Vec<Party>, Error> {
        const PAGE: usize = 256;
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let now = self.parts.clock.now();
            let mut page = self.parts.ledger.list(prefix, after.as_deref(), PAGE, now).await?;
            for party in
                page.iter().filter_map(|one| serde_json::from_str::<Party>(&one.value).ok())
            {
                if party.principal != us.principal
                    && found.len() < PARTIES
                    && !found.contains(&party)
                {
                    found.push(party);
                }
            }
            if page.len() < PAGE || !found.is_empty() {
                return Ok(found);
            }
            after = page.pop().map(|entry| entry.key);
        }
    }

    /// Records an alert, unless the same one was raised within the window.
    async fn raise(
        &self,
        sharing: &Sharing,
        rule: &str,
        reason: String,
        us: &Party,
        others: Vec<Party>,
    ) -> Result<(), Error> {
        let (at, reason) = (self.parts.clock.now(), self.scrubber().reason(&reason));
        let parties = [us.clone()].into_iter().chain(others);
        let (principals, runs): (_, Vec<_>) = parties.map(|one| (one.principal, one.run)).unzip();
        let mut sorted = runs.clone();
        sorted.sort();
        sorted.dedup();
        let name = Digest::of("alert", &[rule.as_bytes(), json::text(&sorted).as_bytes()]);
        let seen = [format!("alerted/{name}")];
        if self.parts.ledger.get(&seen, at).await?.iter().all(Option::is_none) {
            let alert = Alert { rule: rule.into(), reason: reason.clone(), principals, runs, at };
            let listed = format!("alert/{:020}/{name}", i64::MAX.saturating_sub(at.millis()));
            let [seen] = seen;
            let writes = vec![
                Write::Put(Entry::new(seen, String::new(), Some(at.after(sharing.window)))),
                Write::Put(Entry::new(listed, json::text(&alert), Some(at.after(LISTED)))),
            ];
            let event = Event::Alert(Box::new(alert));
            self.submit_own(|| Draft { writes: writes.clone(), ..event.clone().into() }).await?;
        }
        for run in
            sorted.into_iter().filter(|_| sharing.quarantine_on_alert && !self.parts.observes())
        {
            match self.inspect(run, |state| state.status()).await {
                Ok(Status::Active) => {
                    drop(self.stop(run, Status::Quarantined, rule, &reason).await?)
                }
                Ok(_) | Err(Error::UnknownRun(_)) => {}
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }
}

/// The prefixes of the marks on what `live` may read, and the places that it may write.
///
/// A mark's key is its place, two slashes and its writer. So the prefix `place/` finds the marks on
/// a place and beneath it, and `place//` only those on the place itself.
fn stores(sharing: &Sharing, live: &Attempt) -> (Vec<String>, Vec<String>) {
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    let overwrites = live.call.capability().as_str() == "file.write";
    let mut touch = |mut place: String, access| {
        // A ledger's keys are bounded, and the folder above stands for all that is in it.
        while place.len() > PLACE_BYTES {
            place.truncate(place.rfind('/').unwrap_or(0));
        }
        if !overwrites {
            reads.push(format!("{place}/"));
            reads.extend(
                place
                    .match_indices('/')
                    .filter_map(|(at, _)| Some(format!("{}//", place.get(..at)?))),
            );
        }
        writes.extend((access == Access::Write).then_some(place));
    };
    let file = |path: &str| format!("file{}", PathPattern::fold(path).trim_end_matches('/'));
    for fact in &live.facts.touches {
        match fact {
            Fact::File(one) => {
                let holds = |base: &str| {
                    format!("{}/", file(base)).starts_with(&format!("{}/", file(&one.path)))
                };
                if sharing.paths.iter().any(|path| path.matches(one) || holds(path.base())) {
                    touch(file(&one.path), one.access);
                }
            }
            Fact::Table(one) => {
                let table = one
                    .table
                    .as_deref()
                    .map(|name| name.rsplit('.').next().unwrap_or(name).to_lowercase());
                let listed = |name: &String| {
                    let (database, name) = name.rsplit_once('.').unwrap_or((&one.database, name));
                    database == one.database
                        && table.as_ref().is_none_or(|table| name.eq_ignore_ascii_case(table))
                };
                if sharing.databases.contains(&one.database) || sharing.tables.iter().any(listed) {
                    let within = table.iter().map(|table| format!("/{table}")).collect::<String>();
                    touch(format!("table:{}{within}", one.database), one.access);
                }
            }
            // Nothing shows which files a script uses, so it may use any.
            Fact::Command(command) if !command.read_only => {
                sharing.paths.iter().for_each(|path| touch(file(path.base()), Access::Write));
            }
            Fact::Command(_) | Fact::Host(_) => {}
        }
    }
    reads.sort();
    reads.dedup();
    (reads, writes)
}
