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
#[doc(hidden)]
pub mod internal;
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

pub use approval::{Answer, ApprovalState, Approver, HeldCall, Reach};
pub use async_trait::async_trait;
pub use budget::{Cost, Usage};
pub use call::{Args, Call, Lease, Request};
pub use capability::{Capability, CapabilityId};
pub use change::Counter;
pub use class::{Class, Safety};
pub use code::Code;
pub use constraints::{ConstraintSpec, Constraints};
pub use declaration::{Declaration, ProvenanceMode, Role, Tracking, Writer};
pub use driver::{Driver, Fault, FaultKind, Payload, Prepared, Refusal};
pub use effect::Effect;
pub use error::{Error, Invalid};
pub use facts::{Access, CommandFact, Fact, Facts, FileFact, HostFact, TableFact};
pub use firewall::{Filtered, Firewall};
pub use frame::{Extent, Framing, Handle, HandleId, Mode, Page, Restored, Unit, View};
pub use gate::{Authorized, Explanation, Frame, Gate, Parts, Permit, RawResult, Released};
pub use grant::{Grant, GrantRequest, Issued, TokenError, TokenProvider};
pub use id::{ApprovalId, CallId, GrantId, RunId};
pub use input::{Attempt, Completion, Enforcement, Event, Input, Outcome};
pub use key::{Digest, LedgerKey};
pub use label::{Label, Labels, Seen, Sensitivity, Source};
pub use ledger::{
    Commit, Durability, Entry, Ledger, LedgerError, Sink, SinkError, Stored, Unsealed, Write,
};
pub use lineage::{EntitlementSpec, Epoch, Lineage};
pub use pattern::{CommandPattern, HostPattern, PathPattern, Places, Stance};
pub use policy::{Limits, Note, PolicyEngine, Query, Ruling, Trip};
pub use principal::{Principal, PrincipalId};
pub use record::Record;
pub use reply::{Allowed, Denied, Pending, Reply};
pub use sharing::Alert;
pub use state::RunState;
pub use status::{Cause, Status, Stop};
pub use step::{Stage, Step, explain, step};
pub use time::{Clock, Timestamp};
pub use tracker::{
    Briefing, Examination, Memo, Observation, Outline, Recall, Scope, Tool, Tracker,
};
pub use verdict::{Concern, Decided, Denial, Meter, Observed, Question, Terms, Verdict};

use crate::internal::*;
