//! A reference monitor for AI agents.

fn main() {}
