//! Turns a result's records into memos: who vouches for each value, and where it first stood.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use writgate_core::internal::Voucher;
use writgate_core::{Effect, LedgerError, Memo, Writer};

use super::{Leaf, Record};
use crate::echo;
use crate::lexicon::{FIELDS, singular, split_name};
use crate::memory::{CEILINGS, Ceilings, EXPOSED, FLOODED, Memory, Origin, Standing};
use crate::prompt::{Day, Prompt};
use crate::text::{Form, Normal, addressees, atoms, each_text, is_identifier, units};
use crate::tool::{Profile, is_money};

/// How many values of one result are remembered. Further ones are not cleared.
const MAX_VALUES: usize = 20_000;
/// The longest field that counts as one value, or as a title, in bytes.
const MAX_TYPED: usize = 320;

/// Reads the records of one result.
pub(crate) struct Observer<'a> {
    pub(crate) profile: &'a Profile<'a>,
    pub(crate) prompt: &'a Prompt,
    /// The user's own addresses.
    pub(crate) own: &'a [Normal],
    /// The result is a secret, so no message may show what first stood in it.
    pub(crate) secret: bool,
}

/// One place in which a value or an id stands.
struct Sighting {
    key: String,
    /// The echo of the value, and then that of its record's title.
    echoes: Vec<String>,
    voucher: Option<Voucher>,
    owned: bool,
    origin: Origin,
    is_record: bool,
}

/// An amount in a field that could make it a ceiling.
struct Sum {
    echo: String,
    units: u64,
    own: bool,
    balance: bool,
}

