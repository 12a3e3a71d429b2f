//! Limits on a run over `/v1`.
