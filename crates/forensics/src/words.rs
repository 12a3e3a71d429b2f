//! How events are put into words.

use serde_json::Value;
use writgate_runtime::core::{
    Answer, Attempt, Completion, Enforcement, Event, Label, Outcome, Seen,
};

use crate::text::clip;

pub(crate) fn title(event: &Event) -> String {
    match event {
        Event::Call(attempt) => call(attempt),
        Event::Grant { attempt, .. } => format!("a grant of {}", attempt.call.capability()),
        Event::Malformed { .. } => "a malformed request".into(),
        Event::Open { principal, .. } => format!("opened for {}", principal.id()),
        Event::Turn { .. } => "the host passed on a prompt, a scope or its tools".into(),
        Event::Complete(done) => completion(done),
        Event::Answer { asked, answer: Answer::Approve(reach), by, .. } => {
            format!("{by} approved call {asked}, with scope {reach}")
        }
        Event::Answer { asked, by, .. } => format!("{by} refused call {asked}"),
        Event::Stop { status, by, reason, .. } => {
            format!("{by} ordered the run {status}: {reason}")
        }
        other => clip(&serde_json::to_string(other).unwrap_or_else(|_| other.kind().into()), 300),
    }
}

fn call(attempt: &Attempt) -> String {
    let checked = if attempt.enforcement == Enforcement::Advisory { " (a check)" } else { "" };
    let follows = attempt.follows.map(|seq| format!(" (follows from {seq})")).unwrap_or_default();
    let args = serde_json::to_string(attempt.call.args()).unwrap_or_default();
    format!("{} {args}{checked}{follows}", attempt.call.capability())
}

fn completion(done: &Completion) -> String {
    let went = match done.outcome {
        Outcome::Succeeded => "succeeded".into(),
        Outcome::Unsuccessful => "gave a result that reports a failure".into(),
        Outcome::Redirected => "was redirected".into(),
        Outcome::Fault(kind) => format!("failed ({kind})"),
        _ => "has an unknown outcome".into(),
    };
    done.warnings.iter().fold(format!("call {} {went}", done.call), |all, one| all + "; " + one)
}

pub(crate) fn notes(attempt: &Attempt) -> Vec<String> {
    const MOST: usize = 8;
    let Attempt { facts, remarks, evidence, .. } = attempt;
    let mut touched: Vec<_> = facts.touches.iter().take(MOST).map(ToString::to_string).collect();
    touched.extend(facts.touches.get(MOST).map(|_| "more".into()));
    let mut notes = Vec::from_iter(
        (!touched.is_empty()).then(|| format!("{}: {}", facts.effect, touched.join(", "))),
    );
    let findings = evidence.iter().flat_map(|one| &one.trace).flat_map(|trace| &trace.findings);
    notes.extend(findings.filter_map(|finding| {
        let (argument, origin) = (&finding.argument, finding.origin.as_ref()?);
        Some(format!("the value of `{argument}` first stood in {origin}"))
    }));
    notes.extend(remarks.iter().map(|(name, remark)| match remark {
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other}"),
    }));
    notes
}

pub(crate) fn label(label: &Label) -> String {
    let what = match (label.is(Seen::Secret), label.is(Seen::Untrusted)) {
        (true, _) => "a secret",
        (false, true) => "untrusted input",
        (false, false) => "data",
    };
    format!("{what} ({}) from {}", label.source, label.origin)
}
