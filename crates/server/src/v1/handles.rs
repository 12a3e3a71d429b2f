//! Expanding a handle.