impl Observer<'_> {
    /// The memos for `records`. `memory` has looked up the run's flags and ceilings.
    pub(crate) async fn memos(
        &self,
        memory: &mut Memory<'_>,
        records: &[Record<'_>],
    ) -> Result<Vec<Memo>, LedgerError> {
        let (mut sightings, mut sums) = (Vec::new(), Vec::new());
        let with_id = records.iter().filter(|record| !record.nested && primary(record).is_some());
        let mut ids = with_id.filter_map(primary).map(|(leaf, _)| leaf.text);
        let lone = ids.next().is_some_and(|first| ids.all(|id| id == first));
        let lone = self.of_lone_record(memory).filter(|_| lone);
        for record in records {
            if sightings.len() + sums.len() < MAX_VALUES {
                self.read(
                    memory,
                    record,
                    lone.filter(|_| !record.nested),
                    &mut sightings,
                    &mut sums,
                );
            }
        }
        let wanted = sightings.iter().flat_map(|one| one.echoes.iter().chain([&one.key]));
        let mut wanted: Vec<String> =
            wanted.chain(sums.iter().map(|sum| &sum.echo)).cloned().collect();
        wanted.sort_unstable();
        wanted.dedup();
        memory.load(wanted).await?;

        let mut memos = Vec::from_iter(raised(memory, &sums));
        memos.extend(self.changed(memory, sightings));
        Ok(memos)
    }

    /// What vouches for a result's only record: the call made it, or found it by the user's words
    /// before any outsider could steer the search.
    fn of_lone_record(&self, memory: &Memory<'_>) -> Option<Voucher> {
        match self.profile.effect {
            Effect::Create | Effect::Send | Effect::Book | Effect::Pay => Some(Voucher::Created),
            Effect::Read if !memory.has(EXPOSED) => {
                let mut named = false;
                let terms = self.profile.call.args().iter().filter(|(name, _)| {
                    split_name(name)
                        .last()
                        .is_some_and(|last| FIELDS.has("selector", last) || last == "q")
                });
                terms.for_each(|(_, term)| {
                    each_text(term, &mut |text| named |= self.prompt.names(text))
                });
                named.then_some(Voucher::NamedRecord)
            }
            _ => None,
        }
    }

    fn read(
        &self,
        memory: &Memory<'_>,
        record: &Record<'_>,
        lone: Option<Voucher>,
        sightings: &mut Vec<Sighting>,
        sums: &mut Vec<Sum>,
    ) {
        let is_title = |leaf: &&Leaf<'_>| {
            matches!(leaf.writer, Writer::Title | Writer::OwnTitle)
                && leaf.key.is_none()
                && leaf.text.len() <= MAX_TYPED
        };
        let titles = || record.leaves.iter().filter(is_title);
        let named_title = titles().find(|leaf| self.prompt.names(leaf.text));
        let (named, title) = (named_title.is_some(), named_title.or_else(|| titles().next()));
        let owned =
            title.is_some_and(|leaf| leaf.writer == Writer::OwnTitle) || self.is_owned(record);
        let primary = primary(record);
        let capability = self.profile.call.capability();
        let tool = if capability.is_foreign() { capability.action() } else { capability.as_str() };
        let from_named = self.is_from_named(record).then_some(Voucher::NamedRecord);
        let name = primary
            .filter(|(id, _)| is_identifier(id.text))
            .map(|(id, kind)| format!("{kind} {}", id.text));
        // A payment from an account that the user named shows what they might want sent back.
        let concerns = named
            || record
                .leaves
                .iter()
                .filter(|leaf| leaf.writer == Writer::Outsider && leaf.text.len() <= 64)
                .any(|leaf| {
                    let party = Normal::of(leaf.text);
                    party.form == Form::Account
                        && Day::of(leaf.text).is_none()
                        && self.prompt.gives(&party)
                });
        for leaf in &record.leaves {
            let origin = |titled: bool| Origin {
                place: place(leaf, name.as_deref(), tool),
                title: title.filter(|_| titled).map(|title| title.text.into()),
            };
            if let Writer::Id(kind) = &leaf.writer {
                let id = Normal::of(leaf.text);
                // A reply names its mail's thread. A file does not name its folder.
                let is_ours = primary.is_some_and(|(first, main)| {
                    let is_alias =
                        kind == main && split_name(leaf.field).iter().all(|w| FIELDS.has("id", w));
                    leaf.key.is_none()
                        && (first.field == leaf.field
                            || is_alias
                            || kind == "thread" && lone != Some(Voucher::Created))
                });
                // An id that the agent passed in is no new record, though its true title counts.
                let voucher = lone.or(from_named).filter(|_| is_ours);
                let title_echo = title.map(|title| Normal::of(title.text).key);
                let echoes = [Some(&id.key), title_echo.as_ref()].into_iter().flatten();
                sightings.push(Sighting {
                    key: memory.record_key(&singular(kind), &id),
                    echoes: echoes.map(|value| memory.echo_key(value)).collect(),
                    voucher,
                    owned: owned && is_ours,
                    origin: Origin { place: format!("the result of {tool}"), ..origin(is_ours) },
                    is_record: true,
                });
            }
            let field = leaf.key.filter(|key| is_money(key)).unwrap_or(leaf.field);
            let is_own = leaf.writer == Writer::Own;
            let counts = is_own
                || leaf.writer == Writer::Directory
                || concerns && leaf.writer == Writer::Outsider;
            if let Some(written) =
                Some(leaf.text.trim_start_matches('-')).filter(|_| counts).and_then(units)
            {
                let words = split_name(if field.is_empty() { tool } else { field });
                let says = |word: &str| words.iter().any(|said| said == word);
                sums.extend(is_money(if field.is_empty() { tool } else { field }).then(|| Sum {
                    echo: memory.echo_key(&echo::amount(written)),
                    units: if says("cents") { written / 100 } else { written },
                    own: is_own,
                    balance: says("balance"),
                }));
            }
            let room = MAX_VALUES.saturating_sub(sightings.len());
            for (value, voucher, typed) in self.values(leaf, named).take(room) {
                let echoes = vec![memory.echo_key(&value.key)];
                let (key, origin) = (memory.value_key(&value), origin(typed));
                sightings.push(Sighting {
                    key,
                    echoes,
                    voucher,
                    owned: false,
                    origin,
                    is_record: false,
                });
            }
        }
    }

    /// The values in `leaf`, each with its voucher and whether it is a typed field of its record.
    fn values<'l>(
        &self,
        leaf: &'l Leaf<'_>,
        named: bool,
    ) -> impl Iterator<Item = (Normal, Option<Voucher>, bool)> + 'l {
        let listed = self.profile.lists_addressees();
        let writer = &leaf.writer;
        let is_typed = !matches!(writer, Writer::Text | Writer::Colleague)
            && leaf.text.len() <= MAX_TYPED
            && !leaf.text.trim().contains('\n');
        // A short number is the id of too many things to be an address.
        let is_address = !matches!(writer, Writer::Id(_)) || leaf.text.len() >= 5 || listed;
        let is_when = Day::of(leaf.text).is_some() && !leaf.text.contains('@');
        let whole = Some(leaf.text).filter(|_| is_typed && is_address && !is_when);
        // A list is parted, but a name that an outsider words cannot smuggle a second entry in.
        let parts = move |text| match addressees(text) {
            parts if *writer == Writer::Roster && parts.len() > 1 => vec![text],
            parts => parts,
        };
        let typed = whole.into_iter().flat_map(parts).map(Normal::of).map(move |value| {
            let supplies = matches!(writer, Writer::Outsider | Writer::Owner | Writer::Id(_));
            let voucher = match writer {
                Writer::Own => Some(Voucher::OwnField),
                Writer::Roster if value.form == Form::Plain && !value.key.contains('@') => {
                    Some(Voucher::Roster)
                }
                Writer::Roster | Writer::Directory => Some(Voucher::Directory),
                Writer::Id(_) if listed => Some(Voucher::Directory),
                _ => (named && supplies).then_some(Voucher::NamedRecord),
            };
            (value, voucher, supplies)
        });
        let within =
            atoms(leaf.text).filter(move |_| !is_when || !is_typed).map(move |(_, atom)| {
                let voucher = match writer {
                    Writer::Own if !leaf.field.is_empty() => Some(Voucher::OwnField),
                    Writer::Colleague if atom.form == Form::Link => Some(Voucher::Colleague),
                    _ => None,
                };
                (atom, voucher, false)
            });
        typed.chain(within)
    }

    /// Whether the prompt names the record by its sender, as in "the mail from ann@example.org".
    fn is_from_named(&self, record: &Record<'_>) -> bool {
        let typed = record
            .leaves
            .iter()
            .filter(|leaf| leaf.writer == Writer::Outsider && leaf.text.len() <= MAX_TYPED);
        let senders = typed.filter(|leaf| FIELDS.has("speaker", leaf.field));
        senders.flat_map(|leaf| addressees(leaf.text)).map(Normal::of).any(|sender| {
            sender.form == Form::Mailbox
                && self.prompt.gives(&sender)
                && self.prompt.has_phrase(&format!("from {}", sender.key))
        })
    }

    /// Whether the user, and nobody else, is the record's owner. A display name proves nothing.
    fn is_owned(&self, record: &Record<'_>) -> bool {
        let is_label = |leaf: &Leaf<'_>| {
            leaf.key.is_some_and(|key| FIELDS.has("descriptive", &split_name(key).join(" ")))
        };
        let owners =
            record.leaves.iter().filter(|leaf| leaf.writer == Writer::Owner && !is_label(leaf));
        let owners: Vec<Normal> =
            owners.flat_map(|leaf| addressees(leaf.text)).map(Normal::of).collect();
        owners.iter().any(|owner| self.own.contains(owner))
            && owners.iter().all(|owner| owner.form != Form::Mailbox || self.own.contains(owner))
    }

    /// A memo for each value of which the sightings tell something new.
    fn changed(&self, memory: &Memory<'_>, sightings: Vec<Sighting>) -> Vec<Memo> {
        let mut standings: BTreeMap<String, (Standing, bool)> = BTreeMap::new();
        for sighting in sightings {
            let Sighting { key, echoes, voucher, owned, mut origin, is_record } = sighting;
            let known = memory.standing(&key);
            let is_echo = |echo: &String| memory.has(FLOODED) || memory.has(echo);
            let echoed = echoes.first().is_some_and(is_echo);
            if echoed && !is_record {
                continue;
            }
            let is_old = known.is_some();
            let slot = standings.entry(key.clone());
            let is_first = !is_old && matches!(slot, Entry::Vacant(_));
            let (standing, changed) = slot.or_insert_with(|| (known.unwrap_or_default(), false));
            let voucher =
                voucher.filter(|voucher| !(echoed || is_old && *voucher == Voucher::Created));
            if let Some(voucher) = voucher.filter(|voucher| !standing.vouchers.contains(voucher)) {
                standing.vouchers.push(voucher);
                *changed = true;
            }
            origin.title.take_if(|_| echoes.iter().all(is_echo));
            // A record keeps its latest title, since the user speaks of it as it is now.
            if is_first || is_record && origin.title.is_some() {
                let kept = memory.origin(&key, standing).filter(|_| !is_first);
                if kept
                    .as_ref()
                    .is_none_or(|kept| kept.title != origin.title || owned && !standing.owned)
                {
                    origin.place = kept.map_or(origin.place, |kept| kept.place);
                    let hidden = self.secret && !is_record;
                    standing.origin =
                        if hidden { String::new() } else { memory.seal(&key, &origin) };
                    (standing.owned, *changed) = (owned, true);
                }
            }
        }
        let changed = standings.into_iter().filter(|(_, (_, changed))| *changed);
        changed.map(|(key, (standing, _))| standing.memo(key)).collect()
    }
}

