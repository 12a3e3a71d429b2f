use std::str::FromStr;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::id::serde_as_text;
use crate::{
    Attempt, Call, Digest, Effect, Evidence, Facts, Firewall, Invalid, Labels, Ledger, LedgerError,
    LedgerKey, RunId, Timestamp,
};

/// Knows where data comes from: which places are secret or untrusted, what foreign tools do, and
/// where each argument's value first appeared.
///
/// It decides nothing. What it finds goes into the input of `step`, and so into the record.
#[async_trait]
pub trait Tracker: Send + Sync {
    /// Takes in what the host says at the start of a run, or in a later turn.
    async fn brief(&self, recall: &Recall<'_>, said: &Briefing) -> Result<Vec<Memo>, LedgerError>;

    /// Says what a call of a host's function or an MCP server's tool would do.
    async fn outline(&self, recall: &Recall<'_>, call: &Call) -> Result<Outline, LedgerError>;

    /// Completes `facts` with secrets and labels, and traces the arguments, before the decision.
    async fn examine(
        &self,
        recall: &Recall<'_>,
        call: &Call,
        facts: &mut Facts,
    ) -> Result<Examination, LedgerError>;

    /// Reads a whole result, or an error's text, before the firewall cuts it.
    ///
    /// `attempt` is the call as it was recorded, so its arguments are redacted and may be cut.
    async fn observe(
        &self,
        recall: &Recall<'_>,
        attempt: &Attempt,
        result: Result<&Value, &str>,
    ) -> Result<Observation, LedgerError>;

    /// The data that findings depend on, such as word lists. It is stored with the policy.
    fn resolved(&self) -> String {
        String::new()
    }
}

/// What the trusted host says about a run. The model has no way to set any of it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Briefing {
    /// The user's words.
    pub prompt: Option<String>,
    /// The effects that the user asked for. Without this they are read from the prompt.
    pub scope: Option<Vec<Scope>>,
    /// The functions that the host offers the model.
    pub tools: Vec<Tool>,
}

/// The most that a host may say at once: bytes of prompt, items of scope, and tools.
const MAX_PROMPT: usize = 1 << 20;
const MAX_SCOPE: usize = 256;
const MAX_TOOLS: usize = 2048;

impl Briefing {
    /// Checks the stated limits.
    pub fn validate(&self) -> Result<(), Invalid> {
        let sizes = [
            (self.prompt.as_ref().map_or(0, String::len), MAX_PROMPT, "bytes of prompt"),
            (self.scope.as_ref().map_or(0, Vec::len), MAX_SCOPE, "items of scope"),
            (self.tools.len(), MAX_TOOLS, "tools"),
        ];
        match sizes.iter().find(|(size, limit, _)| size > limit) {
            Some((size, limit, what)) => Err(Invalid::new(format!(
                "{size} {what} is more than the limit of {limit}; send less"
            ))),
            None => Ok(()),
        }
    }
}

impl From<&str> for Briefing {
    fn from(prompt: &str) -> Self {
        Self { prompt: Some(prompt.into()), ..Self::default() }
    }
}

/// A kind of effect on a kind of resource, written `send` or `create:event`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Scope {
    /// The effect.
    pub effect: Effect,
    /// The noun that narrows it. `None` is any.
    pub resource: Option<String>,
}

impl FromStr for Scope {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (effect, resource) = text.split_once(':').map_or((text, None), |(e, r)| (e, Some(r)));
        let resource = resource.map(|noun| noun.trim().to_lowercase());
        let plain = |c: char| c.is_alphanumeric() || "_- ".contains(c);
        if resource.as_ref().is_some_and(|n| n.is_empty() || n.len() > 64 || !n.chars().all(plain))
        {
            return Err(Invalid::new("a scope's resource is a short noun, as in `create:event`"));
        }
        Ok(Self { effect: effect.trim().parse()?, resource })
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.effect)?;
        self.resource.iter().try_for_each(|noun| write!(f, ":{noun}"))
    }
}

serde_as_text!(Scope);

