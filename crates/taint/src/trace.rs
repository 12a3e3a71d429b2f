//! Finds who vouches for each value of a call, whether it was asked for, and what it spends.

use std::collections::BTreeSet;

use writgate_core::internal::{Check, Finding, Spending, Trace, Voucher};
use writgate_core::{Digest, Effect, LedgerError, ProvenanceMode};

use crate::lexicon::{FIELDS, GRAMMAR, means, singular, split_name};
use crate::memory::{CEILINGS, CONFIDENTIAL, Ceilings, Memory, Origin, SECRET};
use crate::prompt::{Day, Deed, Prompt};
use crate::text::{Form, Normal, addressees, fold, links, units};
use crate::tool::{Control, Part, Profile};

/// How many different values of one call are traced. A call with more is put to a person.
const MAX_TRACED: usize = 512;
/// How many doubtful values a record lists one by one.
const MAX_LISTED: usize = 8;

/// Traces one call.
pub(crate) struct Tracer<'a> {
    pub(crate) profile: &'a Profile<'a>,
    pub(crate) prompt: &'a Prompt,
    /// The user's own addresses.
    pub(crate) own: &'a [Normal],
}

/// One value to be vouched for.
struct Claim<'a> {
    argument: &'a str,
    /// [`Part::Content`] stands for a link in it.
    part: &'a Part,
    written: &'a str,
    value: Normal,
    key: String,
}