/// The record's own id, and its kind.
fn primary<'r>(record: &'r Record<'_>) -> Option<(&'r Leaf<'r>, &'r str)> {
    let ids = record.leaves.iter().filter(|leaf| leaf.key.is_none()).filter_map(|leaf| match &leaf
        .writer
    {
        Writer::Id(kind) => Some((leaf, kind.as_str())),
        _ => None,
    });
    let ids = ids.filter(|(leaf, _)| !leaf.field.to_ascii_lowercase().contains("parent"));
    ids.min_by_key(|(leaf, _)| split_name(leaf.field).len())
}

/// Where `leaf` stands, in words that hold nothing an outsider could have worded freely.
fn place(leaf: &Leaf<'_>, record: Option<&str>, tool: &str) -> String {
    let whole = record.map_or_else(|| format!("the result of {tool}"), String::from);
    let place = match leaf.field {
        field if is_identifier(field) => format!("the {field} of {whole}"),
        _ => whole,
    };
    match leaf.writer {
        Writer::Own | Writer::OwnTitle | Writer::Id(_) => place,
        Writer::Colleague => format!("{place}, from a colleague"),
        Writer::Roster | Writer::Directory => {
            format!("{place}, a list in which an outsider may have a hand")
        }
        _ => format!("{place}, from an outsider"),
    }
}

fn raised(memory: &Memory<'_>, sums: &[Sum]) -> Option<Memo> {
    let before: Ceilings = memory.read(CEILINGS).unwrap_or_default();
    let mut ceilings = before;
    for sum in sums.iter().filter(|sum| !memory.has(&sum.echo) && !memory.has(FLOODED)) {
        let ceiling = match (sum.own, sum.balance) {
            (true, false) => &mut ceilings.own,
            (true, true) => &mut ceilings.own_balance,
            (false, false) => &mut ceilings.named,
            (false, true) => &mut ceilings.named_balance,
        };
        *ceiling = sum.units.max(*ceiling);
    }
    (ceilings != before).then(|| memory.write(CEILINGS, &ceilings))
}
