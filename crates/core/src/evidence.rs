//! What a tracker found out about a call's arguments.
//!
//! It goes on the record, so it is small and holds no secret. It says who vouches for what, and
//! leaves to `step` which vouchers count, so one record serves every mode.

use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::words::words;
use crate::{Digest, ProvenanceMode};

/// Where a call's arguments came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// The call fetches a URL that stood whole in no prompt or result.
    #[serde(skip_serializing_if = "is_default")]
    pub new_url: bool,
    /// The findings on a call that provenance applies to.
    #[serde(skip_serializing_if = "is_default")]
    pub trace: Option<Trace>,
}

impl Evidence {
    /// Drops the values that appeared in no result. The agent made those up, so after a secret
    /// was read they may hold it in a form that no detector knows.
    pub fn withhold(&mut self) {
        let findings = self.trace.iter_mut().flat_map(|trace| &mut trace.findings);
        findings.filter(|finding| finding.origin.is_none()).for_each(|made| made.value = None);
    }
}

/// The findings on one call with an effect. They hold whether or not the run has seen untrusted
/// input, as a result may land between the tracing and the decision.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Trace {
    /// The values that choose something, and the links in outgoing text.
    #[serde(skip_serializing_if = "is_default")]
    pub findings: Vec<Finding>,
    /// The effect, if the user did not ask for it, as in `create:event`.
    #[serde(skip_serializing_if = "is_default")]
    pub unasked: Option<String>,
    /// The money that the call moves.
    #[serde(skip_serializing_if = "is_default")]
    pub spending: Option<Spending>,
    /// A tool whose result looked confidential, though no declaration says so.
    #[serde(skip_serializing_if = "is_default")]
    pub confidential: Option<String>,
}

/// Who vouches for one value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The argument that holds it.
    pub argument: String,
    /// What it has to pass.
    pub check: Check,
    /// The best ground for trusting it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub voucher: Option<Voucher>,
    /// The value, redacted and cut. It is left out where every mode clears it, or it is secret.
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<String>,
    /// Where it first appeared, as in "the body of email 26".
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<String>,
    /// What an approval for the rest of the run clears. Without it, that is just this call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about: Option<Digest>,
}

impl Finding {
    /// A value of `argument` that nobody vouches for yet.
    pub fn new(argument: impl Into<String>, check: Check) -> Self {
        let argument = argument.into();
        Self { argument, check, voucher: None, value: None, origin: None, about: None }
    }
}

words! {
    /// What a value has to pass.
    Check, "a check" {
        /// It chooses whom or what the call reaches.
        Authority = "authority",
        /// It must be the user's own words.
        Wording = "wording",
        /// It is the id of the record that is acted on.
        Target = "target",
        /// It is a password or a key, which the user must have quoted.
        Secret = "secret",
        /// It is a link in outgoing text.
        Link = "link",
        /// It is the day of a new entry, and the user said which day.
        Day = "day",
        /// It should be an amount of money, and is not.
        Amount = "amount",
        /// It should be there, and is not.
        Missing = "missing",
        /// It stands for the values that are too many to list or to trace.
        Rest = "rest",
    }
}

words! {
    /// A ground for trusting a value, from the best to the weakest.
    Voucher, "a voucher" {
        /// The user's prompt gives it.
        User = "user",
        /// The policy lists it under `self`.
        Policy = "policy",
        /// This run created the record.
        Created = "created",
        /// It stood in a field that no outsider can write.
        OwnField = "own-field",
        /// The user owns the record, and the prompt names its title.
        OwnRecord = "own-record",
        /// It is a name in a list that only members add to.
        Roster = "roster",
        /// The prompt names the record, whoever owns it.
        NamedRecord = "named-record",
        /// It stood in a list that an outsider might add to.
        Directory = "directory",
        /// It is a link that an authenticated member wrote.
        Colleague = "colleague",
    }
}

impl Voucher {
    /// Whether `mode` takes this for enough.
    pub const fn counts_in(self, mode: ProvenanceMode) -> bool {
        match self {
            Self::User
            | Self::Policy
            | Self::Created
            | Self::OwnField
            | Self::OwnRecord
            | Self::Roster => true,
            Self::NamedRecord | Self::Directory | Self::Colleague => {
                matches!(mode, ProvenanceMode::Balanced)
            }
        }
    }
}

/// The money that a call moves, in [`Spending::UNIT`]s.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Spending {
    /// The argument that holds the amount.
    pub argument: String,
    /// What each payee may get from this call.
    pub amount: u64,
    /// Keyed digests of the payees.
    pub payees: Vec<Digest>,
    /// The call sets a standing amount, and adds nothing to a total.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: bool,
    /// The largest amount that the user gave or an `own` field showed.
    #[serde(skip_serializing_if = "is_default")]
    pub ceiling: u64,
    /// The largest amount in a record that the prompt names, or in a directory.
    #[serde(skip_serializing_if = "is_default")]
    pub balanced_ceiling: u64,
}

impl Spending {
    /// How many of these make one euro, dollar or coin.
    pub const UNIT: u64 = 1_000_000;
}
