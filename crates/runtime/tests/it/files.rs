//! Through a whole kernel.
