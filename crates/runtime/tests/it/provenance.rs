//! Argument provenance through a whole kernel.
