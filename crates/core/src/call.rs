use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::frame::Expansion;
use crate::{CapabilityId, ConstraintSpec, Delivered, Invalid, Label, Labels, Mode, Refusal, json};

/// A call's arguments, by name.
pub type Args = serde_json::Map<String, Value>;

/// What a caller asks of the kernel: a call, and what it says about it.
///
/// Everything beside the call can only tighten the decision.
#[derive(Clone)]
pub struct Request {
    pub(crate) call: Call,
    pub(crate) lease: Option<Lease>,
    pub(crate) labels: Labels,
    pub(crate) constraints: Option<ConstraintSpec>,
    pub(crate) remarks: BTreeMap<String, Value>,
    /// The records of the calls that were redirected to this one. Only the gate adds to it.
    pub(crate) hops: Vec<u64>,
    pub(crate) delivered: Option<Delivered>,
    pub(crate) whole: bool,
    /// What a handle was found to hold. Only the gate sets it.
    pub(crate) expansion: Option<Box<Expansion>>,
}

impl Request {
    /// Asks for `capability` with `args`, a JSON object.
    pub fn new(capability: &str, args: Value) -> Result<Self, Invalid> {
        Call::new(capability, args).map(Self::from)
    }

    /// Spends a use of an earlier grant, instead of having one issued on the way.
    #[must_use]
    pub fn with_lease(mut self, lease: Lease) -> Self {
        self.lease = Some(lease);
        self
    }

    /// Tells the kernel of input that it did not see. The label stays with the run.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.labels.insert(label);
        self
    }

    /// Narrows this one call, and any redirect that follows from it.
    #[must_use]
    pub fn with_constraints(mut self, constraints: ConstraintSpec) -> Self {
        self.constraints = Some(constraints);
        self
    }

    /// Puts the caller's own words on the record, such as a `justification`. They decide nothing.
    #[must_use]
    pub fn with_remark(mut self, name: &str, remark: impl Into<Value>) -> Self {
        self.remarks.insert(name.into(), remark.into());
        self
    }

    /// Asks for the result in `mode`. After a check, the reported result gets it.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        self.with_remark(Mode::REMARK, mode.as_str())
    }

    /// Asks for the result in its own shape, redacted, and cut only to a budget that the policy
    /// states. A proxy needs this, as its client checks results against the tool's schema.
    /// It has no bearing on a check.
    #[must_use]
    pub fn whole(mut self) -> Self {
        self.whole = true;
        self
    }

    /// If this is a redirect, the earlier hop that has already had its effect.
    #[doc(hidden)]
    pub fn delivered(&self) -> Option<Delivered> {
        self.delivered.clone()
    }

    /// The call itself.
    pub fn call(&self) -> &Call {
        &self.call
    }
}

impl From<Call> for Request {
    fn from(call: Call) -> Self {
        Self {
            call,
            lease: None,
            labels: Labels::default(),
            constraints: None,
            remarks: BTreeMap::new(),
            hops: Vec::new(),
            delivered: None,
            whole: false,
            expansion: None,
        }
    }
}

/// How a caller names the grant that it holds.
#[derive(Clone)]
#[non_exhaustive]
pub enum Lease {
    /// The signed token.
    Token(String),
    /// The grant's bare id. Ids can be guessed, so take this from a trusted host only.
    GrantId(String),
}

/// A capability and its arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub(crate) capability: CapabilityId,
    #[serde(default, skip_serializing_if = "Args::is_empty")]
    pub(crate) args: Args,
}

impl Call {
    /// A call of `capability`. `args` is an object, or null for none.
    pub fn new(capability: &str, args: Value) -> Result<Self, Invalid> {
        if json::deeper_than(&args, json::MAX_DEPTH) {
            let limit = json::MAX_DEPTH;
            return Err(Invalid::new(format!("arguments may nest at most {limit} levels deep")));
        }
        let args = match args {
            Value::Object(args) => args,
            Value::Null => Args::new(),
            _ => return Err(Invalid::new("arguments are an object, as in {\"path\": \"a.txt\"}")),
        };
        Ok(Self { capability: capability.parse()?, args })
    }

    /// What is called.
    pub fn capability(&self) -> &CapabilityId {
        &self.capability
    }

    /// All the arguments.
    pub fn args(&self) -> &Args {
        &self.args
    }

    /// One argument. A null counts as absent.
    pub fn arg(&self, name: &str) -> Option<&Value> {
        self.args.get(name).filter(|value| !value.is_null())
    }

    /// An argument that must be a string.
    pub fn text(&self, name: &str) -> Result<&str, Refusal> {
        self.optional_text(name)?.ok_or_else(|| {
            Refusal::invalid(format!("{} needs the argument `{name}`, a string", self.capability))
        })
    }

    /// An argument that is a string if it is there.
    pub fn optional_text(&self, name: &str) -> Result<Option<&str>, Refusal> {
        let wrong =
            || Refusal::invalid(format!("`{name}` of {} must be a string", self.capability));
        self.arg(name).map(|value| value.as_str().ok_or_else(wrong)).transpose()
    }
}
