//! What a tracker found out about a call's arguments.

use serde::{Deserialize, Serialize};

use crate::json::is_default;

/// Where a call's arguments came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// The call fetches a URL that stood whole in no prompt or result.
    #[serde(skip_serializing_if = "is_default")]
    pub new_url: bool,
}
