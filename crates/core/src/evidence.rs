//! What a tracker found out about a call's arguments.

use serde::{Deserialize, Serialize};

/// Where a call's arguments came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {}
