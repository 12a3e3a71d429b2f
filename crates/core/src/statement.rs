use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::is_default;
use crate::words::words;
use crate::{Code, Denial};

/// How much a request says about itself. A record may have to withhold the words, so the stages
/// judge this instead.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Statement {
    /// The characters of its justification, without the space around them.
    #[serde(skip_serializing_if = "is_default")]
    pub justification: u32,
    /// The same of its intent, if it gave one.
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Option<u32>,
    /// Which of `evidence` and [`CHANNEL`](Self::CHANNEL) it gave, and not blank.
    #[serde(skip_serializing_if = "is_default")]
    pub given: Vec<String>,
}

impl Statement {
    /// The remarks that make up the second channel of [`Variant::DualChannel`].
    pub const CHANNEL: [&str; 3] = ["scope", "non_goals", "success_criteria"];

    pub(crate) fn of(remarks: &BTreeMap<String, Value>) -> Self {
        let length = |remark: &Value| {
            let chars = remark.as_str().map_or(0, |text| text.trim().chars().count());
            u32::try_from(chars).unwrap_or(u32::MAX)
        };
        let said = |name: &&str| remarks.get(*name).is_some_and(says_something);
        Self {
            justification: remarks.get("justification").map_or(0, length),
            intent: remarks.get("intent").map(length),
            given: Self::CHANNEL
                .into_iter()
                .chain(["evidence"])
                .filter(said)
                .map(Into::into)
                .collect(),
        }
    }

    fn lacks(&self, name: &str) -> bool {
        !self.given.iter().any(|given| given == name)
    }
}

fn says_something(remark: &Value) -> bool {
    match remark {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(says_something),
        Value::Object(fields) => fields.values().any(says_something),
        Value::Bool(_) | Value::Number(_) => true,
    }
}

words! {
    /// What a request must say about itself. No variant turns off the ledger or failing closed.
    Variant, "a variant" {
        /// An intent of up to 4,096 characters.
        Strict = "strict",
        /// Nothing, but an intent that is given is not blank and has up to 8,192 characters.
        Permissive = "permissive",
        /// As strict, and evidence.
        EvidenceFirst = "evidence-first",
        /// As strict, and a scope, non-goals and success criteria.
        DualChannel = "dual-channel",
    }
}

impl Variant {
    /// Names everything that leaves the request ambiguous.
    pub(crate) fn check(self, said: &Statement) -> Result<(), Denial> {
        let most = if self == Self::Permissive { 8192 } else { 4096 };
        let mut faults = Vec::from_iter(match said.intent {
            None if self == Self::Permissive => None,
            None => Some("`intent` is missing".into()),
            Some(0) => Some("`intent` is blank, or is not text".into()),
            Some(chars) => (chars > most).then(|| format!("`intent` is over {most} characters")),
        });
        if self == Self::EvidenceFirst && said.lacks("evidence") {
            faults.push("`evidence` is missing or blank".into());
        }
        if self == Self::DualChannel {
            let lacking = Statement::CHANNEL.into_iter().filter(|name| said.lacks(name));
            faults.extend(lacking.map(|name| format!("`constraints.{name}` is missing or blank")));
        }
        if faults.is_empty() {
            return Ok(());
        }
        let faults = faults.join("; ");
        let reason = format!("the request is ambiguous under the variant {self}: {faults}");
        Err(Denial::new(Code::AmbiguousRequest, reason))
    }
}
