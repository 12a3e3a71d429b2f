//! Copies of records.
