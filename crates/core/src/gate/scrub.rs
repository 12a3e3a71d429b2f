//! Makes a call fit for the record: no secret, a bounded size, and the same ruling.

use serde_json::Value;

use super::Gate;
use super::lane::Draft;
use crate::step::consult;
use crate::{
    Attempt, Call, Event, Fact, Facts, Firewall, Labels, Ruling, RunState, Seen, Timestamp,
};

/// The most that a record keeps of one string, and of all of a call's arguments, in bytes.
const RECORDED: Budget = Budget { string: 256, total: 2048 };
/// The same for what a person is shown before approving.
const SHOWN: Budget = Budget { string: 32 * 1024, total: 64 * 1024 };
/// The most that a record keeps of a reason, and of a command's words.
const REASON_BYTES: usize = 2048;
const COMMAND_WORDS: usize = 64;

const WITHHELD: &str = "[withheld: a secret was read]";
const PRIVATE: &str = "[withheld: private]";

#[derive(Clone, Copy)]
struct Budget {
    string: usize,
    total: usize,
}

/// Redacts, and then cuts. The other order could cut a secret out of a detector's sight.
pub(crate) struct Scrubber<'a>(&'a dyn Firewall);

impl<'a> Scrubber<'a> {
    pub(crate) fn new(firewall: &'a dyn Firewall) -> Self {
        Self(firewall)
    }

    pub(crate) fn text(&self, text: &str) -> String {
        clip(&self.0.redact_text(text), RECORDED.string)
    }

    pub(super) fn reason(&self, text: &str) -> String {
        clip(&self.0.redact_text(text), REASON_BYTES)
    }

    pub(super) fn value(&self, value: Value) -> Value {
        self.within(value, RECORDED)
    }

    pub(super) fn shown(&self, call: &Call) -> Call {
        self.call(call, SHOWN)
    }

    pub(super) fn labels(&self, labels: &Labels) -> Labels {
        let scrub = |mut label: crate::Label| {
            label.origin = self.text(&label.origin);
            label
        };
        labels.iter().cloned().map(scrub).collect()
    }

    /// `live` as a record may hold it.
    pub(super) fn attempt(&self, live: &Attempt) -> Attempt {
        let (mut call, facts) = (self.call(&live.call, RECORDED), self.facts(&live.facts));
        let private = call.args.iter_mut().filter(|(name, _)| facts.private_args.contains(name));
        private.for_each(|(_, value)| *value = PRIVATE.into());
        let altered = call != live.call || facts != live.facts;
        Attempt { call, facts, altered, ..live.clone() }
    }

    pub(super) fn facts(&self, facts: &Facts) -> Facts {
        let mut facts = facts.clone();
        for fact in &mut facts.touches {
            let texts: Vec<&mut String> = match fact {
                Fact::File(file) => {
                    [Some(&mut file.path), file.asked.as_mut()].into_iter().flatten().collect()
                }
                Fact::Host(host) => vec![&mut host.name],
                Fact::Table(table) => [Some(&mut table.database), table.table.as_mut()]
                    .into_iter()
                    .flatten()
                    .collect(),
                Fact::Command(command) => {
                    self.words(&mut command.words);
                    command.words.iter_mut().collect()
                }
            };
            texts.into_iter().for_each(|text| *text = self.text(text));
        }
        facts
    }

    /// Only the whole line shows that the word after `--token` is a secret.
    fn words(&self, words: &mut Vec<String>) {
        if let std::borrow::Cow::Owned(line) = self.0.redact_text(&words.join(" ")) {
            *words = line.split(' ').map(String::from).collect();
        }
        words.truncate(COMMAND_WORDS);
    }

    fn call(&self, call: &Call, budget: Budget) -> Call {
        let args = match self.within(Value::Object(call.args.clone()), budget) {
            Value::Object(args) => args,
            _ => crate::Args::new(),
        };
        Call { capability: call.capability.clone(), args }
    }

    fn within(&self, mut value: Value, mut budget: Budget) -> Value {
        self.0.redact(&mut value);
        shrink(&mut value, &mut budget);
        value
    }
}

fn clip(text: &str, bytes: usize) -> String {
    match text.split_at_checked(text.floor_char_boundary(bytes)) {
        Some((kept, cut)) if !cut.is_empty() => format!("{kept}… [{} more bytes]", cut.len()),
        _ => text.into(),
    }
}

fn shrink(value: &mut Value, budget: &mut Budget) {
    let mut left_out = 0;
    let mut keep = |key: &str, inner: &mut Value| {
        let fits = budget.total > 0 && key.len() <= budget.string;
        if fits {
            budget.total = budget.total.saturating_sub(key.len() + 8);
            shrink(inner, budget);
        }
        left_out += usize::from(!fits);
        fits
    };
    match value {
        Value::Array(items) => {
            items.retain_mut(|item| keep("", item));
            items.extend((left_out > 0).then(|| format!("[{left_out} more]").into()));
        }
        Value::Object(fields) => {
            fields.retain(|key, inner| keep(key, inner));
            fields
                .extend((left_out > 0).then(|| ("…".into(), format!("[{left_out} more]").into())));
        }
        Value::String(text) => {
            *text = clip(text, budget.string);
            budget.total = budget.total.saturating_sub(text.len());
        }
        Value::Number(number) if number.as_str().len() > budget.string => {
            *value = clip(number.as_str(), budget.string).into();
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

impl Gate {
    /// The event of `draft` as it will be stepped and recorded in a run that stands at `state`.
    pub(super) fn fit_for_record(&self, state: &RunState, at: Timestamp, draft: &Draft) -> Event {
        let mut event = draft.event.clone();
        let (Event::Call(recorded), Some(live)) = (&mut event, &draft.live) else { return event };
        if state.labels().find(Seen::Secret).is_some() || live.remembered.is_some() {
            withhold(recorded);
        }
        if recorded.altered {
            let rule = |attempt| consult(&*self.parts.policy, state, at, attempt);
            let truth = rule(live);
            if reworded(truth.clone(), |_| String::new())
                != reworded(rule(recorded), |_| String::new())
            {
                let swaps = || live.facts.touches.iter().zip(&recorded.facts.touches);
                let pinned = reworded(truth, |reason| {
                    let swap = |text: String, (from, to): (&Fact, &Fact)| {
                        text.replace(&from.to_string(), &to.to_string())
                    };
                    self.scrubber().reason(&swaps().fold(reason.into(), swap))
                });
                recorded.pinned = Some(pinned);
            }
        }
        event
    }
}

fn reworded(mut ruling: Ruling, reword: impl Fn(&str) -> String) -> Ruling {
    ruling.decision.reword(&reword);
    ruling.trip.iter_mut().for_each(|trip| trip.reason = reword(&trip.reason));
    ruling
}

/// After a secret was read, what the agent writes may hold it in a form that no detector knows.
fn withhold(attempt: &mut Attempt) {
    let Attempt { call, facts, remarks, altered, .. } = attempt;
    let carries_out = facts.is_egress() || facts.commands().next().is_some();
    for (name, value) in &mut call.args {
        if carries_out || !facts.private_args.is_empty() || facts.content_args.contains(name) {
            (*value, *altered) = (WITHHELD.into(), true);
        }
    }
    remarks.values_mut().for_each(|remark| *remark = WITHHELD.into());
    for fact in &mut facts.touches {
        if let Fact::Command(command) = fact {
            command.words.truncate(1);
            *altered = true;
        }
    }
}
