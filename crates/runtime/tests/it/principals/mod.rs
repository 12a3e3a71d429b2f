//! What passes between principals.
