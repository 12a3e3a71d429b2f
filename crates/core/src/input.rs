use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::is_default;
use crate::words::words;
use crate::{
    Alert, Answer, Call, Constraints, Denial, Digest, Evidence, Facts, FaultKind, GrantId, Labels,
    Lineage, News, Overruled, Principal, PrincipalId, Ruling, RunId, Scope, Statement, Status,
    Timestamp, Usage, Verdict,
};

/// All that [`step`](crate::step) needs beside the policy and the state. It is what gets recorded.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Input {
    /// The time, by the gate's clock.
    pub at: Timestamp,
    /// What happened.
    pub event: Event,
}

impl Input {
    /// `event`, happening `at`.
    pub fn new(at: Timestamp, event: Event) -> Self {
        Self { at, event }
    }
}

/// Something that happens to a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    /// The run begins.
    #[non_exhaustive]
    Open {
        /// Whose it is.
        principal: Principal,
        /// Where it comes from.
        #[serde(default, skip_serializing_if = "is_default")]
        lineage: Lineage,
    },
    /// The host passes on the user's words, a scope or its tools.
    #[non_exhaustive]
    Turn {
        /// A keyed digest of the prompt.
        #[serde(default, skip_serializing_if = "is_default")]
        prompt: Option<Digest>,
        /// The scope, if the host stated one.
        #[serde(default, skip_serializing_if = "is_default")]
        scope: Option<Vec<Scope>>,
        /// How many tools the host described.
        #[serde(default, skip_serializing_if = "is_default")]
        tools: usize,
    },
    /// A call or a check.
    Call(Box<Attempt>),
    /// A request for a grant.
    #[non_exhaustive]
    Grant {
        /// The capability, its effect and the constraints asked for.
        attempt: Box<Attempt>,
        /// The uses asked for.
        #[serde(default, skip_serializing_if = "is_default")]
        max_calls: Option<u32>,
        /// The life asked for, in milliseconds.
        #[serde(default, skip_serializing_if = "is_default")]
        life: Option<u64>,
    },
    /// An admitted call is over.
    Complete(Completion),
    /// A person answers a held call.
    #[non_exhaustive]
    Answer {
        /// The record that asked.
        asked: u64,
        /// What they said.
        answer: Answer,
        /// Who said it.
        by: String,
    },
    /// An operator or the host quarantines, halts or ends the run.
    #[non_exhaustive]
    Stop {
        /// Where the run moves to.
        status: Status,
        /// Who said so.
        by: String,
        /// Why.
        reason: String,
    },
    /// The host reports what the model has used.
    Usage(Usage),
    /// An operator or the host revokes a grant.
    #[non_exhaustive]
    Revoke {
        /// The record that issued it.
        grant: u64,
        /// Who said so.
        by: String,
    },
    /// The run hands part of its task to a child.
    #[non_exhaustive]
    Delegate {
        /// The child.
        child: RunId,
    },
    /// The run takes in what has happened to its parent or to a descendant.
    #[non_exhaustive]
    Kin {
        /// That run.
        from: RunId,
        /// What has happened.
        news: Box<News>,
    },
    /// An operator halts the kernel.
    #[non_exhaustive]
    Halt {
        /// Who said so.
        by: String,
        /// Why.
        reason: String,
    },
    /// An operator opens a new epoch after a halt.
    #[non_exhaustive]
    Epoch {
        /// Who said so.
        by: String,
        /// Why.
        reason: String,
    },
    /// A rule on what passes between principals has matched.
    Alert(Box<Alert>),
    /// Something that an operator should know of and that is no request, such as a changed tool.
    #[non_exhaustive]
    Notice {
        /// What happened.
        text: String,
    },
    /// A request that could not be understood.
    #[non_exhaustive]
    Malformed {
        /// What was wrong with it.
        reason: String,
    },
}

impl Event {
    /// The word in the record's `kind` column.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Open { .. } => "open",
            Self::Turn { .. } => "turn",
            Self::Call(_) => "call",
            Self::Grant { .. } => "grant",
            Self::Complete(_) => "complete",
            Self::Answer { .. } => "answer",
            Self::Stop { .. } => "stop",
            Self::Usage(_) => "usage",
            Self::Revoke { .. } => "revoke",
            Self::Delegate { .. } => "delegate",
            Self::Kin { .. } => "kin",
            Self::Halt { .. } => "halt",
            Self::Epoch { .. } => "epoch",
            Self::Alert(_) => "alert",
            Self::Notice { .. } => "notice",
            Self::Malformed { .. } => "malformed",
        }
    }

    /// Whether it asks for something that a stopped run must not get. Before such an event, a run
    /// hears of a halt and of its ancestors.
    pub(crate) fn is_request(&self) -> bool {
        match self {
            Self::Turn { .. }
            | Self::Call(_)
            | Self::Grant { .. }
            | Self::Answer { .. }
            | Self::Usage(_)
            | Self::Delegate { .. } => true,
            Self::Open { .. }
            | Self::Complete(_)
            | Self::Stop { .. }
            | Self::Revoke { .. }
            | Self::Kin { .. }
            | Self::Halt { .. }
            | Self::Epoch { .. }
            | Self::Alert(_)
            | Self::Notice { .. }
            | Self::Malformed { .. } => false,
        }
    }

    /// Whether its decision depends on the policy.
    pub(crate) fn is_judged(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Grant { .. } | Self::Usage(_) | Self::Kin { .. })
    }

    /// The attempt, for the events that the policy judges.
    pub fn attempt(&self) -> Option<&Attempt> {
        if let Self::Call(attempt) | Self::Grant { attempt, .. } = self {
            Some(attempt)
        } else {
            None
        }
    }
}

