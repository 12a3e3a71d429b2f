//! Through the built binary.
