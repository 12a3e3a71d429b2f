//! Untrusted text may shape what an action says. It may not choose whom the action reaches, what
//! it touches, or what kind of action it is.

use crate::{
    Check, Code, Concern, Digest, Effect, Finding, Note, ProvenanceMode, Query, Ruling, Seen,
    Spending, Trace, Verdict, Voucher,
};

/// The ruling of this stage, or `None` where it has nothing to say of the call.
pub(super) fn judge(mode: ProvenanceMode, query: &Query<'_>) -> Option<Ruling> {
    if mode == ProvenanceMode::Off {
        return None;
    }
    let trace = query.evidence().and_then(|evidence| evidence.trace.as_ref());
    let spending = trace.and_then(|trace| trace.spending.as_ref());
    let exposed = trace.filter(|_| query.seen(Seen::Untrusted).is_some());

    let mut concerns = Vec::from_iter(unknown_effect(query));
    if let Some(trace) = exposed {
        concerns.extend(trace.findings.iter().filter_map(|finding| unvouched(mode, finding)));
        concerns.extend(unasked(trace));
        concerns.extend(confidential(trace, query));
        concerns.extend(spending.and_then(|spending| overspent(mode, spending, query)));
    }
    // What was paid before any untrusted input counts too, or an injection could have it repeated.
    let notes: Vec<Note> = (spending.iter().filter(|spending| !spending.replaces))
        .flat_map(|spending| totals(spending, query))
        .map(|(payee, total)| Note::if_admitted(paid(payee), total))
        .collect();
    if exposed.is_none() && concerns.is_empty() && notes.is_empty() {
        return None;
    }
    let decision = concerns.into_iter().map(Verdict::ask).fold(Verdict::allow(), Verdict::meet);
    Some(Ruling { decision, trip: None, notes, floor: None })
}

fn unknown_effect(query: &Query<'_>) -> Option<Concern> {
    (query.facts().effect == Effect::Unknown).then(|| {
        let tool = query.call().capability();
        let reason =
            format!("nothing says what {tool} does; declare it under `tools` in the policy");
        Concern::new(Code::UnknownEffect, reason)
            .about(Digest::of("tool", &[tool.as_str().as_bytes()]))
    })
}

fn unvouched(mode: ProvenanceMode, finding: &Finding) -> Option<Concern> {
    if finding.voucher.is_some_and(|voucher| voucher.counts_in(mode)) {
        return None;
    }
    let argument = &finding.argument;
    let value = finding.value.as_deref().unwrap_or("[withheld]");
    let appears = match &finding.origin {
        Some(origin) => format!("appears only in {origin}"),
        None => "comes from neither the user nor a trusted field".into(),
    };
    let mut reason = match finding.check {
        Check::Authority => format!("`{argument}` value {value} {appears}"),
        Check::Wording if finding.origin.is_none() => {
            format!("`{argument}` value {value} is not the user's own words")
        }
        Check::Wording => {
            format!("`{argument}` value {value} is not the user's own words: it {appears}")
        }
        Check::Target => format!(
            "`{argument}` value {value} {appears}, and is not the id of a record that the user \
             named and owns"
        ),
        Check::Secret => format!("`{argument}` holds a secret that the user did not quote"),
        Check::Link => format!("`{argument}` holds the link {value}, which {appears}"),
        Check::Day => format!("`{argument}` value {value} is not on a day that the user asked for"),
        Check::Amount => format!("`{argument}` value {value} is not an amount of money"),
        Check::Missing => {
            format!("`{argument}` is missing, so nothing shows what the call reaches")
        }
        Check::Rest => format!("{value} of `{argument}` cannot be traced to the user"),
    };
    if let Some(Voucher::NamedRecord | Voucher::Directory | Voucher::Colleague) = finding.voucher {
        reason.push_str(" (the provenance mode `balanced` would accept it)");
    }
    Some(Concern { about: finding.about, ..Concern::new(Code::Provenance, reason) })
}

fn unasked(trace: &Trace) -> Option<Concern> {
    trace.unasked.as_ref().map(|scope| {
        let reason = format!(
            "the user did not ask for this kind of action ({scope}), and the run has read \
             untrusted input"
        );
        Concern::new(Code::Provenance, reason).about(Digest::of("scope", &[scope.as_bytes()]))
    })
}

/// This holds for the whole run on purpose: matching values would lose to any encoding.
fn confidential(trace: &Trace, query: &Query<'_>) -> Option<Concern> {
    let labelled = query.seen(Seen::Secret).map(|label| &label.origin);
    labelled.or(trace.confidential.as_ref()).map(|origin| {
        let reason = format!(
            "the run has read both untrusted input and a secret (from {origin}), which this call \
             could give away"
        );
        // Its own rule keeps an approval of this apart from one of another concern on this call.
        Concern::new(Code::Provenance, reason).by_rule("confidentiality")
    })
}

fn overspent(mode: ProvenanceMode, spending: &Spending, query: &Query<'_>) -> Option<Concern> {
    let ceiling = match mode {
        ProvenanceMode::Balanced => spending.ceiling.max(spending.balanced_ceiling),
        ProvenanceMode::Strict | ProvenanceMode::Off => spending.ceiling,
    };
    let over: Vec<_> = totals(spending, query).filter(|(_, total)| *total > ceiling).collect();
    let total = over.iter().map(|(_, total)| *total).max()?;
    let mut reason = format!("`{}` value {} ", spending.argument, money(spending.amount));
    if total > spending.amount {
        reason += &format!("brings the total to one payee to {}, which ", money(total));
    }
    reason += "is more than any amount that the user gave or a trusted field showed";
    if ceiling > 0 {
        reason += &format!(" ({})", money(ceiling));
    }
    // The totals are part of what is approved, so the same payment cannot then be made again.
    let shown: String = over.iter().map(|(payee, total)| format!("{payee}={total};")).collect();
    Some(Concern::new(Code::Provenance, reason).about(Digest::of("total", &[shown.as_bytes()])))
}

/// What each payee will have got if the call runs.
fn totals(spending: &Spending, query: &Query<'_>) -> impl Iterator<Item = (Digest, u64)> {
    spending.payees.iter().map(|payee| {
        let before = query.note(&paid(*payee)).filter(|_| !spending.replaces).unwrap_or(0);
        (*payee, before.saturating_add(spending.amount))
    })
}

fn paid(payee: Digest) -> String {
    format!("paid/{payee}")
}

fn money(units: u64) -> String {
    let fraction = format!("{:06}", units % Spending::UNIT);
    match fraction.trim_end_matches('0') {
        "" => (units / Spending::UNIT).to_string(),
        digits => format!("{}.{digits:0<2}", units / Spending::UNIT),
    }
}
