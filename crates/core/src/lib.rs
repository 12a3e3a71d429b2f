#![doc = include_str!("../README.md")]

mod address;
mod approval;
mod budget;
mod call;
mod capability;
mod change;
mod class;
mod code;
mod constraints;
mod declaration;
mod driver;
mod effect;
mod error;
mod evidence;
mod facts;
mod firewall;
mod frame;
mod gate;
mod grant;
mod id;
mod input;
pub mod json;
mod key;
mod label;
mod ledger;
mod lineage;
mod pattern;
mod policy;
mod principal;
mod provisions;
mod record;
mod reply;
mod sharing;
mod state;
mod statement;
mod status;
mod step;
mod time;
mod tracker;
mod verdict;
mod words;

pub use address::is_public;
pub use approval::{Answer, ApprovalState, Approver, HeldCall, Overruled, Reach};
pub use async_trait::async_trait;
pub use budget::{Budgets, CallBudget, Cost, Usage};
pub use call::{Args, Call, Lease, Request};
pub use capability::{Capability, CapabilityId};
pub use change::{Change, Counter};
pub use class::{Class, Requirement, Requirements, Safety};
pub use code::Code;
pub use constraints::{ConstraintSpec, Constraints};
pub use declaration::{Declaration, ProvenanceMode, Role, Tracking, Writer};
pub use driver::{Driver, Fault, FaultKind, Payload, Prepared, Refusal};
pub use effect::Effect;
pub use error::{Error, Invalid};
pub use evidence::*;
pub use facts::{Access, CommandFact, Fact, Facts, FileFact, HostFact, TableFact};
pub use firewall::{Filtered, Firewall};
pub use frame::{Cut, Extent, Framing, Handle, HandleId, Masked, Mode, Page, Restored, Unit, View};
pub use gate::{
    Authorized, Delivered, Explanation, Frame, Gate, Parts, Permit, RawResult, Released, Sieve,
    Sifted, Vault, in_turn,
};
pub use grant::{Grant, GrantRequest, Issued, TokenError, TokenProvider};
pub use id::{ApprovalId, CallId, GrantId, RunId};
pub use input::{Attempt, Completion, Enforcement, Event, Input, Outcome, Presented};
pub use key::{Digest, LedgerKey};
pub use label::{Label, Labels, Seen, Sensitivity, Source};
pub use ledger::{
    Commit, Durability, Entry, Ledger, LedgerError, Sink, SinkError, Stored, Unsealed, Write,
};
pub use lineage::{Entitled, EntitlementSpec, Epoch, Lineage, News};
pub use pattern::{CommandPattern, HostPattern, PathPattern, Places, Stance};
pub use policy::{Limits, Note, PolicyEngine, Query, Ruling, Trip};
pub use principal::{Principal, PrincipalId};
pub use provisions::{Checker, ExternalCheck, Provisions};
pub use record::{Record, SEMANTICS};
pub use reply::{Allowed, Denied, Pending, Reply};
pub use sharing::{Alert, Sharing};
pub use state::RunState;
pub use statement::{Statement, Variant};
pub use status::{Cause, Status, Stop};
pub use step::{Stage, Step, explain, step};
pub use time::{Clock, Timestamp};
pub use tracker::{
    Briefing, Examination, Memo, Observation, Outline, Recall, Scope, Tool, Tracker,
};
pub use verdict::{Concern, Decided, Denial, Meter, Observed, Question, Terms, Verdict};

/// What Writgate's other crates need. It is no promise, and may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::gate::Company;
}
