//! A hash chain with signed checkpoints, and Writgate's ledgers.
