//! References to the rest of a result.
