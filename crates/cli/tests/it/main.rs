//! The built binary, as a user meets it.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests may panic")]

mod api;
mod ari;
mod bad_input;
mod commands;
mod databases;
mod exec;
mod incident;
mod machine;
mod skills;
mod workspace;