/// A foreign tool, as MCP describes one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tool {
    /// A bare name for a host's function, or `mcp.<server>.<tool>`.
    pub name: String,
    /// What its author says it does.
    #[serde(default)]
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    #[serde(default)]
    pub input_schema: Value,
    /// Its author's hints, which may only tighten.
    #[serde(default)]
    pub annotations: Value,
    /// What the trusted host says that it does. A declaration in the policy comes first. Never
    /// take this from an MCP server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<crate::Declaration>,
}

/// What a foreign tool would do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outline {
    /// Its effect, and what its result will carry.
    pub facts: Facts,
    /// Built-in calls that touch what it touches: `file.read` for a path that it reads, `http.get`
    /// for a URL. They are prepared for their facts, and never run.
    pub implies: Vec<Call>,
}

impl From<Facts> for Outline {
    fn from(facts: Facts) -> Self {
        Self { facts, implies: Vec::new() }
    }
}

/// What a tracker found before a decision.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Examination {
    /// Where the arguments came from, if provenance applies to the call.
    #[doc(hidden)]
    pub evidence: Option<Evidence>,
    /// What to remember if the call is admitted.
    pub memos: Vec<Memo>,
}

/// What a tracker found in a result.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Observation {
    /// Labels that the content revealed.
    pub labels: Labels,
    /// What to remember.
    pub memos: Vec<Memo>,
}

/// Something that a tracker keeps for the rest of a run, committed with the record that caused it.
///
/// Memos live in the ledger and not in the run's state, so a call costs the same however many
/// there are. After [`Memo::PER_RUN`] of them from calls and results, further ones are dropped.
#[derive(Debug, Clone)]
pub struct Memo {
    pub(crate) key: String,
    pub(crate) value: String,
    pub(crate) replaces: bool,
}

impl Memo {
    /// How many memos the calls and results of one run may leave.
    pub const PER_RUN: u64 = 500_000;

    /// Sets `key`. Both parts are stored as they are, so neither may show a user's value.
    pub fn set(key: String, value: String) -> Self {
        Self { key, value, replaces: true }
    }

    /// Sets `key` unless the run has it already.
    pub fn first(key: String, value: String) -> Self {
        Self { key, value, replaces: false }
    }
}

/// A tracker's view of one run's memos. A child run shares those of its eldest ancestor, so the
/// user's words reach it and a parent's model cannot pose as the user.
#[derive(Clone, Copy)]
pub struct Recall<'a> {
    pub(crate) run: RunId,
    pub(crate) now: Timestamp,
    pub(crate) key: &'a LedgerKey,
    pub(crate) ledger: &'a dyn Ledger,
    pub(crate) firewall: &'a dyn Firewall,
}

impl Recall<'_> {
    /// The run.
    pub fn run(&self) -> RunId {
        self.run
    }

    /// The value of the memo under each of `keys`, in the same order.
    pub async fn get(&self, keys: &[String]) -> Result<Vec<Option<String>>, LedgerError> {
        let keys: Vec<String> = keys.iter().map(|key| Self::place(self.run, key)).collect();
        self.ledger.get(&keys, self.now).await
    }

    /// A keyed digest of `value` that means nothing outside this run.
    pub fn digest(&self, purpose: &str, value: &str) -> Digest {
        self.key.digest(purpose, &[self.run.to_string().as_bytes(), value.as_bytes()])
    }

    /// Encrypts `text` to be the value of the memo `key`.
    pub fn seal(&self, key: &str, text: &str) -> Option<String> {
        self.key.seal(&Self::place(self.run, key), text.as_bytes())
    }

    /// Reverses [`seal`](Self::seal).
    pub fn open(&self, key: &str, sealed: &str) -> Option<String> {
        String::from_utf8(self.key.open(&Self::place(self.run, key), sealed)?).ok()
    }

    /// `text` as a record may hold it: redacted, and cut to a line.
    pub fn quote(&self, text: &str) -> String {
        crate::gate::Scrubber::new(self.firewall).text(text)
    }

    pub(crate) fn place(run: RunId, key: &str) -> String {
        format!("memo/{run}/{key}")
    }
}