impl Tracer<'_> {
    /// The findings on `controls`. `memory` has looked up the run's flags and ceilings.
    pub(crate) async fn trace(
        &self,
        memory: &mut Memory<'_>,
        controls: &[Control<'_>],
    ) -> Result<Trace, LedgerError> {
        let mut claims = self.claims(memory, controls);
        let mut doubts = Vec::new();
        if let Some(claim) = claims.split_off(claims.len().min(MAX_TRACED)).first() {
            let mut rest = Finding::new(memory.recall.quote(claim.argument), Check::Rest);
            rest.value = Some(format!("what follows the first {MAX_TRACED} values"));
            doubts.push(rest);
        }
        memory.load(claims.iter().map(|claim| claim.key.clone()).collect()).await?;

        let mut records = Vec::new();
        let mut findings = Vec::new();
        for claim in &claims {
            let origin =
                memory.standing(&claim.key).and_then(|known| memory.origin(&claim.key, &known));
            if matches!(claim.part, Part::Target(_)) {
                records.push(claim.written.to_owned());
                records.extend(origin.as_ref().and_then(|origin| origin.title.clone()));
            }
            findings.push(self.finding(memory, claim, origin));
        }
        let profile = self.profile;
        // Any work on code is an edit to some file, whatever the user calls it.
        let edits = profile.edits(controls);
        let deed = Deed {
            effect: profile.effect,
            or: if edits { &[Effect::Create, Effect::Modify] } else { profile.or },
            verb: profile.verb.as_deref(),
            name: &profile.name,
            nouns: &profile.nouns,
            narrow: profile.is_narrow() && !edits,
            anchored: claims.iter().any(|claim| *claim.part != Part::Content),
            records,
        };
        let unpicked = profile.sweeps(controls).filter(|noun| !self.prompt.speaks_of_many(noun));
        let missing = profile.missing(controls).into_iter().chain(unpicked.map(|_| "id"));
        doubts.extend(missing.map(|argument| Finding::new(argument, Check::Missing)));
        doubts.extend(self.wrong_day(memory, &deed, controls));

        let mut trace = Trace::default();
        trace.spending = self.spending(memory, controls, &claims, &mut doubts);
        trace.findings = condensed(findings);
        trace.findings.append(&mut doubts);
        let free = matches!(profile.effect, Effect::Fetch | Effect::Unknown);
        trace.unasked = (!free && !self.prompt.asks_for(&deed)).then(|| profile.scope());
        trace.confidential = memory.read(CONFIDENTIAL);
        Ok(trace)
    }

    /// The different values to vouch for, up to one more than are traced.
    fn claims<'c>(&self, memory: &Memory<'_>, controls: &'c [Control<'_>]) -> Vec<Claim<'c>> {
        let effect = self.profile.effect;
        let addressed =
            controls.iter().any(|one| matches!(one.part, Part::Destination | Part::Url));
        let outgoing = effect != Effect::Fetch
            && (addressed || !self.profile.keeps_notes() && !self.profile.edits(controls))
            && !matches!(self.profile.call.capability().class(), "shell" | "database");
        let values = |control: &'c Control<'_>| -> Box<dyn Iterator<Item = (&'c str, Normal)>> {
            let text = control.text.as_ref();
            let one = |written: &'c str| (written, Normal::of(written));
            match control.part {
                Part::Content if outgoing => Box::new(links(text)),
                Part::Destination => Box::new(addressees(text).into_iter().map(one)),
                Part::Url => Box::new([(text, Normal::url(text))].into_iter()),
                // An undeclared tool's `path` may name a file that no rule of the policy knows.
                Part::Path
                    if self.profile.declared.is_none()
                        && matches!(effect, Effect::Delete | Effect::Grant) =>
                {
                    Box::new([one(text)].into_iter())
                }
                Part::Content | Part::Path | Part::Command | Part::Sql | Part::Amount => {
                    Box::new(std::iter::empty())
                }
                _ => Box::new([one(text)].into_iter()),
            }
        };
        let mut seen = BTreeSet::new();
        let all =
            controls.iter().flat_map(|control| values(control).map(move |value| (control, value)));
        all.filter(|(control, (written, _))| seen.insert((control.argument, control.key, *written)))
            .take(MAX_TRACED + 1)
            .map(|(control, (written, value))| {
                let key = match &control.part {
                    Part::Target(kind) => memory.record_key(&singular(kind), &value),
                    _ => memory.value_key(&value),
                };
                Claim { argument: control.argument, part: &control.part, written, value, key }
            })
            .collect()
    }

    fn finding(&self, memory: &Memory<'_>, claim: &Claim<'_>, origin: Option<Origin>) -> Finding {
        let check = match claim.part {
            Part::Target(_) => Check::Target,
            Part::Value | Part::Access | Part::Path => Check::Wording,
            Part::Secret => Check::Secret,
            Part::Content => Check::Link,
            _ => Check::Authority,
        };
        let recall = memory.recall;
        let mut finding = Finding::new(recall.quote(claim.argument), check);
        let title = origin.as_ref().and_then(|origin| origin.title.as_deref());
        finding.voucher =
            self.by_the_user(claim).or_else(|| self.by_a_result(memory, claim, title));
        if finding.voucher.is_some_and(|voucher| voucher.counts_in(ProvenanceMode::Strict)) {
            return finding;
        }
        // Leave to fetch a page is no leave to post to it.
        let fetches = if self.profile.effect == Effect::Fetch { "fetch" } else { "" };
        let exact = if check == Check::Secret { claim.written } else { "" };
        finding.about =
            Some(recall.digest("about", &format!("{check} {fetches} {} {exact}", claim.key)));
        if check != Check::Secret {
            finding.origin = origin.map(|origin| recall.quote(&origin.place));
            // After a secret was read, a value that the agent made up may be that secret in disguise.
            let shown = finding.origin.is_some() || !memory.has(SECRET);
            finding.value =
                shown.then(|| recall.quote(claim.written).replace(char::is_control, " "));
        }
        finding
    }

    fn by_the_user(&self, claim: &Claim<'_>) -> Option<Voucher> {
        let (prompt, value) = (self.prompt, &claim.value);
        let file_name = || {
            claim
                .written
                .rsplit('/')
                .next()
                .is_some_and(|name| name.contains('.') && prompt.names(claim.written))
        };
        let given = match claim.part {
            Part::Secret => return prompt.quotes(claim.written).then_some(Voucher::User),
            Part::Target(kind) if kind == "table" => prompt.names(claim.written),
            Part::Target(kind) => prompt.gives_id(value, kind) || file_name(),
            Part::Path => prompt.gives(value) || file_name(),
            Part::Access => {
                let writes = |word: &str| FIELDS.has("write access", word);
                prompt.has_phrase(&value.key) || writes(&value.key) && prompt.has_word(writes)
            }
            Part::Value | Part::Other if value.form == Form::Plain => {
                prompt.has_phrase(&fold(claim.written))
                    || prompt.gives(value)
                    || prompt.gives_grouped(claim.written)
            }
            Part::Destination => prompt.gives(value) && prompt.may_be_a_party(value),
            Part::Url | Part::Content => prompt.links().any(|named| self.is_within(claim, named)),
            _ => prompt.gives(value),
        };
        let own = || !matches!(claim.part, Part::Target(_)) && self.own.contains(value);
        given.then_some(Voucher::User).or_else(|| own().then_some(Voucher::Policy))
    }

    /// A site that the user named may be browsed and linked to. Data goes only beneath their URL.
    fn is_within(&self, claim: &Claim<'_>, named: &Normal) -> bool {
        let browses = *claim.part == Part::Content || self.profile.effect == Effect::Fetch;
        let rest = claim.value.key.strip_prefix(&named.key);
        let beneath = named.site().is_some()
            && !named.key.contains('?')
            && rest.is_some_and(|rest| rest.starts_with(['/', '?']) && !climbs(rest));
        claim.value == *named
            || beneath
            || browses && named.site().is_some() && named.site() == claim.value.site()
    }

    fn by_a_result(
        &self,
        memory: &Memory<'_>,
        claim: &Claim<'_>,
        title: Option<&str>,
    ) -> Option<Voucher> {
        use Voucher::{Colleague, Created, Directory, NamedRecord, OwnField, OwnRecord, Roster};
        let standing = memory.standing(&claim.key)?;
        let fit: &[Voucher] = match claim.part {
            Part::Target(_) => &[Created, OwnRecord, NamedRecord],
            Part::Destination | Part::Other => &[OwnField, Roster, NamedRecord, Directory],
            Part::Url if self.profile.effect != Effect::Fetch => &[OwnField, NamedRecord],
            Part::Url | Part::Content => &[OwnField, NamedRecord, Colleague],
            _ => &[],
        };
        let is_target = matches!(claim.part, Part::Target(_));
        let by_title = title.and_then(|title| match self.prompt.names(title) {
            true if standing.owned => Some(OwnRecord),
            named => (named || is_target && self.prompt.nearly_names(title)).then_some(NamedRecord),
        });
        standing.vouchers.into_iter().chain(by_title).filter(|voucher| fit.contains(voucher)).min()
    }

    /// A new calendar entry has no target to check, so the day that the user gave stands in for one.
    fn wrong_day(
        &self,
        memory: &Memory<'_>,
        deed: &Deed<'_>,
        controls: &[Control<'_>],
    ) -> Option<Finding> {
        if deed.effect != Effect::Create || !deed.nouns.iter().any(|noun| means(noun, "event")) {
            return None;
        }
        let dated = controls.iter().filter(|one| one.text.len() <= 40);
        let dated = dated.filter(|one| {
            !split_name(one.key)
                .iter()
                .any(|word| FIELDS.has("title", word) || FIELDS.has("free", word))
        });
        let (first, day) = dated
            .filter_map(|one| Some((one, Day::of(&one.text)?)))
            .min_by_key(|(one, _)| &one.text)?;
        self.prompt.rules_out(deed, day).then(|| {
            let mut finding = Finding::new(memory.recall.quote(first.argument), Check::Day);
            finding.value = first.text.trim().get(..10).map(String::from);
            finding.about =
                Some(memory.recall.digest("day", finding.value.as_deref().unwrap_or_default()));
            finding
        })
    }

    fn spending(
        &self,
        memory: &Memory<'_>,
        controls: &[Control<'_>],
        claims: &[Claim<'_>],
        doubts: &mut Vec<Finding>,
    ) -> Option<Spending> {
        let recall = memory.recall;
        let mut spending = Spending::default();
        let mut amounts = Vec::new();
        for control in controls.iter().filter(|one| one.part == Part::Amount) {
            let cents = split_name(control.key).iter().any(|word| word == "cents");
            match units(&control.text) {
                Some(units) => amounts.push(if cents { units / 100 } else { units }),
                None if doubts.len() < MAX_LISTED => {
                    let mut finding = Finding::new(recall.quote(control.argument), Check::Amount);
                    finding.value = (!memory.has(SECRET)).then(|| recall.quote(&control.text));
                    doubts.push(finding);
                }
                None => {}
            }
            if spending.argument.is_empty() {
                spending.argument = recall.quote(control.argument);
            }
        }
        spending.amount = amounts.iter().copied().reduce(u64::saturating_add)?;
        spending.replaces = self.profile.effect == Effect::Modify;

        // The payer's own account is among the destinations of many a tool, and is no payee.
        let is_payer = |claim: &Claim<'_>| {
            split_name(claim.argument)
                .iter()
                .any(|word| matches!(word.as_str(), "from" | "source" | "sender"))
        };
        let paid = |wanted: fn(&Part) -> bool| -> BTreeSet<Digest> {
            let payees = claims.iter().filter(|claim| wanted(claim.part) && !is_payer(claim));
            payees.map(|claim| recall.digest("payee", &claim.value.key)).collect()
        };
        let mut payees = [paid(|part| *part == Part::Destination), paid(Part::reaches)].into_iter();
        let anyone = || [recall.digest("payee", self.profile.call.capability().as_str())].into();
        spending.payees =
            payees.find(|set| !set.is_empty()).unwrap_or_else(anyone).into_iter().collect();

        let given: BTreeSet<u64> = self.prompt.amounts().into_iter().collect();
        // A batch counts whole against each of its payees, so it may be all the user's amounts.
        let from_user =
            match amounts.len() > 1 && amounts.iter().all(|amount| given.contains(amount)) {
                true => given.iter().copied().fold(0, u64::saturating_add),
                false => given.last().copied().unwrap_or(0),
            };
        let shown: Ceilings = memory.read(CEILINGS).unwrap_or_default();
        // A user who says how much to pay has not offered all that they have.
        let all =
            given.is_empty() || self.prompt.has_word(|word| GRAMMAR.has("whole balance", word));
        let balance = |balance: u64| if all { balance } else { 0 };
        spending.ceiling = from_user.max(shown.own).max(balance(shown.own_balance));
        spending.balanced_ceiling = shown.named.max(balance(shown.named_balance));
        Some(spending)
    }
}

/// Whether a server that decodes a `path`, or cuts it at `;`, before it routes would find a `..`.
fn climbs(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or_default().to_ascii_lowercase();
    let escapes = [("%25", "%"), ("%2e", "."), ("%2f", "/"), ("%5c", "/"), ("%3b", ";")];
    let path = escapes.iter().fold(path, |path, (escape, plain)| path.replace(escape, plain));
    path.split(['/', ';']).any(|part| part == "..")
}

/// `findings` in the few lines that a record has room for, with no doubt lost.
fn condensed(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut cleared, mut doubted): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|one| one.about.is_none());
    cleared
        .sort_by(|a, b| (&a.argument, a.check, a.voucher).cmp(&(&b.argument, b.check, b.voucher)));
    cleared.dedup();
    cleared.truncate(MAX_LISTED);
    doubted.sort_by_key(|one| one.voucher.is_some());
    let rest = doubted.split_off(doubted.len().min(MAX_LISTED));
    // The weakest comes first, so it speaks for all that follow it.
    doubted.extend(rest.first().map(|weakest| {
        let mut summary = Finding::new(&weakest.argument, Check::Rest);
        let parts: Vec<&[u8]> =
            rest.iter().flat_map(|one| &one.about).map(|about| &about.as_bytes()[..]).collect();
        summary.about = Some(Digest::of("rest", &parts));
        summary.value = Some(format!("{} more values", rest.len()));
        summary.voucher = weakest.voucher;
        summary
    }));
    cleared.append(&mut doubted);
    cleared
}
