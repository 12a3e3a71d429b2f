//! The shapes in which a result is shown.
