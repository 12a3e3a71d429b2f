//! The `/v1` routes.

pub(crate) mod approvals;
pub(crate) mod calls;
pub(crate) mod runs;
pub(crate) mod wire;
