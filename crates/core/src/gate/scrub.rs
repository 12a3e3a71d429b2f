//! Makes a call fit for the record: no secret, a bounded size, and the same ruling.

use serde_json::Value;

use super::Gate;
use super::lane::Draft;
use crate::step::consult;
use crate::{
    Args, Attempt, Call, CommandFact, Event, Evidence, Fact, Facts, Firewall, Label, Labels,
    Ruling, RunState, Seen, Timestamp,
};

/// The most that a record keeps of one string, and of all of a call's arguments, in bytes.
const RECORDED: Budget = Budget { string: 256, total: 2048 };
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

    pub(super) fn value(&self, mut value: Value) -> Value {
        self.0.redact(&mut value);
        shrink(&mut value, &mut { RECORDED });
        value
    }

    /// `call` as the person who approves it sees it. Nothing is cut, as an agent would put there
    /// what it wants unseen.
    pub(super) fn shown(&self, call: &Call) -> Call {
        let whole = Value::Object(call.args.clone());
        let mut masked = whole.clone();
        self.0.redact(&mut masked);
        self.unmask_code(&whole, &mut masked);
        self.with_args(call, masked)
    }

    /// Takes back the masks of a text in which they hide code, as in ``PASSWORD=`sh x` ``.
    fn unmask_code(&self, whole: &Value, masked: &mut Value) {
        let syntax = |text: &str| {
            let lines = text.lines().filter(|line| !line.trim_start().starts_with("-----"));
            lines.flat_map(str::chars).filter(|c| " \t`|;&<>({".contains(*c)).count()
        };
        match (whole, masked) {
            (Value::String(whole), Value::String(masked))
                if syntax(&self.0.redact_text(whole)) < syntax(whole) =>
            {
                masked.clone_from(whole);
            }
            (Value::Array(whole), Value::Array(masked)) => {
                whole.iter().zip(masked).for_each(|(one, other)| self.unmask_code(one, other));
            }
            (Value::Object(whole), Value::Object(masked)) => {
                let pairs = whole.values().zip(masked.values_mut());
                pairs.for_each(|(one, other)| self.unmask_code(one, other));
            }
            _ => {}
        }
    }

    pub(super) fn labels(&self, labels: &Labels) -> Labels {
        reoriginated(labels, |origin| self.text(origin))
    }

    /// `live` as a record may hold it.
    pub(super) fn attempt(&self, live: &Attempt) -> Attempt {
        let (mut call, facts) = (self.call(&live.call), self.facts(&live.facts));
        // What goes into a secret file is a secret, whether or not a detector knows it.
        let secret = facts.files().any(|file| file.secret);
        let private = call.args.iter_mut().filter(|(name, _)| {
            facts.private_args.contains(name) || (secret && facts.content_args.contains(name))
        });
        private.for_each(|(_, value)| *value = PRIVATE.into());
        let altered = call != live.call || facts != live.facts;
        Attempt { call, facts, altered, ..live.clone() }
    }

    pub(super) fn facts(&self, facts: &Facts) -> Facts {
        let mut facts = facts.clone();
        facts.concerns.iter_mut().for_each(|one| one.reason = self.reason(&one.reason));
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
                    self.words(command);
                    command.words.iter_mut().collect()
                }
            };
            texts.into_iter().for_each(|text| *text = self.text(text));
        }
        facts
    }

    /// Only the whole line shows that the word after `--token` is a secret.
    fn words(&self, command: &mut CommandFact) {
        let mask = |line: &str, words: &mut Vec<String>| {
            if let std::borrow::Cow::Owned(line) = self.0.redact_text(line) {
                *words = line.split(' ').map(String::from).collect();
            }
        };
        let quoted = command.line();
        mask(&quoted, &mut command.words);
        // Most lines need no quotes and have no secret, so that they would be read twice.
        let bare = command.words.join(" ");
        if bare != quoted {
            mask(&bare, &mut command.words);
        }
        command.words.truncate(COMMAND_WORDS);
    }

    pub(super) fn call(&self, call: &Call) -> Call {
        self.with_args(call, self.value(Value::Object(call.args.clone())))
    }

    fn with_args(&self, call: &Call, args: Value) -> Call {
        let mut capability = call.capability.clone();
        // The agent names the tool, and can name it after a secret.
        if self.0.redact_text(capability.action()) != capability.action() {
            capability = capability.with_action("redacted");
        }
        Call { capability, args: if let Value::Object(args) = args { args } else { Args::new() } }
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
            if reworded(truth.clone(), &|_| String::new())
                != reworded(rule(recorded), &|_| String::new())
            {
                let swaps = || live.facts.touches.iter().zip(&recorded.facts.touches);
                let pinned = reworded(truth, &|reason| {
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

fn reworded(mut ruling: Ruling, reword: &dyn Fn(&str) -> String) -> Ruling {
    ruling.floor = ruling.floor.map(|floor| Box::new(reworded(*floor, reword)));
    ruling.decision.reword(reword);
    ruling.trip.iter_mut().for_each(|trip| trip.reason = reword(&trip.reason));
    ruling
}

/// After a secret was read, what the agent writes may hold it in a form that no detector knows.
fn withhold(attempt: &mut Attempt) {
    let Attempt { call, facts, remarks, labels, evidence, checked, altered, .. } = attempt;
    let carries_out = facts.is_egress() || facts.commands().next().is_some();
    for (name, value) in &mut call.args {
        if carries_out || !facts.private_args.is_empty() || facts.content_args.contains(name) {
            (*value, *altered) = (WITHHELD.into(), true);
        }
    }
    let own_words = remarks.iter_mut().filter(|(name, _)| *name != "mode");
    own_words.for_each(|(_, remark)| *remark = WITHHELD.into());
    checked
        .iter_mut()
        .for_each(|answer| answer.reword(|_| format!("an external check objects {WITHHELD}")));
    evidence.iter_mut().for_each(Evidence::withhold);
    *labels = reoriginated(labels, |_| WITHHELD.into());
    for fact in &mut facts.touches {
        match fact {
            Fact::Command(command) => command.words.truncate(1),
            Fact::Host(host) if host.address().is_none() => {
                let name = std::mem::take(&mut host.name);
                host.name = without_subdomains(&name);
                let origin = |old: &str| if old == name { host.name.clone() } else { old.into() };
                facts.labels = reoriginated(&facts.labels, origin);
            }
            Fact::Host(_) | Fact::File(_) | Fact::Table(_) => {}
        }
    }
    *altered |= carries_out;
}

/// Whoever owns a domain gets its subdomains for free, and with them whatever they spell.
pub(super) fn without_subdomains(name: &str) -> String {
    match name.rmatch_indices('.').nth(1).and_then(|(at, _)| name.split_at_checked(at)) {
        Some((front, domain)) if !matches!(front, "www" | "api" | "docs") => {
            format!("[withheld]{domain}")
        }
        _ => name.into(),
    }
}

fn reoriginated(labels: &Labels, origin: impl Fn(&str) -> String) -> Labels {
    labels.iter().map(|label| Label { origin: origin(&label.origin), ..label.clone() }).collect()
}
