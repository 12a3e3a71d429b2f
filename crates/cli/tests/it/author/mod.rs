//! The policy author's commands.

mod scoring;
mod tools;