/// A call with everything that was found out about it before the decision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The capability and its arguments.
    pub call: Call,
    /// What it would touch.
    pub facts: Facts,
    /// Who would carry it out.
    pub enforcement: Enforcement,
    /// A keyed digest of the capability, the exact arguments and what they touch.
    pub digest: Digest,
    /// The same without the content arguments, where there are any.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub subject: Option<Digest>,
    /// The opening of the ledger that would carry it out, for recovery.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub instance: Option<String>,
    /// Labels that the caller added.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// The grant presented. With none, one is issued on the way and spent on this call.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub lease: Option<Presented>,
    /// Bounds that the caller asked for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub constraints: Option<Constraints>,
    /// The record of the call that was redirected to this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows: Option<u64>,
    /// Why the call could not be prepared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusal: Option<Denial>,
    /// Another run in which the principal lately read a secret.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub remembered: Option<RunId>,
    /// Where the arguments came from.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub evidence: Option<Evidence>,
    /// How many memos the tracker would leave.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub memos: u64,
    /// The caller's own words, such as a justification.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remarks: BTreeMap<String, Value>,
    /// How much those words say.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub statement: Statement,
    /// A keyed digest of the capability and the exact arguments, for a grant that is bound to them.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub arguments: Option<Digest>,
    /// The answers of the external checks that have a say.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub checked: Vec<Verdict>,
    /// The call was held, and a person let it run through the host's own prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub overruled: Option<Box<Overruled>>,
    /// The kernel is in observe mode.
    #[serde(default, skip_serializing_if = "is_default")]
    pub observe: bool,
    /// The arguments are too large to be shown to a person.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub oversize: bool,
    /// Something in the call or its facts was masked or cut for the record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub altered: bool,
    /// The ruling on the true values, kept where the altered ones would get another. This is what
    /// keeps replay exact.
    #[serde(default, skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub pinned: Option<Ruling>,
}

impl Attempt {
    /// A check of `call` with nothing else known, for putting questions to an engine.
    pub fn new(call: Call, facts: Facts) -> Self {
        Self {
            call,
            facts,
            enforcement: Enforcement::Advisory,
            digest: Digest::default(),
            subject: None,
            instance: None,
            labels: Labels::default(),
            lease: None,
            constraints: None,
            follows: None,
            refusal: None,
            remembered: None,
            evidence: None,
            memos: 0,
            remarks: BTreeMap::new(),
            statement: Statement::default(),
            arguments: None,
            checked: Vec::new(),
            overruled: None,
            observe: false,
            oversize: false,
            altered: false,
            pinned: None,
        }
    }

    /// Whether it only shows more of a result that the run has already been allowed.
    pub(crate) fn is_expansion(&self) -> bool {
        self.call.capability().as_str() == "handle.expand"
    }

    /// Whether it is a connection that another call's program asked for, and so part of that call.
    pub(crate) fn is_relayed(&self) -> bool {
        self.enforcement == Enforcement::Proxied && self.follows.is_some()
    }
}

words! {
    /// How a verdict is made to hold.
    Enforcement, "an enforcement" {
        /// The kernel's own driver acts, or does not.
        Executed = "executed",
        /// The kernel relays for another program, or does not.
        Proxied = "proxied",
        /// The caller acts, and is trusted to obey.
        Advisory = "advisory",
    }
}

/// A grant as a caller presented it, after its signature was checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Presented {
    /// A genuine token.
    #[non_exhaustive]
    Token {
        /// The grant that it names.
        id: GrantId,
        /// Whom it names.
        principal: PrincipalId,
        /// When it says it lapses.
        expires: Timestamp,
    },
    /// A bare id.
    Id(GrantId),
    /// Neither, and why.
    Invalid(String),
}

/// The end of an admitted call. It holds nothing of the result's body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Completion {
    /// The record that admitted the call.
    pub call: u64,
    /// How it went.
    pub outcome: Outcome,
    /// The caller says so, as opposed to the kernel's own driver.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reported: bool,
    /// Labels that the content revealed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// What the firewall masked or cut.
    #[serde(default, skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
    /// How many memos the tracker would leave.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memos: u64,
    /// The mode of the frame, where that is not `content`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<String>,
    /// The handle that the frame carried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handle: Option<String>,
    /// How many characters of the frame count against the run's context budget.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chars: u64,
}

impl Completion {
    pub(crate) fn new(call: u64, outcome: Outcome) -> Self {
        let (labels, warnings, mode, handle) = Default::default();
        Self { call, outcome, reported: false, labels, warnings, memos: 0, mode, handle, chars: 0 }
    }
}

/// How an admitted call went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Outcome {
    /// It gave a result.
    Succeeded,
    /// It gave a result that reports a failure, such as a 404.
    Unsuccessful,
    /// It led to another call.
    Redirected,
    /// It gave no result.
    Fault(FaultKind),
    /// The process died first. The effect may or may not have happened.
    Unknown,
}
