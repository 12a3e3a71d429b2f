//! Frame modes and handles over `/v1`.
