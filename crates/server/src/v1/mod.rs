//! The `/v1` routes.

pub(crate) mod approvals;
pub(crate) mod calls;
pub(crate) mod handles;
pub(crate) mod limits;
pub(crate) mod runs;
pub(crate) mod wire;
