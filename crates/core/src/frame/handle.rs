use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::id::serde_as_text;
use crate::words::words;
use crate::{Args, CallId, Digest, Invalid, Labels, PrincipalId, Timestamp, View};

/// A reference to the whole of a result, redacted, which its run may page through for a while.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Handle {
    /// Its name.
    pub id: HandleId,
    /// The capability that gave the result.
    pub capability: String,
    /// When it was made.
    pub created: Timestamp,
    /// The first instant at which it no longer expands.
    pub expires: Timestamp,
    /// The size of the result as JSON.
    pub bytes: usize,
}

/// Names a handle after the call that gave it. It is no secret, and no other run can use it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HandleId(CallId);

impl HandleId {
    /// The call whose result it holds.
    pub fn call(self) -> CallId {
        self.0
    }
}

impl From<CallId> for HandleId {
    fn from(call: CallId) -> Self {
        Self(call)
    }
}

impl fmt::Display for HandleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.to_string().replacen("call_", "handle_", 1))
    }
}

impl FromStr for HandleId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let call = text.strip_prefix("handle_").and_then(|id| format!("call_{id}").parse().ok());
        call.map(Self)
            .ok_or_else(|| Invalid::new("a handle looks like `handle_0123456789abcdef_7`"))
    }
}

serde_as_text!(HandleId);

/// The part of a handle's result to show: the filter first, then the range, then the fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Page {
    /// How many rows or lines to pass over.
    pub offset: usize,
    /// The most to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    /// The fields of each row to show. With none, all are shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// The values that a row's fields must equal, as they would be shown.
    #[serde(skip_serializing_if = "Args::is_empty")]
    pub filter: Args,
}

impl Page {
    /// The most fields that one page may name, and the most that it may filter on.
    pub const MAX_FIELDS: usize = 256;

    /// Up to `limit` rows or lines, after the first `offset`.
    pub fn range(offset: usize, limit: usize) -> Self {
        Self { offset, limit: Some(limit), ..Self::default() }
    }

    /// Shows only these fields of each row.
    #[must_use]
    pub fn with_fields(mut self, fields: &[&str]) -> Self {
        self.fields = fields.iter().map(|name| (*name).into()).collect();
        self
    }

    /// Keeps only the rows whose `field` equals `value`.
    #[must_use]
    pub fn with_filter(mut self, field: &str, value: impl Into<serde_json::Value>) -> Self {
        self.filter.insert(field.into(), value.into());
        self
    }
}

/// Where the rows or lines of a frame lie in the whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Extent {
    /// What is counted.
    pub unit: Unit,
    /// How many come before.
    pub offset: usize,
    /// How many are shown.
    pub count: usize,
    /// How many pass the filter.
    pub total: usize,
    /// The offset of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<usize>,
}

impl Extent {
    /// `count` of `total`, after the first `offset`.
    pub fn new(unit: Unit, offset: usize, count: usize, total: usize) -> Self {
        let next = Some(offset.saturating_add(count)).filter(|next| *next < total);
        Self { unit, offset, count, total, next }
    }
}

words! {
    /// What a handle's result is paged by.
    Unit, "a unit" {
        /// The items of a list.
        Rows = "rows",
        /// The lines of a text.
        Lines = "lines",
    }
}

/// What is sealed with a handle's result.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Custody {
    pub(crate) format: u32,
    pub(crate) handle: Handle,
    pub(crate) principal: PrincipalId,
    /// The policy that allowed the call.
    pub(crate) policy: Digest,
    pub(crate) view: View,
    pub(crate) labels: Labels,
}

/// A request for a page, and the handle that it was found to name.
#[derive(Clone)]
pub(crate) struct Expansion {
    pub(crate) custody: Custody,
    pub(crate) page: Page,
}
