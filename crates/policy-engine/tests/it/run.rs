//! A run under a policy, and a short notation for calls.

use serde_json::{Value, json};
use writgate_core::*;
use writgate_policy_engine::{Diagnostics, Document, Policy, Preset};

pub(crate) fn places() -> Places {
    Places::new("/ws", Some("/home/dana"))
}

pub(crate) fn load_with(text: &str, files: &[(&str, &str)]) -> Result<Policy, Diagnostics> {
    Policy::load(Document::new("p.yaml", text.into()), &places(), &mut |_, name| {
        let found = files.iter().find(|(file, _)| *file == name);
        let (_, text) = found.ok_or(std::io::ErrorKind::NotFound)?;
        Ok(Document::new(name, (*text).into()))
    })
}

/// A preset by its name, or the policy that `text` spells out.
pub(crate) fn policy(text: &str) -> Policy {
    let preset = text.parse::<Preset>();
    preset.map_or_else(|_| load_with(text, &[]), |one| Policy::preset(one, &places())).unwrap()
}

/// Reads `capability effect fact...`.
///
/// A fact is `r:PATH` or `w:PATH` (then `!` for a secret), `get:URL`, `post:URL`, `rt:DATABASE`,
/// `wt:DATABASE`, or `$program,word` with flags after `+`. `+web` and the like label the result.
pub(crate) fn call_with(line: &str, args: Value) -> Attempt {
    let mut words = line.split_whitespace();
    let call = Call::new(words.next().unwrap(), args).unwrap();
    let mut attempt = Attempt::new(call, Facts::new(words.next().unwrap().parse().unwrap()));
    attempt.digest = Digest::of("call", &[line.as_bytes()]);
    for word in words {
        let facts = &mut attempt.facts;
        match (word.strip_prefix('+'), word.strip_prefix('$')) {
            (Some("remote"), _) => facts.remote = true,
            (Some("secret"), _) => facts.labels.insert(Label::secret(Source::ToolOutput, "vault")),
            (Some("new"), _) => attempt.evidence.get_or_insert_default().new_url = true,
            (Some(source), _) => facts.labels.insert(Label::new(source.parse().unwrap(), "page")),
            (_, Some(line)) => facts.touches.push(command(line)),
            _ => touch(facts, word),
        }
    }
    attempt
}

pub(crate) fn call(line: &str) -> Attempt {
    call_with(line, Value::Null)
}

fn touch(facts: &mut Facts, word: &str) {
    let (kind, name) = word.split_once(':').unwrap();
    let access = if matches!(kind, "r" | "get" | "rt") { Access::Read } else { Access::Write };
    facts.touches.push(match kind {
        "get" | "post" => Fact::Host(
            HostFact::from_url(&format!("https://{name}").parse().unwrap(), access).unwrap(),
        ),
        "rt" | "wt" => Fact::Table(TableFact::new(name, None, access)),
        _ => {
            let mut file =
                FileFact::new(places().resolve(name.trim_end_matches('!')).unwrap(), access);
            file.secret = name.ends_with('!');
            if file.secret {
                facts.labels.insert(Label::secret(Source::File, &file.path));
            }
            Fact::File(file)
        }
    });
}

fn command(line: &str) -> Fact {
    let words = line.split('+').next().unwrap().split(',').map(String::from).collect();
    let mut command = CommandFact::new(words);
    command.networked = line.contains("+net");
    command.destructive = line.contains("+destroys");
    command.read_only = line.contains("+reads");
    command.sandboxed = line.contains("+boxed");
    Fact::Command(command)
}

pub(crate) struct Run<'a> {
    policy: &'a Policy,
    pub(crate) state: RunState,
}

impl<'a> Run<'a> {
    pub(crate) fn new(policy: &'a Policy) -> Self {
        Self::of(policy, Principal::new("agent").unwrap())
    }

    pub(crate) fn of(policy: &'a Policy, principal: Principal) -> Self {
        let mut run = Self { policy, state: RunState::unopened(RunId::from_bytes([1; 8])) };
        let _ =
            run.event(serde_json::from_value(json!({"open": {"principal": principal}})).unwrap());
        run
    }

    pub(crate) fn event(&mut self, event: Event) -> Step {
        let input = Input::new(Timestamp::from_millis(0), event);
        let stepped = step(self.policy, &self.state, &input);
        self.state.apply(input.at, &stepped.changes);
        stepped
    }

    pub(crate) fn attempt(&mut self, attempt: Attempt) -> Verdict {
        self.event(Event::Call(Box::new(attempt))).decision
    }

    pub(crate) fn call(&mut self, line: &str) -> Verdict {
        self.attempt(call(line))
    }

    /// Plays `call => outcome` lines. An outcome is `allow`, `ask`, `deny` or `quarantine`, and may
    /// go on to give the rule or the code.
    #[track_caller]
    pub(crate) fn play(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (call, expected) = line.split_once(" => ").unwrap();
            let before = self.state.status();
            let verdict = self.call(call);
            let tripped = self.state.status() != before;
            let got = if tripped { "quarantine".into() } else { verdict.decided().to_string() };
            let (outcome, cause) = expected.split_once(' ').unwrap_or((expected, ""));
            let named =
                ["", verdict.code().as_str(), verdict.rule().unwrap_or("")].contains(&cause);
            assert!(
                got == outcome && named,
                "{}: {line}, but {got}: {verdict:?}",
                self.policy.name()
            );
        }
    }
}

/// Plays the whole script in one run.
#[track_caller]
pub(crate) fn play(text: &str, script: &str) {
    Run::new(&policy(text)).play(script);
}

/// Plays each line in a run of its own.
#[track_caller]
pub(crate) fn each(text: &str, script: &str) {
    let policy = policy(text);
    for line in script.lines() {
        Run::new(&policy).play(line);
    }
}
